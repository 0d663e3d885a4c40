// Each run's largest change and proved bound, sweep by sweep, on a log scale.

import { fill, html, svg } from "../lib/dom.js";
import { clamp, extent } from "../lib/numbers.js";
import { axis, bottomTicks, leftTicks, pathThrough, ticksOf } from "./chart.js";

const [HEIGHT, TOP, BOTTOM] = [210, 8, 174];
// An exact solve ends near 1e-15, which would flatten every other curve.
const DECADES_BELOW_THE_REST = 2;

/** The powers of ten to show. Anything smaller is drawn on the floor. */
function decadesOf(runs) {
  const logs = (rows) =>
    rows.flatMap(({ residual, bound }) => [Math.log10(residual), Math.log10(bound)]);
  const [low, high] = extent(runs.map((run) => logs(run.history)));
  const notRounding = runs.map((run) => logs(run.history).filter((log) => log > high - 11));
  const floor =
    runs.length > 1 ? Math.max(low, extent(notRounding)[0] - DECADES_BELOW_THE_REST) : low;
  return [Math.min(Math.floor(floor), Math.ceil(high) - 1), Math.ceil(high)];
}

function key(className, text) {
  const sample = svg(
    "svg",
    { class: "chart sample", viewBox: "0 0 22 8" },
    svg("path", { class: className, d: "M1 4H21" }),
  );
  return html("span", {}, sample, text);
}

/** Draws the curves, and returns a function that puts a dot at each run's place. */
export function drawConvergence(element, runs) {
  // Backward induction ends without converging, and one iteration makes no curve.
  const [{ result, history }] = runs;
  element.parentElement.hidden = runs.length === 1 && ("stages" in result || history.length < 2);
  const width = Math.max(element.clientWidth, 240);
  const isComparison = runs.length > 1;
  const x = axis(0, Math.max(1, ...runs.map((run) => run.history.at(-1)?.x ?? 0)), 42, width - 12);
  const y = axis(...decadesOf(runs), BOTTOM, TOP);
  const heightOf = (number) =>
    number === Infinity ? NaN : y.at(clamp(Math.log10(number), y.low, y.high));
  const curve = ({ history }, field, className) =>
    svg("path", {
      class: className,
      d: pathThrough(
        history.length,
        (row) => x.at(history[row].x),
        (row) => heightOf(history[row][field]),
      ),
    });
  const dots = runs.map(() => svg("circle", { r: 4, visibility: "hidden" }));
  const chart = svg(
    "svg",
    {
      class: "chart",
      viewBox: `0 0 ${width} ${HEIGHT}`,
      role: "img",
      "aria-label": "Largest change and proved bound, on a log scale",
    },
    leftTicks(
      x,
      y,
      ticksOf(y, 6, 1).map(([power]) => [power, power ? `1e${power}` : "1"]),
    ),
    bottomTicks(x, BOTTOM, isComparison ? "sweep" : "iteration"),
    runs.map((run, r) =>
      svg(
        "g",
        { class: run.id },
        curve(run, "bound", "series thin dashed"),
        curve(run, "residual", "series"),
        dots[r],
      ),
    ),
  );
  const names =
    isComparison &&
    runs.map((run) =>
      html("span", { class: run.id }, html("span", { class: "swatch" }), run.title),
    );
  const kinds = [key("series", "largest change"), key("series thin dashed", "proved error bound")];
  fill(
    element,
    chart,
    html("div", { class: "row scale" }, kinds),
    names && html("div", { class: "row scale" }, names),
  );

  return (places) =>
    runs.forEach((run, r) => {
      const row = run.history.findLast((each) => !isComparison || each.x <= places[r].index);
      const isVisible = row && Number.isFinite(heightOf(row.residual));
      dots[r].setAttribute("visibility", isVisible ? "visible" : "hidden");
      if (!isVisible) return;
      dots[r].setAttribute("cx", x.at(row.x));
      dots[r].setAttribute("cy", heightOf(row.residual));
    });
}

// Axes and lines for the SVG charts.

import { svg } from "../lib/dom.js";
import { show } from "../lib/numbers.js";

/** Maps `low..high` onto the pixels `from..to`. */
export function axis(low, high, from, to) {
  if (low === high) [low, high] = [low - 1, high + 1];
  return {
    low,
    high,
    from,
    to,
    at: (value) => from + ((value - low) / (high - low)) * (to - from),
    valueAt: (pixel) => low + ((pixel - from) / (to - from)) * (high - low),
  };
}

/** At most about `most` round values on an axis, as `[value, text]`. */
export function ticksOf({ low, high }, most, leastStep = 0) {
  const rough = Math.max((high - low) / most, leastStep);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  const values = Array.from(
    { length: Math.floor(high / step) - first + 1 },
    (_, n) => (first + n) * step,
  );
  return values.map((value) => [value, show(value, 6)]);
}

export const leftTicks = (x, y, ticks) =>
  ticks.map(([value, text]) => [
    svg("line", { class: "rule", x1: x.from, x2: x.to, y1: y.at(value), y2: y.at(value) }),
    svg("text", { x: x.from - 6, y: y.at(value) + 4, "text-anchor": "end" }, text),
  ]);

export const bottomTicks = (x, bottom, title, leastStep = 1) => [
  ticksOf(x, Math.max(3, (x.to - x.from) / 60), leastStep).map(([value, text]) =>
    svg("text", { x: x.at(value), y: bottom + 16, "text-anchor": "middle" }, text),
  ),
  svg(
    "text",
    { x: (x.from + x.to) / 2, y: bottom + 31, "text-anchor": "middle", class: "title" },
    title,
  ),
];

/**
 * The path through `count` points, broken where one is not finite. Of the points in one column of
 * pixels only the lowest and the highest are drawn, so that a million cost no more than a thousand.
 */
export function pathThrough(count, xOf, yOf, { steps = false } = {}) {
  let path = "";
  let isBroken = true;
  for (let point = 0; point < count;) {
    const x = xOf(point);
    let [top, bottom, last] = [Infinity, -Infinity, NaN];
    for (; point < count && xOf(point) - x < 0.5; point++) {
      const y = yOf(point);
      if (Number.isFinite(y)) [top, bottom, last] = [Math.min(top, y), Math.max(bottom, y), y];
    }
    if (!Number.isNaN(last)) {
      path += isBroken ? `M${x} ${last}h0` : steps ? `H${x}V${last}` : `L${x} ${last}`;
      if (top < bottom) path += `V${top}V${bottom}V${last}`;
    }
    isBroken = Number.isNaN(last);
  }
  return path;
}

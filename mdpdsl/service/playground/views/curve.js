// One variable: the value curve above the policy's steps.

import { ARROW_KEYS, fill, shorten, svg } from "../lib/dom.js";
import { clamp, extent } from "../lib/numbers.js";
import { axis, bottomTicks, leftTicks, pathThrough, ticksOf } from "./chart.js";

const [HEIGHT, VALUE_TOP, VALUE_BOTTOM, POLICY_TOP, POLICY_BOTTOM] = [300, 22, 160, 196, 262];
const MOST_DOTS = 40;

export function curveView({ states, shown, axes, scale, actions, quantity, width, goal, onPoint }) {
  const { name, points } = states.variables[axes[0]];
  const levelOf = (point) => states.columns[axes[0]][shown[point]];
  const x = axis(levelOf(0), levelOf(shown.length - 1), actions.argument ? 46 : 72, width - 14);
  const xOf = (point) => x.at(levelOf(point));
  const policyAxis = axis(actions.low, actions.high, POLICY_BOTTOM, POLICY_TOP);
  const stride = Math.ceil(actions.actions.length / 5);
  const policyTicks = actions.argument
    ? ticksOf(policyAxis, 3, actions.isWhole ? 1 : 0)
    : actions.actions
        .map((action, a) => [a, shorten(action, 10)])
        .filter(([a]) => a % stride === 0);
  let cursor = 0;

  function moveTo(point) {
    cursor = clamp(point, 0, shown.length - 1);
    onPoint(shown[cursor]);
  }

  function onPointer(event) {
    const box = element.getBoundingClientRect();
    const level = x.valueAt(((event.clientX - box.left) * width) / box.width);
    moveTo(
      shown.findIndex(
        (_, point) => point === shown.length - 1 || levelOf(point) + levelOf(point + 1) > 2 * level,
      ),
    );
  }

  function onKey(event) {
    const move = ARROW_KEYS[event.key];
    if (!move) return;
    event.preventDefault();
    moveTo(cursor + (move[1] - move[0]) * (event.shiftKey ? 10 : 1));
  }

  const lines = svg("g");
  const marker = svg("line", {
    class: "cursor",
    y1: VALUE_TOP,
    y2: POLICY_BOTTOM,
    visibility: "hidden",
  });
  const element = svg(
    "svg",
    {
      class: "chart curve",
      viewBox: `0 0 ${width} ${HEIGHT}`,
      tabindex: 0,
      role: "application",
      "aria-label": `The ${quantity} and the policy in each state. The arrow keys choose a state.`,
      onpointermove: onPointer,
      onpointerdown: onPointer,
      onkeydown: onKey,
    },
    svg("text", { class: "title", x: x.from, y: VALUE_TOP - 10 }, quantity),
    svg(
      "text",
      { class: "title", x: x.from, y: POLICY_TOP - 10 },
      actions.argument ? `${actions.argument}(…)` : "policy",
    ),
    leftTicks(x, policyAxis, policyTicks),
    bottomTicks(x, POLICY_BOTTOM, name, points ? 0 : 1),
    lines,
    marker,
  );

  function line(className, yOf, options) {
    const path = svg("path", { class: className, d: pathThrough(shown.length, xOf, yOf, options) });
    if (className === "goal" || shown.length > MOST_DOTS) return path;
    const points = [...shown.keys()].filter((point) => Number.isFinite(yOf(point)));
    return [path, points.map((point) => svg("circle", { cx: xOf(point), cy: yOf(point), r: 2.5 }))];
  }

  function draw(frame) {
    const y = axis(...extent([frame.values, [scale.low, scale.high]]), VALUE_BOTTOM, VALUE_TOP);
    fill(
      lines,
      leftTicks(x, y, ticksOf(y, 5)),
      frame !== goal && line("goal", (point) => y.at(goal.values[shown[point]])),
      line("series", (point) => y.at(frame.values[shown[point]])),
      line("series thin", (point) => policyAxis.at(actions.height(frame.policy[shown[point]])), {
        steps: true,
      }),
    );
  }

  function mark(state) {
    const point = shown.indexOf(state);
    marker.setAttribute("visibility", point < 0 ? "hidden" : "visible");
    if (point < 0) return;
    cursor = point;
    for (const end of ["x1", "x2"]) marker.setAttribute(end, xOf(point));
  }

  return { element, draw, mark };
}

// A few states on a circle, with an arrow for each outcome of the policy's actions.

import { describe } from "../client/runs.js";
import { fill, shorten, svg } from "../lib/dom.js";
import { aligned, show } from "../lib/numbers.js";

const WIDTH = 300;
const RADIUS = 22;

const towards = ([x, y], angle, distance) => [
  x + distance * Math.cos(angle),
  y + distance * Math.sin(angle),
];
const angleOf = (from, to) => Math.atan2(to[1] - from[1], to[0] - from[0]);

/** A curve that leaves one node at the angle `out` and enters another from the angle `into`. */
function edge(from, out, to, into, reach, probability) {
  const points = [
    towards(from, out, RADIUS),
    towards(from, out, RADIUS + reach),
    towards(to, into, RADIUS + reach),
    towards(to, into, RADIUS + 7),
  ];
  const [x, y] = [0, 1].map(
    (c) => (points[0][c] + 3 * points[1][c] + 3 * points[2][c] + points[3][c]) / 8,
  );
  const tip = towards(to, into, RADIUS + 1);
  return [
    svg("path", {
      class: "edge",
      d: `M${points[0]}C${points.slice(1).join(" ")}`,
      "stroke-width": 1 + 1.5 * probability,
    }),
    svg("path", {
      class: "head",
      d: `M${tip}L${towards(tip, into - 0.4, 10)}L${towards(tip, into + 0.4, 10)}z`,
    }),
    probability < 1 && svg("text", { class: "chance", x, y: y + 4 }, show(probability, 2)),
  ];
}

export function graphView({ states, scale, backup, onPoint }) {
  const height = states.count <= 2 ? 170 : 300;
  const outward = (state) => Math.PI + (2 * Math.PI * state) / states.count;
  const centreOf = (state) =>
    towards([WIDTH / 2, height / 2], outward(state), states.count > 1 ? 84 : 0);
  const format = aligned(scale.reach);
  const edges = svg("g");
  let backups = null;
  let latest = null;

  const nodes = Array.from({ length: states.count }, (_, state) => {
    const point = () => onPoint(state);
    // The labels stay outside the circle of nodes, where no edge runs.
    const side = Math.round(2 * Math.sin(outward(state)));
    const [nameY, actionY] = side < 0 ? [-41, -28] : side > 0 ? [36, 49] : [-28, 36];
    const parts = {
      disc: svg("circle", { r: RADIUS }),
      number: svg("text", { class: "number", y: 4 }),
      action: svg("text", { class: "action", y: actionY }),
    };
    const name = svg("text", { class: "name", y: nameY }, shorten(states.label(state), 18));
    const place = {
      transform: `translate(${centreOf(state)})`,
      onpointermove: point,
      onfocus: point,
    };
    const group = svg(
      "g",
      { class: "node", tabindex: 0, role: "img", ...place },
      Object.values(parts),
      name,
    );
    return { group, ...parts };
  });

  function edgesFrom(state, action) {
    const chances = new Map();
    for (const outcome of backups[state].actions.find((each) => each.action === action)?.outcomes ??
      []) {
      const successor = states.find(outcome.state);
      chances.set(successor, (chances.get(successor) ?? 0) + outcome.probability);
    }
    return [...chances].flatMap(([successor, chance]) => {
      const [from, to] = [centreOf(state), centreOf(successor)];
      if (successor !== state)
        return edge(from, angleOf(from, to) - 0.35, to, angleOf(to, from) + 0.35, 25, chance);
      const side = Math.cos(outward(state)) < 0 ? Math.PI : 0; // above and below are for the labels
      return edge(from, side - 0.5, to, side + 0.5, 38, chance);
    });
  }

  function draw(frame) {
    latest = frame;
    nodes.forEach(({ group, disc, number, action }, state) => {
      const chosen = frame.policy[state] ?? "terminal";
      disc.style.fill = scale.tint(frame.values[state]);
      number.textContent = format(frame.values[state]);
      action.textContent = shorten(chosen, 18);
      group.ariaLabel = describe(frame, states, state);
    });
    if (backups)
      fill(
        edges,
        frame.policy.map((action, state) => edgesFrom(state, action)),
      );
  }

  async function loadEdges() {
    const loaded = [];
    // One at a time, to leave room in the service's queue for the next edit.
    for (const state of nodes.keys()) loaded.push(await backup(states.fullLabel(state)));
    backups = loaded;
    if (latest) draw(latest);
  }
  loadEdges().catch(() => {}); // the inspector makes the same requests, and reports their failure

  const mark = (marked) =>
    nodes.forEach(({ group }, state) => group.classList.toggle("pointed", state === marked));
  const element = svg(
    "svg",
    { class: "chart graph", viewBox: `0 0 ${WIDTH} ${height}` },
    edges,
    nodes.map(({ group }) => group),
  );
  return { element, draw, mark };
}

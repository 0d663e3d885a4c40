// Two variables as heat maps of the values and of the policy. A state is a pixel of a canvas, or a few.

import { ARROW_KEYS, html, shorten } from "../lib/dom.js";
import { clamp, show } from "../lib/numbers.js";
import { actionKey } from "./legend.js";

const MOST_PIXELS = 1000; // along a side; beyond it, neighbours share a pixel
const SCALED_PIXELS = 300; // along a side whose points are unevenly spaced

/** Where each level's pixels begin, and where the last one's end. A real grid is drawn to scale. */
function edgesOf(levels, isReal) {
  const gaps = levels.slice(1).map((level, before) => level - levels[before]);
  if (!isReal || gaps.every((gap) => Math.abs(gap / gaps[0] - 1) < 1e-6)) {
    const size = Math.min(levels.length, MOST_PIXELS);
    return [...levels.keys(), levels.length].map((at) => Math.floor((at * size) / levels.length));
  }
  const middles = gaps.map((gap, before) => levels[before] + gap / 2);
  const span = levels.at(-1) - levels[0];
  const pixelAt = (level) => Math.floor((SCALED_PIXELS * (level - levels[0])) / span);
  return [0, ...middles.map(pixelAt), SCALED_PIXELS];
}

/** One variable along a side: how many pixels it takes, and each state's first and last pixel. */
function sideOf(states, v, levels) {
  const { name, points } = states.variables[v];
  const edges = edgesOf(levels, Boolean(points));
  const spans = new Map(
    levels.map((level, at) => [level, [edges[at], Math.max(edges[at], edges[at + 1] - 1)]]),
  );
  const spanOf = (state) => spans.get(states.columns[v][state]) ?? [];
  const end = (level) => (points ? show(level) : shorten(String(level), 16));
  const labels = [end(levels[0]), shorten(name, 16), end(levels.at(-1))];
  return { size: edges.at(-1), levels, labels, spanOf, pixelOf: (state) => spanOf(state)[0] };
}

export function heatView({
  checked,
  states,
  shown,
  axes,
  scale,
  actions,
  quantity,
  onPoint,
  onPaint,
}) {
  const { grid } = checked;
  const everyCell = grid && [grid.rows, [...grid.rows[0]]].map((side) => [...side.keys()]);
  const levelsOf = (v) => {
    const taken = new Set(shown.map((state) => states.columns[v][state]));
    return states.levels(v).filter((level) => taken.has(level));
  };
  // A picture's first row is at the top; any other variable grows upwards.
  const down = sideOf(states, axes[0], grid ? everyCell[0] : levelsOf(axes[0]).toReversed());
  const across = sideOf(states, axes[1], grid ? everyCell[1] : levelsOf(axes[1]));
  const stateAt = new Int32Array(down.size * across.size).fill(-1);
  for (const state of shown) {
    const [[top, bottom], [left, right]] = [down.spanOf(state), across.spanOf(state)];
    for (let row = top; row <= bottom; row++)
      stateAt.fill(state, row * across.size + left, row * across.size + right + 1);
  }
  let cursor = [0, 0];

  function moveTo(row, column) {
    cursor = [clamp(row, 0, down.size - 1), clamp(column, 0, across.size - 1)];
    const state = stateAt[cursor[0] * across.size + cursor[1]];
    if (state >= 0) onPoint(state);
    placeMarkers(...cursor);
  }

  function placeMarkers(row, column) {
    for (const { marker } of maps) {
      marker.hidden = row === undefined || column === undefined;
      marker.style.top = `${(100 * (row + 0.5)) / down.size}%`;
      marker.style.left = `${(100 * (column + 0.5)) / across.size}%`;
    }
  }

  function onPointer({ offsetX, offsetY, target }) {
    const row = Math.floor((offsetY / target.clientHeight) * down.size);
    moveTo(row, Math.floor((offsetX / target.clientWidth) * across.size));
  }

  function paint() {
    if (grid && [down, across].every((side) => side.size === side.levels.length))
      onPaint(...cursor);
  }

  function onKey(event) {
    const move = ARROW_KEYS[event.key];
    const stride = event.shiftKey ? 10 : 1;
    if (move) moveTo(cursor[0] + stride * move[0], cursor[1] + stride * move[1]);
    else if (event.key === "Enter" || event.key === " ") paint();
    else return;
    event.preventDefault();
  }

  function makeMap(title, colourOf, key) {
    const canvas = html("canvas", {
      width: across.size,
      height: down.size,
      tabindex: 0,
      role: "application",
      "aria-label": `Heat map of the ${title}. The arrow keys choose a state.`,
      onpointermove: onPointer,
      onpointerdown: onPointer,
      onclick: paint,
      onkeydown: onKey,
      onfocus: () => moveTo(...cursor),
    });
    canvas.style.aspectRatio = clamp(across.size / down.size, grid ? 1 : 1.6, 3);
    const marker = html("span", { class: "marker", hidden: true });
    const side = (name, { labels }) =>
      html(
        "div",
        { class: name },
        labels.map((text) => html("span", {}, text)),
      );
    const figure = html(
      "figure",
      {},
      html("figcaption", {}, title),
      side("down", down),
      html("div", { class: "map" }, canvas, marker),
      side("across", across),
      key && html("div", { class: "row scale" }, key),
    );
    return { figure, canvas, marker, colourOf };
  }

  const maps = [
    makeMap(quantity, (frame, state) => scale.colour(frame.values[state])),
    makeMap("policy", (frame, state) => actions.colour(frame.policy[state]), actionKey(actions)),
  ];

  function draw(frame) {
    for (const { canvas, colourOf } of maps) {
      const image = new ImageData(across.size, down.size);
      stateAt.forEach((state, pixel) => {
        if (state < 0) return;
        image.data.set(colourOf(frame, state), 4 * pixel);
        image.data[4 * pixel + 3] = 255;
      });
      canvas.getContext("2d").putImageData(image, 0, 0);
    }
  }

  function mark(state) {
    const place = state === undefined ? [] : [down.pixelOf(state), across.pixelOf(state)];
    if (stateAt[place[0] * across.size + place[1]] >= 0) cursor = place;
    placeMarkers(...place);
  }

  return {
    element: html(
      "div",
      { class: "heat" },
      maps.map(({ figure }) => figure),
    ),
    draw,
    mark,
  };
}

// A grid's picture: each cell coloured by its value, with an arrow for each best action.

import { actionsAt, describe } from "../client/runs.js";
import { TRAP_LETTERS } from "../editor/painting.js";
import { ARROW_KEYS, fill, html, shorten, svg } from "../lib/dom.js";
import { aligned } from "../lib/numbers.js";

const HEADINGS = {
  up: 0,
  north: 0,
  right: 90,
  east: 90,
  down: 180,
  south: 180,
  left: 270,
  west: 270,
};
const HEADING = new RegExp(`(?<![a-z])(${Object.keys(HEADINGS).join("|")})(?![a-z])`, "i");
const ARROW = "M0 9V-8M-5.5-3L0-9l5.5 6";
const HALF_ARROW = "M0 0V-11M-3.5-7.5L0-11.5l3.5 4";

function arrows(actions) {
  const angles = actions.map((action) => HEADINGS[action.match(HEADING)?.[1].toLowerCase()]);
  if (angles.length && angles[0] === undefined)
    return svg("text", { y: 3 }, shorten(actions[0], 7));
  const distinct = [...new Set(angles)].filter((angle) => angle !== undefined);
  const d = distinct.length > 1 ? HALF_ARROW : ARROW;
  return distinct.map((angle) => svg("path", { d, transform: `rotate(${angle})` }));
}

export function gridView({ checked, states, shown, axes, scale, onPoint, onPaint }) {
  const picture = checked.grid.rows.map((row) => [...row]);
  const width = picture[0].length;
  const [rowOf, columnOf] = axes.map((v) => states.columns[v]);
  const stateAt = new Map(shown.map((state) => [rowOf[state] * width + columnOf[state], state]));
  const format = aligned(scale.reach);

  function makeCell(letter, row, column) {
    const state = stateAt.get(row * width + column);
    const cell = { state, letter, number: html("span", { class: "number" }) };
    cell.arrows = svg("svg", { viewBox: "-13 -13 26 26", "aria-hidden": "true" });
    const point = () => state !== undefined && onPoint(state);
    cell.element = html(
      "div",
      {
        role: "gridcell",
        class: letter === "#" ? "cell wall" : state === undefined ? "cell unused" : "cell",
        "aria-label": `row ${row}, column ${column}: ${letter === "#" ? "wall" : "not a state"}`,
        "data-place": `${row},${column}`,
        tabindex: row + column === 0 ? 0 : -1,
        onpointermove: point,
        onfocus: (event) => {
          element.querySelector("[tabindex='0']").tabIndex = -1;
          event.target.tabIndex = 0;
          point();
        },
        onclick: () => onPaint(row, column),
        onkeydown: (event) => onKey(event, row, column),
      },
      !"#.".includes(letter) && html("b", {}, letter),
      state !== undefined && [cell.arrows, cell.number],
    );
    cell.element.classList.toggle("trap", TRAP_LETTERS.includes(letter));
    return cell;
  }

  function onKey(event, row, column) {
    const move = ARROW_KEYS[event.key];
    if (move) cells[row + move[0]]?.[column + move[1]]?.element.focus();
    else if (event.key === "Enter" || event.key === " ") onPaint(row, column);
    else return;
    event.preventDefault();
  }

  const cells = picture.map((letters, row) =>
    letters.map((letter, column) => makeCell(letter, row, column)),
  );
  const rows = cells.map((row) =>
    html(
      "div",
      { role: "row" },
      row.map((cell) => cell.element),
    ),
  );
  const element = html(
    "div",
    { class: "grid", role: "grid", "aria-label": "Values and best actions" },
    rows,
  );
  element.style.setProperty("--columns", width);
  element.style.setProperty("--rows", picture.length);
  const live = cells.flat().filter(({ state }) => state !== undefined);

  function draw(frame) {
    for (const cell of live) {
      const { state, element: box } = cell;
      const [value, actions] = [frame.values[state], actionsAt(frame, state)];
      const isTerminal = frame.policy[state] === null;
      box.classList.toggle("terminal", isTerminal);
      box.classList.toggle("updated", state === frame.cell);
      box.style.background = scale.tint(value);
      box.ariaLabel = describe(frame, states, state);
      cell.number.textContent = format(value);
      if (cell.actions !== actions.join()) fill(cell.arrows, arrows(actions));
      cell.actions = actions.join();
    }
  }

  function mark(marked, successors) {
    for (const { state, element: box } of live) {
      box.classList.toggle("pointed", state === marked);
      box.classList.toggle("read", state !== marked && successors.has(state));
    }
  }

  return { element, draw, mark };
}

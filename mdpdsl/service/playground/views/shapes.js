// The views that suit a model, the best first.
//
// A view is `{element, draw(frame), mark(state, successors)}`. It shows the variables in `axes`;
// the others are held at values that the user chooses.

import { html } from "../lib/dom.js";
import { curveView } from "./curve.js";
import { graphView } from "./graph.js";
import { gridView } from "./grid.js";
import { heatView } from "./heat.js";
import { colourKey, tintKey } from "./legend.js";
import { tableView } from "./table.js";

const MOST_CELLS = 1600;
const MOST_NODES = 6;
const LEAST_LEVELS_OF_A_CURVE = 4;

/** For a slice that `where` or `reachable` leaves empty. */
export const emptyView = () => ({
  element: html("p", { class: "hint" }, "No state has these values."),
  draw() {},
  mark() {},
});

export function shapesFor({ grid }, states) {
  const all = [...states.variables.keys()];
  const shapes = [];
  if (grid) {
    const axes = ["row", "col"].map((name) =>
      states.variables.findIndex((each) => each.name === name),
    );
    const cells = grid.rows.length * grid.rows[0].length;
    if (cells <= MOST_CELLS) shapes.push({ name: "Grid", create: gridView, key: tintKey, axes });
    shapes.push({ name: "Heat map", create: heatView, key: colourKey, axes });
  } else {
    const longest = all.toSorted((a, b) => states.levels(b).length - states.levels(a).length);
    const isCurve = (v) =>
      !states.variables[v].values && states.levels(v).length >= LEAST_LEVELS_OF_A_CURVE;
    const along = longest.find(isCurve);
    if (all.length > 1) {
      shapes.push({
        name: "Heat map",
        create: heatView,
        key: colourKey,
        axes: longest.slice(0, 2).sort((a, b) => a - b),
      });
    }
    if (along !== undefined) shapes.push({ name: "Curve", create: curveView, axes: [along] });
  }
  if (states.count <= MOST_NODES)
    shapes.push({ name: "Graph", create: graphView, key: tintKey, axes: all });
  return [...shapes, { name: "Table", create: tableView, key: colourKey, axes: all }];
}

// Any model as a table, one page at a time.

import { actionsAt } from "../client/runs.js";
import { fill, html } from "../lib/dom.js";
import { clamp, show } from "../lib/numbers.js";
import { css } from "./colours.js";

const PAGE = 12;

export function tableView({ states, scale, quantity, onPoint }) {
  const pages = Math.ceil(states.count / PAGE);
  const body = html("tbody");
  const number = html("input", {
    type: "number",
    min: 1,
    max: pages,
    value: 1,
    "aria-label": "Page",
  });
  let page = 1;
  let rows = [];
  let latest = null;

  function makeRow(state) {
    const [swatch, value, action] = [html("span", { class: "swatch" }), html("span"), html("td")];
    const point = () => onPoint(state);
    const element = html(
      "tr",
      { tabindex: 0, onpointermove: point, onfocus: point },
      html("th", { scope: "row" }, states.label(state)),
      html("td", { class: "numeric" }, value, swatch),
      action,
    );
    return { state, element, swatch, value, action };
  }

  function turnTo(wanted) {
    number.value = page = clamp(Math.round(wanted) || 1, 1, pages);
    const first = (page - 1) * PAGE;
    rows = Array.from({ length: Math.min(PAGE, states.count - first) }, (_, row) =>
      makeRow(first + row),
    );
    fill(
      body,
      rows.map((row) => row.element),
    );
    if (latest) draw(latest);
  }

  function draw(frame) {
    latest = frame;
    for (const { state, swatch, value, action } of rows) {
      swatch.style.background = css(scale.colour(frame.values[state]));
      value.textContent = show(frame.values[state], 6);
      action.textContent =
        frame.policy[state] === null ? "terminal" : actionsAt(frame, state).join(", ");
    }
  }

  number.addEventListener("change", () => turnTo(number.valueAsNumber));
  turnTo(1);
  const head = html(
    "tr",
    {},
    html("th", {}, "state"),
    html("th", { class: "numeric" }, quantity),
    html("th", {}, "action"),
  );
  const pager = html(
    "div",
    { class: "row pager" },
    html("button", { "aria-label": "Previous page", onclick: () => turnTo(page - 1) }, "‹"),
    number,
    `of ${pages.toLocaleString("en")}`,
    html("button", { "aria-label": "Next page", onclick: () => turnTo(page + 1) }, "›"),
  );
  const element = html(
    "div",
    {},
    html("table", { class: "states" }, html("thead", {}, head), body),
    pages > 1 && pager,
  );
  const mark = (marked) =>
    rows.forEach((row) => row.element.classList.toggle("pointed", row.state === marked));
  return { element, draw, mark };
}

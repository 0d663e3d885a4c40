// One run's card: its name, its view of the current frame, and that frame's figures.

import { fill, html, withCode } from "../lib/dom.js";
import { show, showBound } from "../lib/numbers.js";

function figuresOf({ residual, changes, bound }) {
  const figure = (name, text) => html("span", {}, `${name} `, html("b", {}, text));
  const error = bound === Infinity ? "unproved" : `≤ ${showBound(bound ?? 0)}`;
  return [
    residual !== undefined && figure("largest change", show(residual, 2)),
    changes !== undefined && figure("actions changed", changes.toLocaleString("en")),
    bound !== undefined && figure("error", error),
  ];
}

export class Panel {
  body = html("div");
  view = null;
  frame = null;
  #caption = html("p", { class: "caption" });
  #figures = html("p", { class: "figures" });

  constructor(run) {
    this.run = run;
    this.element = html(
      "section",
      { class: `card panel ${run.id}`, "aria-label": run.title },
      html("h2", {}, html("span", { class: "swatch" }), run.title),
      html("p", { class: "hint" }, withCode(run.note)),
      this.#caption,
      this.body,
      this.#figures,
    );
  }

  setView(view) {
    this.view = view;
    fill(this.body, view.element);
  }

  draw(frame) {
    if (frame === this.frame) return;
    this.frame = frame;
    this.view.draw(frame);
    const isDone = frame === this.run.frames.at(-1) && this.run.result.converged;
    this.#caption.textContent = frame.caption;
    this.#caption.classList.toggle("done", isDone);
    fill(this.#figures, figuresOf(frame));
  }
}

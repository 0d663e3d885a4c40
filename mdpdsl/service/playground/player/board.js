// The solved model on the page: a panel for each run, the inspector and the convergence plot.

import { describe, frameAt } from "../client/runs.js";
import { isLarge } from "../client/solving.js";
import { States } from "../client/states.js";
import { byId, fill, html } from "../lib/dom.js";
import { actionScale, valueScale } from "../views/colours.js";
import { drawConvergence } from "../views/convergence.js";
import { emptyView, shapesFor } from "../views/shapes.js";
import { Slices } from "../views/slices.js";
import { Inspector } from "./inspector.js";
import { Panel } from "./panel.js";
import { Player } from "./player.js";

// Explaining a state of a large model solves it again, so the pointer must rest there first.
const REST_MILLISECONDS = 400;

const middleOf = (list) => Math.floor(list.length / 2);

/** What all views of one solve share. */
function studyOf({ checked, runs, backup }) {
  const states = new States(checked.variables, runs[0].result.states);
  const { sense } = checked.objective;
  const isComparison = runs.length > 1;
  const settled = runs.flatMap(({ frames }) => (isComparison ? frames.slice(-1) : frames));
  const earned = sense === "min" ? "cost" : "value";
  return {
    checked,
    runs,
    backup,
    states,
    shapes: shapesFor(checked, states),
    quantity: runs[0].result.bias ? "bias" : earned,
    scale: valueScale(
      settled.map(({ values }) => values),
      sense,
    ),
    actions: actionScale(runs.flatMap(({ frames }) => frames)),
    isActing: (state) => settled[0].policy[state] !== null,
  };
}

export class Board {
  #study = null;
  #panels = [];
  #pointed = null; // {panel, state}
  #placeDots = null;
  #inspector = new Inspector(byId("inspector"));
  #player = new Player(() => this.#draw());
  #slices = new Slices(byId("slices"), () => this.#rebuild());

  constructor(onPaint) {
    this.onPaint = onPaint;
    byId("shape").onchange = () => this.#rebuild();
    let width = innerWidth;
    addEventListener("resize", () => {
      if (this.#study && width !== innerWidth) this.#rebuild();
      width = innerWidth;
    });
  }

  /** `isNew` tells another model from an edit, which keeps the player's place and the view. */
  show(solved, isNew) {
    const before = this.#study;
    this.#study = studyOf(solved);
    const { checked, runs, states, shapes } = this.#study;
    const startsOver = isNew || runs.length !== before.runs.length;
    const names = (list) => list.map(({ name }) => name).join();
    if (isNew || names(shapes) !== names(before.shapes)) {
      fill(
        byId("shape"),
        shapes.map(({ name }) => html("option", {}, name)),
      );
    }
    const keepsPoint = this.#pointed && !startsOver && !isLarge(checked);
    const state = keepsPoint ? states.find(before.states.label(this.#pointed.state)) : undefined;
    this.#pointed = state === undefined ? null : { ...this.#pointed, state };
    byId("results").hidden = false;
    byId("results").classList.toggle("single", runs.length === 1);
    this.#rebuild(() => this.#player.load(runs, startsOver));
  }

  /** Make the panels anew. The keyboard keeps its place, so that painting can go on from there. */
  #rebuild(draw = () => this.#draw()) {
    const active = document.activeElement;
    const focused = this.#panels.findIndex(({ element }) => element.contains(active));
    const panels = byId("panels");
    // Were the panels to collapse even for a moment, the page would scroll.
    panels.style.minHeight = `${panels.offsetHeight}px`;
    this.#panels = this.#study.runs.map((run) => new Panel(run));
    fill(
      panels,
      this.#panels.map(({ element }) => element),
    );
    this.#addViews();
    this.#placeDots = drawConvergence(byId("convergence"), this.#study.runs);
    draw();
    panels.style.minHeight = "";
    const selector = active.dataset.place
      ? `[data-place="${active.dataset.place}"]`
      : "[tabindex='0']";
    this.#panels[focused]?.body.querySelector(selector)?.focus({ preventScroll: true });
  }

  #addViews() {
    const { checked, states, shapes, quantity, scale, isActing } = this.#study;
    const { create, key, axes } = shapes[byId("shape").selectedIndex];
    const firstActing = states.columns[0].findIndex((_, state) => isActing(state));
    const shown = this.#slices.show(states, axes, Math.max(firstActing, 0));
    const width = this.#panels[0].body.clientWidth;
    this.#panels.forEach((panel, p) => {
      const own = { goal: panel.run.frames.at(-1), onPoint: (state) => this.#point(p, state) };
      const setting = { ...this.#study, ...own, axes, shown, width, onPaint: this.onPaint };
      panel.setView(shown.length ? create(setting) : emptyView());
    });
    fill(byId("scale"), key && [quantity, key(scale)]);
    // An equation says more than an invitation to ask for one.
    const acting = this.#pointed || isLarge(checked) ? [] : shown.filter(isActing);
    if (acting.length)
      this.#pointed = { panel: middleOf(this.#panels), state: acting[middleOf(acting)] };
  }

  #draw() {
    const { places } = this.#player;
    this.#panels.forEach((panel, p) => panel.draw(frameAt(panel.run, places[p])));
    this.#placeDots(places);
    // While cells are stepped, the inspector follows the one that was just updated.
    const panel = this.#pointed?.panel ?? middleOf(places);
    if (places[panel].cell !== undefined) this.#pointed = { panel, state: places[panel].cell };
    this.#inspect();
  }

  #point(panel, state) {
    if (this.#pointed?.panel === panel && this.#pointed.state === state) return;
    this.#pointed = { panel, state };
    // A canvas or a curve has no element for a screen reader to read out.
    const { frame, element } = this.#panels[panel];
    if (element.querySelector("[role=application]:focus")) {
      byId("spoken").textContent = describe(frame, this.#study.states, state);
    }
    this.#inspect();
  }

  async #inspect() {
    for (const { view } of this.#panels) view.mark(this.#pointed?.state, new Set());
    if (!this.#pointed) return this.#inspector.invite();
    const { checked, states, backup } = this.#study;
    const { panel, state } = this.#pointed;
    const { run, view } = this.#panels[panel];
    const { index, cell } = this.#player.places[panel];
    // A state that this sweep has not reached still has its value from the sweep before.
    const place = { index: state > cell ? index - 1 : index };
    const subject = { run, place, state, states, objective: checked.objective };
    const delay = isLarge(checked) ? REST_MILLISECONDS : 0;
    const successors = await this.#inspector.show(subject, backup, delay);
    if (successors) view.mark(state, successors);
  }
}

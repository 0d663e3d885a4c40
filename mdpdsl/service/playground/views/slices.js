// A slider for each variable that the view has no axis for.

import { fill, html } from "../lib/dom.js";

export class Slices {
  #chosen = new Map(); // by the variable's name, so that a choice outlives an edit
  #builtFor = "";

  constructor(element, onChange) {
    Object.assign(this, { element, onChange });
  }

  /** Show the sliders, and return the chosen slice's states. At first it is that of the `usual` state. */
  show(states, axes, usual) {
    const others = [...states.variables.keys()].filter((v) => !axes.includes(v));
    const nameOf = (v) => states.variables[v].name;
    for (const v of others) {
      if (!states.levels(v).includes(this.#chosen.get(nameOf(v))))
        this.#chosen.set(nameOf(v), states.columns[v][usual]);
    }
    const signature = JSON.stringify(others.map((v) => [nameOf(v), states.levels(v)]));
    if (signature !== this.#builtFor)
      fill(
        this.element,
        others.map((v) => this.#slider(nameOf(v), states.levels(v))),
      );
    this.#builtFor = signature;
    return states.slice(new Map(others.map((v) => [v, this.#chosen.get(nameOf(v))])));
  }

  #slider(name, levels) {
    const text = html("code");
    const value = levels.indexOf(this.#chosen.get(name));
    const input = html("input", {
      type: "range",
      min: 0,
      max: levels.length - 1,
      value,
      "aria-label": name,
    });
    const label = () =>
      (input.ariaValueText = text.textContent = `${name}=${this.#chosen.get(name)}`);
    input.addEventListener("input", () => {
      this.#chosen.set(name, levels[input.valueAsNumber]);
      label();
      this.onChange();
    });
    label();
    return html("label", {}, input, text);
  }
}

// The form that says how the three algorithms are to run.

import { setOptions } from "../lib/dom.js";
import { clamp } from "../lib/numbers.js";

export class Method {
  constructor(form, onChange) {
    this.fields = form.elements;
    form.addEventListener("submit", (event) => event.preventDefault());
    form.addEventListener("change", () => {
      const { updates, evaluation, k } = this.fields;
      // An exact evaluation makes no sweeps that could be in place.
      evaluation.disabled = updates.value === "in-place";
      if (evaluation.disabled) evaluation.value = "sweeps";
      k.value = clamp(
        Math.round(k.valueAsNumber) || Number(k.defaultValue),
        Number(k.min),
        Number(k.max),
      );
      onChange();
    });
  }

  /** Offer the model's policies as the first one, and return the settings. */
  read({ policies }) {
    const { updates, evaluation, first, k, theta } = this.fields;
    const names = new Set([...policies, "uniform"]);
    setOptions(first, [["", "first action"], ...[...names].map((name) => [name, name])]);
    return {
      inPlace: updates.value === "in-place",
      evaluation: evaluation.value,
      firstPolicy: first.value || undefined,
      k: k.valueAsNumber || Number(k.defaultValue),
      theta: Number(theta.value),
    };
  }
}

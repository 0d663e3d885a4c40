// A control for the discount and for each param. They override the text and leave it unchanged.

import { fill, html } from "../lib/dom.js";

const LONGEST_SHOWN_LIST = 2000;

/** A range around a param's own value. The box beside the slider takes any number. */
function rangeAround(own) {
  const size = Math.abs(own);
  if (Number.isInteger(own)) {
    const reach = Math.max(10, 2 * size);
    return { min: own < 0 ? -reach : 0, max: reach, step: 1 };
  }
  const reach = 10 ** Math.ceil(Math.log10(size) + (own < 0 ? 1 : 0));
  return { min: own < 0 ? -reach : 0, max: reach, step: reach / 100 };
}

function numberInputs(name, range, set) {
  const slider = html("input", { type: "range", "aria-label": `${name} slider`, ...range });
  const box = html("input", { type: "number", step: "any", "aria-label": name });
  for (const [input, other] of [
    [slider, box],
    [box, slider],
  ]) {
    input.addEventListener("input", () => {
      if (!Number.isFinite(input.valueAsNumber)) return;
      other.value = input.value;
      set(input.valueAsNumber);
    });
  }
  return { elements: [slider, box], show: (value) => (slider.value = box.value = value) };
}

function flagInput(name, set) {
  const box = html("input", {
    type: "checkbox",
    "aria-label": name,
    oninput: () => set(box.checked),
  });
  return { elements: [box], show: (value) => (box.checked = value) };
}

/** A symbol as it is, or a list as JSON. */
function textInput(name, isList, set) {
  const box = html("input", {
    type: "text",
    class: "wide",
    spellcheck: "false",
    "aria-label": name,
  });
  box.addEventListener("change", () => {
    try {
      set(isList ? JSON.parse(box.value) : box.value);
    } catch {
      box.setCustomValidity('Write a list such as [1, 2.5] or ["low", "high"].');
      box.reportValidity();
    }
  });
  box.addEventListener("input", () => box.setCustomValidity(""));
  const show = (value) => {
    const text = isList
      ? JSON.stringify(value).replaceAll(",", (c) => (value.some(isText) ? c : ", "))
      : value;
    box.value = text.length > LONGEST_SHOWN_LIST ? "" : text;
    box.placeholder = box.value ? "" : "too long to show";
  };
  return { elements: [box], show };
}

const isText = (value) => (Array.isArray(value) ? value.some(isText) : typeof value === "string");

function control(name, own, range, onChange) {
  let inputs;
  if (typeof own === "number") inputs = numberInputs(name, range ?? rangeAround(own), onChange);
  else if (typeof own === "boolean") inputs = flagInput(name, onChange);
  else inputs = textInput(name, Array.isArray(own), onChange);
  const label = `Reset ${name} to the value in the text`;
  const reset = html("button", { class: "reset", "aria-label": label, title: label }, "↺");
  reset.addEventListener("click", () => {
    inputs.show(own);
    inputs.elements[0].focus();
    onChange(undefined);
  });
  const row = html(
    "div",
    { class: "parameter" },
    html("code", { title: name }, name),
    inputs.elements,
    reset,
  );
  const update = (value, isOverridden) => {
    if (!inputs.elements.includes(document.activeElement)) inputs.show(value);
    row.classList.toggle("overridden", isOverridden);
  };
  return { row, update };
}

export class Parameters {
  #builtFor = "";
  #discount = null;
  #params = new Map();

  /** The callbacks get `undefined` for a return to the text's own value. */
  constructor(element, onDiscount, onParam) {
    Object.assign(this, { element, onDiscount, onParam });
  }

  /** `own` is the check of the text alone, and `current` that with the draft's overrides. */
  show(own, current, draft) {
    this.#build(own);
    this.#discount?.update(
      draft.discount ?? current.objective.discount,
      draft.discount !== undefined,
    );
    for (const [name, { update }] of this.#params) {
      const isOverridden = Object.hasOwn(draft.params, name);
      update((isOverridden ? draft : current).params[name], isOverridden);
    }
  }

  #build({ params, objective: { discount } }) {
    // Building again would take a slider from under the pointer.
    const signature = JSON.stringify([params, discount]);
    if (signature === this.#builtFor) return;
    this.#builtFor = signature;
    const range = { min: 0, max: 1, step: 0.01 };
    this.#discount =
      discount === undefined ? null : control("discount", discount, range, this.onDiscount);
    this.#params = new Map(
      Object.entries(params).map(([name, value]) => [
        name,
        control(name, value, null, (changed) => this.onParam(name, changed)),
      ]),
    );
    fill(
      this.element,
      this.#discount?.row,
      [...this.#params.values()].map(({ row }) => row),
    );
    this.element.parentElement.hidden = !this.element.childElementCount;
  }
}

/** Drop the overrides of what the text no longer declares, or has just given another value. */
export function withoutOutdated(draft, own, ownBefore = own) {
  const stands = ([name]) =>
    Object.hasOwn(own.params, name) &&
    JSON.stringify(own.params[name]) === JSON.stringify(ownBefore.params[name]);
  const discountStands =
    "discount" in own.objective && own.objective.discount === ownBefore.objective.discount;
  return {
    model: draft.model,
    params: Object.fromEntries(Object.entries(draft.params).filter(stands)),
    discount: discountStands ? draft.discount : undefined,
  };
}

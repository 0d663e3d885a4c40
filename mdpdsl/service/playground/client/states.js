// A model's states, from the `states` member of a result in the columns layout.

export class States {
  #byLabel = null;
  #levels = new Map();

  /** `variables` are those of `check`: `{name, low, high}`, `{name, values}` or `{name, points}`. */
  constructor(variables, columns) {
    this.variables = variables;
    this.columns = variables.map(({ name }) => columns[name]);
    this.count = this.columns[0].length;
    this.isBare = variables.length === 1 && variables[0].name === "state";
  }

  /** The label with every variable named, which the API accepts for any model. */
  fullLabel(state) {
    return this.variables.map(({ name }, v) => `${name}=${this.columns[v][state]}`).join(",");
  }

  label(state) {
    return this.isBare ? String(this.columns[0][state]) : this.fullLabel(state);
  }

  /** The position of the state that the API calls `label`, or undefined. */
  find(label) {
    this.#byLabel ??= new Map(this.columns[0].map((_, state) => [this.label(state), state]));
    // The API may spell a point as `1e-05` where JavaScript has `0.00001`.
    const respelt = label.replace(/=(-?[\d.]+e[-+]\d+)/g, (_, point) => `=${Number(point)}`);
    return (
      this.#byLabel.get(label) ??
      this.#byLabel.get(respelt) ??
      (this.isBare ? this.#byLabel.get(label.replace("state=", "")) : undefined)
    );
  }

  /** The values that variable `v` takes, in order. */
  levels(v) {
    if (!this.#levels.has(v)) {
      const taken = new Set(this.columns[v]);
      const declared = this.variables[v].values;
      this.#levels.set(
        v,
        declared?.filter((value) => taken.has(value)) ?? [...taken].sort((a, b) => a - b),
      );
    }
    return this.#levels.get(v);
  }

  /** The states in which each variable of the map `fixed` has the given value. */
  slice(fixed) {
    const conditions = [...fixed];
    const found = [];
    for (let state = 0; state < this.count; state++) {
      if (conditions.every(([v, value]) => this.columns[v][state] === value)) found.push(state);
    }
    return found;
  }
}

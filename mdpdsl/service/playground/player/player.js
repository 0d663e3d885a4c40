// One clock for all runs. A tick is a cell, a sweep or a round; a run that has ended stands still.

import { byId } from "../lib/dom.js";
import { clamp } from "../lib/numbers.js";

/** How many ticks a run takes, and its place `{index, cell}` at each. */
function scheduleOf({ frames, inPlace }, unit) {
  const indices = [...frames.keys()];
  if (unit === "round") {
    const ends = indices.filter(
      (index) => frames[index].iteration !== frames[index + 1]?.iteration,
    );
    return { ticks: ends.length - 1, at: (tick) => ({ index: ends[tick] }) };
  }
  if (unit === "sweep") return { ticks: frames.length - 1, at: (index) => ({ index }) };
  const cells = [...frames[0].policy.keys()].filter((state) => frames[0].policy[state] !== null);
  const ticks = (frames.length - 1) * cells.length;
  const at = (tick) => ({
    index: Math.ceil(tick / cells.length),
    cell: inPlace && tick > 0 && tick < ticks ? cells[(tick - 1) % cells.length] : undefined,
  });
  return { ticks, at };
}

export class Player {
  #runs = [];
  #schedules = [];
  #tick = 0;
  #last = 0;
  #timer = null;

  constructor(onMove) {
    this.onMove = onMove;
    const jumps = {
      rewind: () => 0,
      back: () => this.#tick - 1,
      step: () => this.#tick + 1,
      finish: () => this.#last,
    };
    for (const [id, target] of Object.entries(jumps)) byId(id).onclick = () => this.#jump(target());
    byId("time").oninput = (event) => this.#jump(event.target.valueAsNumber);
    byId("play").onclick = () => (this.#timer ? this.#pause() : this.#play());
    byId("unit").onchange = () => this.#changeUnit();
  }

  /** Each run's place. */
  get places() {
    return this.#schedules.map(({ ticks, at }) => at(Math.min(this.#tick, ticks)));
  }

  /** Show other runs: at the same tick, or at their end if the last ones had ended or `isNew`. */
  load(runs, isNew) {
    const toEnd = isNew || this.#tick === this.#last;
    const unit = byId("unit");
    const canStepCells = runs.some((run) => run.inPlace);
    unit.querySelector("[value=cell]").disabled = !canStepCells;
    if (runs.length === 1 || (unit.value === "cell" && !canStepCells)) unit.value = "sweep";
    this.#runs = runs;
    this.#schedule();
    byId("toolbar").hidden = this.#last === 0;
    if (isNew) this.#pause();
    this.#show(toEnd ? this.#last : this.#tick);
  }

  #schedule() {
    this.#schedules = this.#runs.map((run) => scheduleOf(run, byId("unit").value));
    this.#last = Math.max(...this.#schedules.map(({ ticks }) => ticks));
    byId("time").max = this.#last;
  }

  /** Stay at the sweep that the run with the most sweeps has reached. */
  #changeUnit() {
    const hadEnded = this.#tick === this.#last;
    const reached = this.places.map(({ index }) => index);
    const leader = reached.indexOf(Math.max(...reached));
    this.#schedule();
    const { ticks, at } = this.#schedules[leader];
    let tick = ticks;
    while (at(tick).index > reached[leader]) tick--;
    this.#jump(hadEnded ? this.#last : tick);
  }

  #show(tick) {
    this.#tick = clamp(tick, 0, this.#last);
    byId("time").value = this.#tick;
    this.onMove();
  }

  #jump(tick) {
    this.#pause();
    this.#show(tick);
  }

  #play() {
    if (this.#tick === this.#last) this.#show(0);
    byId("play").textContent = "Pause";
    this.#timer = setTimeout(
      () => {
        this.#show(this.#tick + 1);
        if (this.#tick < this.#last) this.#play();
        else this.#pause();
      },
      1000 / 2 ** byId("speed").valueAsNumber,
    );
  }

  #pause() {
    clearTimeout(this.#timer);
    this.#timer = null;
    byId("play").textContent = "Play";
  }
}

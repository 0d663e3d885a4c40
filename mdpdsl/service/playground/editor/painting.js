// Painting a grid's cells, by editing the picture in the text.

import { fill, html } from "../lib/dom.js";
import { offsetOf } from "./positions.js";

const QUOTES = '"""'.length;
export const TRAP_LETTERS = ["T", "P", "H", "X"]; // trap, pit, hole

function pictureRange(text, { span }) {
  const start = offsetOf(text, span.line, span.column) + QUOTES;
  return [start, offsetOf(text, span.end_line, span.end_column) - QUOTES];
}

/** A letter means something only if the model's formulas name it, so the brushes follow the text. */
function lettersOf(text, grid) {
  const [start, end] = pictureRange(text, grid);
  const formulas = text.slice(0, start - QUOTES) + text.slice(end + QUOTES);
  const named = new Set(Array.from(formulas.matchAll(/"([^"\s#])"/gu), (match) => match[1]));
  const drawn = new Set(grid.rows.join(""));
  const plain = [...drawn].find((letter) => letter !== "#" && !named.has(letter));
  return { named, floor: drawn.has(".") ? "." : (plain ?? ".") };
}

export class Brushes {
  #chosen = "Wall";
  #letters = new Map();

  constructor(element) {
    this.element = element;
    element.addEventListener("change", (event) => (this.#chosen = event.target.value));
  }

  show(text, grid) {
    this.element.hidden = !grid;
    if (!grid) return;
    const { named, floor } = lettersOf(text, grid);
    const first = (letters) => letters.find((letter) => named.has(letter));
    const letters = new Map([
      ["Wall", "#"],
      ["Trap", first(TRAP_LETTERS)],
      ["Goal", first(["G"])],
      ["Floor", floor],
    ]);
    for (const letter of named) {
      if (![...letters.values()].includes(letter))
        letters.set(letter === "S" ? "Start" : letter, letter);
    }
    if (JSON.stringify([...letters]) === JSON.stringify([...this.#letters])) return;
    this.#letters = letters;
    if (this.#chosen !== "Nothing" && !letters.get(this.#chosen)) this.#chosen = "Wall";
    const brushes = [...letters].map(([name, letter]) => this.#radio(name, letter));
    fill(this.element, html("span", {}, "Click paints"), brushes, this.#radio("Nothing", ""));
  }

  #radio(name, letter) {
    const disabled = letter === undefined;
    const title = disabled && `The model does not say what a cell "${name[0]}" does.`;
    const checked = name === this.#chosen;
    const input = html("input", { type: "radio", name: "brush", value: name, checked, disabled });
    const sample =
      letter && letter !== name ? html("code", { "aria-hidden": "true" }, letter) : null;
    return html("label", { class: "chip", title }, input, sample, name);
  }

  /** The text with one cell painted. Painting a cell with what it already holds clears it. */
  paint(text, grid, row, column) {
    const letter = this.#letters.get(this.#chosen);
    if (!letter) return text;
    const [start, end] = pictureRange(text, grid);
    const cells = [...text.slice(start, end).matchAll(/\S/gu)];
    const cell = cells[row * [...grid.rows[0]].length + column];
    const painted = cell[0] === letter ? this.#letters.get("Floor") : letter;
    return (
      text.slice(0, start + cell.index) + painted + text.slice(start + cell.index + cell[0].length)
    );
  }
}

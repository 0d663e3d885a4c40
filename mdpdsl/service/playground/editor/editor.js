// A plain textarea with transparent text, over a tinted copy of the lines that are in view.

import { fill, html, withCode } from "../lib/dom.js";
import { pictureFlags, tint } from "./highlight.js";
import { offsetOf, unitsBefore } from "./positions.js";

const LONGEST_TINTED_LINE = 5000;

export class Editor {
  #lines = [];
  #inPicture = [];
  #diagnostics = [];

  constructor(element, list, onInput) {
    this.input = element.querySelector("textarea");
    this.copy = element.querySelector("pre");
    this.gutter = element.querySelector(".gutter > div");
    this.list = list;
    this.input.addEventListener("input", () => {
      this.#read();
      onInput(this.text);
    });
    this.input.addEventListener("scroll", () => this.#draw());
    this.input.addEventListener("keydown", (event) => this.#keepIndent(event));
    new ResizeObserver(() => this.#draw()).observe(this.input);
  }

  get text() {
    return this.input.value;
  }

  set text(text) {
    this.input.value = text;
    this.#read();
  }

  /** Underline the diagnostics in place, and list them below the text. */
  mark(diagnostics) {
    this.#diagnostics = diagnostics.filter((each) => each.line);
    this.input.ariaInvalid = this.#diagnostics.some((each) => each.severity === "error");
    fill(
      this.list,
      diagnostics.map((each) => this.#listItem(each)),
    );
    this.#draw();
  }

  #listItem({ severity, message, hint, line, column }) {
    const place =
      line && html("button", { onclick: () => this.#goTo(line, column) }, `Line ${line}`);
    const advice = hint ? html("small", {}, withCode(hint)) : null;
    return html("li", { class: severity }, place, html("span", {}, withCode(message), advice));
  }

  get #lineHeight() {
    return parseFloat(getComputedStyle(this.input).lineHeight);
  }

  #goTo(line, column) {
    const offset = offsetOf(this.text, line, column);
    this.input.setSelectionRange(offset, offset);
    this.input.focus();
    this.input.scrollTop = (line - 4) * this.#lineHeight;
  }

  #keepIndent(event) {
    if (event.key !== "Enter" || event.isComposing) return;
    const before = this.text.slice(0, this.input.selectionStart);
    const line = before.slice(before.lastIndexOf("\n") + 1);
    const indent = line.match(/^[ \t]*/)[0] + (line.endsWith("{") ? "  " : "");
    // Only execCommand keeps the browser's own undo history.
    if (indent && document.execCommand("insertText", false, `\n${indent}`)) event.preventDefault();
  }

  #read() {
    this.#lines = this.text.split("\n");
    this.#inPicture = pictureFlags(this.#lines);
    this.gutter.style.minWidth = `${Math.max(2, String(this.#lines.length).length)}ch`;
    this.#draw();
  }

  #draw() {
    const { scrollTop, scrollLeft, clientHeight } = this.input;
    const height = this.#lineHeight;
    const first = Math.max(0, Math.floor(scrollTop / height) - 1);
    const visible = this.#lines.slice(first, first + Math.ceil(clientHeight / height) + 2);
    const numbers = visible.map((_, offset) => first + offset + 1);
    fill(
      this.copy,
      numbers.map((number) => html("div", {}, this.#pieces(number))),
    );
    fill(
      this.gutter,
      numbers.map((number) =>
        html("div", { class: this.#on(number)[0]?.severity }, String(number)),
      ),
    );
    this.copy.style.translate = `${-scrollLeft}px ${first * height - scrollTop}px`;
    this.gutter.style.translate = `0 ${first * height - scrollTop}px`;
  }

  #on(number) {
    return this.#diagnostics.filter((each) => each.line <= number && number <= each.end_line);
  }

  #pieces(number) {
    const line = `${this.#lines[number - 1]} `; // room to mark what is missing at the end
    if (line.length > LONGEST_TINTED_LINE) return line;
    const { kinds } = tint(line, this.#inPicture[number - 1]);
    for (const each of this.#on(number)) {
      const start = each.line === number ? unitsBefore(line, each.column) : 0;
      const end = each.end_line === number ? unitsBefore(line, each.end_column) : line.length;
      const last = Math.min(Math.max(end, start + 1), line.length);
      for (let unit = start; unit < last; unit++) kinds[unit] += ` marked ${each.severity}`;
    }
    const pieces = [];
    for (let start = 0, end = 1; end <= line.length; end++) {
      if (kinds[end] === kinds[start]) continue;
      pieces.push(html("span", { class: kinds[start] }, line.slice(start, end)));
      start = end;
    }
    return pieces;
  }
}

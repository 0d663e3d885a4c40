// Building elements. Children that are strings become text nodes, so users' text stays text.

export const byId = (id) => document.getElementById(id);

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false)
      element.setAttribute(name, value === true ? "" : value);
  }
  fill(element, ...children);
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Replace the children. Lists are flattened, and null and false are left out. */
export function fill(element, ...children) {
  element.replaceChildren();
  // One at a time: a list may be longer than the most arguments that a call can take.
  for (const child of children.flat(3)) if (child != null && child !== false) element.append(child);
}

/** Give a menu the `[value, text]` options, and keep its choice if that is still among them. */
export function setOptions(menu, options) {
  const chosen = menu.value;
  fill(
    menu,
    options.map(([value, text]) => html("option", { value }, text)),
  );
  if (options.some(([value]) => value === chosen)) menu.value = chosen;
}

export const shorten = (text, length) =>
  text.length > length ? `${text.slice(0, length - 1)}…` : text;

/** The API quotes names in `backticks`. */
export const withCode = (text) =>
  text.split("`").map((piece, position) => (position % 2 ? html("code", {}, piece) : piece));

/** The [rows, columns] by which an arrow key moves. */
export const ARROW_KEYS = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
};

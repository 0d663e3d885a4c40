// Keys to the colours.

import { html, shorten } from "../lib/dom.js";
import { show } from "../lib/numbers.js";
import { GRADIENT, css } from "./colours.js";

function patch(className, background) {
  const element = html("span", { class: className });
  element.style.background = background;
  return element;
}

const rampKey = (low, high, gradient = GRADIENT) =>
  html("span", { class: "row" }, low, patch("ramp", gradient), high);

export const colourKey = ({ low, high }) => rampKey(show(low, 3), show(high, 3));

export function tintKey({ reach, tint }) {
  const gradient = `linear-gradient(to right, ${[-reach, 0, reach].map(tint).join(", ")})`;
  return rampKey(show(-reach, 2), show(reach, 2), gradient);
}

export function actionKey({ actions, isFew, hasTerminal, colour }) {
  if (!isFew) return rampKey(shorten(actions[0], 24), shorten(actions.at(-1), 24));
  return [...actions, ...(hasTerminal ? [null] : [])].map((action) =>
    html("span", {}, patch("swatch", css(colour(action))), shorten(action ?? "terminal", 24)),
  );
}

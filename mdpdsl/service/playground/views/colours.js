// Colours that colour-blind readers can tell apart.

import { clamp, extent } from "../lib/numbers.js";

// Nine samples of viridis, by van der Walt and Smith (CC0).
const RAMP = [
  [68, 1, 84],
  [71, 45, 123],
  [59, 82, 139],
  [44, 114, 142],
  [33, 145, 140],
  [40, 174, 128],
  [94, 201, 98],
  [173, 220, 48],
  [253, 231, 37],
];
// The palette of Okabe and Ito.
const CATEGORIES = [
  [0, 114, 178],
  [230, 159, 0],
  [0, 158, 115],
  [204, 121, 167],
  [86, 180, 233],
  [213, 94, 0],
  [240, 228, 66],
];
const TERMINAL_COLOUR = [150, 150, 150];

export const css = (colour) => `rgb(${colour.join(" ")})`;

function ramp(fraction) {
  const position = clamp(fraction, 0, 1) * (RAMP.length - 1);
  const below = Math.min(Math.floor(position), RAMP.length - 2);
  return RAMP[below].map((part, c) =>
    Math.round(part + (RAMP[below + 1][c] - part) * (position - below)),
  );
}

const SHADES = Array.from({ length: 256 }, (_, shade) => ramp(shade / 255));
export const GRADIENT = `linear-gradient(to right, ${RAMP.map(css).join(", ")})`;

/**
 * Two colourings of the lists' values; beyond their range, the colour of its end is taken.
 * `colour` spreads viridis over the range, as RGB for a canvas. `tint` is CSS that text can stand
 * on: neutral at 0, where every algorithm starts, blue towards good and orange towards bad.
 */
export function valueScale(lists, sense = "max") {
  const [low, high] = extent(lists);
  const reach = Math.max(-low, high) || 1;
  const colour = (value) =>
    SHADES[Math.round(255 * clamp((value - low) / (high - low || 1), 0, 1))];
  const tint = (value) => {
    const end = value > 0 === (sense === "max") ? "--good" : "--bad";
    return `color-mix(in oklab, var(${end}) ${Math.round(100 * Math.min(Math.abs(value) / reach, 1))}%, var(--zero))`;
  };
  return { low, high, reach, colour, tint };
}

/**
 * The actions that some frames take, in order. `argument` is set if they are all one action with a
 * number, such as `order(3)`; `height(action)` is then that number, and otherwise the position.
 */
export function actionScale(frames) {
  const taken = new Set();
  for (const policy of new Set(frames.map((frame) => frame.policy))) {
    for (const action of policy) if (action) taken.add(action);
  }
  const actions = [...taken].sort(new Intl.Collator("en", { numeric: true }).compare);
  const parts = actions.map((action) => action.match(/^(.+)\((-?\d+(?:\.\d+)?(?:e[-+]\d+)?)\)$/));
  const argument =
    parts.length && parts.every((part) => part && part[1] === parts[0][1]) ? parts[0][1] : null;
  const heights = new Map(actions.map((action, a) => [action, argument ? Number(parts[a][2]) : a]));
  actions.sort((a, b) => heights.get(a) - heights.get(b));
  const shades = valueScale([heights.values()]);
  const isFew = actions.length <= CATEGORIES.length;
  const colours = new Map(
    actions.map((action, a) => [
      action,
      isFew ? CATEGORIES[a] : shades.colour(heights.get(action)),
    ]),
  );
  return {
    actions,
    argument,
    isWhole: [...heights.values()].every(Number.isInteger),
    isFew,
    hasTerminal: frames[0].policy.includes(null),
    low: shades.low,
    high: shades.high,
    height: (action) => heights.get(action),
    colour: (action) => colours.get(action) ?? TERMINAL_COLOUR,
  };
}

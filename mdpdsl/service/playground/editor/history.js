// The drafts that something other than typing has replaced. Undo and Redo keep the one they leave.

import { recall, remember } from "../lib/storage.js";

const DEPTH = 50;
const stacks = { undo: recall("undo") ?? [], redo: recall("redo") ?? [] };

export const canGo = (way) => stacks[way].length > 0;

export function keep(draft, way = "undo") {
  const stack = stacks[way];
  if (!draft.model.trim() || JSON.stringify(draft) === JSON.stringify(stack.at(-1))) return;
  stack.push(draft);
  if (stack.length > DEPTH) {
    // Painting keeps the length. Such a step goes first: another may be the only copy of a text.
    const painted = stack.findIndex(
      ({ model }, at) => model.length === stack[at - 1]?.model.length,
    );
    stack.splice(Math.max(painted, 0), 1);
  }
  remember(way, stack);
}

/** The draft to show in place of `current`. `way` is "undo" or "redo". */
export function go(way, current) {
  const draft = stacks[way].pop();
  remember(way, stacks[way]);
  keep(current, way === "undo" ? "redo" : "undo");
  return draft;
}

/** Make room in the browser's storage. The history then lasts only until the page closes. */
export const forgetStored = () => Object.keys(stacks).every((way) => remember(way, []));

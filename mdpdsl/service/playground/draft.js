// What the user has written and set: `{model, params, discount}`, which is also a request's body.

import { html } from "./dom.js";
import { forgetStored } from "./history.js";
import { recall, remember } from "./storage.js";

export const draftOf = (model) => ({ model, params: {} });
export const storedDraft = () => recall("draft");

export function storeDraft(draft) {
  // The draft matters more than the way back from it.
  return remember("draft", draft) || (forgetStored() && remember("draft", draft));
}

/** The model is in the fragment, which browsers send to no server and so to no log. */
export function linkTo({ model, params, discount }) {
  const fields = new URLSearchParams({ model });
  if (Object.keys(params).length) fields.set("params", JSON.stringify(params));
  if (discount !== undefined) fields.set("discount", discount);
  return `${location.origin}${location.pathname}#${fields}`;
}

/** Empty the fragment, so that a reload keeps later edits, and return `{example}` or `{draft}`. */
export function takeLink() {
  const fields = new URLSearchParams(location.hash.slice(1));
  history.replaceState(null, "", location.pathname);
  if (!fields.has("model")) return { example: fields.get("example") };
  const draft = draftOf(fields.get("model"));
  if (fields.has("discount")) draft.discount = Number(fields.get("discount"));
  try {
    draft.params = { ...JSON.parse(fields.get("params")) };
  } catch {
    return { draft, warning: "The link's parameters are damaged, so the model's own are used." };
  }
  return { draft };
}

export function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

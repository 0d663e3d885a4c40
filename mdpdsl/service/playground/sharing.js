// Links and downloads. Each is made from one draft and that draft's own check, never from the page.

import { runTask } from "./client/api.js";
import { isLarge } from "./client/solving.js";
import { draftOf } from "./editor/draft.js";
import { html } from "./lib/dom.js";
import { showNotice } from "./status.js";

let isLinkInAddressBar = false;

/** The model is in the fragment, which browsers send to no server and so to no log. */
function linkTo({ model, params, discount }) {
  const fields = new URLSearchParams({ model });
  if (Object.keys(params).length) fields.set("params", JSON.stringify(params));
  if (discount !== undefined) fields.set("discount", discount);
  return `${location.origin}${location.pathname}#${fields}`;
}

/** Overrides that were set for an earlier text may not suit this one, and are left out. */
export async function copyLink(draft, areOverridesCurrent) {
  const link = linkTo(areOverridesCurrent ? draft : draftOf(draft.model));
  const carries = areOverridesCurrent
    ? "It carries the model and the parameters."
    : "It carries the model alone, until the text has passed its check.";
  try {
    await navigator.clipboard.writeText(link);
    showNotice(`The link is on the clipboard. ${carries}`);
  } catch {
    history.replaceState(null, "", link); // without HTTPS, browsers keep the clipboard closed
    isLinkInAddressBar = true;
    showNotice(`The link is now in the address bar. ${carries}`);
  }
}

/** For when the draft changes: the address bar would lead to the one before. */
export function withdrawLink() {
  if (isLinkInAddressBar) history.replaceState(null, "", location.pathname);
  isLinkInAddressBar = false;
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

const fileName = (checked, suffix) => `${checked?.model.name ?? "model"}.${suffix}`;

function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** `checked` is the check of this very text, or null if it has not passed one. */
export function saveModel(text, checked) {
  download(fileName(checked, "mdp"), text);
}

/** The page may hold another model by the time that the result or its failure arrives. */
export async function saveResult({ draft, checked, runs }) {
  const name = fileName(checked, "json");
  try {
    const result = isLarge(checked) ? runs[0].result : await runTask("solve", draft);
    download(name, JSON.stringify(result));
  } catch (error) {
    showNotice(`${name} was not saved: ${error.message}`);
  }
}

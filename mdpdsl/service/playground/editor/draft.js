// What the user has written and set: `{model, params, discount}`, which is also a request's body.

import { recall, remember } from "../lib/storage.js";
import { forgetStored } from "./history.js";

export const draftOf = (model) => ({ model, params: {} });
export const storedDraft = () => recall("draft");

export function storeDraft(draft) {
  // The draft matters more than the way back from it.
  return remember("draft", draft) || (forgetStored() && remember("draft", draft));
}

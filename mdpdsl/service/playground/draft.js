// What the user has written and set: `{model, params, discount}`, which is also a request's body.

import { forgetStored } from "./history.js";
import { recall, remember } from "./storage.js";

export const draftOf = (model) => ({ model, params: {} });
export const storedDraft = () => recall("draft");

export function storeDraft(draft) {
  // The draft matters more than the way back from it.
  return remember("draft", draft) || (forgetStored() && remember("draft", draft));
}

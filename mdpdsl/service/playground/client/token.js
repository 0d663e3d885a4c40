// The bearer token of a service that needs one. It is asked for once, and kept until the tab closes.

import { byId } from "../lib/dom.js";
import { recall, remember } from "../lib/storage.js";

export let token = recall("token", "sessionStorage");
let question = null;

/** Resolves to false if the user declines. Requests that are refused together share one dialog. */
export function askForToken() {
  question ??= new Promise((resolve) => {
    const dialog = byId("token-dialog");
    byId("token-help").textContent = token
      ? "The service refused that token. Try another."
      : "It is the value of MDPDSL_TOKEN where the service runs.";
    dialog.returnValue = "";
    dialog.onclose = () => {
      const given = dialog.returnValue === "send";
      if (given) {
        token = byId("token").value.trim();
        remember("token", token, "sessionStorage");
      }
      byId("token").value = "";
      question = null;
      resolve(given);
    };
    dialog.showModal();
  });
  return question;
}

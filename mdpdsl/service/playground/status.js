// The line above the results: what was solved, what is going on, or what went wrong.

import { byId, fill, html, withCode } from "./lib/dom.js";
import { count, show, showBound } from "./lib/numbers.js";

const PATIENCE_MILLISECONDS = 400; // quicker work shows no progress bar, which would only flicker
let timer = null;

export function showBusy() {
  clearTimeout(timer);
  showProgress({ phase: "working" });
  byId("retry").hidden = true;
  byId("save-result").disabled = true; // the result on the page is that of an earlier draft
  byId("results").ariaBusy = "true";
  timer = setTimeout(() => (byId("busy").hidden = false), PATIENCE_MILLISECONDS);
}

export function showProgress({ phase, iteration, total, error_bound: bound }) {
  const bar = byId("busy").querySelector("progress");
  if (total) bar.value = iteration / total;
  else bar.removeAttribute("value");
  const steps = iteration && `${total ? "" : "iteration "}${iteration.toLocaleString("en")}`;
  const parts = [phase, total ? `${steps || 0} of ${total.toLocaleString("en")}` : steps];
  if (Number.isFinite(bound)) parts.push(`error ≤ ${showBound(bound)}`);
  byId("phase").textContent = parts.filter(Boolean).join(", ");
}

function settle(isStale, ...summary) {
  clearTimeout(timer);
  byId("busy").hidden = true;
  byId("results").ariaBusy = "false";
  document.body.classList.toggle("stale", isStale);
  byId("save-result").disabled = isStale;
  fill(byId("summary"), summary);
}

/** The results on the page, if any, are those of an earlier text. */
export function showStopped(message, canRetry) {
  settle(true, html("span", { class: "stopped" }, withCode(message)));
  byId("retry").hidden = !canRetry;
}

export function showSolved(runs) {
  const boundOf = (result) => Number(result.error_bound);
  const best = runs.map(({ result }) => result).reduce((a, b) => (boundOf(b) < boundOf(a) ? b : a));
  const { model, objective, start_value: start } = best;
  const aim = {
    discounted: `discount ${objective.discount}`,
    total: "expected total",
    horizon: `horizon ${objective.horizon}`,
    average: "long-run average",
  }[objective.criterion];
  const facts = [count(model.states, "state"), aim].join(" · ");
  const headline = start !== null && [
    ` · ${objective.sense === "min" ? "cost" : "value"} at the start `,
    html("strong", { id: "start-value" }, show(Number(start), 6)),
    boundOf(best) > 1e-6 * Math.abs(start) && ` ± ${showBound(boundOf(best))}`,
  ];
  settle(false, html("strong", {}, model.name ?? "Your model"), ` ${facts}`, headline);
}

export function showNotice(text = "") {
  fill(byId("notice"), text ? withCode(text) : null);
}

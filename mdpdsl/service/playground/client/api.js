// The client of the public API.

import { askForToken, token } from "./token.js";

const POLL_MILLISECONDS = 150;
const GRACE_MILLISECONDS = 1000;

/** Hanging up costs the service a worker, so outdated work gets a moment to end by itself. */
function afterGrace(signal) {
  const late = new AbortController();
  signal?.addEventListener("abort", () => setTimeout(() => late.abort(), GRACE_MILLISECONDS));
  return late.signal;
}

/** A refusal or a failure. It always has diagnostics, with a place in the text or without. */
export class Problem extends Error {
  constructor({ status, title, detail, diagnostics }) {
    super(detail ?? title);
    this.status = status;
    this.diagnostics = diagnostics?.length
      ? diagnostics
      : [{ severity: "error", message: this.message }];
  }
}

async function send(method, path, body, signal) {
  // A faulty model is routine while typing; a browser would log each 422 as an error.
  const headers = { Prefer: "errors-as-200" };
  if (body) headers["Content-Type"] = "application/json";
  if (token) headers.Authorization = `Bearer ${token}`;
  const keepalive = method === "DELETE"; // it may be sent as the page closes
  try {
    const options = { method, headers, keepalive, signal: afterGrace(signal) };
    return await fetch(path, { ...options, body: body && JSON.stringify(body) });
  } catch {
    signal?.throwIfAborted();
    throw new Problem({ detail: "The service does not answer. Is `mdpdsl serve` still running?" });
  }
}

export async function request(method, path, body, signal) {
  signal?.throwIfAborted();
  const sentToken = token;
  const response = await send(method, path, body, signal);
  const type = response.headers.get("Content-Type") ?? "";
  const content = await (type.includes("json") ? response.json() : response.text());
  signal?.throwIfAborted();
  if (type.startsWith("application/problem+json")) {
    const problem = new Problem(content);
    const hasNewToken = problem.status === 401 && (token !== sentToken || (await askForToken()));
    if (hasNewToken) return request(method, path, body, signal);
    throw problem;
  }
  if (!response.ok) {
    const detail = `The service answered ${response.status} ${response.statusText}.`;
    throw new Problem({ status: response.status, detail });
  }
  return content;
}

async function runAsJob(task, body, { signal, onProgress }) {
  // The submission is not aborted: without the id, the job could not be cancelled.
  let job = await request("POST", "v1/jobs", { ...body, task });
  const path = `v1/jobs/${job.id}`;
  const discard = () => request("DELETE", path).catch(() => {}); // it expires in any case
  addEventListener("pagehide", discard);
  try {
    while (job.status === "queued" || job.status === "running") {
      signal?.throwIfAborted();
      onProgress?.(job.progress ?? { phase: job.status });
      await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
      job = await request("GET", path, undefined, signal);
    }
    return await request("GET", `${path}/result`, undefined, signal);
  } finally {
    removeEventListener("pagehide", discard);
    discard();
  }
}

/** Run a task: as a job if it is known to be `long`, or once the service says that it is. */
export async function runTask(task, body, { long = false, ...watch } = {}) {
  if (long) return runAsJob(task, body, watch);
  try {
    return await request("POST", `v1/${task}`, body, watch.signal);
  } catch (error) {
    const needsJob = error instanceof Problem && error.message.includes("submit it to /v1/jobs");
    if (needsJob) return runAsJob(task, body, watch);
    throw error;
  }
}

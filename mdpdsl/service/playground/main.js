// Joins the parts: every change of the draft is checked, solved and drawn.

import { request, runTask } from "./client/api.js";
import { backupsOf, isLarge, solve } from "./client/solving.js";
import * as drafts from "./editor/draft.js";
import { Editor } from "./editor/editor.js";
import { canGo, go, keep } from "./editor/history.js";
import { Brushes } from "./editor/painting.js";
import { Parameters, withoutOutdated } from "./editor/parameters.js";
import { byId, html } from "./lib/dom.js";
import { Board } from "./player/board.js";
import { Method } from "./player/method.js";
import { showRules } from "./player/rules.js";
import { copyLink, saveModel, saveResult, takeLink, withdrawLink } from "./sharing.js";
import { showBusy, showNotice, showProgress, showSolved, showStopped } from "./status.js";
import { setUpTheme } from "./theme.js";

const FIRST_EXAMPLE = "slippery_grid";
const WAYS = ["undo", "redo"];
const TYPING_PAUSE_MILLISECONDS = 80;
const LONG_TYPING_PAUSE_MILLISECONDS = 600;

let draft = drafts.draftOf("");
let own = null; // {text, checked}: the last sound text, checked without overrides
let shown = null; // {draft, checked, runs, text, stop}: what the board holds
let isNewModel = true;
let work = new AbortController();
let timer = null;

const editor = new Editor(byId("editor"), byId("diagnostics"), (model) => change({ model }));
const parameters = new Parameters(byId("parameters"), (discount) => change({ discount }), setParam);
const method = new Method(byId("method"), () => change({}, 0));
const brushes = new Brushes(byId("brushes"));
const board = new Board(paint);

const isTextChecked = () => own?.text === draft.model;

function change(changes, pause) {
  draft = { ...draft, ...changes };
  withdrawLink();
  showNotice(
    drafts.storeDraft(draft) ? "" : "The browser cannot store this draft. Download it to keep it.",
  );
  for (const way of WAYS) byId(way).disabled = !canGo(way);
  work.abort();
  clearTimeout(timer);
  showBusy();
  const isSlow = own && isLarge(own.checked);
  timer = setTimeout(
    refresh,
    pause ?? (isSlow ? LONG_TYPING_PAUSE_MILLISECONDS : TYPING_PAUSE_MILLISECONDS),
  );
}

function setParam(name, value) {
  const params = { ...draft.params, [name]: value };
  if (value === undefined) delete params[name];
  change({ params });
}

/** Put another draft in the editor. The one that it replaces can be brought back with Undo. */
function replace(next, { isUndo = false } = {}) {
  if (!isUndo && next.model !== draft.model) keep(draft);
  editor.text = next.model;
  editor.mark([]);
  own = null;
  isNewModel ||= !isUndo;
  change({ discount: undefined, ...next, model: editor.text }, 0);
}

function paint(row, column) {
  if (shown.text !== draft.model) {
    showNotice("The picture is that of an earlier text. Mend the model, or press Undo.");
    return;
  }
  const model = brushes.paint(draft.model, shown.checked.grid, row, column);
  if (model === draft.model) return;
  keep(draft);
  editor.text = shown.text = model; // the picture keeps its place, so painting need not wait
  change({ model }, 0);
}

async function check(watch) {
  if (!isTextChecked()) {
    const checked = await runTask("check", { model: draft.model }, watch);
    draft = withoutOutdated(draft, checked, own?.checked);
    drafts.storeDraft(draft);
    own = { text: draft.model, checked };
  }
  const isOverridden = draft.discount !== undefined || Object.keys(draft.params).length > 0;
  let checked = own.checked;
  try {
    if (isOverridden) checked = await runTask("check", draft, watch);
  } finally {
    // Also after a faulty override, which only its control can take back.
    if (!watch.signal.aborted) parameters.show(own.checked, checked, draft);
  }
  return checked;
}

async function refresh() {
  work = new AbortController();
  const { signal } = work;
  const watch = { signal, onProgress: showProgress };
  try {
    const checked = await check(watch);
    editor.mark(checked.diagnostics);
    const runs = await solve(draft, checked, method.read(checked), watch);
    signal.throwIfAborted();
    shown?.stop.abort();
    shown = { draft, checked, runs, text: draft.model, stop: new AbortController() };
    brushes.show(draft.model, checked.grid);
    board.show(
      { checked, runs, backup: backupsOf(draft, checked, runs, shown.stop.signal) },
      isNewModel,
    );
    showSolved(runs);
    showRules(draft, checked, isNewModel, signal);
    isNewModel = false;
  } catch (error) {
    if (!signal.aborted) report(error);
  }
}

function report(error) {
  const diagnostics = error.diagnostics ?? [{ severity: "error", message: error.message }];
  const { line, message } =
    diagnostics.find(({ severity }) => severity === "error") ?? diagnostics[0];
  editor.mark(diagnostics);
  showStopped(line ? `Line ${line}: ${message}` : message, !line);
  if (!error.diagnostics) reportError(error); // a fault of the playground itself
}

function cancel() {
  clearTimeout(timer);
  work.abort();
  showStopped("Cancelled.", true);
}

async function openExample(name) {
  const { model } = await request("GET", `v1/examples/${encodeURIComponent(name)}`);
  replace(drafts.draftOf(model));
}

async function listExamples() {
  const { examples } = await request("GET", "v1/examples");
  byId("examples").append(
    ...examples.map(({ name, summary }) => html("option", { value: name, title: summary }, name)),
  );
}

async function openLink(fallback) {
  const { draft: linked, example, warning } = takeLink();
  if (linked) replace(linked);
  else if (example ?? fallback) await openExample(example ?? fallback);
  if (warning) showNotice(warning);
}

byId("examples").onchange = ({ target }) => {
  if (target.value) openExample(target.value).catch(report);
};
byId("text").addEventListener("input", () => (byId("examples").value = ""));
for (const way of WAYS) {
  byId(way).onclick = () => {
    byId("examples").value = "";
    replace(go(way, draft), { isUndo: true });
  };
}
byId("share").onclick = () => copyLink(draft, !own || isTextChecked());
byId("save-model").onclick = () => saveModel(draft.model, isTextChecked() ? own.checked : null);
byId("save-result").onclick = () => saveResult(shown);
byId("cancel").onclick = cancel;
byId("retry").onclick = () => change({}, 0);
addEventListener("hashchange", () => openLink().catch(report));
setUpTheme(byId("theme"));

const stored = drafts.storedDraft();
if (stored) replace(stored);
openLink(stored ? undefined : FIRST_EXAMPLE).catch(report);
listExamples().catch(report);

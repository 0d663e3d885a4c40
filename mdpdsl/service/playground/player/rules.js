// The optimal policy in the model's own words, from `explain`.

import { runTask } from "../client/api.js";
import { isLarge } from "../client/solving.js";
import { byId, fill, html, withCode } from "../lib/dom.js";
import { count } from "../lib/numbers.js";

const MOST_RULES_LISTED = 200;

const remark = (text) => html("li", { class: "hint" }, withCode(text));

function itemOf({ condition, action, states }) {
  const parts = [html("code", {}, condition), html("code", { class: "action" }, `→ ${action}`)];
  return html("li", { title: count(states, "state") }, parts);
}

export async function showRules(draft, checked, isNew, signal) {
  const list = byId("rules");
  byId("answer").hidden = false;
  if (isNew || isLarge(checked)) fill(list, remark("Looking for rules…"));
  list.ariaBusy = "true";
  try {
    const { rules, optimal, notes } = await runTask("explain", draft, {
      signal,
      long: isLarge(checked),
    });
    const listed = rules?.slice(0, MOST_RULES_LISTED) ?? [];
    const rest = rules?.length - listed.length;
    fill(
      list,
      !optimal && notes.map(remark),
      listed.map(itemOf),
      rest > 0 && remark(`And ${count(rest, "more rule")}: see \`mdpdsl explain\`.`),
    );
  } catch (error) {
    if (!signal.aborted) fill(list, remark(error.message));
  }
  if (!signal.aborted) list.ariaBusy = "false";
}

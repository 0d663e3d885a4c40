// Shows where a state's value in the current frame comes from.

import { fill, html, shorten, withCode } from "../lib/dom.js";
import { count, show } from "../lib/numbers.js";
import { equationOf, isClose } from "./equation.js";

const MOST_ACTIONS = 6;
const MOST_TERMS = 4;

const INVITATION = "Rest the pointer or the focus on a state to see where its value comes from.";
const STORIES = {
  start: "Every value starts at 0. These are the sums that a first sweep finds.",
  sweep: "The best action's sum becomes the new value.",
  evaluation: "Evaluation takes the policy's action, even where another is better.",
  exact: "Solved exactly: the policy's values fit both sides of its equation.",
  improvement:
    "Improvement leaves the values alone, and switches the policy to an action with the best sum.",
  answer: "At the optimum, the value equals the best action's sum.",
};

const signed = (number) => (number < 0 ? `(${show(number, 3)})` : show(number, 3));

function formula({ kind, followsPolicy, gain }, { sense, discount }) {
  const [now, next] = gain
    ? ["gain + bias(s)", "bias(s′)"]
    : [kind === "improvement" ? "policy(s)" : "V(s)", "V(s′)"];
  return html(
    "p",
    { class: "formula" },
    `${now} ${kind === "answer" || kind === "exact" ? "=" : "←"} `,
    !followsPolicy && [kind === "improvement" ? `arg${sense}` : sense, html("sub", {}, "a"), " "],
    "Σ ",
    html("span", { class: "chance" }, "chance"),
    " × (",
    html("span", { class: "reward" }, sense === "min" ? "cost" : "reward"),
    gain ? " + " : ` + ${discount} × `,
    html("span", { class: "worth" }, next),
    ")",
  );
}

function termOf({ label, probability, reward, worth }, position, discount) {
  return html(
    "span",
    { class: "term", title: `to ${label ?? "other states"}` },
    position > 0 && "+ ",
    html("span", { class: "chance" }, show(probability, 3)),
    " (",
    html("span", { class: "reward" }, show(reward, 3)),
    discount === undefined ? " + " : ` + ${discount}×`,
    html("span", { class: "worth" }, signed(worth)),
    ")",
  );
}

function rowOf({ action, terms, q }, isChosen, discount, gain) {
  const likeliest = terms.toSorted((a, b) => b.probability - a.probability).slice(0, MOST_TERMS);
  const rest = terms.length - likeliest.length;
  return html(
    "tr",
    { class: isChosen && "chosen" },
    html("th", { scope: "row", title: action }, shorten(action, 24)),
    html(
      "td",
      {},
      likeliest.map((term, position) => [termOf(term, position, discount), " "]),
      rest > 0 && html("span", { class: "term" }, `+ ${count(rest, "more outcome")} `),
      gain !== undefined && html("span", { class: "term" }, `− ${signed(gain)}`),
    ),
    html("td", { class: "numeric", "data-sum": q }, `= ${show(q)}`),
  );
}

function storyOf({ run, place }, { chosen, value }) {
  const { kind, iteration, followsPolicy } = run.frames[place.index];
  if (Number.isNaN(chosen.q)) return "This action has too many outcomes to add up here.";
  const mustAgree = followsPolicy || kind === "sweep";
  if (mustAgree && !isClose(chosen.q, value)) {
    return run.firstPolicy && iteration === 1
      ? "This policy mixes actions, so the value is a weighted mean of their sums."
      : "The solver set this value directly, since plain sweeps would go wrong in a loop here.";
  }
  if (kind !== "sweep" && kind !== "evaluation") return STORIES[kind];
  const source = run.inPlace
    ? "In place, earlier states already have their new V."
    : "V(s′) is from the step before.";
  return `${STORIES[kind]} ${source}`;
}

export class Inspector {
  #asked = 0;

  constructor(element) {
    this.element = element;
  }

  invite() {
    this.#asked++;
    this.#fill(html("p", { class: "hint" }, INVITATION));
  }

  #fill(...children) {
    this.element.ariaBusy = "false";
    fill(this.element, children);
  }

  /** Resolves to the states whose values the chosen action reads, unless a later call overtook it. */
  async show(subject, backupOf, delay) {
    const asked = ++this.#asked;
    const { run, place, state, states } = subject;
    const frame = run.frames[place.index];
    const heading = html(
      "p",
      { class: "subject" },
      html("code", {}, states.label(state)),
      html("strong", { "data-value": frame.values[state] }, show(frame.values[state], 5)),
      html("span", {}, `${run.title} · ${frame.caption}`),
    );
    const say = (text) => this.#fill(heading, html("p", { class: "hint" }, withCode(text)));
    if (frame.policy[state] === null) {
      say("A terminal state has no action, and its value never changes.");
      return null;
    }
    try {
      if (delay) {
        say(`The policy takes \`${frame.policy[state]}\`. Fetching its equation…`);
        await new Promise((resolve) => setTimeout(resolve, delay));
        if (asked !== this.#asked) return null;
      }
      this.element.ariaBusy = "true";
      const backup = await backupOf(states.fullLabel(state), frame.step);
      return asked === this.#asked
        ? this.#draw(heading, subject, equationOf(backup, subject))
        : null;
    } catch (error) {
      if (asked === this.#asked && error.name !== "AbortError") say(error.message);
      return null;
    }
  }

  #draw(heading, subject, equation) {
    const { run, place, state, objective } = subject;
    const frame = run.frames[place.index];
    const { rows, ranked, chosen } = equation;
    const kept = new Set([chosen, ...ranked].slice(0, MOST_ACTIONS + 1));
    const listed = rows.filter((row) => kept.has(row));
    const hidden = rows.length - listed.length;
    this.#fill(
      heading,
      formula(frame, objective),
      html(
        "table",
        {},
        listed.map((row) => rowOf(row, row === chosen, objective.discount, frame.gain?.[state])),
      ),
      html(
        "p",
        { class: "hint" },
        hidden > 0 && `Not shown: ${count(hidden, "lesser action")}. `,
        storyOf(subject, equation),
      ),
    );
    return new Set(chosen.terms.map(({ successor }) => successor));
  }
}

// A state's Bellman equation with the numbers of one frame. `explain` gives the outcomes, and the
// backup at the answer. A snapshot's backup is summed here: the player shows many frames a second.

const MOST_STATES_TO_INDEX = 10_000;

/** The value of `successor` that the algorithm read when it updated `state` in frame `index`. */
function valueRead(run, { index }, state, successor) {
  const frame = run.frames[index];
  if (successor === undefined) return NaN; // `explain` sums up the rest of very many outcomes
  if (frame.kind !== "sweep" && frame.kind !== "evaluation") return frame.values[successor];
  const isFresh = run.inPlace && successor < state;
  return (isFresh ? frame : run.frames[index - 1]).values[successor];
}

/** An action's backup with the values that one snapshot read, in place of the answer's. */
function atSnapshot({ action, terms: answered }, { run, place, state, objective }) {
  const discount = objective.discount ?? 1;
  const terms = answered.map((term) => ({
    ...term,
    worth: valueRead(run, place, state, term.successor),
  }));
  // With a discount of 0 even an infinite future counts for nothing.
  const share = ({ probability, reward, worth }) =>
    probability * (reward + (discount && discount * worth));
  return { action, terms, q: terms.reduce((total, term) => total + share(term), 0) };
}

/**
 * `{rows, chosen, value}`. A row is an action with its outcomes and their weighted sum `q`;
 * `chosen` is the row that gives the state its value.
 */
export function equationOf(backup, subject) {
  const { run, place, state, states, objective } = subject;
  const frame = run.frames[place.index];
  const rows = backup.actions.map(({ action, q, outcomes }) => {
    const terms = outcomes.map(({ state: label, probability, reward, value }) => {
      const successor =
        label === null || states.count > MOST_STATES_TO_INDEX ? undefined : states.find(label);
      return { label, successor, probability, reward: Number(reward), worth: Number(value ?? NaN) };
    });
    const row = { action, terms, q: Number(q ?? NaN) };
    return frame.kind === "answer" ? row : atSnapshot(row, subject);
  });
  const sign = objective.sense === "min" ? -1 : 1;
  const best = rows.reduce((leader, row) => (sign * row.q > sign * leader.q ? row : leader));
  const own = rows.find(({ action }) => action === frame.policy[state]);
  const isOwn = frame.followsPolicy || frame.kind === "answer" || (own && isClose(own.q, best.q));
  const ranked = rows.toSorted((a, b) => sign * (b.q - a.q) || 0);
  return { rows, ranked, chosen: (isOwn && own) || best, value: frame.values[state] };
}

export const isClose = (a, b) =>
  a === b || Math.abs(a - b) <= 1e-7 * Math.min(Math.abs(a), Math.abs(b)) + 1e-12;

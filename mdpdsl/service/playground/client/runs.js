// A run is one algorithm's result, read as a list of frames that the player steps through.
//
// A frame has `values`, `policy` and `ties` by state, a `caption`, and a `kind` that says where its
// values come from: "start", "sweep" (the best action), "evaluation" (the policy's action),
// "exact" (the policy's equations, solved), "improvement" or "answer".

import { count, show } from "../lib/numbers.js";

// Number() also reads the API's "Infinity" and "-Infinity".
const numbers = (values) => Float64Array.from(values, Number);

function startFrame(first) {
  const values = first.values.map((value, state) => (first.policy[state] === null ? value : 0));
  const policy = first.followsPolicy ? first.policy : first.policy.map((action) => action && "");
  return { kind: "start", iteration: 0, values, policy, caption: "Start: every value is 0" };
}

function snapshotFrame(snapshot, position, isExact, trace) {
  const { iteration, policy, ties } = snapshot;
  const sweep = snapshot.sweep ?? position + 1;
  const kind = snapshot.kind === "evaluation" && isExact ? "exact" : (snapshot.kind ?? "sweep");
  const followsPolicy = snapshot.kind === "evaluation";
  const step = followsPolicy ? "evaluate" : "improve";
  return {
    kind,
    iteration,
    followsPolicy,
    values: numbers(snapshot.values),
    policy,
    ties: followsPolicy ? undefined : ties,
    // An improvement changes actions, and no value.
    residual: kind === "improvement" ? undefined : Number(snapshot.residual),
    changes: kind === "improvement" ? trace[iteration - 1].policy_changes : undefined,
    bound: Number(snapshot.error_bound),
    caption:
      kind === "sweep"
        ? `Sweep ${sweep}`
        : `Round ${iteration}: ${step}${isExact ? "" : `, sweep ${sweep}`}`,
  };
}

/** The run of a textbook algorithm, from its snapshots of single sweeps. */
export function sweepRun(algorithm, result, options) {
  const isExact = options.evaluation === "exact";
  const hasRounds = algorithm.id !== "value-iteration";
  const frames = result.snapshots.map((snapshot, position) =>
    snapshotFrame(
      hasRounds ? snapshot : { ...snapshot, kind: undefined },
      position,
      isExact,
      result.trace,
    ),
  );
  const work = [
    hasRounds && count(result.iterations, "round"),
    !isExact && count(frames.length, "sweep"),
  ];
  const ending = result.converged ? "Done in" : "Cut off after";
  const last = frames.at(-1);
  last.caption = `${ending} ${work.filter(Boolean).join(", ")}`;
  // A costly proof is tried only at the end, so the result may know more than its last snapshot.
  if (last.values.every((value, state) => value === Number(result.values[state]))) {
    last.bound = Math.min(last.bound, Number(result.error_bound));
  }
  return {
    ...algorithm,
    result,
    inPlace: Boolean(options.in_place),
    firstPolicy: options.initial_policy,
    frames: [startFrame(frames[0]), ...frames],
    history: frames
      .map(({ residual, bound }, position) => ({ x: position + 1, residual, bound }))
      .filter(({ residual }) => residual !== undefined),
  };
}

/** The run of `auto`: one frame, or with a horizon one for each step, the last step first. */
export function answerRun(result, note) {
  const bound = Number(result.error_bound);
  const frames = (result.stages ?? [result]).map(({ values, policy, ties }, step) => ({
    kind: "answer",
    values: numbers(values),
    policy,
    ties,
    bound,
    step: result.stages && step,
    caption: result.stages
      ? `Step ${step}, with ${count(result.stages.length - step, "step")} to go`
      : `${result.converged ? "Done in" : "Cut off after"} ${count(result.iterations, "iteration")}`,
  }));
  // Under `average` the gain is often the same everywhere; it is the bias that tells states apart.
  if (result.bias)
    Object.assign(frames[0], { gain: frames[0].values, values: numbers(result.bias) });
  const history = result.trace.map((row) => ({
    x: row.iteration,
    residual: Number(row.residual),
    bound: Number(row.error_bound),
  }));
  return {
    id: "auto",
    title: `Solved by ${result.algorithm}`,
    note,
    result,
    frames: frames.reverse(),
    history,
  };
}

/** The frame that a run shows at `index` when only the states up to `cell` have been updated. */
export function frameAt(run, { index, cell }) {
  const frame = run.frames[index];
  if (cell === undefined) return frame;
  const before = run.frames[index - 1];
  const isDone = (state) => state <= cell;
  return {
    ...frame,
    cell,
    values: frame.values.map((value, state) => (isDone(state) ? value : before.values[state])),
    policy: frame.policy.map((action, state) => (isDone(state) ? action : before.policy[state])),
    ties: frame.policy.map((_, state) => (isDone(state) ? frame : before).ties?.[state]),
    caption: `Sweep ${index}${frame.kind === "sweep" ? "" : ` (${frame.kind})`}, by cell`,
  };
}

/** The policy's action in a state, then those tied with it. None if terminal or not yet chosen. */
export function actionsAt({ policy, ties }, state) {
  return policy[state] ? [...new Set([policy[state], ...(ties?.[state] ?? [])])] : [];
}

/** A state's value and actions, for a screen reader. */
export function describe(frame, states, state) {
  const actions = frame.policy[state] === null ? "terminal" : actionsAt(frame, state).join(" or ");
  return `${states.label(state)}: ${show(frame.values[state])}, ${actions}`;
}

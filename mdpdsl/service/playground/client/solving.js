// Which requests a model needs: the three textbook algorithms if it suits them, else `auto`.

import { Problem, request, runTask } from "./api.js";
import { answerRun, sweepRun } from "./runs.js";

const MOST_STATES_TO_WATCH = 1000;
const MOST_TRANSITIONS_TO_WATCH = 3e6;
const MOST_SWEEPS = 2000;
const MOST_SNAPSHOT_VALUES = 150_000; // for each algorithm
const USUAL_ROUNDS = 5;

const ALGORITHMS = [
  {
    id: "policy-iteration",
    title: "Policy iteration",
    note: "Evaluate the policy fully, then improve.",
  },
  {
    id: "value-iteration",
    title: "Value iteration",
    note: "Take the best action in every sweep.",
  },
  {
    id: "truncated-policy-iteration",
    title: "Truncated policy iteration",
    note: "Evaluate for only k sweeps, then improve.",
  },
];

export const isLarge = ({ model, objective }) =>
  model.states > MOST_STATES_TO_WATCH ||
  model.transitions * (objective.horizon ?? 1) > MOST_TRANSITIONS_TO_WATCH;

function whyNotCompared(checked) {
  const { criterion } = checked.objective;
  if (criterion === "horizon")
    return "A horizon is solved backwards from its last step. Press Play to watch.";
  if (criterion === "average")
    return "The picture shows each state's bias: its head start on the long-run average.";
  if (isLarge(checked))
    return "This model is too large to watch sweep by sweep, so the fastest method solves it.";
  return null;
}

function optionsFor(id, method, { model, objective }) {
  const mostSweeps = Math.min(MOST_SWEEPS, Math.floor(MOST_SNAPSHOT_VALUES / model.states));
  const options = {
    algorithm: id,
    theta: method.theta,
    in_place: method.inPlace,
    max_iterations: mostSweeps,
  };
  if (id === "value-iteration") return options;
  options.initial_policy = method.firstPolicy;
  if (id === "truncated-policy-iteration") {
    return { ...options, sweeps: method.k, max_iterations: Math.ceil(mostSweeps / (method.k + 1)) };
  }
  // A cap on rounds does not cap the sweeps inside them, so these are estimated from the discount.
  const sweepsPerRound =
    objective.discount < 1 ? Math.log(method.theta) / Math.log(objective.discount) : 0;
  const wantsSweeps = method.evaluation === "sweeps";
  if (wantsSweeps && USUAL_ROUNDS * sweepsPerRound * model.states <= 2 * MOST_SNAPSHOT_VALUES) {
    return { ...options, evaluation: "sweeps" };
  }
  return { ...options, evaluation: "exact", in_place: false };
}

async function compare(draft, checked, method, watch) {
  const solveBy = async (algorithm) => {
    const options = optionsFor(algorithm.id, method, checked);
    const body = { ...draft, ...options, layout: "columns", include: ["sweeps", "ties"] };
    const result = await request("POST", "v1/solve", body, watch.signal);
    if (!result.snapshots?.length)
      throw new Problem({ status: 422, detail: "no state needs a sweep" });
    const run = sweepRun(algorithm, result, options);
    const isDenied = options.evaluation === "exact" && method.evaluation === "sweeps";
    return isDenied
      ? { ...run, note: "Evaluated exactly: its sweeps would be too many to show." }
      : run;
  };
  return Promise.all(ALGORITHMS.map(solveBy));
}

/** The runs to show for a draft that has been `checked`. */
export async function solve(draft, checked, method, watch) {
  let reason = whyNotCompared(checked);
  if (!reason) {
    try {
      return await compare(draft, checked, method, watch);
    } catch (error) {
      const isRefusal = error instanceof Problem && error.status >= 400 && error.status < 500;
      if (!isRefusal) throw error;
      reason = `The three algorithms cannot be compared here: ${error.diagnostics[0].message}`;
    }
  }
  const long = isLarge(checked);
  const include = !long || (checked.grid && checked.model.states <= 10_000) ? ["ties"] : [];
  const result = await runTask(
    "solve",
    { ...draft, layout: "columns", include },
    { ...watch, long },
  );
  return [answerRun(result, reason)];
}

/** `backup(state label, step)` of one draft, each asked for once. */
export function backupsOf(draft, checked, runs, signal) {
  const known = new Map();
  // Snapshots bring their own values, so only the outcomes are needed, and no second solve.
  const body = runs.length > 1 ? { ...draft, max_iterations: 1 } : draft;
  return (state, step) => {
    const key = `${step} ${state}`;
    if (!known.has(key)) {
      const asked = runTask(
        "explain",
        { ...body, state, step },
        { signal, long: isLarge(checked) },
      );
      known.set(
        key,
        asked.then((result) => result.backup),
      );
      known.get(key).catch(() => known.delete(key));
    }
    return known.get(key);
  };
}

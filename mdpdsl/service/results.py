"""The result of each task, for the OpenAPI document. A test holds it to what the tasks give."""

from typing import Any

from mdpdsl.service.documents import (
    COUNT,
    FLAG,
    NUMBER,
    TEXT,
    Diagnostic,
    Document,
    member,
    nested,
    one_of,
    or_null,
)

_ACTION = or_null(TEXT)
_MAYBE_NUMBER = or_null(NUMBER)
_PLAIN = {"type": ["integer", "string", "boolean"]}
_MAPPING = {"type": "object"}


def _list_of(item: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": item}


def _keyed(value: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "additionalProperties": value}


def _per_state(value: dict[str, Any]) -> dict[str, Any]:
    """Keyed by the state's label or, with `layout=columns`, in the order of `states`."""
    return {"anyOf": [_keyed(value), _list_of(value)]}


def _optional(schema: dict[str, Any], description: str = "") -> Any:
    return member(schema, description, always=False)


class ModelSize(Document):
    name = member(or_null(TEXT))
    states = member(COUNT)
    choices = member(COUNT, "Pairs of a state and an action.")
    transitions = member(COUNT)


class Objective(Document):
    criterion = member(one_of("discounted", "total", "horizon", "average"))
    sense = member(one_of("max", "min"))
    discount = _optional(NUMBER)
    horizon = _optional(COUNT)


class _Result(Document):
    model = nested(ModelSize)
    objective = nested(Objective)
    diagnostics = nested(Diagnostic, "The model's warnings.", always=False, many=True)


class Stage(Document):
    values = member(_per_state(NUMBER), "By state, or an array with `layout=columns`.")
    policy = member(_per_state(_ACTION), "Null in a terminal state.")
    q = _optional(_per_state(_keyed(_MAYBE_NUMBER)), "With `include=q`: each action's value.")
    ties = _optional(
        _per_state(_list_of(TEXT)),
        "With `include=ties`: the actions that the bound cannot tell from the best.",
    )


class _Iteration(Document):
    iteration = member(COUNT)
    residual = member(NUMBER, "The largest change of a value.")
    error_bound = member(NUMBER)


class TraceRow(_Iteration):
    policy_changes = member(COUNT)
    seconds = member(NUMBER)


class Snapshot(_Iteration, Stage):
    sweep = _optional(COUNT, "With `include=sweeps`.")
    kind = _optional(one_of("evaluation", "improvement"), "With `include=sweeps`.")


class SolveResult(_Result, Stage):
    algorithm = member(TEXT, "What was done, also under `auto`.")
    converged = member(FLAG, "Whether the stopping rule was met.")
    tolerance = member(NUMBER)
    error_bound = member(
        NUMBER,
        "Proved, converged or not: each value is within it of the optimum, and the policy earns"
        " within it of the values.",
    )
    iterations = member(COUNT)
    start_value = member(_MAYBE_NUMBER, "Null if the model has no `start`.")
    states = _optional(_keyed(_list_of(_PLAIN)), "With `layout=columns`: an array per variable.")
    bias = _optional(_per_state(NUMBER), "Under `average`.")
    stages = nested(Stage, "With a horizon: one for each step.", always=False, many=True)
    snapshots = nested(Snapshot, "With `include=snapshots` or `sweeps`.", always=False, many=True)
    trace = nested(TraceRow, many=True)


class EvaluateResult(SolveResult):
    error_bound = member(NUMBER, "Each value is within it of the given policy's true value.")
    policy_name = member(TEXT)
    policy_is_random = member(FLAG, "If so, `policy` has the likeliest actions.")
    optimal_start_value = member(_MAYBE_NUMBER)
    start_loss = member(_MAYBE_NUMBER)
    max_loss = member(NUMBER)
    loss_bound = member(NUMBER, "The error bound of each loss.")
    optimal_values = member(_per_state(NUMBER))
    loss = member(_per_state(NUMBER), "How much worse than the optimum.")
    improved_policy = member(_per_state(_ACTION), "Greedy for the policy's values.")


class Domain(Document):
    low = _optional(COUNT)
    high = _optional(COUNT)
    values = _optional(_list_of(_PLAIN), "In place of `low` and `high`, for bools and symbols.")


class Variable(Domain):
    name = member(TEXT)


class Grid(Document):
    rows = member(_list_of({"type": ["string", "array"]}))
    span = member(_keyed(COUNT), "Where the picture stands in the text.")


class CheckResult(_Result):
    variables = nested(Variable, many=True)
    params = member(_MAPPING)
    policies = member(_list_of(TEXT))
    actions = member(_list_of(TEXT), "The first 200.")
    grid = nested(Grid, allow_none=True)


class Outcome(Document):
    state = member(or_null(TEXT), "Null for all the outcomes that are not listed.")
    probability = member(NUMBER)
    reward = member(NUMBER)
    value = member(_MAYBE_NUMBER)


class ActionBackup(Document):
    action = member(TEXT)
    q = member(_MAYBE_NUMBER)
    reward = member(NUMBER, "Expected.")
    gain = _optional(NUMBER)
    best = member(FLAG, "As far as the error bound can tell.")
    outcomes = nested(Outcome, many=True)


class Backup(Document):
    state = member(TEXT)
    value = member(NUMBER)
    step = _optional(COUNT)
    gain = _optional(NUMBER)
    bias = _optional(NUMBER)
    discount = member(NUMBER)
    action = member(_ACTION)
    runner_up = member(_ACTION)
    margin = member(_MAYBE_NUMBER, "Between the action and the runner-up.")
    margin_of = member(one_of("q", "gain"))
    actions = nested(ActionBackup, many=True)


class Rule(Document):
    condition = member(TEXT)
    action = member(TEXT)
    states = member(COUNT, "How many states it covers.")
    where = member(_keyed(_MAPPING), "The condition by variable: `low` and `high`, or `values`.")


class Occupancy(Document):
    expected_steps = member(NUMBER)
    endings = member(_keyed(NUMBER), "The chance of ending in each terminal state.")
    unended = member(NUMBER, "The chance of going on for ever, or up to the horizon.")
    settling_steps = member(_MAYBE_NUMBER, "Roughly how far off the long run is.")
    recurrent_classes = member(COUNT)
    stationary = member(_keyed(NUMBER), "The long-run share of steps in each state.")
    visits = member(_keyed(NUMBER), "The expected steps in each state that does not recur.")
    actions = member(_keyed(NUMBER), "The share of each action.")
    variables = member(_keyed(_MAPPING), "Each variable's `mean`, or the `shares` of its values.")


class ExplainResult(_Result):
    converged = member(FLAG)
    error_bound = member(NUMBER)
    start_value = member(_MAYBE_NUMBER)
    backup = nested(Backup, "With `state`, in place of all that follows.", always=False)
    start = _optional(TEXT)
    rules = nested(Rule, always=False, many=True)
    optimal = _optional(FLAG, "Whether the rules lose nothing.")
    loss = _optional(_MAYBE_NUMBER, "The most that following the rules loses in any state.")
    loss_state = _optional(or_null(TEXT))
    start_loss = _optional(_MAYBE_NUMBER)
    loss_error_bound = _optional(_MAYBE_NUMBER)
    discounted_share = _optional(
        or_null(_keyed(NUMBER)), "Of steps, each weighted by its discount."
    )
    declaration = _optional(or_null(TEXT), "The rules as a `policy` declaration.")
    occupancy = nested(Occupancy, always=False, allow_none=True)
    notes = _optional(_list_of(TEXT))


class Distribution(Document):
    mean = member(NUMBER)
    min = member(NUMBER)
    max = member(NUMBER)
    quantiles = member(_keyed(NUMBER))


Trajectory = Document.from_dict(
    {
        "states": member(_list_of(TEXT), "One more than there are actions."),
        "actions": member(_list_of(TEXT)),
        "rewards": member(_list_of(NUMBER)),
        "ended": member(FLAG),
        "return": member(NUMBER),
    },
    name="Trajectory",
)


class SimulateResult(_Result, Distribution):
    policy = member(TEXT)
    start = member(TEXT)
    seed = member(COUNT)
    episodes = member(COUNT)
    steps = member(COUNT, "At which episodes were cut off.")
    burn_in = member(COUNT)
    confidence = member(NUMBER)
    interval = member(_list_of(NUMBER), "Holds the policy's value with chance `confidence`.")
    solved_value = member(_MAYBE_NUMBER)
    converged = member(FLAG)
    std = member(_MAYBE_NUMBER)
    lengths = nested(Distribution)
    cut_off = member(COUNT, "How many episodes were cut off.")
    remainder = member(_MAYBE_NUMBER, "The mean of what the returns lack for ending early.")
    trajectories = nested(Trajectory, always=False, many=True)


PolicyChange = Document.from_dict(
    {
        "state": member(TEXT),
        "from": member(_ACTION),
        "to": member(_ACTION),
        "step": _optional(COUNT),
    },
    name="PolicyChange",
)


class Run(Document):
    params = member(_MAPPING)
    start_value = member(_MAYBE_NUMBER)
    mean_value = member(_MAYBE_NUMBER, "Over all states.")
    start_action = member(_ACTION)
    policy_changes = member(or_null(COUNT), "From the run before.")
    states = member(or_null(COUNT))
    converged = member(FLAG)
    error_bound = member(_MAYBE_NUMBER)
    iterations = member(or_null(COUNT))
    changes = nested(PolicyChange, many=True)
    diagnostics = nested(Diagnostic, "If the model is faulty here.", always=False, many=True)
    values = _optional(_keyed(NUMBER), "With `include=values`.")
    policy = _optional(_keyed(_ACTION), "With `include=values`.")


class SweepResult(_Result):
    vary = member(_keyed({"type": "array"}), "The values of each param that was varied.")
    part = _optional(TEXT)
    converged = member(FLAG)
    runs = nested(Run, many=True)


class _Interval(Document):
    lower = member(NUMBER, "The optimal value is proved to be at least this.")
    upper = member(NUMBER, "And at most this.")


class PlanTraceRow(_Interval):
    iteration = member(COUNT)
    states_touched = member(COUNT)
    seconds = member(NUMBER)


class PlanResult(_Interval):
    model = member({"type": "object", "properties": {"name": or_null(TEXT)}})
    objective = nested(Objective)
    algorithm = member(TEXT)
    converged = member(FLAG)
    stopped_by = member(TEXT)
    tolerance = member(_MAYBE_NUMBER)
    state = member(TEXT)
    step = _optional(COUNT, "With a horizon.")
    action = member(_ACTION)
    loss_bound = member(NUMBER, "The most that the action can lose against the best one.")
    q = member(_keyed(_keyed(NUMBER)), "The `lower` and `upper` end of each action's value.")
    states_touched = member(COUNT)
    states_expanded = member(COUNT)
    trace = nested(PlanTraceRow, many=True)


RESULTS = {
    "solve": SolveResult,
    "check": CheckResult,
    "evaluate": EvaluateResult,
    "plan": PlanResult,
    "explain": ExplainResult,
    "simulate": SimulateResult,
    "sweep": SweepResult,
}

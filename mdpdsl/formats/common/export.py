"""A model as other formats can hold it: a row of its own for each choice, and no `step`."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mdpdsl.core.arrays import ActionIds, Floats, Indices, Integers, owners, starts_of
from mdpdsl.core.doors import option
from mdpdsl.model.labels import States, StateSchema, Variable
from mdpdsl.model.mdp import MDP, Outcomes
from mdpdsl.model.sparse import Dynamics

MOST_OUTCOMES = 200_000  # past this, only each choice's expected reward is written
EXPECTED_REWARDS = (
    "each action has its expected reward, not that of each outcome: "
    "the values are the same, but simulated returns may vary less"
)


class FlatModel(NamedTuple):
    """Rewards have the user's sign. A state without choices is terminal."""

    choice_start: Indices  # (states + 1,)
    action: ActionIds  # (choices,)
    reward: Floats  # (choices,)
    start: Indices  # (choices + 1,), of each choice's entries
    successor: Indices  # (entries,)
    probability: Floats  # (entries,)
    entry_reward: Floats | None = None  # (entries,); if given, it stands in for `reward`

    @property
    def entry_rewards(self) -> Floats:
        if self.entry_reward is None:
            return np.repeat(self.reward, np.diff(self.start))
        return self.entry_reward


def flattened(mdp: MDP, outcomes: Outcomes | None = None) -> FlatModel:
    dynamics, sign = mdp.dynamics, mdp.objective.sign
    choices = (dynamics.choice_start, dynamics.action, sign * dynamics.reward + 0.0)
    if outcomes is not None:
        return FlatModel(*choices, *outcomes[:3], sign * outcomes.reward + 0.0)
    hint = "this format cannot share rows, but .npz can"
    mdp.limits.check("transitions", dynamics.transition_count, hint=hint)
    return FlatModel(*choices, *dynamics.gather(slice(None)))


def varying_outcomes(mdp: MDP, notes: list[str]) -> Outcomes | None:
    """Every choice's outcomes, if their rewards differ and they are few enough to write."""
    count = len(mdp.dynamics.reward)
    if mdp.expand_choices is None or not count:
        return None
    parts: list[Outcomes] = []
    done, total, is_varying = 0, mdp.dynamics.transition_count, False
    while done < count and total <= MOST_OUTCOMES:
        choices = np.arange(done, min(4 * done + 4, count))
        parts.append(part := mdp.expand_choices(choices, 0))
        is_varying |= bool((part.reward != part.reward[part.start[owners(part.start)]]).any())
        done += len(choices)
        total = sum(len(part.reward) for part in parts) * count // done
    if total > MOST_OUTCOMES:
        notes.append(EXPECTED_REWARDS)
    if total > MOST_OUTCOMES or not is_varying:
        return None
    start = starts_of(np.concatenate([np.diff(part.start) for part in parts]))
    _, *columns = zip(*parts, strict=True)
    return Outcomes(start, *map(np.concatenate, columns))


def with_exits(flat: FlatModel, ends: Integers, reward: Floats, target: Integers) -> FlatModel:
    """Gives each of the states `ends`, which have no choice, one that leads to its `target`.

    The last of them may be a new state. These choices take the first action.
    `flat` has no rewards of single entries.
    """
    counts = np.diff(flat.choice_start)
    counts = np.pad(counts, (0, int(ends.max(initial=0) == len(counts))))
    counts[ends] = 1
    before = flat.choice_start[ends].astype(np.int64)
    at = flat.start[before].astype(np.int64)
    return FlatModel(
        starts_of(counts),
        np.insert(flat.action, before, 0),
        np.insert(flat.reward, before, reward),
        starts_of(np.insert(np.diff(flat.start), before, 1)),
        np.insert(flat.successor, at, target),
        np.insert(flat.probability, at, 1.0),
    )


def with_sink(flat: FlatModel, terminal_value: Floats) -> FlatModel:
    """Terminal states earn their value and go on to an added state, or stay if none has a value."""
    count = len(terminal_value)
    ends = np.flatnonzero(np.diff(flat.choice_start) == 0)
    if not terminal_value.any():
        return with_exits(flat, ends, np.zeros(len(ends)), ends)
    reward = np.append(terminal_value[ends], 0.0)
    return with_exits(flat, np.append(ends, count), reward, np.full(len(reward), count))


def unrolled(mdp: MDP) -> MDP:
    """A model that reads `step`, with the step as a first state variable and no horizon."""
    horizon, count = mdp.objective.horizon, len(mdp.states)
    assert horizon is not None
    hint = "a model that reads `step` is written once for each step"
    mdp.limits.check("states", (horizon + 1) * count, hint=hint)
    steps, stored = [], 0
    for step in range(horizon):
        steps.append(dynamics := mdp.dynamics_at(step))
        stored += max(len(dynamics.probability), len(dynamics.reward))
        mdp.limits.check("transitions", stored, hint=hint)
    rows_before = starts_of(np.array([len(each.outcome_start) - 1 for each in steps]))
    final_value = mdp.dynamics.terminal_value if mdp.final_value is None else mdp.final_value
    choice_counts = [*(np.diff(each.choice_start) for each in steps), np.zeros(count, np.uint32)]
    dynamics = Dynamics(
        starts_of(np.concatenate(choice_counts)),
        np.concatenate([each.action for each in steps]),
        np.concatenate([each.reward for each in steps]),
        np.concatenate([each.distribution + rows_before[at] for at, each in enumerate(steps)]),
        starts_of(np.concatenate([np.diff(each.outcome_start) for each in steps])),
        np.concatenate([each.successor + (at + 1) * count for at, each in enumerate(steps)]),
        np.concatenate([each.probability for each in steps]),
        np.concatenate([*(each.terminal_value for each in steps), final_value]),
    )
    schema = StateSchema((Variable("step", 0, horizon), *mdp.states.schema.variables))
    columns = (np.tile(column, horizon + 1) for column in mdp.states.columns)
    states = States(schema, (np.repeat(np.arange(horizon + 1), count), *columns))
    objective = replace(mdp.objective, horizon=None)
    objective = replace(objective, criterion="discounted" if objective.discount < 1 else "total")
    return MDP(mdp.name, objective, states, mdp.actions, dynamics, mdp.start, limits=mdp.limits)


def start_probabilities(mdp: MDP) -> Floats:
    """Of every state; all 0 if the model has no start."""
    chances = np.zeros(len(mdp.states))
    if mdp.start is not None:
        chances[mdp.start.states] = mdp.start.probability
    return chances


def own_final_values(mdp: MDP) -> Floats | None:
    """What the states that are not terminal are worth after a horizon, unless that is 0."""
    if mdp.final_value is None:
        return None
    values = np.where(mdp.dynamics.is_terminal, 0.0, mdp.objective.sign * mdp.final_value + 0.0)
    return values if values.any() else None


def terminal_values_of(mdp: MDP) -> Floats:
    return mdp.objective.sign * mdp.dynamics.terminal_value + 0.0


def number_texts(values: Floats) -> NDArray[np.object_]:
    """The shortest texts that read back as the same doubles. Each distinct one is spelt once."""
    distinct, position = np.unique(values, return_inverse=True)
    return np.array([repr(x).removesuffix(".0") for x in distinct.tolist()], object)[position]


def without_source(mdp: MDP) -> tuple[MDP, list[str]]:
    """The model as a file can hold it, and notes on what no file keeps."""
    notes = [f"not kept of the source: {each}" for each in mdp.left_out]
    if mdp.recompile:
        fixed = f", with the params as they stand ({', '.join(mdp.params)})" if mdp.params else ""
        notes.append(f"the file lists every outcome{fixed}; formulas and comments are not kept")
    if mdp.policies:
        notes.append(f"named policies are not kept: {', '.join(mdp.policies)}")
    if mdp.grid:
        notes.append("the picture of the grid is not kept")
    if any(schema.arguments for schema in mdp.actions.schemas):
        notes.append("an action's arguments become part of its name")
    if mdp.build_step:
        notes.append(
            "the model reads `step`, so the step becomes a state variable in place of the horizon: "
            "the values of the first step are those of the states with `step=0`"
        )
        notes += [EXPECTED_REWARDS] if mdp.expand_choices else []
        mdp = unrolled(mdp)
    return mdp, notes


def objective_flags(mdp: MDP, has_objective: bool) -> str:
    """The flags that give a file without an objective that of `mdp`."""
    objective, flags = mdp.objective, []
    if objective.horizon is not None:
        flags.append(option("horizon", objective.horizon))
    if objective.criterion == "average":
        flags.append(option("average", True))
    elif has_objective and (objective.horizon is None or objective.discount < 1):
        flags.append(option("discount", objective.discount))
    if has_objective and objective.endless_reward:
        flags.append(option("endless", objective.endless))
    return " ".join(flags)

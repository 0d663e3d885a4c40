"""Storm, through stormpy: every objective. Its solvers want rewards that are not negative."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import stormpy
from scipy.sparse import block_array, csr_array
from stormpy import datastructures, environments, models

from benchmarks.peers.matrices import Clock, Matrices, Method
from benchmarks.timing import Timed, best_of
from benchmarks.workloads import TOLERANCE
from mdpdsl.core.arrays import Floats, Integers, owners

_MIN_MAX_METHODS = (
    "VALUE_ITERATION",
    "POLICY_ITERATION",
    "INTERVAL_ITERATION",
    "SOUND_VALUE_ITERATION",
    "OPTIMISTIC_VALUE_ITERATION",
    "LINEAR_PROGRAMMING",
)


class Query(NamedTuple):
    """A question to Storm. The value of a state is `sign * answer + shift`."""

    model: Any
    formula: str
    sign: float = 1.0
    shift: float = 0.0


def methods(matrices: Matrices) -> dict[str, Method]:
    criterion = matrices.objective.criterion
    found: dict[str, Method] = {}
    check = partial(_check, state_count=matrices.state_count)
    # Costs are minimised; rewards of both signs are raised until none is negative.
    sign = -1.0 if matrices.reward.max() <= 0 and matrices.reward.any() else 1.0
    lowest = min(float((sign * matrices.reward).min()), 0.0)
    reward = sign * matrices.reward - lowest
    best = "Rmax" if sign > 0 else "Rmin"
    discount, horizon = matrices.objective.discount, matrices.objective.horizon
    model = _model(matrices.transitions, matrices.choice_start, reward, matrices.terminals)
    if horizon:
        if discount < 1:
            raise ValueError("a discounted horizon is not set up for Storm")
        query = Query(model, f"{best}=? [C<={horizon}]", sign, lowest * horizon)
        return {"default": partial(check, query, stormpy.Environment())}
    if criterion == "average":
        query = Query(model, f"{best}=? [LRA]", sign, lowest)
        # The choice of method does not reach its solver for the long-run average.
        return {name: partial(check, query, each) for name, each in islice(_environments(), 2)}
    if criterion == "discounted":
        query = Query(model, f"{best}=? [Cdiscount={discount}]", sign, lowest / (1 - discount))
        found["discounted value iteration"] = partial(check, query, _environment(sound=False))
        query = query._replace(model=_stopping(matrices, reward), formula=f'{best}=? [F "end"]')
    elif not matrices.terminal_value.any() and lowest == 0:
        query = Query(model, f'{best}=? [F "end"]', sign)
    elif not reward.any() and np.isin(matrices.terminal_value, (0, 1)).all():
        goals = matrices.terminals[matrices.terminal_value == 1]
        model = _model(matrices.transitions, matrices.choice_start, reward, goals)
        query = Query(model, 'Pmax=? [F "end"]')
    else:
        raise ValueError("Storm's total reward is a cost to reach the end, or a chance to")
    return found | {name: partial(check, query, each) for name, each in _environments()}


def _environments() -> Iterator[tuple[str, Any]]:
    yield "default", stormpy.Environment()  # topological value iteration to a relative 1e-6
    yield "sound", _environment(sound=True)
    for name in _MIN_MAX_METHODS:
        environment = _environment(sound=name.startswith(("INTERVAL", "SOUND", "OPTIMISTIC")))
        environment.solver().min_max().method = getattr(environments.MinMaxMethod, name)
        yield name.lower().replace("_", " "), environment


def _environment(sound: bool) -> Any:
    environment = environments.sound() if sound else stormpy.Environment()
    for solver in (environment.solver().min_max(), environment.solver().native()):
        solver.precision = stormpy.Rational(TOLERANCE)
        solver.relative_termination_criterion = False
        solver.maximal_number_of_iterations = 2**62
    return environment


def _stopping(matrices: Matrices, reward: Floats) -> Any:
    """The discount as a chance of stopping, which opens all of Storm's methods to the model."""
    discount = matrices.objective.discount
    stop = csr_array(np.full((len(reward), 1), 1 - discount))
    blocks = [[discount * matrices.transitions, stop], [None, csr_array(np.ones((1, 1)))]]
    return _model(
        block_array(blocks, format="csr"),
        np.append(matrices.choice_start, len(reward) + 1),
        np.append(reward, 0.0),
        np.array([matrices.state_count]),
    )


def _model(rows: Any, choice_start: Integers, reward: Floats, ends: Integers) -> Any:
    count = len(choice_start) - 1
    builder = datastructures.SparseMatrixBuilder[float](
        rows=len(reward),
        columns=count,
        entries=rows.nnz,
        has_custom_row_grouping=True,
        row_groups=count,
    )
    entries = (owners(rows.indptr), rows.indices, rows.data, choice_start[:-1])
    builder.add_next_values(*(column.tolist() for column in entries))
    labeling = models.StateLabeling(count)
    for label, states in (("init", [0]), ("end", ends.tolist())):
        labeling.add_label(label)
        labeling.set_states(label, datastructures.BitVector(count, states))
    rewards = models.SparseRewardModel[float](optional_state_action_reward_vector=reward.tolist())
    parts = models.SparseModelComponents[float](builder.build(), labeling, {"": rewards})
    return models.SparseMdp[float](parts)


def _check(query: Query, environment: Any, clock: Clock, state_count: int) -> Timed[Floats]:
    formula = stormpy.parse_property(query.formula)
    seconds, result = clock(
        lambda: stormpy.model_checking(query.model, formula, environment=environment)
    )
    answers = np.array(result.get_value_vector()[:state_count])
    return Timed(seconds, query.sign * (answers + query.shift))


def time_builder(path: Path) -> Timed[tuple[int, int]]:
    """Parse and build a PRISM file with its rewards; gives its states and transitions."""
    seconds, model = best_of(lambda: stormpy.build_model(stormpy.parse_prism_program(path)))
    return Timed(seconds, (model.nr_states, model.nr_transitions))

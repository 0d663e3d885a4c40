"""The algorithms by name, and the objectives that each one suits."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from mdpdsl.model.objective import Criterion
from mdpdsl.solvers.bounds.problem import Iterates, Problem
from mdpdsl.solvers.settings import Settings
lazy from mdpdsl.solvers.algorithms import average
lazy from mdpdsl.solvers.algorithms.auto.inexact_policy_iteration import auto
lazy from mdpdsl.solvers.algorithms.gauss_seidel import gauss_seidel
lazy from mdpdsl.solvers.algorithms.linear_program import linear_program
lazy from mdpdsl.solvers.algorithms.policy_iteration import policy_iteration
lazy from mdpdsl.solvers.algorithms.prioritized_sweeping import prioritized_sweeping
lazy from mdpdsl.solvers.algorithms.q_iteration import q_iteration
lazy from mdpdsl.solvers.algorithms.truncated_policy_iteration import truncated_policy_iteration
lazy from mdpdsl.solvers.algorithms.value_iteration import value_iteration
lazy from mdpdsl.solvers.bounds.average import AverageProblem

Algorithm = Literal[
    "auto",
    "value-iteration",
    "gauss-seidel",
    "q-iteration",
    "policy-iteration",
    "truncated-policy-iteration",
    "prioritized-sweeping",
    "linear-program",
]


class Variants(NamedTuple):
    """An algorithm's form for each objective. The lambdas put off the import until it is used."""

    discounted: Callable[[], Callable[[Problem, Settings], Iterates]]  # and total
    average: Callable[[], Callable[[AverageProblem, Settings], Iterates]] | None = None
    is_backward_induction: bool = False  # under a horizon
    only_backs_up: bool = False  # it starts from zero, and never evaluates a policy
    solves_systems: bool = False


ALGORITHMS: dict[str, Variants] = {
    "auto": Variants(
        lambda: auto,
        lambda: average.warm_started_policy_iteration,
        is_backward_induction=True,
        solves_systems=True,
    ),
    "value-iteration": Variants(
        lambda: value_iteration,
        lambda: average.relative_value_iteration,
        is_backward_induction=True,
        only_backs_up=True,
    ),
    "gauss-seidel": Variants(lambda: gauss_seidel, only_backs_up=True),
    "q-iteration": Variants(lambda: q_iteration, is_backward_induction=True, only_backs_up=True),
    "prioritized-sweeping": Variants(lambda: prioritized_sweeping, only_backs_up=True),
    "policy-iteration": Variants(
        lambda: policy_iteration, lambda: average.policy_iteration, solves_systems=True
    ),
    "truncated-policy-iteration": Variants(lambda: truncated_policy_iteration),
    "linear-program": Variants(
        lambda: linear_program, lambda: average.linear_program, solves_systems=True
    ),
}
SUITABLE: dict[Criterion, tuple[str, ...]] = {
    "discounted": tuple(ALGORITHMS),
    "total": tuple(ALGORITHMS),
    "horizon": tuple(name for name, each in ALGORITHMS.items() if each.is_backward_induction),
    "average": tuple(name for name, each in ALGORITHMS.items() if each.average),
}

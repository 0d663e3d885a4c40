"""Implementations of the Bellman operator, and the models that policies make of one."""

from mdpdsl.model.mdp import MDP
from mdpdsl.model.operator import BellmanOperator
from mdpdsl.solvers.operators.sparse import SparseOperator


def operator_of(mdp: MDP, step: int = 0) -> BellmanOperator:
    """The operator of one step. Where actions read `step`, this compiles that step."""
    expand = mdp.expand_choices
    return SparseOperator(
        mdp.dynamics_at(step),
        mdp.objective.discount,
        expand=(lambda choices: expand(choices, step)) if expand else None,
    )

"""The long-run average reward: the proof of a bound on the gain, and the final bias."""

import math

import numpy as np

from mdpdsl.core.arrays import EPSILON, Floats, Indices, greatest_per_group, largest
from mdpdsl.model.operator import Backup
from mdpdsl.solvers.bounds.problem import Estimate, Iterate, Optimiser, Problem
from mdpdsl.solvers.bounds.steps import optimum_excess, policy_shortfall, steps_to_end
from mdpdsl.solvers.graph.model_graph import ModelGraph
from mdpdsl.solvers.linalg.system import LinearSolverState
from mdpdsl.solvers.operators.restriction import chain_of, rewards_of
from mdpdsl.solvers.operators.sparse import SparseOperator
from mdpdsl.solvers.policy_evaluation.gain import GainAndBias, centred_bias, keeping_gain
from mdpdsl.solvers.reductions.end_components import collapse


class AverageProblem(Problem):
    """Its iterates carry a gain, and their backup is of a bias, over all the choices."""

    def __init__(self, bellman: SparseOperator, optimise: Optimiser) -> None:
        super().__init__(bellman)
        self._optimise = optimise
        self.solver_state = LinearSolverState()

    def with_operator(self, bellman: SparseOperator) -> Problem:
        return AverageProblem(bellman, self._optimise)

    def unsettled(self, iterate: Iterate) -> float:
        backup = iterate.backup
        return iterate.residual or largest(backup.improved - backup.values - _gain(iterate))

    def estimate(self, iterate: Iterate, wanted: float, last: bool = False) -> Estimate:
        backup, gain = iterate.backup, _gain(iterate)
        # Whatever the bias, no policy gains more than `high`, and this one no less than `low`.
        bound = max(backup.high - float(gain.min()), float(gain.max()) - backup.low)
        bound += backup.rounding + EPSILON * largest(gain)
        if bound > wanted and (last or iterate.exhausted) and np.ptp(gain) > 0:
            by_class = max(self._excess(backup, gain), self._shortfall(backup, gain))
            bound = min(bound, by_class + 4 * EPSILON * largest(gain))
        return Estimate(gain, backup.choices, bound)

    def _excess(self, backup: Backup, gain: Floats) -> float:
        """Bound each end component's gain; what remains is to choose the one to end up in."""
        bellman, bias = self.bellman, backup.values
        structure = ModelGraph(
            bellman.dynamics._replace(reward=np.zeros_like(bellman.dynamics.reward))
        )
        ends = structure.end_components(structure.every_choice)
        step = (bellman.q_values(bias) - bias[bellman.owner])[ends.inside] + backup.rounding
        best = greatest_per_group(ends.component[bellman.owner[ends.inside]], step, ends.size)
        top = float(best.max())
        merged = collapse(structure, ends, best - top)
        choosing = SparseOperator(merged.dynamics, 1.0, bellman.noise)
        values = merged.project(gain - top)
        chosen = choosing.backup(values)
        steps = steps_to_end(
            choosing, chain_of(merged.dynamics, chosen.choices, ~choosing.is_terminal)
        )
        if steps is None:
            return math.inf
        moved = largest(merged.lift_values(values) - (gain - top))
        return (
            optimum_excess(choosing, chosen, steps, math.inf, self._optimise)
            + moved
            + 2 * EPSILON * largest(best)
        )

    def _shortfall(self, backup: Backup, gain: Floats) -> float:
        """Bound each recurrent class's gain, then the chances of ending up in each."""
        bellman, bias = self.bellman, backup.values
        acting = ~bellman.is_terminal
        chain = chain_of(bellman.dynamics, backup.choices, acting)
        classes = chain.graph.closed_classes()
        step = rewards_of(bellman.dynamics, backup.choices, acting) + chain.expected(bias) - bias
        least = -greatest_per_group(classes, -step, len(bias) + 1)[classes] - backup.rounding
        ending = chain.only(classes < 0)
        return policy_shortfall(bellman, ending, np.where(classes < 0, 0.0, least), gain)

    def conclude(self, iterate: Iterate, estimate: Estimate, allowed: float) -> Estimate:
        """First ties are taken only if they are still greedy for their own bias."""
        bellman, gain = self.bellman, estimate.values
        near = GainAndBias(gain, iterate.backup.values)
        evaluated = centred_bias(bellman, estimate.choices, near, self.solver_state)
        estimate = estimate._replace(bias=evaluated.bias)
        greedy = keeping_gain(bellman, evaluated.gain, evaluated.bias)
        first = greedy.with_first_ties(greedy.backup(evaluated.bias)).choices
        if estimate.bound > allowed / 2 or np.array_equal(first, estimate.choices):
            return estimate
        evaluated = centred_bias(bellman, first, evaluated, self.solver_state)
        margin = 64 * bellman.rounding(max(largest(evaluated.bias), largest(gain)))
        improved = keeping_gain(bellman, evaluated.gain, evaluated.bias).backup(
            evaluated.bias, first, margin
        )
        if np.array_equal(improved.choices, first):
            tidied = self.estimate(self.iterate(gain, evaluated.bias, first), allowed, last=True)
            if tidied.bound <= allowed:
                return tidied._replace(bias=evaluated.bias)
        return estimate

    def iterate(self, gain: Floats, bias: Floats, choices: Indices, final: bool = False) -> Iterate:
        backup = self.bellman.backup(bias, choices, margin=math.inf)
        return Iterate(backup, meets_theta=final, exhausted=final, gain=gain)


def _gain(iterate: Iterate) -> Floats:
    assert iterate.gain is not None
    return iterate.gain

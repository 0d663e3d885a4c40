"""Find rules, and measure by evaluation what they lose."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mdpdsl.analysis.rules.decisions import Decisions, decisions_of
from mdpdsl.analysis.rules.exact import exact_tree
from mdpdsl.analysis.rules.greedy import GreedyTree
from mdpdsl.analysis.rules.templates import Form, fits_of, promising_forms
from mdpdsl.analysis.rules.tree import Tree
from mdpdsl.core.arrays import ActionIds, Flags, Floats, Integers
from mdpdsl.core.diagnostics import ModelError, fault
from mdpdsl.core.doors import option
from mdpdsl.core.progress import listening, report_progress
from mdpdsl.model.answer import Answer, start_value
from mdpdsl.model.mdp import Start
from mdpdsl.solvers.evaluation import policy_values
from mdpdsl.solvers.policies import policy_taking
from mdpdsl.solvers.settings import Settings

MOST_RULES = 2_000
SUMMARY_RULES = 20  # where the optimal policy needs more than MOST_RULES

_ROUNDS_WITH_TIES = 3
_ROWS_EVALUATED = 50_000  # below this many in all, each size of a growing tree is evaluated
_MOST_EVALUATIONS = 64


class Loss(NamedTuple):
    """How much worse than the optimum, to within `error_bound`."""

    worst: float
    worst_state: int
    start: float | None
    error_bound: float


@dataclass(frozen=True, eq=False)
class RuleSet:
    tree: Tree
    actions: ActionIds  # per state, or per step and state
    start_value: float | None
    loss: Loss | None  # None if the total under these rules has no limit
    lossy: Integers | None  # the states in which more is lost than the tolerance allows

    @property
    def is_optimal(self) -> bool:
        return self.lossy is not None and not len(self.lossy)


def find_rules(answer: Answer, start: Start, time_share: Floats, most: int | None) -> RuleSet:
    """Optimal rules if at most `most` will do, and else the best `most` that were found.

    `time_share` says per state how much it matters.
    """
    if answer.mdp.is_terminal.all():
        raise fault("no-decisions", "every state is terminal, so there is nothing to decide")
    report_progress("finding rules")
    decisions = decisions_of(answer)
    search = _RuleSearch(answer, start, decisions, promising_forms(decisions))
    if optimal := search.optimal(most or MOST_RULES):
        return optimal
    # Half of the weight is spread evenly, since other rules visit other states.
    share = time_share[decisions.state]
    weight = share / (share.sum() or 1.0) + 1 / len(share)
    return search.within(most or SUMMARY_RULES, weight, may_exceed=most is None)


@dataclass(frozen=True)
class _RuleSearch:
    answer: Answer
    start: Start
    decisions: Decisions
    forms: list[Form]

    def optimal(self, most: int) -> RuleSet | None:
        """Ties keep the tree small. Those that turn out not to earn the value are withdrawn."""
        decisions = self.decisions
        allowed = decisions.is_tied.copy()
        for round_ in range(_ROUNDS_WITH_TIES + 1):
            tree = self._smallest(allowed, most)
            if tree is None:
                return None
            rules = self._measured(tree)
            if rules.is_optimal:
                return rules
            suspects = decisions.state if rules.lossy is None else rules.lossy
            allowed[tree.choices()[np.isin(decisions.state, suspects)]] = False
            allowed &= (decisions.regret <= self._harmless_regret()) & (
                round_ < _ROUNDS_WITH_TIES - 1
            )
            allowed |= decisions.is_own
        raise AssertionError("the solver's own choices are optimal")

    def _smallest(self, allowed: Flags, most: int) -> Tree | None:
        """Plain actions read best, so arguments follow the state only if that saves rules."""
        tree = exact_tree(fits_of(self.decisions, self.forms, allowed), most)
        if not self.forms:
            return tree
        return exact_tree(fits_of(self.decisions, [], allowed), tree.size if tree else most) or tree

    def within(self, most: int, weight: Floats, may_exceed: bool) -> RuleSet:
        everything = np.ones(len(self.decisions.action), np.bool_)
        growth = GreedyTree(fits_of(self.decisions, self.forms, everything), weight)
        while not growth.is_available and growth.cuts < MOST_RULES:
            growth.grow()
        smallest = growth.tree()
        if not growth.is_available or (smallest.size > most and not may_exceed):
            needed = smallest.size if growth.is_available else None
            raise _too_few(MOST_RULES if may_exceed else most, needed)
        # Regret only estimates the loss, so a smaller tree may be better: look where that is cheap.
        compared = min(_ROWS_EVALUATED // len(self.decisions), _MOST_EVALUATIONS)
        trees = [smallest]
        size = smallest.size
        # A cut adds at most one rule, and none if a side merges with its neighbour.
        while growth.cuts < 3 * most and growth.grow():
            size += 1
            if size >= most or len(trees) < compared or growth.is_finished:
                tree = growth.tree()
                if (size := tree.size) > most:
                    break
                trees[min(len(trees), compared) :] = [tree]
        return min(map(self._measured, trees), key=_badness)

    def _harmless_regret(self) -> float:
        """So small that it stays within the tolerance when it is taken at every step."""
        objective = self.answer.mdp.objective
        if objective.criterion == "discounted":
            return self.answer.tolerance * (1 - objective.discount)
        return self.answer.tolerance / (objective.horizon or 1)

    def _measured(self, tree: Tree) -> RuleSet:
        answer, mdp = self.answer, self.answer.mdp
        choices = tree.choices()
        actions = self.decisions.actions_by_step(choices)
        if self.decisions.is_own[choices].all():  # the solver has proved what this policy earns
            values, bound = answer.values, answer.error_bound
        else:
            settings = Settings(tolerance=answer.tolerance)
            try:
                with listening(None):
                    worth = policy_values(mdp, policy_taking(mdp, "rules", actions), settings)
            except ModelError:
                return RuleSet(tree, actions, None, None, None)
            values, bound = worth.values, worth.error_bound
        bound += answer.error_bound
        with np.errstate(invalid="ignore"):  # equal infinities, which `fmax` turns into 0
            lost = np.fmax(mdp.objective.sign * (answer.values - values), 0.0)
        loss = Loss(float(lost.max()), int(lost.argmax()), start_value(self.start, lost), bound)
        # A bound that proves nothing must not pass every loss as harmless.
        lossy = np.flatnonzero(lost > min(bound, 2 * answer.tolerance) + answer.tolerance / 2)
        return RuleSet(tree, actions, start_value(self.start, values), loss, lossy)


def _badness(rules: RuleSet) -> tuple[float, float]:
    """Losses that differ only by rounding count as equal, which leaves the smaller tree ahead."""
    if rules.loss is None:
        return math.inf, math.inf
    return float(f"{rules.loss.worst:.6g}"), float(f"{rules.loss.start or 0:.6g}")


def _too_few(most: int, needed: int | None) -> ModelError:
    return fault(
        "too-few-rules",
        f"found no way to give every state an action that it has in at most {most:,} rules",
        hint=f"ask for {needed} with {option('max_rules')}"
        if needed
        else f"look at states with {option('state')}",
    )

"""Named policies. They are evaluated when they are used, so that a faulty one blocks no solve."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from mdpdsl.compiler.distributions import Drawer
from mdpdsl.compiler.dynamics import Rules
from mdpdsl.compiler.expressions import Scope
from mdpdsl.compiler.faults import FaultLog
from mdpdsl.compiler.keys import Numbering
from mdpdsl.compiler.lanes import POSITION, Lanes
from mdpdsl.compiler.model import Columns
from mdpdsl.compiler.process import Goals, Process, Spread
from mdpdsl.compiler.values import Array, Flaw, Problem
from mdpdsl.core.arrays import Floats, owners
from mdpdsl.model.sparse import Dynamics
from mdpdsl.syntax.faults import shown
from mdpdsl.syntax.program import Distribution, Expr, NamedPolicy


class DeclaredPolicy:
    def __init__(
        self,
        declared: NamedPolicy,
        rules: Rules,
        columns: Columns,
        actions: Numbering,
        dynamics_at: Callable[[int], Dynamics],
    ) -> None:
        self._declared, self._rules, self._columns = declared, rules, columns
        self._actions, self._dynamics_at = actions, dynamics_at
        rule = declared.rule
        parts = rule.args if isinstance(rule, Distribution) else (rule,)
        self.reads_step = rules.reads_step or _reads_step(parts)

    @cached_property
    def _process(self) -> Process:
        """Its words are the action's declaration and arguments."""
        model, (_, rule, span) = self._rules.model, self._declared
        graph, drawer = model.graph, Drawer(Scope(model.context))
        action = (
            drawer.draw(rule, graph.true)
            if isinstance(rule, Distribution)
            else drawer.scope.lower(rule)
        )
        places = range(len(self._rules.action_packing.bounds))
        words = [[graph.entry(action, graph.constant(place), span)] for place in places]
        return Process(graph, drawer.made, Goals(words, [], []), span, model.limits)

    def weights(self, step: int) -> Floats:
        model, dynamics = self._rules.model, self._dynamics_at(step)
        lanes = model.lanes(self._columns).take(np.flatnonzero(~dynamics.is_terminal))
        if self.reads_step:
            lanes = model.at_step(lanes, step)
        log, weights = model.log(), np.zeros(len(dynamics.reward))
        # Choices are in order of state and action, and actions are numbered in order.
        choices = owners(dynamics.choice_start) * np.int64(len(self._actions)) + dynamics.action
        with np.errstate(all="ignore"):
            for part, spread in self._process.in_blocks(lanes, log):
                takers = part.take(np.arange(part.size).repeat(spread.counts))
                numbers = self._numbers(spread)
                wanted = takers.inputs[POSITION] * np.int64(len(self._actions)) + numbers
                found = np.minimum(choices.searchsorted(wanted), len(choices) - 1)
                self._check((numbers >= 0) & (choices[found] == wanted), spread, takers, log)
                weights[found] = spread.chances
        log.raise_any()
        return weights

    def _numbers(self, spread: Spread) -> Array:
        packing = self._rules.action_packing
        inside = [
            word.clip(*bounds) for word, bounds in zip(spread.words, packing.bounds, strict=True)
        ]
        exists = np.all(np.array(inside) == spread.words, axis=0)
        return np.where(exists, self._actions.find(packing.pack(inside)), -1)

    def _check(self, is_available: Array, spread: Spread, takers: Lanes, log: FaultLog) -> None:
        def message(number: int, *stored: int) -> str:
            action = shown(self._rules.schemas[number].label(stored))
            return f"the policy {shown(self._declared.name)} takes {action}, which is not available"

        problem = Problem("unavailable-action", message, "choose another action there with `if`")
        log.record(
            {(problem, self._declared.span): Flaw(~is_available, tuple(spread.words))}, takers
        )


def _reads_step(roots: tuple[Expr, ...]) -> bool:
    seen, waiting = set(roots), list(roots)
    while waiting:
        expr = waiting.pop()
        if expr.op == "step":
            return True
        waiting += set(expr.args) - seen
        seen.update(expr.args)
    return False

"""Named policies. They are evaluated when they are used, so that a faulty one blocks no solve."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from mdpdsl.compiler.evaluate.batch import POSITION, Batch
from mdpdsl.compiler.evaluate.faults import FaultLog
from mdpdsl.compiler.evaluate.numbering import Numbering
from mdpdsl.compiler.expand.rules import ActionRules
from mdpdsl.compiler.graph.data import Array
from mdpdsl.compiler.graph.deferred import DeferredError, ErrorKind
from mdpdsl.compiler.lower.drawer import Drawer
from mdpdsl.compiler.lower.elaborate import Columns
from mdpdsl.compiler.lower.expressions import Scope
from mdpdsl.compiler.schedule.kernel import Goals, TransitionKernel
from mdpdsl.compiler.schedule.outcomes import OutcomeTable
from mdpdsl.core.arrays import Floats, owners
from mdpdsl.model.sparse import Dynamics
from mdpdsl.syntax.faults import shown
from mdpdsl.syntax.program import Distribution, Expr, NamedPolicy


class DeclaredPolicy:
    def __init__(
        self,
        declared: NamedPolicy,
        rules: ActionRules,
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
    def _kernel(self) -> TransitionKernel:
        """Its key columns are the action's declaration and arguments."""
        model, (_, rule, span) = self._rules.model, self._declared
        graph, drawer = model.graph, Drawer(Scope(model.context))
        action = (
            drawer.draw(rule, graph.true)
            if isinstance(rule, Distribution)
            else drawer.scope.lower(rule)
        )
        places = range(len(self._rules.action_packing.bounds))
        key_columns = [[graph.entry(action, graph.constant(place), span)] for place in places]
        return TransitionKernel(graph, drawer.made, Goals(key_columns, [], []), span, model.limits)

    def weights(self, step: int) -> Floats:
        """The chance of each choice of that step. Those of a state that acts sum to 1."""
        model, dynamics = self._rules.model, self._dynamics_at(step)
        batch = model.batch(self._columns).take(np.flatnonzero(~dynamics.is_terminal))
        if self.reads_step:
            batch = model.at_step(batch, step)
        log, weights = model.log(), np.zeros(len(dynamics.reward))
        # Choices are in order of state and action, and actions are numbered in order.
        choices = owners(dynamics.choice_start) * np.int64(len(self._actions)) + dynamics.action
        with np.errstate(all="ignore"):
            for part, table in self._kernel.in_blocks(batch, log):
                takers = part.take(np.arange(part.size).repeat(table.counts))
                numbers = self._numbers(table)
                wanted = takers.inputs[POSITION] * np.int64(len(self._actions)) + numbers
                found = np.minimum(choices.searchsorted(wanted), len(choices) - 1)
                self._check((numbers >= 0) & (choices[found] == wanted), table, takers, log)
                weights[found] = table.chances
        log.raise_any()
        return weights

    def _numbers(self, table: OutcomeTable) -> Array:
        packing = self._rules.action_packing
        inside = [
            column.clip(*bounds)
            for column, bounds in zip(table.key_columns, packing.bounds, strict=True)
        ]
        exists = np.all(np.array(inside) == table.key_columns, axis=0)
        return np.where(exists, self._actions.find(packing.pack(inside)), -1)

    def _check(
        self, is_available: Array, table: OutcomeTable, takers: Batch, log: FaultLog
    ) -> None:
        def message(number: int, *stored: int) -> str:
            action = shown(self._rules.schemas[number].label(stored))
            return f"the policy {shown(self._declared.name)} takes {action}, which is not available"

        error_kind = ErrorKind(
            "unavailable-action", message, "choose another action there with `if`"
        )
        log.record(
            {
                (error_kind, self._declared.span): DeferredError(
                    ~is_available, tuple(table.key_columns)
                )
            },
            takers,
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

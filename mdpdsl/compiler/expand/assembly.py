"""From blocks to the arrays of `Dynamics`, within the limits and without a second copy."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mdpdsl.compiler.evaluate.faults import FaultLog
from mdpdsl.compiler.evaluate.numbering import Buffer
from mdpdsl.compiler.expand.blocks import StateSteps, expand_states
from mdpdsl.compiler.expand.expander import Block, Expander
from mdpdsl.compiler.expand.rules import ActionRules
from mdpdsl.compiler.graph.data import Array
from mdpdsl.compiler.graph.list_operations import range_sizes
from mdpdsl.core.arrays import Floats
from mdpdsl.core.diagnostics import fault
from mdpdsl.core.doors import raise_limit
from mdpdsl.core.progress import report_progress
from mdpdsl.model.sparse import Dynamics

_UNCOUNTED = 16_000_000  # entries that are stored before asking whether all will fit the limit
_MOST_INDEXED = 2**32 - 1
_TRIED_PER_CHOICE = 4  # `when` may rule out choices, but trying them is work too
_SMALLER = "make the ranges smaller"


class Recipe(NamedTuple):
    expander: Callable[[], Expander]
    rows: StateSteps
    number_actions: Callable[[Array], Array]


class _Tally:
    """Counts blocks against the limits."""

    def __init__(self, rules: ActionRules) -> None:
        self.rules = rules
        self.states = self.choices = self.transitions = self.candidates = 0

    def add(self, block: Block) -> None:
        self.states += len(block.choice_counts)
        self.choices += len(block.reward)
        self.transitions += len(block.probability)
        self.candidates += block.candidates
        if self.rules.templates:
            check_size(self.rules, max(self.choices, self.transitions), self.candidates)


def check_size(rules: ActionRules, stored: float, candidates: float) -> None:
    limits, span = rules.model.limits, rules.templates[0].span
    limits.check("transitions", stored, span, _SMALLER)
    if stored > _MOST_INDEXED:
        message = f"whatever the limit, no more than {_MOST_INDEXED:,} transitions can be stored"
        raise fault("limit-transitions", message, span)
    if candidates > _TRIED_PER_CHOICE * limits.transitions:
        raise fault(
            "limit-transitions",
            f"too many choices to try against `when`: {candidates:,.0f}, "
            f"which is more than {_TRIED_PER_CHOICE} times the limit of {limits.transitions:,}",
            span,
            f"narrow the arguments' ranges, or {raise_limit('transitions')}",
        )


def check_choices(rules: ActionRules, rows: StateSteps) -> None:
    """Refuse at once if the ranges alone show that the choices are too many."""
    model, acting = rules.model, ~rows.is_terminal
    widths = [
        np.prod([each.node.high - each.node.low + 1.0 for each in template.arguments])
        for template in rules.templates
    ]
    if sum(widths) * rows.states.width <= model.limits.transitions:
        return
    sure = tried = 0.0
    for template in rules.templates:
        if not template.has_independent_ranges:
            continue
        for start in range(0, rows.states.width, model.sizes.block):
            part = slice(start, start + model.sizes.block)
            batch, sizes = rows.states.columns(part), acting[part].astype(np.float64)
            if rows.steps:
                batch = model.at_step(batch, rows.steps.start)
            for argument in template.arguments:
                low, high, has_failed = FaultLog().evaluate(argument.ends, batch)
                sizes = sizes * range_sizes(low, high) * ~has_failed
            template.check_count(sizes.max())
            tried += sizes.sum()
            sure += sizes.sum() * (template.guard.roots[0] is model.graph.true)
    check_size(rules, sure, tried)


def assemble(recipe: Recipe, terminal_value: Floats, is_counted: bool = False) -> Dynamics:
    """If the log has faults afterwards, the result is worthless."""
    expander, rows = recipe.expander(), recipe.rows
    limit = expander.rules.model.limits.transitions
    tally, store = _Tally(expander.rules), Store(rows.size)
    blocks = expand_states(expander, rows)
    for block in blocks:
        tally.add(block)
        if tally.states < rows.size:
            report_progress("compiling", tally.states, rows.size)
        if len(expander.log):
            continue
        stored = max(tally.choices, tally.transitions)
        rate = max(len(block.reward), len(block.probability)) / len(block.choice_counts)
        if (
            not is_counted
            and stored > _UNCOUNTED
            and stored + rate * (rows.size - tally.states) > limit
        ):
            del store
            for later in blocks:
                tally.add(later)
                report_progress("counting transitions", tally.states, rows.size)
            return assemble(recipe, terminal_value, is_counted=True)
        store.add(block, recipe.number_actions(block.action), rows.size / tally.states)
    return store.finish(terminal_value)


class Store:
    def __init__(self, state_count: int) -> None:
        self._choice_start, self._outcome_start = Buffer(np.uint32), Buffer(np.uint32)
        self._action, self._reward = Buffer(np.int32), Buffer(np.float64)
        self._distribution = Buffer(np.uint32)
        self._successor, self._probability = Buffer(np.uint32), Buffer(np.float64)
        self._choice_start.reserve(state_count + 1)
        for starts in (self._choice_start, self._outcome_start):
            starts.extend(np.zeros(1, np.uint32))

    def add(self, block: Block, actions: Array, growth: float) -> None:
        """`growth` is how many times more there will be, if the rest is like this."""
        first = self._outcome_start.size - 1
        distribution = block.distribution
        if distribution is None:
            distribution = np.arange(first, first + len(block.reward), dtype=np.uint32)
        choice_ends = block.choice_counts.cumsum(dtype=np.uint32)
        outcome_ends = block.outcome_counts.cumsum(dtype=np.uint32)
        choice_ends += self._reward.size
        outcome_ends += self._successor.size
        self._choice_start.extend(choice_ends)
        for buffer, values in (
            (self._action, actions),
            (self._reward, block.reward),
            (self._distribution, distribution),
            (self._outcome_start, outcome_ends),
            (self._successor, block.successor),
            (self._probability, block.probability),
        ):
            size = buffer.size + len(values)
            buffer.reserve(size, 1.1 * growth * size)
            buffer.extend(values)

    def finish(self, terminal_value: Floats) -> Dynamics:
        return Dynamics(
            self._choice_start.finish(),
            self._action.finish(),
            self._reward.finish(),
            self._distribution.finish(),
            self._outcome_start.finish(),
            self._successor.finish(),
            self._probability.finish(),
            terminal_value,
        )


def state_slice(dynamics: Dynamics, first: int, count: int) -> Dynamics:
    """Some states of dynamics in which each choice has a distribution of its own."""
    choice_start = dynamics.choice_start[first : first + count + 1]
    low, high = int(choice_start[0]), int(choice_start[-1])
    outcome_start = dynamics.outcome_start[low : high + 1]
    outcomes = slice(outcome_start[0], outcome_start[-1])
    return Dynamics(
        choice_start - choice_start[0],
        dynamics.action[low:high],
        dynamics.reward[low:high],
        dynamics.distribution[: high - low],
        outcome_start - outcome_start[0],
        dynamics.listed[outcomes],
        dynamics.probability[outcomes],
        dynamics.terminal_value,
    )

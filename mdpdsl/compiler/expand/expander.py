"""Expanding one block of states with all the actions of a model."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mdpdsl.compiler.evaluate.batch import Batch
from mdpdsl.compiler.evaluate.faults import FaultLog
from mdpdsl.compiler.expand.choices import AvailableChoices, available_choices
from mdpdsl.compiler.expand.rules import ActionRules
from mdpdsl.compiler.expand.sharing import DistributionCache
from mdpdsl.compiler.expand.templates import ActionTemplate
from mdpdsl.compiler.graph.data import Array
from mdpdsl.compiler.graph.deferred import DeferredError, ErrorKind
from mdpdsl.compiler.graph.packing import as_keys
from mdpdsl.compiler.lower import rewards
from mdpdsl.compiler.lower.rewards import Expectation
from mdpdsl.compiler.schedule.outcomes import OutcomeTable, end_to_end

_NO_ACTION = ErrorKind(
    "no-action",
    "no action is available",
    "declare the state `terminal`, give it an action, or leave it out with `where`",
)
_TOO_LARGE = ErrorKind(
    "infinite-reward", "the rewards add up to more than a number can hold", "use a larger unit"
)

_TEMPLATES_IN_CACHE = 16  # templates run in turn, so a block may hold several times what one needs

# From the keys of successors: what to store for them, and whether all of them are states.
Locator = Callable[[Array], tuple[Array, bool]]


class Block(NamedTuple):
    """The choices of some states, and the distributions that they are the first to need."""

    choice_counts: Array  # (states,)
    action: Array  # (choices,) keys, rising within a state
    reward: Array  # (choices,) expected
    distribution: Array | None  # (choices,) or None if each choice has the next one of its own
    outcome_counts: Array  # (new distributions,)
    successor: Array  # (outcomes, ...) as the `Locator` gave them
    probability: Array  # (outcomes,)
    work: int  # elements that the busiest template took
    candidates: int


class _TemplatePart(NamedTuple):
    """One template's share of a block."""

    template: ActionTemplate
    choices: AvailableChoices
    entries: Array | None  # in the template's memory
    table: OutcomeTable | None  # of the choices that are not in it
    summary: list[Array]


class Expander:
    """Expands blocks of states. Threads may share it while it has no `caches`."""

    def __init__(
        self, rules: ActionRules, log: FaultLog, locate: Locator, shares: bool = True
    ) -> None:
        self.rules = rules
        self.log = log
        self.locate = locate
        keys = rules.sharing_keys if shares else {}
        self.caches = {
            template: DistributionCache(key, rules.model.sizes) for template, key in keys.items()
        }
        self.distribution_count = 0  # kept up to date only while there are caches

    def expand(self, states: Batch) -> Block:
        """The states are not terminal. Raises `Oversize` if they are too many."""
        templates = self.rules.templates
        all_choices = [available_choices(template, states, self.log) for template in templates]
        counts = self._counted(states, all_choices)
        faults = len(self.log)
        parts = [
            self._run(template, choices)
            for template, choices in zip(templates, all_choices, strict=True)
            if choices.batch.size
        ]
        if len(self.log) > faults and self.caches:
            self.caches = {}  # so that every state at fault is seen
            return self.expand(states)
        candidates = sum(choices.candidates for choices in all_choices)
        tried = max((choices.candidates for choices in all_choices), default=0)
        expanded = max((part.table.work for part in parts if part.table), default=0)
        work = max(tried, expanded, candidates // _TEMPLATES_IN_CACHE, 1)
        action, reward, distribution, tables = self._joined(parts)
        outcomes = self._outcomes(tables)
        return Block(counts, action, reward, distribution, *outcomes, work, candidates)

    def _counted(self, states: Batch, all_choices: Sequence[AvailableChoices]) -> Array:
        counts = sum((choices.counts for choices in all_choices), np.zeros(states.width, np.intp))
        model = self.rules.model
        if len(all_choices) > 1:
            model.limits.check("actions", int(counts.max(initial=0)), self.rules.templates[-1].span)
        if not counts.all():
            is_stuck = counts == 0
            for choices in all_choices:
                is_stuck &= ~choices.excused
            site = (_NO_ACTION, model.program.variables[0].span)
            self.log.record({site: DeferredError(is_stuck)}, states)
        return counts

    def _run(self, template: ActionTemplate, choices: AvailableChoices) -> _TemplatePart:
        batch, entries = choices.batch, None
        summary = self.log.evaluate(self.rules.summaries[template][0], batch)
        if cache := self.caches.get(template):
            entries, fresh = cache.look_up(batch)
            if not len(fresh):
                return _TemplatePart(template, choices, entries, None, summary)
            if len(fresh) < batch.size:
                batch = batch.take(fresh)
        table = template.kernel.run(batch, self.log)
        successor, are_states = self.locate(as_keys(table.key_columns))
        if not are_states:
            template.careful_kernel.run(batch, self.log)
            assert len(self.log), "a successor is missing from the list of states"
        return _TemplatePart(
            template, choices, entries, table._replace(key_columns=[successor]), summary
        )

    def _joined(
        self, parts: Sequence[_TemplatePart]
    ) -> tuple[Array, Array, Array, list[OutcomeTable]]:
        """The choices' actions, rewards and distributions in order, and the new distributions."""
        if not parts:
            return self.rules.action_packing.no_keys, np.zeros(0), None, []
        actions, earned, distributions = [], [], []
        for part in parts:
            numbers, expectations = self._distributions(part)
            key_width = self.rules.summaries[part.template][1]
            actions.append(as_keys(list(map(part.choices.batch.flat, part.summary[:key_width]))))
            earned.append(self._reward(part, part.summary[key_width:], expectations))
            distributions.append(numbers)
        tables = [part.table._replace(expectations=[]) for part in parts if part.table]
        if len(parts) == 1:
            return actions[0], earned[0], distributions[0], tables
        order = self._order(parts, actions)
        action, reward = np.concatenate(actions).take(order), np.concatenate(earned).take(order)
        if self.caches:
            return action, reward, np.concatenate(distributions).take(order), tables
        return action, reward, None, [end_to_end(tables).take(order)]

    def _distributions(self, part: _TemplatePart) -> tuple[Array, list[Expectation]]:
        """Each choice's distribution, or None if nothing is shared, and its expectations."""
        table, first = part.table, self.distribution_count
        if table and self.caches:
            self.distribution_count += len(table.counts)
        if cache := self.caches.get(part.template):
            if table:
                cache.store(table, first)
            return cache.recall(part.entries)
        assert table is not None
        numbers = np.arange(first, self.distribution_count) if self.caches else None
        return numbers, table.expectations

    def _outcomes(self, tables: Sequence[OutcomeTable]) -> tuple[Array, Array, Array]:
        if not tables:
            nowhere = self.locate(self.rules.model.packing.no_keys)[0]
            return np.zeros(0, np.uint32), nowhere, np.zeros(0)
        table = end_to_end(tables)
        return table.counts, table.key_columns[0], table.chances

    def _order(self, parts: Sequence[_TemplatePart], actions: Sequence[Array]) -> Array:
        """From the templates' choices end to end to choices by state, then by action."""
        states = np.arange(len(parts[0].choices.counts))
        owners = np.concatenate([states.repeat(part.choices.counts) for part in parts])
        numbers = [number for part in parts for number in part.template.numbers]
        if numbers == sorted(numbers):
            return owners.argsort(kind="stable")
        return np.lexsort((np.concatenate(actions), owners))

    def _reward(
        self, part: _TemplatePart, factors: list[Array], means: Sequence[Expectation]
    ) -> Array:
        batch, template = part.choices.batch, part.template
        remaining = iter(means)
        addends = []
        for term, factor in zip(template.terms, factors, strict=False):
            if term.random is None:
                addends.append(Expectation(factor, factor))
            else:
                mean, size = (each.reshape(batch.width, batch.height).T for each in next(remaining))
                if term.is_risk:
                    addends.append(Expectation(np.where(mean > 0, factor, 0.0), np.float64(0)))
                    continue
                addends.append(
                    Expectation(factor * mean, factor * size if template.may_cancel else size)
                )
        reward = rewards.added_up(addends, template.may_cancel)
        is_sound = reward < np.inf if template.infinity else np.isfinite(reward)
        if not is_sound.all():
            self.log.record({(_TOO_LARGE, template.span): DeferredError(~is_sound)}, batch)
        return batch.flat(reward)

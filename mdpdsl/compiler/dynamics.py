"""All the actions of a model, and expanding a block of states with them."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mdpdsl.compiler import rewards, tails
from mdpdsl.compiler.families import Choices, Family, families_of
from mdpdsl.compiler.faults import FaultLog
from mdpdsl.compiler.keys import Packing, as_keys
from mdpdsl.compiler.lanes import Lanes
from mdpdsl.compiler.model import Model
from mdpdsl.compiler.process import Spread, end_to_end
from mdpdsl.compiler.rewards import Expectation
from mdpdsl.compiler.sharing import Memory, SharingKey, sharing_key
from mdpdsl.compiler.values import Array, Flaw, Problem
from mdpdsl.core.diagnostics import Span
from mdpdsl.model.labels import ActionSchema
from mdpdsl.model.ranges import hull

_NO_ACTION = Problem(
    "no-action",
    "no action is available",
    "declare the state `terminal`, give it an action, or leave it out with `where`",
)
_TOO_LARGE = Problem(
    "infinite-reward", "the rewards add up to more than a number can hold", "use a larger unit"
)

_FAMILIES_IN_CACHE = 16  # families run in turn, so a block may hold several times what one needs

# From the keys of successors: what to store for them, and whether all of them are states.
Locator = Callable[[Array], tuple[Array, bool]]


class Rules:
    """What the actions of a model do. An action's key packs its declaration and its arguments."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.families = families_of(model)
        self.ranges = model.ranges(hull(each.body.reward_range for each in self.families))
        span = tails.outcome_span(model.objective, self.ranges)
        for each in self.families:
            each.tail_rule = tails.tail_rule(model.graph, each.body, each.terms, span)
            _ = each.process  # the graph must be whole before threads read it
        actions = model.program.actions
        variables = {number: each.variables for each in self.families for number in each.numbers}
        self.schemas = tuple(
            ActionSchema(action.name, variables.get(number, ()))
            for number, action in enumerate(actions)
        )
        bounds = [(0, max(len(actions) - 1, 0))]
        for place in range(max((len(action.arguments) for action in actions), default=0)):
            ends = [
                (each[place].low, each[place].high) if place < len(each) else (0, 0)
                for each in variables.values()
            ]
            bounds.append((min(low for low, _ in ends), max(high for _, high in ends)))
        self.action_packing = Packing(bounds)
        self.summaries = {each: each.summary(self.action_packing) for each in self.families}
        self.reads_step = any(family.reads_step for family in self.families)

    @property
    def underflow(self) -> Span | None:
        """A draw that has lost a successor so far, in a model without a discount or a horizon."""
        return next((span for each in self.families if (span := each.process.underflow)), None)

    @cached_property
    def sharing_keys(self) -> dict[Family, SharingKey]:
        return {family: key for family in self.families if (key := sharing_key(family))}


class Block(NamedTuple):
    """The choices of some states, and the distributions that they are the first to need."""

    choice_counts: Array
    action: Array  # keys
    reward: Array
    distribution: Array | None  # None if each choice has the next one of its own
    outcome_counts: Array
    successor: Array
    probability: Array
    work: int  # lanes that the busiest family took
    candidates: int


class _Part(NamedTuple):
    """One family's share of a block."""

    family: Family
    choices: Choices
    entries: Array | None  # in the family's memory
    spread: Spread | None  # of the choices that are not in it
    summary: list[Array]


class Expander:
    """Expands blocks of states. Threads may share it while it has no `memories`."""

    def __init__(self, rules: Rules, log: FaultLog, locate: Locator, shares: bool = True) -> None:
        self.rules = rules
        self.log = log
        self.locate = locate
        keys = rules.sharing_keys if shares else {}
        self.memories = {family: Memory(key) for family, key in keys.items()}
        self.distribution_count = 0  # kept up to date only while there are memories

    def expand(self, states: Lanes) -> Block:
        """The states are not terminal. Raises `Oversize` if they are too many."""
        families = self.rules.families
        all_choices = [family.choices(states, self.log) for family in families]
        counts = self._counted(states, all_choices)
        faults = len(self.log)
        parts = [
            self._run(family, choices)
            for family, choices in zip(families, all_choices, strict=True)
            if choices.lanes.size
        ]
        if len(self.log) > faults and self.memories:
            self.memories = {}  # so that every state at fault is seen
            return self.expand(states)
        candidates = sum(choices.candidates for choices in all_choices)
        tried = max((choices.candidates for choices in all_choices), default=0)
        expanded = max((part.spread.work for part in parts if part.spread), default=0)
        work = max(tried, expanded, candidates // _FAMILIES_IN_CACHE, 1)
        action, reward, distribution, spreads = self._joined(parts)
        outcomes = self._outcomes(spreads)
        return Block(counts, action, reward, distribution, *outcomes, work, candidates)

    def _counted(self, states: Lanes, all_choices: Sequence[Choices]) -> Array:
        counts = sum((choices.counts for choices in all_choices), np.zeros(states.width, np.intp))
        model = self.rules.model
        if len(all_choices) > 1:
            model.limits.check("actions", int(counts.max(initial=0)), self.rules.families[-1].span)
        if not counts.all():
            is_stuck = counts == 0
            for choices in all_choices:
                is_stuck &= ~choices.excused
            site = (_NO_ACTION, model.program.variables[0].span)
            self.log.record({site: Flaw(is_stuck)}, states)
        return counts

    def _run(self, family: Family, choices: Choices) -> _Part:
        lanes, entries = choices.lanes, None
        summary = self.log.evaluate(self.rules.summaries[family][0], lanes)
        if memory := self.memories.get(family):
            entries, fresh = memory.look_up(lanes)
            if not len(fresh):
                return _Part(family, choices, entries, None, summary)
            if len(fresh) < lanes.size:
                lanes = lanes.take(fresh)
        spread = family.process.run(lanes, self.log)
        successor, are_states = self.locate(as_keys(spread.words))
        if not are_states:
            family.careful_process.run(lanes, self.log)
            assert len(self.log), "a successor is missing from the list of states"
        return _Part(family, choices, entries, spread._replace(words=[successor]), summary)

    def _joined(self, parts: Sequence[_Part]) -> tuple[Array, Array, Array, list[Spread]]:
        """The choices' actions, rewards and distributions in order, and the new distributions."""
        if not parts:
            return self.rules.action_packing.no_keys, np.zeros(0), None, []
        actions, earned, distributions = [], [], []
        for part in parts:
            numbers, expectations = self._distributions(part)
            word_count = self.rules.summaries[part.family][1]
            actions.append(as_keys(list(map(part.choices.lanes.flat, part.summary[:word_count]))))
            earned.append(self._reward(part, part.summary[word_count:], expectations))
            distributions.append(numbers)
        spreads = [part.spread._replace(expectations=[]) for part in parts if part.spread]
        if len(parts) == 1:
            return actions[0], earned[0], distributions[0], spreads
        order = self._order(parts, actions)
        action, reward = np.concatenate(actions).take(order), np.concatenate(earned).take(order)
        if self.memories:
            return action, reward, np.concatenate(distributions).take(order), spreads
        return action, reward, None, [end_to_end(spreads).take(order)]

    def _distributions(self, part: _Part) -> tuple[Array, list[Expectation]]:
        """Each choice's distribution, or None if nothing is shared, and its expectations."""
        spread, first = part.spread, self.distribution_count
        if spread and self.memories:
            self.distribution_count += len(spread.counts)
        if memory := self.memories.get(part.family):
            if spread:
                memory.store(spread, first)
            return memory.recall(part.entries)
        assert spread is not None
        numbers = np.arange(first, self.distribution_count) if self.memories else None
        return numbers, spread.expectations

    def _outcomes(self, spreads: Sequence[Spread]) -> tuple[Array, Array, Array]:
        if not spreads:
            nowhere = self.locate(self.rules.model.packing.no_keys)[0]
            return np.zeros(0, np.uint32), nowhere, np.zeros(0)
        spread = end_to_end(spreads)
        return spread.counts, spread.words[0], spread.chances

    def _order(self, parts: Sequence[_Part], actions: Sequence[Array]) -> Array:
        """From the families' choices end to end to choices by state, then by action."""
        states = np.arange(len(parts[0].choices.counts))
        owners = np.concatenate([states.repeat(part.choices.counts) for part in parts])
        numbers = [number for part in parts for number in part.family.numbers]
        if numbers == sorted(numbers):
            return owners.argsort(kind="stable")
        return np.lexsort((np.concatenate(actions), owners))

    def _reward(self, part: _Part, factors: list[Array], means: Sequence[Expectation]) -> Array:
        lanes, family = part.choices.lanes, part.family
        remaining = iter(means)
        addends = []
        for term, factor in zip(family.terms, factors, strict=False):
            if term.random is None:
                addends.append(Expectation(factor, factor))
            else:
                mean, size = (each.reshape(lanes.width, lanes.height).T for each in next(remaining))
                addends.append(
                    Expectation(factor * mean, factor * size if family.may_cancel else size)
                )
        reward = rewards.added_up(addends, family.may_cancel)
        if not np.isfinite(reward).all():
            self.log.record({(_TOO_LARGE, family.span): Flaw(~np.isfinite(reward))}, lanes)
        return lanes.flat(reward)

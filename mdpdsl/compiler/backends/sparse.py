"""One model from text to an MDP, and the ways back that the MDP keeps."""

from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np

from mdpdsl.compiler.backends import warnings
from mdpdsl.compiler.backends.source import ModelText
from mdpdsl.compiler.evaluate.batch import Batch
from mdpdsl.compiler.evaluate.faults import FaultLog
from mdpdsl.compiler.evaluate.numbering import Numbering
from mdpdsl.compiler.expand.assembly import Recipe, assemble, check_choices, check_size, state_slice
from mdpdsl.compiler.expand.blocks import StateSteps, expand_states
from mdpdsl.compiler.expand.expander import Expander
from mdpdsl.compiler.expand.rules import ActionRules
from mdpdsl.compiler.expand.templates import ActionTemplate
from mdpdsl.compiler.graph.data import Array
from mdpdsl.compiler.graph.packing import as_keys
from mdpdsl.compiler.lower.elaborate import ElaboratedModel
from mdpdsl.compiler.lower.readers import params_read
from mdpdsl.compiler.schedule.outcomes import end_to_end
from mdpdsl.compiler.sizes import in_parts
from mdpdsl.compiler.states.listing import Index, declared_states
from mdpdsl.compiler.states.start import start_among, start_keys
from mdpdsl.core.arrays import Floats, Integers, starts_of
from mdpdsl.core.diagnostics import Diagnostic, ModelError
from mdpdsl.core.limits import within_stack
from mdpdsl.core.progress import report_progress
from mdpdsl.model.labels import Actions, States
from mdpdsl.model.mdp import MDP, Outcomes, Policy, Start
from mdpdsl.model.runs import compacted
from mdpdsl.model.sparse import Dynamics
from mdpdsl.syntax.program import Program, StartBlock
lazy from mdpdsl.compiler.backends import underflow
lazy from mdpdsl.compiler.backends.policies import DeclaredPolicy
lazy from mdpdsl.compiler.states.reachable import reachable_states

_BATCHED_TRANSITIONS = 1 << 18  # small steps are built together, up to this size


def compile_source(source: ModelText) -> MDP:
    with np.errstate(all="ignore"), within_stack():
        return Compilation(source).mdp()


def _recompile(source: ModelText, params: Mapping[str, Any], discount: float | None) -> MDP:
    return compile_source(source.revised(params, discount))


class Compilation:
    """A pickle holds the text and the arrays. The rest is made again when it is first needed."""

    def __init__(self, source: ModelText) -> None:
        self.source = source
        model = self.model
        self.columns = self._states()
        self.actions = Numbering(self.rules.action_packing.size, self.source.sizes)
        self._steps: dict[int, Dynamics] = {}  # the latest that were built
        self._has_ruinous_step = False
        self._step_size = 1  # about the transitions of the largest step

        log = model.log()
        lines, self._terminal_value = model.terminal(self.columns, log)
        self._is_terminal = lines >= 0
        self.final_value = model.final_value(self.columns, log) if model.objective.horizon else None
        refusals: list[Diagnostic] = []
        try:
            self.start = self._start(log)
        except ModelError as error:
            refusals += error.diagnostics
        try:
            self.dynamics = self._first_step(log)
        except ModelError as error:
            refusals += error.diagnostics
        if faults := log.diagnostics() + refusals:
            raise ModelError(*sorted(faults, key=lambda diagnostic: diagnostic.span or ()))
        self.labels = self._actions_in_order()
        if self.rules.underflow:
            self._check_underflow()
        self.warnings = (
            *self.program.warnings,
            *warnings.unused_actions(self.program, self.labels),
            *warnings.idle_endless(self.program, model.objective),
            *warnings.idle_terminals(
                self.program,
                lines,
                None if self.rules.reads_step else self.dynamics,
                self.start,
                source.sizes,
            ),
        )
        self.dynamics = compacted(self.dynamics)

    def __getstate__(self) -> dict[str, Any]:
        made_again = ("rules", "index", "_declared_policies")
        state = {name: value for name, value in vars(self).items() if name not in made_again}
        return state | {"_steps": {}}

    @cached_property
    def rules(self) -> ActionRules:
        return self.source.lower()

    @cached_property
    def index(self) -> Index:
        return Index(self.model, self.columns)

    @property
    def model(self) -> ElaboratedModel:
        return self.rules.model

    @property
    def program(self) -> Program:
        return self.model.program

    def mdp(self) -> MDP:
        model = self.model
        is_random = any(term.random for template in self.rules.templates for term in template.terms)
        return MDP(
            name=self.program.name,
            objective=model.objective,
            states=States(model.schema, tuple(self.columns)),
            actions=self.labels,
            dynamics=self.dynamics,
            start=self.start,
            final_value=self.final_value,
            policies={
                name: Policy(name, partial(self._policy_weights, name), each.reads_step)
                for name, each in self._declared_policies.items()
            },
            params=model.params,
            params_read=params_read(self.program),
            formulas=self.program.formulas,
            grid=self.program.grid,
            warnings=tuple(sorted(self.warnings, key=lambda warning: warning.span or ())),
            limits=model.limits,
            has_ruinous_step=self._has_ruinous_step,
            build_step=self.dynamics_at if self.rules.reads_step else None,
            expand_choices=self.expand_choices if is_random else None,
            recompile=partial(_recompile, self.source),
        )

    def _states(self) -> list[Array]:
        if not self.program.reachable:
            return list(declared_states(self.model))
        return list(reachable_states(self.rules, start_keys(self.model)[0]))

    def _start(self, log: FaultLog) -> Start | None:
        if isinstance(self.program.start, StartBlock):
            keys, chances = start_keys(self.model)
            return Start(self.index(keys)[0].astype(np.int64), chances)
        if not self.program.start:
            return None
        states = start_among(self.model, self.columns, log)
        return Start(states, np.ones(len(states)) / len(states))

    def _rows(self, steps: range) -> StateSteps:
        batch = self.model.batch(self.columns)
        return StateSteps(batch, self._is_terminal, steps if self.rules.reads_step else None)

    def _build(self, rows: StateSteps, log: FaultLog, shares: bool = True) -> Dynamics:
        recipe = Recipe(
            lambda: Expander(self.rules, log, self.index, shares),
            rows,
            lambda keys: self.actions.add(keys)[0],
        )
        return assemble(recipe, self._terminal_value)

    def _first_step(self, log: FaultLog) -> Dynamics:
        """Also checks every later step, and collects its actions."""
        rows = self._rows(range(1))
        check_choices(self.rules, rows)
        dynamics = self._build(rows, log)
        if self.rules.reads_step:
            self._step_size = max(dynamics.transition_count, len(self._is_terminal))
            self._check_later_steps(log)
        return dynamics

    def _check_later_steps(self, log: FaultLog) -> None:
        horizon, first = self.model.objective.horizon or 1, 1
        check_choices(self.rules, self._rows(range(horizon - 1, horizon)))
        while first < horizon:
            report_progress("checking steps", first, horizon)
            together = min(max(_BATCHED_TRANSITIONS // self._step_size, 1), 4 * first)
            steps = range(first, min(first + together, horizon))
            rows = self._rows(steps)
            check_choices(self.rules, rows)
            work = stored = 0
            for block in expand_states(Expander(self.rules, log, self.index), rows):
                self.actions.add(block.action)
                self._has_ruinous_step |= bool(block.reward.min(initial=0) == -np.inf)
                work += block.work
                stored += max(len(block.probability), len(block.reward))
                if self.rules.templates:
                    check_size(self.rules, stored / len(steps), 0)
            self._step_size = max(self._step_size, work // len(steps))
            first = steps.stop
            if len(log) and first * self._step_size > _BATCHED_TRANSITIONS:
                log.is_complete &= first == horizon
                return

    def _actions_in_order(self) -> Actions:
        packing = self.rules.action_packing
        keys = self.actions.keys.filled if len(self.actions) else packing.no_keys
        if not (keys[1:] > keys[:-1]).all():
            self.actions = Numbering(packing.size, self.source.sizes)
            self.actions.add(np.sort(keys))
            numbers, action = self.actions.find(keys), self.dynamics.action
            for part in in_parts(action, self.source.sizes):
                part[:] = numbers.take(part)
            keys = self.actions.keys.filled
        table = np.stack(packing.unpack(keys), axis=1).astype(np.int64)
        return Actions(self.rules.schemas, table[:, 0].copy(), table[:, 1:].copy())

    def _check_underflow(self) -> None:
        is_average = self.model.objective.criterion == "average"
        has_all_states = (
            not self.program.reachable or len(self.columns[0]) == self.model.packing.size
        )
        if (
            underflow.has_ruin(self.dynamics, self.final_value)
            or self.model.objective.endless_reward
        ):
            choices: Integers = np.flatnonzero(self.dynamics.reward > -np.inf)
        elif self.rules.runs_for_ever:
            choices = underflow.sensitive_choices(self.dynamics, is_average, has_all_states)
        else:
            return
        for template, _, batch in self._batches_of(choices, 0):
            template.kernel.underflow = None
            for _ in template.kernel.in_blocks(batch, self.model.log()):
                if span := template.kernel.underflow:
                    raise underflow.refusal(span)

    @cached_property
    def _declared_policies(self) -> dict[str, DeclaredPolicy]:
        return {
            each.name: DeclaredPolicy(
                each, self.rules, self.columns, self.actions, self.dynamics_at
            )
            for each in self.program.policies
        }

    def _policy_weights(self, name: str, step: int) -> Floats:
        return self._declared_policies[name].weights(step)

    def dynamics_at(self, step: int) -> Dynamics:
        """Steps share their states and the numbers of their actions, but not their choices."""
        if not step or not self.rules.reads_step:
            return self.dynamics
        if (known := self._steps.get(step)) is not None:
            return known
        size = self._step_size
        together = _BATCHED_TRANSITIONS // size if size < _BATCHED_TRANSITIONS // 16 else 1
        first = step - step % together
        steps = range(first, min(first + together, self.model.objective.horizon or 1))
        built = self._build(self._rows(steps), self.model.log(), shares=together == 1)
        count = len(self._is_terminal)
        parts = (
            [built]
            if together == 1
            else [state_slice(built, place * count, count) for place in range(len(steps))]
        )
        self._steps = dict(zip(steps, parts, strict=True))
        return parts[step - first]

    def _batches_of(
        self, choices: Integers, step: int
    ) -> Iterator[tuple[ActionTemplate, Array, Batch]]:
        """Each template's share of some choices: their places in `choices`, and their elements."""
        dynamics = self.dynamics_at(step)
        states = (
            dynamics.choice_start.searchsorted(np.asarray(choices, np.uint32), side="right") - 1
        )
        actions = dynamics.action[choices]
        numbers = self.labels.schema[actions]
        for template in self.rules.templates:
            rows = np.flatnonzero(np.isin(numbers, template.numbers))
            batch = self.model.batch([column[states[rows]] for column in self.columns])
            if self.rules.reads_step:
                batch = self.model.at_step(batch, step)
            yield (
                template,
                rows,
                template.taking(batch, numbers[rows], self.labels.arguments[actions[rows]]),
            )

    def expand_choices(self, choices: Integers, step: int) -> Outcomes:
        """The outcomes of each choice, in order, kept apart where their rewards differ."""
        log, tables, taken = self.model.log(), [], []
        with np.errstate(all="ignore"):
            for template, rows, batch in self._batches_of(choices, step):
                tables += [each for _, each in template.kernel_with_rewards.in_blocks(batch, log)]
                taken.append(rows)
        log.raise_any()
        if not tables:
            return Outcomes(
                np.zeros(1, np.uint32), np.zeros(0, np.uint32), np.zeros(0), np.zeros(0)
            )
        table = end_to_end(tables).take(np.concatenate(taken).argsort())
        *key_columns, reward = table.key_columns
        successor = self.index(as_keys(key_columns))[0].astype(np.uint32)
        return Outcomes(starts_of(table.counts), successor, table.chances, reward + 0.0)

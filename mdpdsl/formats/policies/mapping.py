"""A policy from a mapping from states or a result of `solve`, and the files that hold them."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from mdpdsl.core.arrays import Floats, Integers, owners
from mdpdsl.core.diagnostics import Diagnostic, ModelError, Span, did_you_mean, fault
from mdpdsl.core.files import decode_text
from mdpdsl.formats.common.faults import SUM_TOLERANCE, first_faults, refuse, sum_fault
from mdpdsl.formats.common.variables import name_of
from mdpdsl.formats.csv.table import CsvTable
from mdpdsl.formats.policies.table import (
    PolicyEntry,
    labels_of_columns,
    on_line,
    read_table,
    stages_of_table,
)
from mdpdsl.model.mdp import MDP, Policy
from mdpdsl.model.sparse import Dynamics
from mdpdsl.model.spelling import plain_text

_TABLE_KEY = "table"


def read_policy_file(text: str | bytes, file_name: str | None = None) -> dict[str, Any]:
    """A JSON or CSV file as a mapping for `policy_from_mapping`."""
    text = decode_text(text)
    if not ((file_name or "").lower().endswith(".json") or text.lstrip().startswith("{")):
        return {_TABLE_KEY: read_table(text)}
    try:
        # As doubles, long whole numbers cannot overflow later.
        found = json.loads(text, object_pairs_hook=_without_repeats, parse_int=_whole_number)
    except json.JSONDecodeError as error:
        span = Span(error.lineno, error.colno, error.lineno, error.colno + 1)
        raise fault("bad-json", f"the policy is not JSON: {error.msg.lower()}", span) from None
    except RecursionError:
        raise fault("bad-json", "the policy is nested too deeply") from None
    if not isinstance(found, dict):
        raise _bad('a policy must be a JSON object such as {"high": "search"}')
    return found


def _whole_number(digits: str) -> float:
    return int(digits) if len(digits) < 19 else float(digits)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if found.setdefault(key, value) is not value and found[key] != value:
            raise _bad(f"the policy gives `{key}` twice")
    return found


def _bad(message: str, hint: str | None = None) -> ModelError:
    return fault("bad-policy", message, hint=hint)


def policy_from_mapping(mdp: MDP, mapping: Mapping[Any, Any], name: str) -> Policy:
    """From {state: action}, {state: {action: chance}}, or a result of `solve` in either layout."""
    names = _LabelLookup(mdp)
    stages, is_staged = _stages(mdp, mapping, names)
    horizon = mdp.objective.horizon
    if is_staged and len(stages) != horizon:
        steps = "no horizon" if horizon is None else f"a horizon of {horizon}"
        raise _bad(f"the policy has {len(stages)} stages, but the model has {steps}")
    rules = [names.decision_rule(stage) for stage in stages]
    if not is_staged and not mdp.build_step:
        return Policy(name, partial(_at_any_step, _weights(mdp, mdp.dynamics, rules[0], "")))
    _at_step(mdp, rules, 0)  # a fault shows now, and not in the middle of a task
    return Policy(name, partial(_at_step, mdp, rules), reads_step=True)


def _at_any_step(weights: Floats, step: int) -> Floats:
    return weights


def _at_step(mdp: MDP, rules: list[_DecisionRule], step: int) -> Floats:
    """`rules` has one member for each step, or one for all."""
    own = rules[step if len(rules) > 1 else 0]
    return _weights(mdp, mdp.dynamics_at(step), own, f" at step {step}")


def _stages(
    mdp: MDP, mapping: Mapping[Any, Any], names: _LabelLookup
) -> tuple[Sequence[Iterable[PolicyEntry]], bool]:
    """The entries of each step or of all steps, and whether it is the former."""
    if isinstance(mapping.get(_TABLE_KEY), CsvTable):
        return stages_of_table(mapping[_TABLE_KEY], mdp.states.schema)
    # A state may well be called `policy`, but then all the other keys are states too.
    is_result = "policy" in mapping or "stages" in mapping
    if not is_result or all(key in names.states for key in mapping):
        return [_entries(mapping, None)], False
    labels = _listed_labels(mdp, mapping.get("states"))
    stages = mapping.get("stages")
    if stages is None:
        return [_entries(mapping.get("policy"), labels)], False
    if not isinstance(stages, list) or not all(isinstance(stage, Mapping) for stage in stages):
        raise _bad("`stages` must be a list with a `policy` for each step")
    return [_entries(stage.get("policy"), labels) for stage in stages], True


def _listed_labels(mdp: MDP, columns: Any) -> list[str] | None:
    if not isinstance(columns, Mapping):
        return None
    if not all(isinstance(column, list) for column in columns.values()):
        raise _bad("`states` must give a list for each variable")
    if len({len(column) for column in columns.values()}) != 1:
        raise _bad("the lists in `states` must be equally long")
    texts = {name: list(map(plain_text, column)) for name, column in columns.items()}
    return labels_of_columns(texts, mdp.states.schema)


def _entries(policy: Any, labels: list[str] | None) -> Iterator[PolicyEntry]:
    if isinstance(policy, Mapping):
        pairs: Iterable[tuple[Any, Any]] = policy.items()
    elif isinstance(policy, list) and labels is not None and len(labels) == len(policy):
        pairs = zip(labels, policy, strict=True)
    else:
        raise _bad("`policy` must map states to actions, or be a list as long as those in `states`")
    for state, choice in pairs:
        if isinstance(choice, Mapping):
            yield from (PolicyEntry(state, action, chance) for action, chance in choice.items())
        else:
            yield PolicyEntry(state, choice, 1.0)


class _DecisionRule(NamedTuple):
    """What a policy does at one step. The arrays have an element for each `PolicyEntry`."""

    state: Integers
    action: Integers  # -1 for none
    chance: Floats


class _LabelLookup:
    """Finds states and actions by their labels, also where these are spaced or ordered freely."""

    def __init__(self, mdp: MDP) -> None:
        self._mdp, self._is_terminal = mdp, mdp.dynamics.is_terminal
        self.states = {label: state for state, label in enumerate(mdp.states.labels)}
        self._actions = {label: action for action, label in enumerate(mdp.actions.labels)}

    def decision_rule(self, entries: Iterable[PolicyEntry]) -> _DecisionRule:
        states, actions, chances = [], [], []
        for state, action, chance, line in entries:
            try:
                states.append(self._state(state))
                is_ignored = action is None or self._is_terminal[states[-1]]
                actions.append(-1 if is_ignored else self._action(action))
                chances.append(_chance(chance, state))
            except ModelError as error:
                raise on_line(line, error) from None
        return _DecisionRule(
            np.array(states, np.int64), np.array(actions, np.int64), np.array(chances)
        )

    def _state(self, given: Any) -> int:
        if (name := name_of(given)) in self.states:
            return self.states[name]
        schema = self._mdp.states.schema
        if isinstance(given, tuple) and len(given) == len(schema.variables):
            pairs = zip(schema.variables, given, strict=True)
            given = ",".join(f"{variable.name}={plain_text(value)}" for variable, value in pairs)
        text = plain_text(given)
        if text in self.states:
            return self.states[text]
        if not schema.bare and len(schema.variables) == 1 and "=" not in text:
            text = f"{schema.variables[0].name}={text}"
        label = schema.label(schema.parse(text))
        return self.states[label] if label in self.states else self._mdp.states.index(label)

    def _action(self, given: Any) -> int:
        if not isinstance(given, str | Real):
            raise _bad(f"{given!r:.40} is not an action", "give a name, or chances by name")
        text = plain_text(given)
        for name in (name_of(given), text, text.removesuffix(".0")):
            if name in self._actions:
                return self._actions[name]
        if len(alike := self._unspaced.get(_unspaced(text), [])) == 1:
            return alike[0]
        hint = did_you_mean(text[:100], list(self._actions)[:5000])
        raise fault("unknown-action", f"the model has no action `{text:.100}`", hint=hint)

    @cached_property
    def _unspaced(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for label, action in self._actions.items():
            found.setdefault(_unspaced(label), []).append(action)
        return found


def _unspaced(label: str) -> str:
    return "".join(label.split()).casefold()


def _chance(chance: Any, state: Any) -> float:
    if isinstance(chance, Real) and not chance < 0 and chance <= 1 + SUM_TOLERANCE:
        return float(chance)
    message = f"a chance in `{state}` is {chance!r:.40}, not a number from 0 to 1"
    raise fault("bad-probability", message)


def _weights(mdp: MDP, dynamics: Dynamics, rule: _DecisionRule, at_step: str) -> Floats:
    """The chance of each choice of `dynamics`. A state with at most one action may be left out."""
    counts, state_of = np.diff(dynamics.choice_start), owners(dynamics.choice_start)
    used = (rule.action >= 0) & (rule.chance > 0) & (counts[rule.state] > 0)
    state, action = rule.state[used], rule.action[used]
    keys = state_of.astype(np.int64) * len(mdp.actions) + dynamics.action
    order, wanted = np.argsort(keys, kind="stable"), state * len(mdp.actions) + action
    choice = order.take(np.searchsorted(keys[order], wanted), mode="clip")

    def unavailable(at: int) -> Diagnostic:
        first, last = dynamics.choice_start[state[at] : state[at] + 2]
        offered = [mdp.actions.label(each) for each in dynamics.action[first:last][:6]]
        hint = f"it has {', '.join(offered[:5])}{', ...' * (len(offered) > 5)}"
        taken, label = mdp.actions.label(action[at]), mdp.states.label(state[at])
        message = f"the policy takes `{taken}` in `{label}`{at_step}, where it is not available"
        return Diagnostic("unavailable-action", message, hint=hint)

    refuse(first_faults(np.flatnonzero(keys[choice] != wanted), unavailable))
    weights = np.bincount(choice, rule.chance[used], len(keys)).astype(np.float64)
    is_left_out = np.bincount(rule.state[rule.action >= 0], minlength=len(counts)) == 0
    weights[dynamics.choice_start[:-1][is_left_out & (counts == 1)]] = 1
    totals = np.bincount(state_of, weights, len(counts))

    def not_one(at: int) -> Diagnostic:
        where = f"`{mdp.states.label(at)}`{at_step}"
        if not totals[at]:
            return Diagnostic("bad-policy", f"the policy has no action for {where}")
        if totals[at] > 1 and (rule.chance[rule.state == at] == 1).all():
            return Diagnostic("bad-policy", f"the policy gives {where} more than once")
        message, hint = sum_fault(totals[at], f"the policy's chances in {where}")
        return Diagnostic("probability-sum", message, hint=hint)

    is_off = (np.abs(totals - 1) > SUM_TOLERANCE) & (counts > 0)
    refuse(first_faults(np.flatnonzero(is_off), not_one))
    return weights / totals[state_of]

"""The arrays of a UMB file to a model."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mdpdsl.core.arrays import Flags, Floats, Integers, owners
from mdpdsl.core.diagnostics import fault
from mdpdsl.core.doors import option
from mdpdsl.core.limits import Limits
from mdpdsl.formats.common.build import build
from mdpdsl.formats.common.matrices import positions, run_starts
from mdpdsl.formats.common.options import ReadOptions, objective_of, terminal_values
from mdpdsl.formats.common.raw_model import RawModel
from mdpdsl.formats.common.rows import CsrRows
from mdpdsl.formats.common.variables import is_numbered
from mdpdsl.formats.umb.archive import Bytes, UmbArchive, damaged, member
from mdpdsl.formats.umb.index import ACTIONS, OwnAnnotation, UmbFile, UmbIndex
from mdpdsl.formats.umb.values import TOOL, VALUATIONS, flags, reals, states_with, texts
from mdpdsl.model.labels import Actions, States
from mdpdsl.model.mdp import MDP

Files = Mapping[str, Bytes]


def read(data: bytes, options: ReadOptions) -> MDP:
    archive = UmbArchive(data, options.limits)
    options = _with_own_rewards(archive.index, options)
    index = UmbIndex(archive.index, options)
    objective = objective_of(options)
    if options.reward is None and not any(terminal_values(options).values()):
        rewards, labels = (
            ", ".join(list(index.names(g))[:20]) or "none" for g in ("rewards", "aps")
        )
        reward, terminal = option("reward", like="NAME"), option("terminal", like="LABEL=VALUE")
        hint = f"give {reward} (it has {rewards}) or {terminal} (it has {labels})"
        raise fault("no-rewards", "nothing in this file is chosen to earn a reward", hint=hint)
    raw = _raw_model(index, archive.unpack(index.sizes()), options)
    raw.left_out = index.unread(options.reward, has_variables=not is_numbered(raw.states))
    return build(raw, objective, index.name or options.name, options.limits)


def _with_own_rewards(index: Any, options: ReadOptions) -> ReadOptions:
    """A file that we wrote means its rewards or costs, unless the caller asks for others."""
    is_ours = member(index, "file-data", dict, {}).get("tool") == TOOL
    if not is_ours or options.reward is not None or any(terminal_values(options).values()):
        return options
    has_costs = "cost" in member(member(index, "annotations", dict, {}), "rewards", dict, {})
    paid = "cost" if has_costs else "reward"
    return replace(options, reward=paid, minimize=options.minimize or has_costs)


def _raw_model(index: UmbIndex, files: Files, options: ReadOptions) -> RawModel:
    state_count, choice_count, branch_count, _ = index.counts.values()
    # These come first: no count takes memory before a file of its size has been found.
    if branch_count and UmbFile.PROBABILITY not in files:
        raise damaged(f"it has no {UmbFile.PROBABILITY}, so every probability is 0")
    branch_start = _runs(files, UmbFile.BRANCH_START, choice_count, branch_count)
    choice_start = _runs(files, UmbFile.CHOICE_START, state_count, choice_count)
    target = files.get(UmbFile.TARGET)
    rows = CsrRows.of(
        branch_start,
        np.zeros(branch_count, np.uint64) if target is None else target.view("<u8"),
        _reals(files, UmbFile.PROBABILITY, branch_count, index.probability_size),
    )
    options.limits.check("actions", int(np.diff(choice_start).max()))
    state = owners(choice_start)
    action, actions = _actions(index, files, choice_start, state, options.limits)
    rewards = {
        entities: _reals(files, name, index.counts[entities], index.reward_size)
        for entities, name in index.reward_files.items()
    }
    reward = rewards.get("choices")
    if "states" in rewards:
        with np.errstate(all="ignore"):
            reward = rewards["states"][state] + (0 if reward is None else reward)
    if OwnAnnotation.SINK in index.own and state_count > 1:
        state_count -= 1
    kept = slice(choice_start[state_count])
    raw = RawModel(
        _states(index, files, state_count),
        actions,
        state[kept],
        action[kept],
        rows,
        reward=None if reward is None else reward[kept],
        entry_reward=rewards.get("branches"),
        start=_start(index, files, state_count),
    )
    _add_ends(raw, index, files, options, choice_start[: state_count + 1])
    return raw


def _reals(files: Files, name: str, count: int, size: int) -> Floats:
    """A mapping that is omitted gives every index 0."""
    return reals(files[name], size) if name in files else np.zeros(count)


def _runs(files: Files, name: str, count: int, entries: int) -> Integers:
    """Ranges that are omitted give each index the entry of the same number."""
    if name in files:
        return run_starts(files[name].view("<i8"), name, entries)
    if count != entries:
        raise damaged(f"it has no {name}")
    return np.arange(count + 1)


def _actions(
    index: UmbIndex, files: Files, choice_start: Integers, state: Integers, limits: Limits
) -> tuple[Integers, Actions]:
    """UMB lets choices go unnamed or share a name: these become `0`, `1` and `go`, `go#2`."""
    count = index.counts["choice-actions"]
    names = texts(files, ACTIONS) or list(map(str, range(count)))
    if not count:
        names = [""]
    elif len(names) != count:
        raise damaged(f"it has {len(names)} names for {count} actions")
    if UmbFile.ACTION not in files:
        rank: Integers = np.arange(len(state)) - choice_start[state]
        labels = [_label(names[0], each) for each in range(rank.max(initial=-1) + 1)]
        return rank, Actions.named(labels)
    named = positions(files[UmbFile.ACTION].view("<u4"), UmbFile.ACTION, count)
    first_with = {name: at for at, name in reversed(list(enumerate(names)))}
    if len(first_with) < len(names):
        named = np.array([first_with[name] for name in names])[named]
    rank = _ranks(state.astype(np.int64) * count + named)
    copies = np.zeros(len(names), np.int64)
    np.maximum.at(copies, named, rank + 1)
    limits.check("actions", int(copies.sum()))
    labels = [_label(names[at], k) for at in np.flatnonzero(copies) for k in range(copies[at])]
    taken: set[str] = set()
    for at, label in enumerate(labels):
        while label in taken:
            label += f"#{at}"
        taken.add(label)
        labels[at] = label
    return (np.cumsum(copies) - copies)[named] + rank, Actions.named(labels)


def _label(name: str, rank: int) -> str:
    return (f"{name}#{rank + 1}" if rank else name) if name else str(rank)


def _ranks(keys: Integers) -> Integers:
    """For each key, how many equal ones come before it."""
    ranks = np.zeros(len(keys), np.int64)
    if (keys[1:] > keys[:-1]).all():
        return ranks
    order, counting = np.argsort(keys, kind="stable"), np.arange(len(keys))
    is_first = np.diff(keys[order], prepend=-1) != 0
    ranks[order] = counting - np.maximum.accumulate(counting * is_first)
    return ranks


def _states(index: UmbIndex, files: Files, count: int) -> States:
    records = files.get(UmbFile.VALUATION)
    classes = files.get(UmbFile.CLASS)
    if index.variables is None or records is None or (classes is not None and classes.any()):
        return States.numbered(count)
    fields, size = index.variables
    if len(records) != (wanted := size * index.counts["states"]):
        raise damaged(f"{UmbFile.VALUATION} has {len(records):,} bytes, not {wanted:,}")
    described = states_with(fields, records.reshape(-1, size)[:count], texts(files, VALUATIONS))
    return described or States.numbered(count)


def _own(index: UmbIndex, files: Files, name: OwnAnnotation, count: int) -> Floats | None:
    return _reals(files, name.file, count, 8)[:count] if name in index.own else None


def _members(files: Files, name: str, count: int) -> Flags:
    return flags(files[name], count) if name in files else np.zeros(count, np.bool_)


def _start(index: UmbIndex, files: Files, count: int) -> Floats | None:
    if (own := _own(index, files, OwnAnnotation.START, count)) is not None:
        return own if own.any() else None
    initial = _members(files, UmbFile.INITIAL, count)
    return initial / np.count_nonzero(initial) if initial.any() else None


def _add_ends(
    raw: RawModel, index: UmbIndex, files: Files, options: ReadOptions, choice_start: Integers
) -> None:
    count = len(raw.states)
    has_choices = np.diff(choice_start) > 0
    raw.end_in(~has_choices, 0.0)
    ended = _members(files, OwnAnnotation.TERMINAL.file, count) & has_choices
    # What a terminal state is worth is the reward of its one choice.
    raw.end_in(ended, 0.0 if raw.reward is None else raw.reward[choice_start[:-1][ended]])
    if options.reward is not None:
        raw.final_value = _own(index, files, OwnAnnotation.FINAL_VALUE, count)
    # Where labels overlap, the first counts.
    for label, value in reversed(terminal_values(options).items()):
        raw.end_in(_members(files, index.labels[label], count), value)

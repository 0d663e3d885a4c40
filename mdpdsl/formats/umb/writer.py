"""Writes UMB, so that Storm and PRISM find the same values without knowing of terminal states."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mdpdsl.core.arrays import owners
from mdpdsl.formats.common.export import (
    EXPECTED_REWARDS,
    FlatModel,
    flattened,
    own_final_values,
    start_probabilities,
    terminal_values_of,
    varying_outcomes,
    with_sink,
)
from mdpdsl.formats.common.variables import is_numbered
from mdpdsl.formats.umb.archive import pack
from mdpdsl.formats.umb.index import ACTIONS, OWN_GROUP, OwnAnnotation, UmbFile, annotation_file
from mdpdsl.formats.umb.values import BOOL, DOUBLE, TOOL, packed_flags, packed_states, packed_texts
from mdpdsl.model.mdp import MDP


class _ArchiveContents:
    def __init__(self, state_count: int) -> None:
        self.state_count = state_count
        self.annotations: dict[str, dict[str, Any]] = {}
        self.files: dict[str, NDArray[Any]] = {}

    def annotate(
        self, group: str, name: str, values: NDArray[Any], entities: str = "states"
    ) -> None:
        if entities == "states":
            values = np.pad(values, (0, self.state_count - len(values)))
        is_set = values.dtype == np.bool_
        name = str(name)  # JSON takes no member of an enum as a key
        entry = {"alias": name, "applies-to": [entities], "type": BOOL if is_set else DOUBLE}
        self.annotations.setdefault(group, {})[name] = entry
        content = packed_flags(values != 0) if is_set else values.astype("<f8")
        self.files[annotation_file(group, name, entities)] = content


def write(mdp: MDP, notes: list[str]) -> bytes:
    # Storm checks no property over the rewards of single branches, so choices get the rewards.
    if varying_outcomes(mdp, notes) is not None:
        notes.append(EXPECTED_REWARDS)
    flat = _with_sorted_rows(with_sink(flattened(mdp), terminal_values_of(mdp)))
    contents = _ArchiveContents(len(flat.choice_start) - 1)
    action_names = mdp.actions.labels or [""]
    start = start_probabilities(mdp)
    # Storm needs an initial state.
    is_initial = start > 0 if mdp.start else np.arange(len(start)) == 0
    contents.files |= {
        UmbFile.CHOICE_START: flat.choice_start.astype("<u8"),
        UmbFile.INITIAL: packed_flags(np.pad(is_initial, (0, contents.state_count - len(start)))),
        UmbFile.BRANCH_START: flat.start.astype("<u8"),
        UmbFile.TARGET: flat.successor.astype("<u8"),
        UmbFile.PROBABILITY: flat.probability.astype("<f8", copy=False),
        UmbFile.ACTION: flat.action.astype("<u4"),
        **packed_texts(ACTIONS, action_names),
    }
    paid = "reward" if mdp.objective.sense == "max" else "cost"
    contents.annotate("rewards", paid, flat.reward, "choices")
    _add_what_umb_lacks(mdp, contents, notes)
    symbols = {each.name: each.symbols for each in mdp.states.schema.variables if each.symbols}
    index = {
        "format-version": 1,
        "format-revision": 0,
        "model-data": {"name": mdp.name} if mdp.name else {},
        "file-data": {"tool": TOOL, "parameters": {"symbols": symbols}},
        "transition-system": {
            "time": "discrete",
            "#players": 1,
            "#states": contents.state_count,
            "#initial-states": int(is_initial.sum()),
            "#choices": len(flat.reward),
            "#choice-actions": len(action_names),
            "#branches": len(flat.successor),
            "#branch-actions": 0,
            "#observations": 0,
            "branch-probability-type": DOUBLE,
        },
        "annotations": contents.annotations,
    }
    if not is_numbered(mdp.states):
        description, records = packed_states(mdp.states, contents.state_count)
        index["valuations"] = {"states": description}
        contents.files[UmbFile.VALUATION] = records
    if symbols:
        notes.append(f"other tools see numbers in place of the names in {', '.join(symbols)}")
    return pack(index, contents.files)


def _with_sorted_rows(flat: FlatModel) -> FlatModel:
    """Storm's matrices keep each row's successors in ascending order."""
    keys = owners(flat.start).astype(np.uint64) << np.uint64(32) | flat.successor
    if (keys[1:] > keys[:-1]).all():
        return flat
    order = np.argsort(keys, kind="stable")
    return flat._replace(successor=flat.successor[order], probability=flat.probability[order])


def _add_what_umb_lacks(mdp: MDP, contents: _ArchiveContents, notes: list[str]) -> None:
    is_terminal, start = mdp.dynamics.is_terminal, start_probabilities(mdp)
    if is_terminal.any():
        contents.annotate("aps", "terminal", is_terminal)
        contents.annotate(OWN_GROUP, OwnAnnotation.TERMINAL, is_terminal)
    if contents.state_count > len(mdp.states):
        is_sink = np.arange(contents.state_count) == len(mdp.states)
        contents.annotate("aps", "sink", is_sink)
        contents.annotate(OWN_GROUP, OwnAnnotation.SINK, is_sink)
        notes.append(
            "UMB has no terminal values: for other tools, a terminal state earns its value "
            "in one more step, which leads to an added state with the label `sink`"
        )
    if mdp.start is None or np.ptp(mdp.start.probability) > 0:
        contents.annotate(OWN_GROUP, OwnAnnotation.START, start)
        seen = "only which states may start" if mdp.start else "the first state as the initial one"
        notes.append(f"UMB has no start probabilities: other tools see {seen}")
    if (final_value := own_final_values(mdp)) is not None:
        contents.annotate(OWN_GROUP, OwnAnnotation.FINAL_VALUE, final_value)
        notes.append("UMB has no values after the last step: other tools take them to be 0")

"""Writes a model in another format, and says what that format cannot hold."""

import os
from importlib import import_module
from typing import NamedTuple

from mdpdsl.core.diagnostics import Diagnostic, OptionError
from mdpdsl.core.doors import option, raise_limit
from mdpdsl.formats.flat import EXPECTED_REWARDS, unrolled
from mdpdsl.model.mdp import MDP

SUFFIXES = (".mdp", ".csv", ".npz", ".umb")


class Written(NamedTuple):
    data: bytes
    notes: list[str]


def suffix_of(path: str | os.PathLike[str]) -> str:
    suffix = os.path.splitext(path)[1].lower()
    if suffix not in SUFFIXES:
        message = f"the name of the file must end in one of {', '.join(SUFFIXES)}"
        raise OptionError(Diagnostic("bad-option", message))
    return suffix


def write_model(mdp: MDP, suffix: str, has_objective: bool = True) -> Written:
    """Without `has_objective`, that of `mdp` is only a stand-in, and is not written."""
    notes = [f"not kept of the source: {each}" for each in mdp.left_out]
    if mdp.recompile:
        fixed = f", with the params as they stand ({', '.join(mdp.params)})" if mdp.params else ""
        notes.append(f"the file lists every outcome{fixed}; formulas and comments are not kept")
    if mdp.policies:
        notes.append(f"named policies are not kept: {', '.join(mdp.policies)}")
    if mdp.grid:
        notes.append("the picture of the grid is not kept")
    if any(schema.arguments for schema in mdp.actions.schemas):
        notes.append("an action's arguments become part of its name")
    if mdp.build_step:
        notes.append(
            "the model reads `step`, so the step becomes a state variable in place of the horizon: "
            "the values of the first step are those of the states with `step=0`"
        )
        notes += [EXPECTED_REWARDS] if mdp.expand_choices else []
        mdp = unrolled(mdp)
    if suffix in (".mdp", ".csv") and not mdp.states.schema.bare:
        notes.append(f"state variables become names, such as `{mdp.states.label(0)}`")
    if suffix in (".csv", ".umb") and (flags := _flags_to_read(mdp, has_objective)):
        notes.append(f"a {suffix} file holds no objective: read it with {flags}")
    writer = import_module(f"{__package__}.{suffix[1:]}_writer")
    data = writer.write(mdp, notes, *[has_objective] if suffix == ".npz" else [])
    if suffix in (".mdp", ".csv") and len(data) > mdp.limits.source_bytes:
        notes.append(f"the file is large: to read it, {raise_limit('source_bytes', len(data))}")
    return Written(data, notes)


def _flags_to_read(mdp: MDP, has_objective: bool) -> str:
    objective, flags = mdp.objective, []
    if objective.horizon is not None:
        flags.append(option("horizon", objective.horizon))
    if objective.criterion == "average":
        flags.append(option("average", True))
    elif has_objective and (objective.horizon is None or objective.discount < 1):
        flags.append(option("discount", objective.discount))
    return " ".join(flags)

"""From model text to the IR.

expressions, statements, distributions, tables   lower the checked program to a graph of nodes
frames, chains, process                          run the graph over many lanes at once
families, sharing, dynamics, sweeps, assembly    expand blocks of states into the IR's arrays
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mdpdsl.compiler.compilation import Compilation
from mdpdsl.compiler.model import Model
from mdpdsl.core.limits import DEFAULT_LIMITS, Limits, within_stack
from mdpdsl.model.mdp import MDP
from mdpdsl.syntax import read_program


def compile_text(
    text: str,
    params: Mapping[str, Any] | None = None,
    discount: float | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> MDP:
    """Raises `ModelError` with every fault that it finds."""
    overrides = dict(params or {})

    def recompile(more: Mapping[str, Any], other: float | None) -> MDP:
        return compile_text(
            text, {**overrides, **more}, discount if other is None else other, limits
        )

    program = read_program(text, params, discount, limits)
    with np.errstate(all="ignore"), within_stack():
        return Compilation(Model(program, limits)).mdp(recompile)

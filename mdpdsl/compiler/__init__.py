"""From model text to the IR.

expressions, statements, distributions, tables   lower the checked program to a graph of nodes
frames, chains, process                          run the graph over many lanes at once
families, sharing, dynamics, sweeps, assembly    expand blocks of states into the IR's arrays
"""

from collections.abc import Mapping
from typing import Any

from mdpdsl.compiler.compilation import compile_source
from mdpdsl.compiler.source import ModelText
from mdpdsl.core.limits import DEFAULT_LIMITS, Limits
from mdpdsl.model.mdp import MDP


def compile_text(
    text: str,
    params: Mapping[str, Any] | None = None,
    discount: float | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> MDP:
    """Raises `ModelError` with every fault that it finds."""
    return compile_source(ModelText(text, dict(params or {}), discount, limits))

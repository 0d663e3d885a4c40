"""From model text to an MDP. Each folder imports only those above it.

graph/          array operations as nodes, with bounds; tapes that run them
evaluate/       batches of states and actions; deferred errors as diagnostics
distributions/  one record for each distribution
lower/          the checked program to the graph
unroll/         a program with arrays and loops to one without, once the params are known
schedule/       the order of the draws, and the transition kernel that runs it
expand/         states to their choices and outcomes, a block at a time
states/         the declared, the reachable and the start states
backends/       all transitions as sparse arrays, or on demand
"""

from collections.abc import Mapping
from typing import Any

from mdpdsl.compiler.backends.source import ModelText
from mdpdsl.compiler.backends.sparse import compile_source
from mdpdsl.compiler.sizes import DEFAULT_SIZES, BlockSizes
from mdpdsl.core.limits import DEFAULT_LIMITS, Limits
from mdpdsl.model.mdp import MDP


def compile_text(
    text: str,
    params: Mapping[str, Any] | None = None,
    discount: float | None = None,
    limits: Limits = DEFAULT_LIMITS,
    sizes: BlockSizes = DEFAULT_SIZES,
) -> MDP:
    """Raises `ModelError` with every fault that it finds."""
    return compile_source(ModelText(text, dict(params or {}), discount, limits, sizes))

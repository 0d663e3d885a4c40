"""How much the compiler takes on at once. It changes the speed, and never the model."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class BlockSizes(NamedTuple):
    """Small sizes make a small model take the paths of a large one."""

    block: int = 1 << 17  # elements: about what stays in the cache
    most: int = 1 << 20  # elements past which work is cut into pieces, if it can be
    first_block: int = 1024  # states, expanded before anything is known about their cost
    unmerged: int = 256  # elements that are cheaper to carry on than to merge
    sharing_trial: int = 1 << 14  # choices that show whether sharing distributions pays
    numbering_table: int = 1 << 24  # possible keys that are numbered by table, not by search
    index_table: int = 1 << 22  # possible states that get a table, however few of them exist


DEFAULT_SIZES = BlockSizes()


def in_parts(indices: NDArray[Any], sizes: BlockSizes) -> list[NDArray[Any]]:
    """Views that cover an array: indexing with all of it would copy it to 64 bits."""
    return np.split(indices, range(sizes.block, len(indices), sizes.block))

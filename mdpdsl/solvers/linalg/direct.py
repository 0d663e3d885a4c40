"""Solves a chain's linear system by factorising its matrix: dense, banded or sparse."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
lazy from scipy.linalg import solve_banded
lazy from scipy.sparse import csr_array, eye_array
lazy from scipy.sparse.linalg import splu

from mdpdsl.core.arrays import Floats, Indices, owners
from mdpdsl.core.kernels import kernel
from mdpdsl.solvers.linalg.chain import Chain

# Takes a right-hand side. Raises `SINGULAR` if rounding has made the matrix so.
Solver = Callable[[Floats], Floats]
SINGULAR = (np.linalg.LinAlgError, RuntimeError)

_WIDEST_BAND = 32  # diagonals
_MOST_FILL = 4  # times the matrix's own entries


class Band(NamedTuple):
    """The farthest that any move goes, down and up."""

    below: int
    above: int


def narrow_band(chain: Chain) -> Band | None:
    """None unless all moves are so short that factorising is cheaper than any iteration."""
    widest = min(_WIDEST_BAND, _MOST_FILL * (len(chain.successor) // chain.state_count + 1))
    below, above = _reach.for_work(len(chain.successor))(chain, widest)
    return Band(int(below), int(above)) if below + above < widest else None


def dense_solver(chain: Chain, discount: float, anchor: Indices | None) -> Solver:
    count, matrix = chain.state_count, chain.dense()
    matrix *= -discount
    matrix.flat[:: count + 1] += 1
    if anchor is not None:
        matrix[np.arange(count), anchor] += 1
    return partial(np.linalg.solve, matrix)


def banded_solver(chain: Chain, discount: float, band: Band) -> Solver:
    count, column = chain.state_count, chain.successor.astype(np.int64)
    cells = (band.above + owners(chain.start) - column) * count + column
    diagonals = np.zeros((band.below + band.above + 1, count))
    np.add.at(diagonals.reshape(-1), cells, -discount * chain.probability)
    diagonals[band.above] += 1
    return partial(solve_banded, band, diagonals, check_finite=False)


def sparse_solver(chain: Chain, discount: float) -> tuple[Solver, bool]:
    """Also whether the factors have stayed about as sparse as the matrix."""
    count = chain.state_count
    parts = (chain.probability, chain.successor.astype(np.int32), chain.start.astype(np.int32))
    matrix = eye_array(count) - discount * csr_array(parts, shape=(count, count))
    # The matrix is diagonally dominant, so it needs no pivoting, which would spoil the order.
    try:
        factors = splu(
            matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}
        )
    except (RuntimeError, SystemError) as error:  # SuperLU has several ways to run out of memory
        raise error if "singular" in str(error) else MemoryError(str(error)) from None
    return factors.solve, factors.nnz <= _MOST_FILL * matrix.nnz


@kernel
def _reach(chain: Chain, widest: int) -> tuple[int, int]:
    """Stops once the band is too wide, which in most models is at once."""
    below = above = 0
    for state in range(len(chain.start) - 1):
        for entry in range(chain.start[state], chain.start[state + 1]):
            step = int(np.int64(chain.successor[entry])) - state
            below, above = max(below, -step), max(above, step)
        if below + above >= widest:
            break
    return below, above

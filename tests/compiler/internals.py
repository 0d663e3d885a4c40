"""All that tests of the compiler know of the package's inside."""

from mdpdsl.compiler import compile_text
from mdpdsl.compiler.backends.on_demand import Explorer
from mdpdsl.compiler.distributions.catalog import LAWS
from mdpdsl.compiler.sizes import DEFAULT_SIZES, BlockSizes
from mdpdsl.core.arrays import owners
from mdpdsl.core.progress import listening
from mdpdsl.syntax import read_program
from mdpdsl.syntax.builtins import DISTRIBUTIONS
from mdpdsl.syntax.program import DIRECTIONS

__all__ = [
    "DEFAULT_SIZES",
    "DIRECTIONS",
    "DISTRIBUTIONS",
    "LAWS",
    "BlockSizes",
    "Explorer",
    "compile_text",
    "listening",
    "owners",
    "read_program",
]

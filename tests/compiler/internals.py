"""All that tests of the compiler know of the package's inside."""

from mdpdsl.compiler import compile_text
from mdpdsl.compiler.backends.on_demand import Explorer
from mdpdsl.compiler.sizes import DEFAULT_SIZES, BlockSizes
from mdpdsl.core.arrays import owners
from mdpdsl.core.progress import listening
from mdpdsl.syntax import read_program
from mdpdsl.syntax.program import DIRECTIONS

__all__ = [
    "DEFAULT_SIZES",
    "DIRECTIONS",
    "BlockSizes",
    "Explorer",
    "compile_text",
    "listening",
    "owners",
    "read_program",
]

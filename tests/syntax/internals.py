"""All that tests of the syntax know of the package's inside."""

from mdpdsl.compiler import compile_text
from mdpdsl.core.limits import DEFAULT_LIMITS
from mdpdsl.syntax import check_text, read_program, read_value, spell
from mdpdsl.syntax.faults import MOST_FAULTS, Faults
from mdpdsl.syntax.parse import tables
from mdpdsl.syntax.parse.lexer import BULK_FROM
from mdpdsl.syntax.parse.parser import parse
from mdpdsl.syntax.parse.tokens import unify_line_ends
from mdpdsl.syntax.parse.tree import AstBuilder

__all__ = [
    "BULK_FROM",
    "MOST_FAULTS",
    "AstBuilder",
    "check_text",
    "compile_text",
    "declarations",
    "read_program",
    "read_value",
    "spell",
    "tables",
    "unify_line_ends",
]


def declarations(text):
    """The syntax tree of each."""
    return parse(text, DEFAULT_LIMITS, Faults()).declarations

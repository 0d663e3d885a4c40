"""Model text to a checked, typed program."""

from mdpdsl.syntax.parse.literals import read_value, spell
from mdpdsl.syntax.reading import read_program

__all__ = ["read_program", "read_value", "spell"]

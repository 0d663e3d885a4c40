"""Model text to a checked, typed program.

Each of these imports only those before it: `program`, `builtins`, `faults`, `parse`, `check`,
`reading`.
"""

lazy from mdpdsl.syntax.parse.literals import read_value, spell
lazy from mdpdsl.syntax.reading import check_text, read_program

__all__ = ["check_text", "read_program", "read_value", "spell"]

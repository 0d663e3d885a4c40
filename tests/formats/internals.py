"""All that tests of the formats know of the package's inside."""

from mdpdsl.cli.app import run
from mdpdsl.formats.common.options import ReadOptions
from mdpdsl.formats.csv.escaping import cell_text, safe_cell
from mdpdsl.formats.csv.params import read_numbers
from mdpdsl.formats.policies.mapping import policy_from_mapping, read_policy_file
from mdpdsl.formats.registry import FORMATS, WRITTEN_AS, Format, read_model, recognise, write_model
from mdpdsl.model.labels import States, StateSchema, Variable
from mdpdsl.model.sparse import NO_FLOATS, NO_INDICES

__all__ = [
    "FORMATS",
    "NO_FLOATS",
    "NO_INDICES",
    "WRITTEN_AS",
    "Format",
    "ReadOptions",
    "StateSchema",
    "States",
    "Variable",
    "cell_text",
    "policy_from_mapping",
    "read_model",
    "read_numbers",
    "read_policy_file",
    "recognise",
    "run",
    "safe_cell",
    "write_model",
]

"""Lark parsers from tables shipped as JSON, since building one takes longer than a small solve.

`python -m mdpdsl.syntax.parse.tables` writes the tables of every grammar that has them.
"""

import json
import os
from typing import Any

import lark
from lark.grammar import Rule
from lark.lexer import TerminalDef

from mdpdsl import grammars  # type: ignore[attr-defined]

# Lark's serialised form is private to it, so tables serve only the release that wrote them.
_LARK_RELEASE = lark.__version__.split(".")[:2]


def _path(name: str, suffix: str) -> str:
    return os.path.join(os.path.dirname(grammars.__file__), name + suffix)


def build_parser(name: str, transformer: Any = None) -> lark.Lark:
    """The parser for grammars/NAME.lark, from the grammar itself."""
    return lark.Lark.open(_path(name, ".lark"), parser="lalr", transformer=transformer)


def load_parser(name: str, transformer: Any = None) -> lark.Lark:
    """The same parser as `build_parser` gives, from grammars/NAME.json."""
    with open(_path(name, ".json"), "rb") as file:
        tables = json.load(file, object_hook=_with_numbered_keys)
    if tables["lark"] != _LARK_RELEASE:
        return build_parser(name, transformer)
    loader: Any = lark.Lark
    parser: lark.Lark = loader._load_from_dict(
        tables["data"], tables["memo"], transformer=transformer
    )
    return parser


def _with_numbered_keys(members: dict[str, Any]) -> dict[Any, Any]:
    """JSON turns the numbers of states, tokens and rules into strings."""
    if next(iter(members), "").isdigit():
        return dict(zip(map(int, members), members.values(), strict=True))
    return members


def write_tables(name: str) -> None:
    data, memo = build_parser(name).memo_serialize([TerminalDef, Rule])
    with open(_path(name, ".json"), "w", encoding="ascii") as file:
        json.dump({"lark": _LARK_RELEASE, "data": data, "memo": memo}, file, separators=(",", ":"))
        file.write("\n")


if __name__ == "__main__":
    for file_name in os.listdir(os.path.dirname(grammars.__file__)):
        if file_name.endswith(".json"):
            write_tables(file_name.removesuffix(".json"))

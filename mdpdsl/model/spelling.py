"""The other ways to name a state than by its label: as a mapping, as JSON, and with lists."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any
lazy import json


def label_of(state: Mapping[Any, Any]) -> str:
    """A label that `StateSchema.parse` reads, from the values by name."""
    return ",".join(f"{name}={plain_text(value)}" for name, value in state.items())


def plain_text(value: Any) -> str:
    value = value.tolist() if hasattr(value, "tolist") else value  # numpy's arrays and numbers
    if isinstance(value, list | tuple):
        return f"[{','.join(map(plain_text, value))}]"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def from_json(label: str) -> str:
    """Anything but a JSON object stays as it is."""
    if label.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            return label_of(json.loads(label))
    return label


def entries_of(text: str) -> list[str]:
    """Of a list as text, but for empty rows, which have no variables. Anything else has none."""
    if not (text.startswith("[") and text.endswith("]")):
        return []
    entries: list[str] = []
    depth = 0
    for piece in text[1:-1].split(","):
        if depth:
            entries[-1] += "," + piece
        else:
            entries.append(piece)
        depth += piece.count("[") - piece.count("]")
    return [each.strip() for each in entries if each.strip("[], ")]

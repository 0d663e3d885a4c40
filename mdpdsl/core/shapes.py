"""A JSON document is declared once, and the declaration gives both its writer and its schema.

    POINT = record("Point", x=NUMBER, label=optional(TEXT, "If it has one.", source="name"))
    POINT.write(point)      # {"x": point.x}, and "label" unless point.name is None
    DEFINITIONS["Point"]    # its JSON Schema, to which POINT.schema refers

A member is read from the attribute of its own name, unless `source` is a dotted path or a function.
"""

import math
from collections.abc import Callable, Mapping
from operator import attrgetter
from typing import Any, NamedTuple

type Source = str | Callable[[Any], Any] | None

DEFINITIONS: dict[str, dict[str, Any]] = {}  # the schema of every record, by its name


def _as_is(value: Any) -> Any:
    return value


class Shape(NamedTuple):
    """A kind of JSON value. The last three fields say how it stands in a record."""

    schema: dict[str, Any]
    write: Callable[[Any], Any] = _as_is
    source: Source = None
    is_optional: bool = False
    is_group: bool = False


def json_value(value: Any) -> Any:
    """Plain data, such as the params, with each infinity as `json_number` has it."""
    if isinstance(value, Mapping):
        return {key: json_value(each) for key, each in value.items()}
    return list(map(json_value, value)) if isinstance(value, list) else json_number(value)


def json_number(value: Any) -> Any:
    """JSON has no infinities, so they are strings. What mixes both has no value, and is null."""
    if not isinstance(value, float):
        return value
    if math.isfinite(value):
        return float(value) + 0.0  # turns -0.0 into 0.0
    return None if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"


TEXT = Shape({"type": "string"})
COUNT = Shape({"type": "integer"}, int)
FLAG = Shape({"type": "boolean"}, bool)
FINITE = Shape({"type": "number"})
NUMBER = Shape({"anyOf": [FINITE.schema, {"enum": ["Infinity", "-Infinity"]}]}, json_number)
PLAIN = Shape({"type": ["integer", "string", "boolean"]})
MAPPING = Shape({"type": "object"}, json_value)


def one_of(*words: str) -> Shape:
    return Shape({"type": "string", "enum": list(words)})


def or_null(shape: Shape) -> Shape:
    schema = {"anyOf": [*shape.schema.get("anyOf", [shape.schema]), {"type": "null"}]}
    return Shape(schema, lambda value: None if value is None else shape.write(value))


def array(item: Shape) -> Shape:
    schema = {"type": "array", "items": item.schema}
    return Shape(schema, list if item.write is _as_is else lambda each: list(map(item.write, each)))


def streamed(item: Shape) -> Shape:
    """An array of large items. It is written as a `map`, so that one item is held at a time."""
    return Shape(array(item).schema, lambda items: map(item.write, items))


def keyed(value: Shape) -> Shape:
    """An object whose keys are data, such as the labels of states."""

    def write(mapping: dict[str, Any]) -> dict[str, Any]:
        return {key: value.write(each) for key, each in mapping.items()}

    schema = {"type": "object", "additionalProperties": value.schema}
    return Shape(schema, dict if value.write is _as_is else write)


def member(shape: Shape, about: str = "", *, source: Source = None) -> Shape:
    schema = shape.schema | {"description": about} if about else shape.schema
    return shape._replace(schema=schema, source=source or shape.source)


def optional(shape: Shape, about: str = "", *, source: Source = None) -> Shape:
    """A member that is left out where its source is None."""
    return member(shape, about, source=source)._replace(is_optional=True)


def group(**members: Shape) -> Shape:
    """Members that share a source, and stand among those of the record that has the group."""
    properties: dict[str, Any] = {}
    required: list[str] = []
    for name, each in members.items():
        properties |= each.schema["properties"] if each.is_group else {name: each.schema}
        if not each.is_optional:
            required += each.schema["required"] if each.is_group else [name]
    readers = [(name, each, _reader(each.source or name)) for name, each in members.items()]

    def write(subject: Any) -> dict[str, Any]:
        document: dict[str, Any] = {}
        for name, shape, read in readers:
            value = read(subject)
            if value is None and shape.is_optional:
                continue
            if shape.is_group:
                document |= shape.write(value)
            else:
                document[name] = shape.write(value)
        return document

    schema = {"type": "object", "properties": properties, "required": required}
    return Shape(schema, write, _as_is, is_group=True)


def record(title: str, /, **members: Shape) -> Shape:
    """An object with these members, in this order. Later releases may add others."""
    whole = group(**members)
    if DEFINITIONS.setdefault(title, whole.schema) != whole.schema:
        raise ValueError(f"two records are called {title}")
    return Shape({"$ref": f"#/components/schemas/{title}"}, whole.write)


def _reader(source: str | Callable[[Any], Any]) -> Callable[[Any], Any]:
    return attrgetter(source) if isinstance(source, str) else source

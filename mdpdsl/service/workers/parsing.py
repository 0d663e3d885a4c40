"""From the bytes of a request to a task, a model and its options."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

import orjson
from marshmallow import ValidationError

from mdpdsl.api.tasks import TASK_NAMES, task_options
from mdpdsl.core.diagnostics import Diagnostic, OptionError, bad_option, did_you_mean
from mdpdsl.service.problems import HttpProblem
from mdpdsl.service.workers.schemas import DEFAULT_TASK, MAPPING_KINDS, request_schema
from mdpdsl.syntax import read_value

_MOST_FAULTS = 20
_TRUTH = {"true": True, "1": True, "": True, "false": False, "0": False}
# Flags of the command line that are no options of a task.
_FLAG_HINTS = {
    "set": "did you mean `params`?",
    **dict.fromkeys(("format", "output", "rows", "plot"), "the service always answers in JSON"),
}


class TaskCall(NamedTuple):
    task: str
    model: bytes
    options: dict[str, Any]


def read_call(task: str | None, query: str, body: bytes, *, is_json: bool) -> TaskCall:
    """Read a request for `task`. A job has none, and names its task among its fields."""
    fields = _json_fields(body) if is_json else {}
    pairs = parse_qsl(query, keep_blank_values=True)
    job = task is None
    task = task or _named_task(fields.get("task", dict(pairs).get("task", DEFAULT_TASK)))
    for name, value in _query_fields(task, pairs).items():
        if name in fields or name == "model":
            raise bad_option(f"`{name:.60}` is given in the query and by the body")
        fields[name] = value
    for each in task_options(task):
        if each.option.flag == "from" and "from" in fields:  # Python alone cannot say from=
            _add(fields, {each.name: fields.pop("from")})
    if not is_json:
        fields["model"] = ""  # the body itself, which need not be text
    options = _validated(task, fields, job)
    model = options.pop("model")
    options.pop("task", None)
    given = {name: value for name, value in options.items() if value is not None}
    return TaskCall(task, model.encode() if is_json else body, given)


def _json_fields(body: bytes) -> dict[str, Any]:
    try:
        fields = orjson.loads(body.decode("utf-8-sig"))
    except ValueError as error:
        if "enough memory" in str(error):  # orjson has one type for all its errors
            raise MemoryError from None
        raise HttpProblem(
            "malformed-request",
            f"the body is not JSON ({error}); send a bare model as text/plain",
        ) from None
    if not isinstance(fields, dict):
        raise bad_option('the body must be a JSON object, such as {"model": "..."}')
    return fields


def _named_task(name: Any) -> str:
    if name not in TASK_NAMES:
        message = f"`task` must be one of {', '.join(TASK_NAMES)}, not {name!r:.60}"
        raise bad_option(message, did_you_mean(f"{name!s:.60}", TASK_NAMES))
    return str(name)


def _query_fields(task: str, pairs: Iterable[tuple[str, str]]) -> dict[str, Any]:
    kinds = {each.name: each.kind for each in task_options(task)}
    found: dict[str, Any] = {}
    for name, text in pairs:
        stem, dot, entry = name.partition(".")
        kind = kinds.get(name, "text")
        if kinds.get(stem) in MAPPING_KINDS:
            entries = _entries(stem, kinds[stem], f"{entry}={text}" if dot else text)
            _add(found.setdefault(stem, {}), entries)
        elif kind == "choices":
            found.setdefault(name, []).extend(text.split(","))
        else:
            _add(found, {name: _typed(name, kind, text)})
    return found


def _add(found: dict[str, Any], entries: Mapping[str, Any]) -> None:
    if repeated := found.keys() & entries.keys():
        raise bad_option(f"`{min(repeated):.60}` is given twice")
    found.update(entries)


def _entries(name: str, kind: str, text: str) -> dict[str, Any]:
    if text.startswith("{"):
        return _json_object(name, text)
    key, equals, value = text.partition("=")
    if kind == "named":
        return {key: value if equals else None}
    if not equals:
        raise bad_option(f"`{name}` must be NAME=VALUE or a JSON object, not {text!r:.60}")
    return {key: read_value(value)}


def _typed(name: str, kind: str, text: str) -> Any:
    """The value that `text` stands for. Text that stands for none is left for the schema."""
    if kind == "bool":
        return _TRUTH.get(text.lower(), text)
    if kind == "policy" and text.startswith("{"):
        return _json_object(name, text)
    if kind in ("int", "float"):
        for number in (int, float):
            try:
                return number(text)
            except ValueError:
                continue
    return text


def _json_object(name: str, text: str) -> dict[str, Any]:
    try:
        return dict(orjson.loads(text))
    except ValueError as error:
        raise bad_option(f"`{name}` is not JSON: {error}") from None


def _validated(task: str, fields: dict[str, Any], job: bool) -> dict[str, Any]:
    schema = request_schema(task, job=job)
    try:
        return dict(schema.load(fields))
    except ValidationError as error:
        faults = list(error.messages_dict.items())[:_MOST_FAULTS]

    def described(name: str, message: object) -> Diagnostic:
        if name not in schema.fields:
            hint = _FLAG_HINTS.get(name) or did_you_mean(name[:60], schema.fields)
            hint = hint or f"it has {', '.join(schema.fields)}"
            return Diagnostic("unknown-option", f"`{task}` has no option `{name:.60}`", hint=hint)
        return (
            message if isinstance(message, Diagnostic) else Diagnostic("bad-option", str(message))
        )

    raise OptionError(*(described(name, messages[0]) for name, messages in faults))

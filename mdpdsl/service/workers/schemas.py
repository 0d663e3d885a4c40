"""The schema of each task's request, made from the options that the task declares."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from marshmallow import RAISE, Schema, ValidationError, fields

from mdpdsl.api.options import Parameter
from mdpdsl.api.tasks import task_options
from mdpdsl.core.diagnostics import OptionError

DEFAULT_TASK = "solve"
MAPPING_KINDS = ("params", "named")

# What JSON may hold for each kind of option. The option itself checks the value.
_JSON_TYPES: dict[str, tuple[str, ...]] = {
    "int": ("integer",),
    "float": ("number",),
    "bool": ("boolean",),
    "text": ("string",),
    "state": ("string", "object"),
    "choice": ("string",),
    "choices": ("array", "string"),
    "params": ("object",),
    "named": ("object",),
    "policy": ("string", "object"),
}
_PYTHON_TYPES: dict[str, tuple[type, ...]] = {
    "integer": (int, float),
    "number": (int, float),
    "boolean": (bool,),
    "string": (str,),
    "array": (list,),
    "object": (dict,),
}


def json_schema(parameter: Parameter) -> dict[str, Any]:
    """The values that an option takes, apart from null."""
    option, types = parameter.option, _JSON_TYPES[parameter.kind]
    bounds = {"minimum": option.least, "exclusiveMinimum": option.above, "maximum": option.most}
    schema: dict[str, Any] = {"type": types[0] if len(types) == 1 else list(types)}
    schema |= {name: bound for name, bound in bounds.items() if bound is not None}
    if parameter.kind == "choice":
        schema["enum"] = list(parameter.choices)
    elif parameter.kind == "choices":
        schema["items"] = {"type": "string", "enum": list(parameter.choices)}
    if isinstance(parameter.default, int | float | str):
        schema["default"] = parameter.default
    return schema


class OptionField(fields.Field[Any]):
    """An option of a task. Null stands for the default."""

    def __init__(self, parameter: Parameter) -> None:
        super().__init__(
            required=parameter.required,
            allow_none=not parameter.required,
            error_messages=_messages(parameter.name),
            metadata={"description": parameter.option.help, **_nullable(parameter)},
        )
        self.parameter = parameter

    def _deserialize(
        self, value: Any, attr: str | None, data: Mapping[str, Any] | None, **kwargs: Any
    ) -> Any:
        types = _JSON_TYPES[self.parameter.kind]
        try:
            read = self.parameter.read(value)
        except OptionError as error:
            raise ValidationError([*error.diagnostics]) from None
        if not any(isinstance(value, _PYTHON_TYPES[each]) for each in types):
            raise ValidationError(f"`{attr}` must be a JSON {' or '.join(types)}")
        return read


def _nullable(parameter: Parameter) -> dict[str, Any]:
    # apispec adds "null" to the type itself, but not to a list of choices.
    schema = json_schema(parameter)
    if "enum" in schema and not parameter.required:
        schema["enum"].append(None)
    return schema


def _messages(name: str) -> dict[str, Any]:
    return {"required": f"`{name}` is missing", "null": f"`{name}` must not be null"}


class _Request(Schema):
    class Meta:
        unknown = RAISE

    model = fields.String(
        required=True,
        error_messages={**_messages("model"), "invalid": "`model` must be the model's text"},
        metadata={"description": "The model's text."},
    )


@cache
def request_schema(task: str, *, job: bool = False) -> Schema:
    """The JSON body of `POST /v1/<task>`, or of a job that runs this task."""
    declared: dict[str, Any] = {each.name: OptionField(each) for each in task_options(task)}
    if job:
        declared["task"] = fields.String(required=task != DEFAULT_TASK, metadata={"enum": [task]})
    name = task.title() + ("JobRequest" if job else "Request")
    return _Request.from_dict(declared, name=name)()

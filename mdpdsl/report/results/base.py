"""What every task's result offers to the three doors."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, ClassVar, get_args

import orjson
lazy from matplotlib.figure import Figure

from mdpdsl.core.diagnostics import DIAGNOSTIC, fault
from mdpdsl.core.files import FilePath
from mdpdsl.core.shapes import (
    COUNT,
    NUMBER,
    TEXT,
    Shape,
    array,
    group,
    member,
    one_of,
    optional,
    or_null,
    record,
)
from mdpdsl.model.objective import Criterion
from mdpdsl.report.text.layout import formats
lazy from mdpdsl.report import plots

OBJECTIVE = record(
    "Objective",
    criterion=one_of(*get_args(Criterion)),
    sense=one_of("max", "min"),
    discount=optional(NUMBER, source=lambda it: None if it.criterion == "average" else it.discount),
    horizon=optional(COUNT),
    endless=optional(
        NUMBER,
        "What a run that never ends is worth.",
        source=lambda it: it.sign * it.endless_reward or None,
    ),
)
_MODEL_SIZE = record(
    "ModelSize",
    name=or_null(TEXT),
    states=COUNT,
    choices=member(COUNT, "Pairs of a state and an action."),
    transitions=COUNT,
)
MODEL = group(
    model=member(_MODEL_SIZE, source=lambda result: SimpleNamespace(result.mdp.summary)),
    objective=member(OBJECTIVE, source="mdp.objective"),
)
WARNINGS = optional(
    array(DIAGNOSTIC), "The model's warnings.", source=lambda result: result.mdp.warnings or None
)


class Report(ABC):
    """The result of a task."""

    JSON: ClassVar[Shape]  # which writes its JSON, and is its schema in the service

    @property
    def converged(self) -> bool:
        """False if the work stopped before it met its stopping rule."""
        return True

    @property
    def shortfall(self) -> str | None:
        """If it has not converged, what that means for the result."""
        return None

    @abstractmethod
    def to_text(self, rows: int | None = 40) -> str:
        """The result for a person, with long tables shortened to `rows` (None for all)."""

    def to_dict(self) -> dict[str, Any]:
        """The result as plain Python that is strict JSON: infinities are strings."""
        return self._document(lambda item: item)

    def to_json(self) -> bytes:
        # Encoding each streamed item at once keeps only one of them as Python objects.
        return orjson.dumps(self._document(lambda item: orjson.Fragment(orjson.dumps(item))))

    def to_csv(self) -> str:
        raise fault("no-table", "this result is not a table", hint=f"use {formats('json')}")

    def __str__(self) -> str:
        return self.to_text()

    def _document(self, encode: Callable[[Any], object]) -> dict[str, Any]:
        return {
            name: list(map(encode, value)) if isinstance(value, map) else value
            for name, value in self.JSON.write(self).items()
        }


class PlottedReport(Report):
    """A result that can also be drawn."""

    def plot(self, file: FilePath | None = None) -> Figure:
        """A picture that suits the model's shape, saved to `file` if one is given."""
        figure = self._figure()
        if file is not None:
            plots.save(figure, file)
        return figure

    @abstractmethod
    def _figure(self) -> Figure: ...

"""What every task's result offers to the three doors."""

from abc import ABC, abstractmethod
from typing import Any

import orjson

from mdpdsl.core.diagnostics import fault
from mdpdsl.report.text import formats


class Report(ABC):
    """The result of a task."""

    @property
    def converged(self) -> bool:
        """False if the work stopped before it met its stopping rule."""
        return True

    @property
    def shortfall(self) -> str | None:
        """If it has not converged, what that means for the result."""
        return None

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The result as plain Python that is strict JSON: infinities are strings."""

    @abstractmethod
    def to_text(self, rows: int | None = 40) -> str:
        """The result for a person, with long tables shortened to `rows` (None for all)."""

    def to_json(self) -> bytes:
        return orjson.dumps(self.to_dict())

    def to_csv(self) -> str:
        raise fault("no-table", "this result is not a table", hint=f"use {formats('json')}")

    def __str__(self) -> str:
        return self.to_text()


def json_number(value: float | None) -> float | str | None:
    """JSON has no infinities, so they are written as strings."""
    if value is None:
        return None
    if abs(value) == float("inf"):
        return "Infinity" if value > 0 else "-Infinity"
    return float(value) + 0.0  # turns -0.0 into 0.0

"""The `prob`, `reward` and `cost` of many rows. A model may have a million short tables."""

from array import array
from collections.abc import Mapping
from typing import Any

CLAUSES = ("prob", "reward", "cost")
_DEFAULTS = tuple(zip(CLAUSES, (1.0, 0.0, 0.0), strict=True))
_NO_FORMULAS: Mapping[int, Any] = frozendict()


class Amounts[Formula]:
    """Three numbers a row. A formula is kept beside them, under the place of its number."""

    __slots__ = ("formulas", "numbers")

    def __init__(self) -> None:
        self.numbers = array("d")
        self.formulas: dict[int, Formula] = {}

    def append(self, row: Mapping[str, float | Formula]) -> None:
        for clause, default in _DEFAULTS:
            amount = row.get(clause, default)
            if isinstance(amount, float):
                self.numbers.append(amount)
            else:
                self.formulas[len(self.numbers)] = amount
                self.numbers.append(0.0)

    def formulas_of(self, column: int) -> Mapping[int, Formula]:
        """By row."""
        found = {at // 3: formula for at, formula in self.formulas.items() if at % 3 == column}
        return found or _NO_FORMULAS

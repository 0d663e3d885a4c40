"""The sizes past which input is refused, before the memory is taken."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from typing import Any

from mdpdsl.core.diagnostics import Span, fault
from mdpdsl.core.doors import raise_limit

LIMIT_CODE_PREFIX = "limit-"


def _limit(default: int, counts: str) -> Any:
    return field(default=default, metadata={"counts": counts})


@dataclass(frozen=True)
class Limits:
    """Each field is also a flag: `states` is `--max-states`."""

    source_bytes: int = _limit(32 * 2**20, "bytes of model text")
    archive_bytes: int = _limit(4 * 2**30, "bytes of an unpacked .npz or UMB file")
    tokens: int = _limit(4_000_000, "words and signs, apart from simple rows and lists of numbers")
    nesting: int = _limit(100, "levels of nesting")
    list_size: int = _limit(10_000_000, "elements in a list")
    expansion: int = _limit(100_000, "operations in a formula with its functions written out")
    unrolled: int = _limit(250_000, "operations with loops and arrays written out")
    outcomes: int = _limit(5_000_000, "outcomes of one distribution or one action")
    actions: int = _limit(1_000_000, "actions in one state")
    horizon: int = _limit(1_000_000, "steps of a horizon")
    states: int = _limit(20_000_000, "states")
    transitions: int = _limit(250_000_000, "stored transitions or choices")
    result_values: int = _limit(200_000_000, "values kept for stages, snapshots or runs")

    def check(self, name: str, amount: float, span: Span | None = None, hint: str = "") -> None:
        """Refuse an `amount` that is past the limit called `name`."""
        allowed = getattr(self, name)
        if amount <= allowed:
            return
        slug = name.replace("_", "-")
        needed = f"{amount:,.0f}" if amount < 10**18 else "more than 10^18"
        advice = raise_limit(name)
        raise fault(
            LIMIT_CODE_PREFIX + slug,
            f"too many {LIMIT_MEANINGS[name]}: {needed}, and the limit is {allowed:,}",
            span,
            f"{hint}, or {advice}" if hint else advice,
        )


LIMIT_MEANINGS: dict[str, str] = {each.name: each.metadata["counts"] for each in fields(Limits)}
DEFAULT_LIMITS = Limits()


@contextmanager
def within_stack() -> Iterator[None]:
    """Refuses a model whose limit on nesting was raised past what Python can follow."""
    try:
        yield
    except RecursionError:
        hint = "name the inner parts with local `let` statements"
        raise fault(
            LIMIT_CODE_PREFIX + "nesting", "the model nests too deeply", hint=hint
        ) from None

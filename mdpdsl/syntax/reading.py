"""The way from text to a `Program`: parse, then check."""

import gc
from collections.abc import Mapping
from typing import Any

from mdpdsl.core.diagnostics import ModelError
from mdpdsl.core.limits import DEFAULT_LIMITS, Limits, within_stack
from mdpdsl.syntax.check.declarations import Checker
from mdpdsl.syntax.faults import Faults
from mdpdsl.syntax.parse.lexer import BULK_FROM
from mdpdsl.syntax.parse.parser import parse
from mdpdsl.syntax.program import Program


@within_stack()
def read_program(
    text: str,
    params: Mapping[str, Any] | None = None,
    discount: float | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Program:
    """Raises `ModelError` with every fault that shows without evaluating the model."""
    limits.check("source_bytes", len(text))
    if not text.isascii():
        limits.check("source_bytes", len(text.encode(errors="replace")))
    faults = Faults()
    # The tree holds no cycles, and searching it for some would take half of a long text's time.
    pauses_collector = len(text) >= BULK_FROM and gc.isenabled()
    if pauses_collector:
        gc.disable()
    try:
        parsed = parse(text, limits, faults)
        return Checker(parsed, len(text), limits, faults).program(params or {}, discount)
    except ModelError as error:
        raise faults.fatal(error) from None
    finally:
        if pauses_collector:
            gc.enable()

"""The way from text to a `Program`: parse, then check."""

import gc
from collections.abc import Mapping
from typing import Any, NamedTuple

from mdpdsl.core.diagnostics import Diagnostic, ModelError
from mdpdsl.core.limits import DEFAULT_LIMITS, Limits, within_stack
from mdpdsl.syntax.check.declarations import Checker
from mdpdsl.syntax.faults import Faults
from mdpdsl.syntax.parse.lexer import BULK_FROM
from mdpdsl.syntax.parse.parser import parse
from mdpdsl.syntax.program import Program


class CheckedText(NamedTuple):
    """`errors` has every fault that shows without evaluating the model; warnings are the program's.

    With errors the program is partial, and must not be compiled: faulty statements are left out,
    and a faulty expression has the op `error`. It is None if the reading could not go on, as past
    a limit.
    """

    program: Program | None
    errors: list[Diagnostic]


def check_text(
    text: str,
    params: Mapping[str, Any] | None = None,
    discount: float | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> CheckedText:
    faults = Faults()
    # The tree holds no cycles, and searching it for some would take half of a long text's time.
    pauses_collector = len(text) >= BULK_FROM and gc.isenabled()
    if pauses_collector:
        gc.disable()
    try:
        limits.check("source_bytes", len(text))
        if not text.isascii():
            limits.check("source_bytes", len(text.encode(errors="replace")))
        with within_stack():
            checker = Checker(parse(text, limits, faults), len(text), limits, faults)
            program = checker.program(params or {}, discount)
        return CheckedText(program, faults.in_order())
    except ModelError as error:
        return CheckedText(None, faults.ended_by(error))
    finally:
        if pauses_collector:
            gc.enable()


def read_program(
    text: str,
    params: Mapping[str, Any] | None = None,
    discount: float | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Program:
    """A program that may be compiled. Raises `ModelError` with the errors of `check_text`."""
    program, errors = check_text(text, params, discount, limits)
    if errors or program is None:
        raise ModelError(*errors)
    return program

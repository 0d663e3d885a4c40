"""From errors to diagnostics: each fault once, with the first state that causes it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mdpdsl.compiler.evaluate.batch import POSITION, Batch
from mdpdsl.compiler.graph.data import Array, common_shape, with_axes
from mdpdsl.compiler.graph.deferred import DeferredError, DeferredErrors, ErrorKind
from mdpdsl.compiler.graph.nodes import Node
from mdpdsl.compiler.graph.tape import Registers, Tape
from mdpdsl.core.diagnostics import Diagnostic, ModelError, Span
from mdpdsl.model.labels import StateSchema
from mdpdsl.syntax.faults import shown

_MOST_ROWS = 20  # of one table, reported for one kind of fault


class NamedDraw(NamedTuple):
    name: str
    spell: Callable[[Any], str]
    values: Array
    active: Array  # where it was really made


class _Sighting(NamedTuple):
    rank: tuple[int, ...]
    diagnostic: Diagnostic
    positions: Array


class FaultLog:
    """Threads may record at the same time. `state` and `step` are the inputs to name."""

    def __init__(
        self,
        schema: StateSchema | None = None,
        state: Sequence[Node] = (),
        step: Node | None = None,
    ) -> None:
        self._schema = schema
        self._state = state
        self._step = step
        self._sightings: list[_Sighting] = []
        self.is_complete = True  # false if some states were not looked at

    def __len__(self) -> int:
        return len(self._sightings)

    def evaluate(self, tape: Tape, batch: Batch) -> list[Array]:
        """The roots of a tape without draws. Their errors are faults."""

        def check(registers: Registers, part: Batch) -> None:
            self.record(registers.errors_of(tape.roots), part)

        return batch.evaluate(tape, check)

    def record(
        self,
        errors: DeferredErrors,
        batch: Batch,
        chances: Array = None,
        draws: Sequence[NamedDraw] = (),
    ) -> None:
        """Log the errors, but for outcomes of chance 0. `draws` name an outcome in a message."""
        for (error_kind, span), error in errors.items():
            failed = error.mask if chances is None else error.mask & (chances > 0)
            if not batch.size or not failed.any():
                continue
            if error_kind.locate is None:
                self._sight(error_kind, span, DeferredError(failed, error.details), batch, draws)
                continue
            rows, failed = np.broadcast_arrays(error.details[0], failed)
            for row in np.unique(rows[failed])[:_MOST_ROWS].tolist():
                own = DeferredError(failed & (rows == row), error.details)
                self._sight(error_kind, error_kind.locate(row), own, batch, draws)

    def _sight(
        self,
        error_kind: ErrorKind,
        span: Span,
        error: DeferredError,
        batch: Batch,
        draws: Sequence[NamedDraw],
    ) -> None:
        outcomes = common_shape(
            [
                with_axes(error.mask, 4),
                *error.details,
                *(array for each in draws for array in each[2:]),
            ]
        )[:2]
        shape = (*outcomes, batch.height, batch.width)
        rows = np.flatnonzero(batch.flat(with_axes(error.mask, 4).any(axis=(0, 1))))
        column, action = divmod(int(rows[0]), batch.height)
        failed = np.broadcast_to(error.mask, shape)[:, :, action, column]
        earlier, latest = divmod(int(failed.T.argmax()), outcomes[0])

        def at_fault(array: Array) -> Any:
            return np.broadcast_to(array, shape)[latest, earlier, action, column].item()

        inputs = {node: at_fault(array) for node, array in batch.inputs.items()}
        rank, place = self._place(inputs, batch)
        if made := [each for each in draws if at_fault(each.active)]:
            drawn = ", ".join(f"{each.name}={each.spell(at_fault(each.values))}" for each in made)
            place.append(f"with {shown(drawn)}")
        message, hint = explain(error_kind, [at_fault(each) for each in error.details])
        diagnostic = Diagnostic(error_kind.code, ", ".join([message, *place]), span, hint)
        positions = batch.flat(batch.inputs.get(POSITION, np.int64(0)))[rows]
        self._sightings.append(_Sighting(rank, diagnostic, np.unique(positions)))

    def _place(self, inputs: dict[Node, int], batch: Batch) -> tuple[tuple[int, ...], list[str]]:
        rank = (inputs.get(self._step, 0) if self._step else 0, inputs.get(POSITION, 0))
        place = []
        if self._schema and POSITION in inputs:
            label = self._schema.label([inputs[node] for node in self._state])
            place.append(f"in state {shown(label)}")
        if self._step in inputs:
            place.append(f"at step {rank[0]}")
        if not batch.name_action:
            return rank, place
        order, label = batch.name_action(inputs)
        return (*rank, *order), [*place, f"under action {shown(label)}"]

    def raise_any(self) -> None:
        if self._sightings:
            raise ModelError(*self.diagnostics())

    def diagnostics(self) -> list[Diagnostic]:
        by_site: dict[tuple[Span | None, str], list[_Sighting]] = {}
        for sighting in self._sightings:
            site = (sighting.diagnostic.span, sighting.diagnostic.code)
            by_site.setdefault(site, []).append(sighting)
        found = []
        for site in sorted(by_site):
            first = min(by_site[site], key=lambda sighting: sighting.rank).diagnostic
            others = len(np.unique(np.concatenate([each.positions for each in by_site[site]]))) - 1
            count = f"{others:,} other state{'s' * (others != 1)}"
            more = f" (and in {'' if self.is_complete else 'at least '}{count})" if others else ""
            found.append(Diagnostic(first.code, first.message + more, first.span, first.hint))
        return found


class SilentLog(FaultLog):
    """For states that may turn out not to matter."""

    def record(
        self,
        errors: DeferredErrors,
        batch: Batch,
        chances: Array = None,
        draws: Sequence[NamedDraw] = (),
    ) -> None:
        pass


def explain(error_kind: ErrorKind, details: Sequence[Any]) -> tuple[str, str | None]:
    """The message and the hint."""
    if isinstance(error_kind.message, str):
        message = error_kind.message.format(*map(spelt, details))
    else:
        message = error_kind.message(*details)
    return message, error_kind.hint(*details) if callable(error_kind.hint) else error_kind.hint


def spelt(number: bool | int | float) -> str:
    if not isinstance(number, float):
        return str(number).lower()
    short = f"{number:.12g}"
    # A number that is nearly whole must not look whole.
    return repr(number) if float(short).is_integer() and float(short) != number else short

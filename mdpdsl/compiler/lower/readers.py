"""Which parts of a program read each param, so that a sweep can tell one that has no effect."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from mdpdsl.core.diagnostics import Span
from mdpdsl.model.mdp import ParamsRead
from mdpdsl.syntax.program import Assign, Expr, Local, Program


def params_read(program: Program) -> ParamsRead:
    program = program.as_written or program
    if not program.params:
        return ParamsRead()
    process = program._replace(params={}, symbols=(), start=(), policies=())
    return ParamsRead(
        # With `reachable` the start also decides which states there are.
        by_process=_read_by([process, program.start if program.reachable else ()]),
        by_start=_read_by([program.start]),
        by_policies=_read_by(program.policies),
        by_param={name: _read_by([default]) for name, default in program.params.items()},
    )


def _read_by(parts: Iterable[object]) -> frozenset[str]:
    """The params that `parts` name. A `let` or a draw counts only if something reads it."""
    names: set[str] = set()
    seen: set[Expr | Local] = set()
    unread: dict[Local, list[object]] = defaultdict(list)
    pending = list(parts)
    while pending:
        part = pending.pop()
        if isinstance(part, Expr):
            if part in seen:
                continue
            seen.add(part)
            pending += part.args
            if part.op == "param":
                names.add(part.value)
            elif part.op == "local":
                seen.add(part.value)
                pending += unread.pop(part.value, ())
        elif isinstance(part, Assign) and isinstance(part.target, Local):
            (pending if part.target in seen else unread[part.target]).append(part.source)
        elif isinstance(part, tuple) and not isinstance(part, Span):
            pending += part
        elif isinstance(part, Mapping):
            pending += part.values()
    return frozenset(names)

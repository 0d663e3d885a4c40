"""The three doors spell an option differently, and a message uses the spelling of the one in use.

                                 command line    Python               HTTP
    option("max_rules")          --max-rules     `max_rules`          `max_rules`
    option("horizon", like="N")  --horizon N     `horizon=N`          `horizon=N`
    option("params", {"r": 1})   --set r=1       `params={'r': 1}`    `params=r=1`

Call these where the message is made, never at import: the door is not known then.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Literal

type Door = Literal["cli", "python", "http"]

_FLAGS = {"params": "set", "start": "from"}  # where the flag is not the name with dashes

# A process serves one door. A context variable would not reach the threads of a solve or a sweep.
_door: Door = "python"


@contextmanager
def through(door: Door) -> Iterator[None]:
    """The work inside the block, on any thread, was asked for through `door`."""
    global _door
    before, _door = _door, door
    try:
        yield
    finally:
        _door = before


def by_door[T](*, cli: T, python: T, http: T) -> T:
    return {"cli": cli, "python": python, "http": http}[_door]


def option(name: str, value: object = None, *, like: str = "", flag: str | None = None) -> str:
    """An option by its Python name: alone, with a `value`, or with a pattern `like` "A=B"."""
    flag = flag or _FLAGS.get(name) or name.replace("_", "-")
    in_query = flag if flag == "from" else name
    if value is None and not like:
        return by_door(cli=f"--{flag}", python=f"`{name}`", http=f"`{in_query}`")
    typed = like or _typed(value)
    literal = f"{{{like.replace('=', ': ')}}}" if "=" in like else like or repr(value)
    return by_door(
        cli=f"--{flag}" if value is True else f"--{flag} {typed}",
        python=f"`{name}={literal}`",
        http=f"`{in_query}={typed}`",
    )


def raise_limit(name: str, to: int | None = None) -> str:
    """How to raise a field of `Limits`, which no request can do for itself."""
    flag = "max-" + name.replace("_", "-")
    return by_door(
        cli=f"raise the limit with {option(flag, to)}",
        python=f"raise the limit with `limits=Limits({name}={to or '...'})`",
        http=f"ask the service's operator to raise `{flag}`",
    )


def _typed(value: object) -> str:
    if isinstance(value, Mapping):
        return ",".join(f"{key}={_typed(each)}" for key, each in value.items())
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return "true" if value is True else str(value)

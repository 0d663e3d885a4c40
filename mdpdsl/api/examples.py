"""The models that ship with the package."""

from importlib.resources import files
from itertools import takewhile

from mdpdsl.core.diagnostics import did_you_mean, fault

_PACKAGE = "mdpdsl.models"


def example_names() -> list[str]:
    """The names of the bundled models, in order."""
    names = (entry.name for entry in files(_PACKAGE).iterdir())
    return sorted(name.removesuffix(".mdp") for name in names if name.endswith(".mdp"))


def example_text(name: str) -> str:
    """The text of a bundled model."""
    name, names = name.removesuffix(".mdp"), example_names()
    if name not in names:
        hint = did_you_mean(name, names) or f"the examples are {', '.join(names)}"
        raise fault("unknown-example", f"there is no example `{name}`", hint=hint)
    return (files(_PACKAGE) / f"{name}.mdp").read_text(encoding="utf-8")


def example_summary(name: str) -> str:
    """The first sentence of a bundled model's opening comment."""
    comment = takewhile(lambda line: line.startswith("#"), example_text(name).splitlines())
    return " ".join(line.lstrip("# ") for line in comment).partition(". ")[0].rstrip(".") + "."

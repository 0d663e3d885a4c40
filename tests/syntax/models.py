"""Ways to look at a model from its text.

After a change of wording: python -m tests.syntax.models, then review tests/models/faulty.
"""

from pathlib import Path

from mdpdsl import ModelError
from tests.syntax.internals import compile_text

ROOT = Path(__file__).parents[2]
FAULTY = sorted(ROOT.glob("tests/models/faulty/*.mdp"))
HEAD = "discount 0.9\nstate x: 0..2\n"


def diagnostics(text, **options):
    try:
        return list(compile_text(text, **options).warnings)
    except ModelError as error:
        return error.diagnostics


def codes(text, **options):
    return [found.code for found in diagnostics(text, **options)]


def rewards(text, **options):
    return compile_text(text, **options).dynamics.reward.tolist()


def contents(text):
    """All that a solver and a report would see."""
    mdp = compile_text(text)
    arrays = [array.tolist() for array in mdp.dynamics]
    return mdp.name, mdp.objective, mdp.states.labels, mdp.actions.labels, arrays


def expected_text(path):
    lines = []
    for found in diagnostics(path.read_text(encoding="utf-8")):
        place = "{}:{}-{}:{} ".format(*found.span) if found.span else ""
        lines.append(f"{place}{found.severity}[{found.code}]: {found.message}\n")
        lines.append(f"  hint: {found.hint}\n")
    return "".join(lines)


if __name__ == "__main__":
    for model in FAULTY:
        model.with_suffix(".expected").write_text(expected_text(model), encoding="utf-8")

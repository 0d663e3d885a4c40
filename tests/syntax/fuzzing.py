"""Mutated models, from which only a model or a diagnostic may come.

For a long run: python -m tests.syntax.fuzzing SECONDS [FIRST_SEED]
"""

import random
import re
import sys
import time
import traceback
from functools import cache
from pathlib import Path

from mdpdsl import Limits, ModelError
from tests.naive.generator import random_model
from tests.syntax.internals import BULK_FROM, compile_text, unify_line_ends

ROOT = Path(__file__).parents[2]
SMALL = Limits(
    list_size=2000,
    expansion=3000,
    outcomes=3000,
    actions=200,
    horizon=20,
    states=2000,
    transitions=100_000,
)
ODD_WORDS = [
    *"{}()[],;:'\"#~=\n\r\t\0\x1b?!^&|\\%$",
    *"\u2019\u201c\u201d\u2212\u2192\u00b2\u0301\ufeff\u2028\ud800\U0001f600\uff08",
    *(
        '"""',
        "..",
        "->",
        "**",
        "//",
        "[]",
        "[[]]",
        '""',
        "1e308",
        "1e-320",
        "-1",
        "0",
        "0.0",
        "1/3",
    ),
    *("9223372036854775807", "-9223372036854775807", "1e18", "9" * 400, "1000000", "step", "cell'"),
]
INTERNALS = re.compile(r"Traceback|__ANON|\$END|_END|LPAR|RBRACE|LSQB|PLAIN_|Token\(|\w+Error\b")
_WORD = re.compile(r'"""|\w+(?:\.\d+)?|\.\.|->|[=<>!]=|\s+|.', re.DOTALL)


@cache
def corpus():
    paths = sorted([*ROOT.glob("models/*.mdp"), *ROOT.glob("tests/models/*/*.mdp")])
    sound = [path.read_text() for path in paths if path.parent.name in ("models", "traps")]
    texts = [path.read_text() for path in paths] + 8 * sound
    return [re.sub(r"(?m)^#.*\n", "", text) for text in texts]


def words_of_any_model(rng):
    return _WORD.findall(random_model(rng) if rng.random() < 0.15 else rng.choice(corpus()))


def mutated_model(rng):
    words, other = words_of_any_model(rng) or [""], words_of_any_model(rng) or [""]
    for _ in range(rng.choice([1, 1, 1, 2, 3, 8])):
        at, start = rng.randrange(len(words) + 1), rng.randrange(len(other))
        kind = rng.randrange(7)
        if kind == 0:
            del words[at : at + rng.choice([1, 1, 2, 9])]
        elif kind == 1:
            words[at : at + rng.randrange(2)] = [rng.choice(ODD_WORDS)]
        elif kind == 2:
            words[at : at + rng.randrange(4)] = other[start : start + rng.choice([1, 3, 12])]
        elif kind == 3:
            words.append("\n" + rng.choice("".join(other).split("\n")))
        else:  # like for like, which gets past the parser more often
            is_like = rng.choice([str.isidentifier, lambda word: word[:1].isdigit()])
            places = [place for place, word in enumerate(words) if is_like(word)]
            likes = list(filter(is_like, words + ODD_WORDS))
            if places:
                words[rng.choice(places)] = rng.choice(likes)
    return "".join(words) + " " * BULK_FROM * (rng.random() < 0.1)


def assert_model_or_diagnostic(text):
    """Gives whether it was a model."""
    try:
        mdp = compile_text(text, limits=SMALL)
        mdp.dynamics_at((mdp.objective.horizon or 1) - 1)
        diagnostics, is_model = mdp.warnings, True
    except ModelError as error:
        diagnostics, is_model = error.diagnostics, False
        assert any(found.severity == "error" for found in diagnostics)
    lines = unify_line_ends(text).count("\n") + 1
    for found in diagnostics:
        words = f"{found.message} {found.hint}"
        assert re.fullmatch("[a-z]+(-[a-z]+)*", found.code)
        assert words.isprintable(), found
        assert not INTERNALS.search(words), found
        if span := found.span:
            assert (1, 1) <= span[:2] <= span[2:] and span.end_line <= lines, found
    return is_model


def main(seconds, seed=0):
    deadline, runs, models, failures = time.process_time() + seconds, 0, 0, set()
    while time.process_time() < deadline:
        text = mutated_model(random.Random(seed + runs))
        try:
            models += assert_model_or_diagnostic(text)
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            if (place.filename, place.lineno) not in failures:
                failures.add((place.filename, place.lineno))
                print(
                    f"seed {seed + runs}: {text.rstrip()!r}\n{traceback.format_exc()}", flush=True
                )
        runs += 1
    print(f"{runs} texts, {models} models, {len(failures)} distinct failures")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

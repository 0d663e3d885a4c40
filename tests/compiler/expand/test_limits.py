import json
import subprocess
import sys

import pytest

from mdpdsl import Limits
from tests.compiler.internals import compile_text
from tests.compiler.reading import refusals
from tests.needs import require

DOUBLING = "\n".join(f"param p{i + 1} = [p{i}, p{i}]" for i in range(60))
TOO_LARGE = [
    ("states", "state a: 0..10 ** 5; state b: 0..10 ** 5; where a == b; action go { }"),
    ("actions", "state x: bool; action go(a: 0..10 ** 12) when a == 0 { }"),
    ("actions", "state x: 0..9; action go(a: 0..9999, b: a..x + 9999) { }"),
    ("transitions", "state x: 0..10 ** 6; action go(a: 0..999) { }"),
    ("transitions", "state x: 0..10 ** 6; action go(a: 0..x // 2) when a == x { }"),
    ("transitions", "state x: 0..10 ** 6\n"
     "action go { d ~ uniform(0..999); x' = (x + d) % 1000001 }"),
    ("outcomes", "state x: bool; action go { d ~ uniform(0..10 ** 18); reward d }"),
    ("outcomes", "state x: bool; action go { d ~ poisson(1e300); reward d }"),
    ("outcomes", "state x: bool; action go { d ~ geometric(1e-12); reward d }"),
    ("outcomes", "state x: bool; action go { d ~ binomial(10 ** 18, 0.5); reward d }"),
    ("outcomes", "state x: bool\n"
     "action go { a ~ uniform(0..99999); b ~ uniform(0..99999); reward a * b }"),
    ("list-size", "state x: 0..9; action go { reward sum([i for i in 0..x * 10 ** 12]) }"),
    ("list-size", "param p = [[i * j for i in 0..10 ** 6] for j in 0..10 ** 6]\n"
     "state x: bool; action go { }"),
    ("list-size", "param p = [[i for i in 0..10 ** 6] for j in 0..10 ** 6]\n"
     "state x: bool; action go { }"),
    ("list-size", f"param p0 = [i for i in 0..99999]\n{DOUBLING}\nstate x: bool; action go {{ }}"),
]  # fmt: skip

UNDER_A_CAP = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
from mdpdsl import ModelError, loads
for text in json.load(sys.stdin):
    try:
        print(loads("discount 0.9\\n" + text))
    except ModelError as error:
        print(*{fault.code for fault in error.diagnostics})
"""


def test_refusals_come_before_the_memory_is_taken():
    require(sys.platform == "linux", "a cap on memory")
    texts = json.dumps([text for _, text in TOO_LARGE])
    run = subprocess.run(
        [sys.executable, "-c", UNDER_A_CAP], input=texts, capture_output=True, text=True
    )
    assert run.stdout.splitlines() == [f"limit-{name}" for name, _ in TOO_LARGE], run.stderr


@pytest.mark.parametrize(
    ("name", "needed"), [("states", 50), ("actions", 4), ("outcomes", 3), ("transitions", 600)]
)
def test_a_limit_is_exact(name, needed):
    text = """
        discount 0.9; state x: 0..99; where x < 50
        action go(a: 0..3) { x' ~ {x: 0.5, (x + a + 1) % 50: 0.25, (x + a + 9) % 50: 0.25} }
    """
    assert len(compile_text(text, limits=Limits(**{name: needed})).dynamics.successor) == 600
    assert [fault.code for fault in refusals(text, limits=Limits(**{name: needed - 1}))] == [
        f"limit-{name}"
    ]


def test_what_is_too_large_does_not_count_where_it_is_not_evaluated():
    mdp = compile_text("""
        discount 0.9; state x: 0..9
        action go {
          if x < 2 { d ~ uniform(0..x ** 18); reward d + len([i for i in 1..x ** 18]) }
        }
    """)
    assert mdp.dynamics.reward.tolist() == [0, 1.5, *[0] * 8]

"""A message names an option as its door spells it."""

import ast
import re
from pathlib import Path

import pytest

import mdpdsl
from tests.api.examples import example

NO_START = "param g = 0.9; discount g; states a, b; action go { a -> b; b -> a }"
TABLE = "state,action,next_state,probability,reward\na,go,a,1,1\n"


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda: example("gambler", limits=mdpdsl.Limits(states=5)), "`limits=Limits(states=...)`"),
        (lambda: mdpdsl.loads(NO_START, discount=0.5), "`params={'g': 0.5}`"),
        (lambda: mdpdsl.loads(TABLE), "`discount=G` (1 for the total reward), `horizon=N`"),
        (lambda: mdpdsl.plan(mdpdsl.loads(NO_START + "; start a, b")), "as in `state='a'`"),
        (lambda: mdpdsl.check(example("gambler")).to_csv(), "`to_json()`"),
    ],
)
def test_python_is_told_of_keywords(call, advice):
    with pytest.raises(mdpdsl.ModelError, match=re.escape(advice)):
        call()


def test_no_text_that_the_doors_share_holds_a_flag():
    package = Path(mdpdsl.__file__).parent
    found = []
    for file in package.rglob("*.py"):
        name = file.relative_to(package).as_posix()
        if name.startswith(("cli/", "service/")) or name == "core/doors.py":
            continue
        nodes = list(ast.walk(ast.parse(file.read_text(encoding="utf-8"))))
        exempt = [node.value for node in nodes if isinstance(node, ast.Expr)]  # docstrings
        exempt = [each for each in exempt if isinstance(each, ast.Constant)]
        for node in nodes:
            if isinstance(node, ast.keyword) and node.arg == "cli":
                exempt += ast.walk(node)
        texts = [n.value for n in set(nodes) - set(exempt) if isinstance(n, ast.Constant)]
        texts = [each for each in texts if each != "--"]  # a dashed line in a plot
        found += [(name, each) for each in texts if re.search(r"(^|[ `(])--([a-z]|$)", str(each))]
    assert not found

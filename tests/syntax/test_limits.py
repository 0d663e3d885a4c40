"""Each default limit refuses a model before the memory is taken."""

import json
import os
import re
import subprocess
import sys

from mdpdsl import Limits
from tests.needs import require
from tests.syntax.models import HEAD, ROOT, codes


def paying(amount, declarations=""):
    return f"{HEAD}{declarations}\naction a {{ reward {amount} }}"


def forty(formula):
    lines = [formula.format(f"f{i + 1}", f"f{i}") for i in range(40)]
    return "let f0(n) = n + 1\nlet first(a, b) = a\n" + "\n".join(lines)


def oversized():
    """The limit that refuses each model, and the model."""
    yield "source-bytes", HEAD + "#" * 2**25
    yield "tokens", HEAD + "param p = [" + "up," * 10**7 + "up]"
    yield "nesting", paying("(" * 10**6)
    yield "nesting", paying("- " * 10**6 + "x")
    yield "nesting", paying("x ** " * 10**6 + "x")
    yield "nesting", paying("not " * 150 + "true")
    yield "nesting", HEAD + "action a {" + "if true {" * 10**5
    yield (
        "nesting",
        paying("a0", "".join(f"let a{i} = a{i + 1} + 1\n" for i in range(999)) + "let a999 = x"),
    )
    yield "expansion", paying("x + " * 10**6 + "x")
    yield "expansion", paying("f40(x)", forty("let {0}(n) = {1}(n) + {1}(n)"))
    yield "nesting", paying("f40(x)", forty("let {0}(n) = {1}({1}(n))"))
    yield "expansion", paying("f40(x)", forty("let {0}(n) = first({1}(n + 1), {1}(n + 2))"))
    yield "list-size", paying("p[0]", "param p = [" + "1," * (10**7 + 1) + "1]")
    yield "list-size", paying("sum([i for i in 0..10 ** 12])")
    yield "list-size", paying("p[0][0]", "param p = [[i for i in 0..10 ** 6] for j in 0..10 ** 6]")
    yield "outcomes", HEAD + "action a { d ~ poisson(1e17); reward d }"
    yield "outcomes", HEAD + "action a { d ~ geometric(1e-12); reward d }"
    yield "list-size", HEAD + "action a { d ~ {i: 1e-12 for i in 1..10 ** 12}; reward d }"
    draws = "".join(f"{name} ~ uniform(1..9999); " for name in "def")
    yield "outcomes", HEAD + f"action a {{ {draws} x' = (d * e + f) * (d + e * f) % 3 }}"
    yield "actions", HEAD + "action a(n: 0..10 ** 12) { }"
    yield "actions", HEAD + "action a(n: 0..99999, m: 0..99999) { }"
    yield "horizon", "horizon 10 ** 12\nstate x: bool\naction a { }"
    yield "states", HEAD + "state y: 0..10 ** 12\naction a { }"
    yield "transitions", "discount 0.9\nstate x: 0..10 ** 6\naction a(n: 0..99999) { x' = n }"
    wide = "discount 0.9\nstate x: 0..10 ** 6\n"
    yield "transitions", wide + "action a { x' ~ uniform(0..x) }"


def refusals():
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (2 * 2**30, 2 * 2**30))
    return [(limit, codes(text)) for limit, text in oversized()]


def test_refusals_under_a_cap_of_two_gigabytes():
    require(sys.platform == "linux", "Linux, for its cap on memory,")
    script = f"import json, {__name__} as tests; print(json.dumps(tests.refusals()))"
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, env=environment, capture_output=True, timeout=600
    )
    assert done.returncode == 0, done.stderr.decode()
    found = json.loads(done.stdout)
    assert found == [[limit, [f"limit-{limit}"]] for limit, _ in found]


def test_tokens_are_counted_outside_plain_rows():
    few = Limits(tokens=1000)
    table = "discount 0.9; states a; action go {\n%s}"
    assert codes(table % ("a -> a prob 1/2000\n" * 2000), limits=few) == []
    formulas = "".join(f"a -> a prob 1/2000 reward {i} + 1\n" for i in range(2000))
    assert codes(table % formulas, limits=few) == ["limit-tokens"]
    assert codes(table % ("reward 1\n" * 2000), limits=few) == ["limit-tokens"]


def test_the_table_of_limits_has_the_defaults():
    rows = re.findall(
        r"`--max-([a-z-]+)` \| ([0-9,]+)(\w*)", (ROOT / "docs/language.md").read_text()
    )
    units = {"": 1, "MiB": 2**20, "GiB": 2**30}
    stated = {name.replace("-", "_"): int(n.replace(",", "")) * units[u] for name, n, u in rows}
    assert stated == vars(Limits())

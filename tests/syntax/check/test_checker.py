"""What names mean, and what is legal though it looks close to a fault."""

import numpy as np
import pytest

from tests.syntax.internals import compile_text
from tests.syntax.models import HEAD, codes, diagnostics, rewards

MARKET = "discount 0.9\nstate m: {slump, boom}\n"
TABLE = "discount 0.9\nstates low, up\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (HEAD + "let max(a, b) = a * b\naction a { reward max(x, 3) }", [0, 3, 6]),
        (HEAD + "param max = 1\naction a { reward max(x, max) }", [1, 1, 2]),
        (HEAD + "let f(x) = 2 * x\naction a { reward f(x + 1) }", [2, 4, 6]),
        (HEAD + "let f(n) = sum([i * n for i in 1..2])\naction a { reward f(f(x)) }", [0, 9, 18]),
        (HEAD + "param i = sum([i for i in 1..3])\naction a { reward i }", [6, 6, 6]),
        (HEAD + "action a() { reward x }\npolicy p = a()", [0, 1, 2]),
        (HEAD + "action a { reward x not in {0, 2}; reward x in [2] }", [0, 1, 1]),
        (HEAD + "action a { d ~ uniform(direction); reward d == up }", [0.25] * 3),
        (HEAD + "action a { d ~ uniform({1, 4}); reward d }", [2.5] * 3),
        (HEAD + 'action a { w ~ {"sun": 0.5, "rain": 0.5}; reward w == "sun" }', [0.5] * 3),
        (
            HEAD + "action a { if x > 0 { let y = 1; cost y } else { let y = 2; cost y } }",
            [-2, -1, -1],
        ),
        (HEAD + "action a { if x > 0 { x' = 0; reward x' + 1 }; if x == 0 { x' = 1 } }", [0, 1, 1]),
        (MARKET + "param p = [3, 5]\naction a { reward p[m] + 10 * p[boom] }", [53, 55]),
        (MARKET + "param p = [3, 5]\naction a { n ~ {boom: 1}; reward p[n] }", [5, 5]),
        (MARKET + "param p = [3, 5]\nlet f(s) = p[s]\naction a { reward f(m) }", [3, 5]),
        (MARKET + "let f(s) = s == boom or s == up\naction a { reward f(m) + f(left) }", [0, 1]),
        (MARKET + "param p = [[], [boom]]\naction a { reward m == p[1][0] }", [0, 1]),
        (MARKET + 'param mode = "a"\naction a { reward mode == "b" }', [0, 0]),
        (TABLE + "action a { reward 2 * low + (not low and up) }", [2, 1]),
        (TABLE + "param p = [3, 5]\naction a { reward p[up] }", [5, 5]),
        (TABLE + "param goal = up\naction a when not goal { reward 1 }\nterminal goal", [1]),
        (TABLE + "action a(n: 1..2) { low, up -> up reward n * low }", [1, 2, 0, 0]),
        ('discount 0.9\ngrid """S G"""\naction a { reward cell == G }', [0, 1]),
    ],
)
def test_meaning(text, expected):
    assert rewards(text) == expected


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (MARKET + 'let f(s) = s == "bom"\naction a { reward f(m) }', "impossible-symbol"),
        (MARKET + "action a { reward m in {boom, up} }", "impossible-symbol"),
        (MARKET + "action a(d: direction) { reward m == d }", "impossible-symbol"),
        (MARKET + "state n: {boom, slump}\naction a { reward [1, 2][boom] }", "ambiguous-index"),
        (MARKET + "action a { reward m < boom }", "wrong-type"),
        (HEAD + "action a { x' = x' + 1 }", "read-before-set"),
        (HEAD + "let y = x' + 1\naction a { reward y; x' = 0 }", "read-before-set"),
        (HEAD + "action a { if x > 0 { x' = 1 } else { x' = 2 }; x' = 0 }", "set-twice"),
        (HEAD + "state y: 0..2\nstart { y = x; x = 1 }\naction a { }", "read-before-set"),
        (HEAD + "action a(n: 0..1) { }\nalways { reward n }", "unknown-name"),
        (HEAD + "action a(x: 0..1) { }", "duplicate-name"),
        (HEAD + "state y: 0..x\naction a { }", "misplaced-read"),
        (HEAD + "action a { reward a }", "wrong-type"),
        (HEAD + "action a(n: 0..1) { }\npolicy p = a", "argument-count"),
    ],
)
def test_refusal(text, code):
    assert set(codes(text)) == {code}


def test_a_formula_in_a_start_block_reads_the_values_given_so_far():
    text = HEAD + "state y: 0..4\nlet twice = 2 * x\nstart { x = 2; y = twice }\naction a { }"
    mdp = compile_text(text)
    assert [mdp.states.label(state) for state in mdp.start.states] == ["x=2,y=4"]


@pytest.mark.parametrize("rule", ["rule", "if x == 1 then other else x"])
def test_in_a_policy_an_action_hides_a_variable(rule):
    text = HEAD + "let rule = [wait, other, wait][x]\naction x { }\naction other { }\n"
    mdp = compile_text(text + f"action wait {{ }}\npolicy p = {rule}")
    assert mdp.policies["p"].weights(0).reshape(3, 3)[:, 1].tolist() == [0, 1, 0]


PARAMS = """param n = 1; param twice = 2 * n; param on = false; param p = [[1], [2]]
param best = boom; discount 0.9; state m: {slump, boom}
action a { reward twice + 10 * on + 100 * p[m][0] + 1000 * (m == best) }"""


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"n": 2.5}, [105, 1205]),
        ({"twice": np.int32(7), "on": np.True_}, [117, 1217]),
        ({"p": np.array([[3.0], [4.0]])}, [302, 1402]),
        ({"best": "slump"}, [1102, 202]),
    ],
)
def test_overrides(params, expected):
    assert rewards(PARAMS, params=params) == expected


@pytest.mark.parametrize(
    "params",
    [
        *({"n": value} for value in ("two", True, None, [1], {}, float("nan"), 2**64, 1j)),
        *({"on": 1}, {"p": [1, 2]}, {"p": 3}, {"best": 3}, {"best": "bom"}),
    ],
    ids=str,
)
def test_an_override_keeps_the_type(params):
    assert "bad-param" in codes(PARAMS, params=params)


def test_an_unknown_override_names_the_nearest_param():
    (found,) = diagnostics(PARAMS, params={"twise": 1})
    assert (found.code, found.hint) == ("unknown-param", "did you mean `twice`?")


def test_overriding_the_discount():
    rest = "\nstate x: bool\naction a { }"
    assert compile_text("discount 0.9" + rest, discount=0.5).objective.discount == 0.5
    assert compile_text("horizon 3" + rest, discount=0.5).objective.discount == 0.5
    assert codes("average" + rest, discount=0.5) == ["conflicting-declarations"]
    assert codes("discount 0.9" + rest, discount=95) == ["bad-discount"]
    (found,) = diagnostics("param r = 0.1; let g = 1 - r; discount g" + rest, discount=0.5)
    assert found.code == "discount-reads-param" and "`params={'r': " in found.hint

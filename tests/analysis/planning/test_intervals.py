import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mdpdsl
from tests.internals import outcomes_of

HEAD = """discount 0.5; state x: -3..4; state on: bool; state way: direction
param table = [[1, -2.5], [4, 0, 3]]
"""


def reward_range(body):
    """The proved range, once it is seen to hold the reward of every outcome."""
    text = f"{HEAD}action go(n: 0..2) {{\n{body}\n}}"
    mdp = mdpdsl.loads(text)
    low, high = mdpdsl.loads(text, lazy=True).ranges.reward
    rewards = outcomes_of(mdp).reward
    assert low - 1e-12 * abs(low) <= rewards.min() and rewards.max() <= high + 1e-12 * abs(high)
    return low, high


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("reward 2 * x - n", (-8, 8)),
        ("cost abs(x)", (-4, 0)),
        ("reward if x > 9 then 100 else on", (0, 1)),
        ("if on { reward 1 } else if x < 9 { cost 2 } else { cost 50 }", (-2, 1)),
        ("reward table[on][0]", (-2.5, 4)),
        ("d ~ poisson(3); reward min(d, n)", (0, 2)),
        ("d ~ {k * k: 0.25 for k in 0..3}; reward d", (0, 9)),
        ("x' ~ uniform(0..1); reward clamp(x', 0, 2)", (0, 1)),
        ("reward way == turn_left(up)", (0, 1)),
        ("reward if x > 0 then log(x) else 0", (-math.inf, math.log(4))),
    ],
)
def test_ranges_are_tight_where_they_can_be(body, expected):
    assert reward_range(body) == pytest.approx(expected)


@pytest.mark.parametrize(
    "draw",
    [
        "poisson(40 * n)",
        "geometric(0.1 + n / 4)",
        "negative_binomial(7, 0.3)",
        "binomial(n + 3, 0.5)",
        "bernoulli(0.5)",
        "categorical(normalize([1, 2, n]))",
        "normal(x, 2, -5..n)",
        "gamma(2, 1, 0..9)",
        "between(x / 3)",
        "uniform(x..4 + n)",
    ],
)
def test_every_draw_is_bounded(draw):
    assert all(map(math.isfinite, reward_range(f"d ~ {draw}; reward d")))


def compound(inner):
    forms = [f"({{}} {op} {{}})" for op in ("+", "-", "*", "/", "//", "%", "**", "<", "==", ">=")]
    forms += [
        f"{name}({{}})" for name in ("abs", "floor", "ceil", "round", "sqrt", "exp", "log", "-")
    ]
    forms += ["min({}, {})", "max([{}, {}])", "clamp({}, {}, {})", "sum([{} + 0.5, {}])"]
    forms += ["(if {} < 1 and not on or x in 0..1 then {} else {})", "sum([{} for i in 0..2])"]
    return st.builds(str.format, st.sampled_from(forms), inner, inner, inner)


LEAVES = st.sampled_from(["x", "n", "on", "2", "3", "0.1", "(-1.5)", "(x + 5)", "len(table[on])"])


@settings(max_examples=300)
@given(st.recursive(LEAVES, compound, max_leaves=12))
def test_the_range_holds_any_formula(formula):
    try:
        low, high = reward_range(f"reward {formula}")
    except mdpdsl.ModelError:
        return
    assert low <= high


def test_values_have_the_sign_of_a_reward():
    text = """horizon 3 value x; minimize; state x: 1..5; terminal x == 5 value 7
    action go { cost step }; always { cost 1 }"""
    ranges = mdpdsl.loads(text, lazy=True).ranges
    assert [each[:2] for each in ranges] == [(-3, -1), (-7, -7), (-5, -1)]

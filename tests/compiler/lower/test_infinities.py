import math

import pytest

import mdpdsl
from tests.compiler.internals import compile_text
from tests.compiler.reading import refusals, reward_of


@pytest.mark.parametrize(
    ("body", "reward"),
    [
        ("reward log(x - 3)", -math.inf),
        ("cost inf; reward 5", -math.inf),
        ("reward min(inf, 2)", 2),
        ("d ~ {0: 0, 1: 1}; reward log(d)", 0),
        ("d ~ {0: 1e-200, 1: 1}; reward 7 + 0.5 * log(d)", -math.inf),
        ("d ~ binomial(2, 0.5); if d > 0 { cost 4 * d - log(d) }", -4 + math.log(2) / 4),
        ("d ~ poisson(2); cost if d > 30 then inf else 1", -math.inf),
    ],
)
def test_expected_reward(body, reward):
    assert reward_of(body) == pytest.approx(reward)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("action a { reward inf }", "infinite-reward"),
        ("action a { cost log(x) }", "infinite-reward"),
        ("action a { cost exp(1000 + x) }", "infinite-reward"),
        ("action a { cost exp(1000) }", "infinite-reward"),
        ("action a { reward 0 * log(x) }", "not-a-number"),
        ("terminal x == 0 value inf; action a { }", "infinite-reward"),
        ("action a { d ~ poisson(1); if d > 900 { cost inf } }", "heavy-tail"),
        (
            "terminal x == 1 value -inf; action a { d ~ poisson(1); x' = d > 900 }",
            "chance-underflow",
        ),
    ],
)
def test_refused(text, code):
    assert [each.code for each in refusals(f"discount 0.9; state x: 0..1; {text}")] == [code]


def test_a_name_hides_the_constant():
    assert reward_of("reward inf", "param inf = 3") == 3


def test_ruin_at_a_later_step_counts():
    text = "horizon 3; state x: 0..1; action a { reward log(2 - step + x) }"
    assert mdpdsl.solve(compile_text(text)).values == pytest.approx([-math.inf, math.log(6)])


@pytest.mark.parametrize("given", [math.inf, "inf", "Infinity"])
def test_a_param_may_be_infinite(given):
    mdp = mdpdsl.loads("param fine = 1; discount 0; states s; action a { cost fine }")
    assert mdpdsl.check(mdp.recompile({"fine": given}, None)).to_dict()["params"] == {
        "fine": "Infinity"
    }
    assert mdpdsl.solve(mdp, params={"fine": given}).value("s") == -math.inf

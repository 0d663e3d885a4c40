"""Rare outcomes that decide an answer, against closed forms and scipy's distributions."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import mdpdsl
from tests.compiler.reading import choices_of, refusals, reward_of
from tests.internals import outcomes_of

OBJECTIVES = ["discount 0.9", "discount 1", "horizon 3", "average"]


def exactly(expected):
    return pytest.approx(expected, rel=1e-11, abs=0)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("d ~ geometric(0.5); reward 1.9 ** d", 10),
        ("d ~ poisson(2); reward 10.0 ** d", math.exp(18)),
        ("d ~ negative_binomial(2.5, 0.5); reward 1.8 ** d", 5**2.5),
        ("d ~ poisson(1); reward d >= 100", stats.poisson(1).sf(99)),
        ("d ~ poisson(1); reward 1 + 1e40 * (d > 30)", 1 + 1e40 * stats.poisson(1).sf(30)),
        ("d ~ poisson(400); reward d < 30", stats.poisson(400).cdf(29)),
        ("d ~ geometric(0.5); e ~ binomial(d, 0.5); reward 2.8 ** e", 10),
        ("d ~ poisson(1); if d > 25 { e ~ uniform(1..3); reward e }", 2 * stats.poisson(1).sf(25)),
    ],
)
def test_a_reward_in_the_tail_counts(objective, body, expected):
    text = f"{objective}; state x: 0..0; action a {{ {body} }}"
    mdp = mdpdsl.loads(text)
    outcomes = outcomes_of(mdp, np.array([0]))
    assert mdp.dynamics.reward[0] == exactly(expected)
    assert outcomes.reward @ outcomes.probability == exactly(expected)
    assert mdpdsl.loads(text, lazy=True).expand(np.array([[0]])).reward[0] == exactly(expected)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("threshold", [20, 120])
def test_a_successor_in_the_tail_is_reached(objective, threshold):
    mdp = mdpdsl.loads(f"""{objective}; state won: bool; start not won; reachable
        action try {{ d ~ poisson(1); won' = won or d >= {threshold}; reward won }}""")
    chance = choices_of(mdp)["won=false", "try"][1]["won=true"]
    assert chance == exactly(stats.poisson(1).sf(threshold - 1))


@pytest.mark.parametrize("objective", ["discount 0.5", "horizon 1"])
def test_a_huge_value_behind_the_tail_counts_beside_ordinary_rewards(objective):
    text = f"""{objective}; state lost: bool; start not lost; terminal lost value -1e60
        action a {{ d ~ poisson(1); lost' = d // 46 > 0; reward 1 }}"""
    chances = choices_of(mdpdsl.loads(text))["lost=false", "a"][1]
    assert chances["lost=true"] == exactly(stats.poisson(1).sf(45))


def test_plan_brackets_a_long_tail():
    text = "discount 0.9; states s; start s; action a { d ~ geometric(0.5); reward 1.9 ** d }"
    result = mdpdsl.plan(mdpdsl.loads(text, lazy=True), upper=200).to_dict()
    assert result["lower"] - 1e-9 <= 100 <= result["upper"] + 1e-9
    assert result["lower"] > 99.9


def test_a_start_keeps_its_tail():
    mdp = mdpdsl.loads("""discount 0.5; state x: 0..60; start { d ~ poisson(1); x = min(d, 60) }
        action a { reward 1e80 * (x == 60) }""")
    assert mdp.start.probability[-1] == exactly(stats.poisson(1).sf(59))


def test_a_policy_is_worth_its_tail():
    mdp = mdpdsl.loads("""discount 0.9; states s; start s; action rest { reward 20 }
        action play { d ~ geometric(0.5); reward 1.9 ** d }; policy bold = play""")
    assert mdpdsl.evaluate(mdp, "bold").start_value == pytest.approx(100)


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("d ~ geometric(0.5); reward 2.0 ** d", "heavy-tail"),
        ("d ~ geometric(0.5); reward 1.98 ** d", "heavy-tail"),
        ("d ~ geometric(0.5); reward if d > 1500 then 3.0 ** d else 1", "heavy-tail"),
        ("d ~ geometric(0.5); reward 3.0 ** d", "infinite-reward"),
        ("d ~ poisson(1); x' = d", "illegal-successor"),
    ],
)
def test_a_tail_without_a_known_worth_is_refused(body, code):
    assert code in {
        f.code for f in refusals(f"discount 0.9; state x: 0..50; action a {{ {body} }}")
    }


DOORS = [
    "d ~ poisson(1); let door = d >= 5000",
    "d ~ poisson(1); let door = d // 5000 == 1",
    "d ~ poisson(2000); let door = d == 0",
    "d ~ geometric(0.5); let door = d == 1200",
    "d ~ binomial(2000, 0.5); let door = d == 2000",
    "d ~ normal(0, 1, -99..99); let door = d < -60",
    "d ~ gamma(1, 1, 0..2000); let door = d > 1000",
    "d ~ bernoulli(1e-200); e ~ bernoulli(1e-200); let door = d and e",
]


@pytest.mark.parametrize("door", DOORS)
@pytest.mark.parametrize(
    "rest",
    [
        "won' = door }; discount 1; terminal won value 1",
        "won' = door }; discount 1; terminal won value 1; reachable",
        "won' = won or door; reward won }; average",
        "won' = door; cost 1 }; discount 1; terminal won",
    ],
)
def test_a_door_too_rare_to_compute_is_refused(door, rest):
    text = f"state won: bool; start not won; action a {{ {door}; {rest}"
    assert [fault.code for fault in refusals(text)] == ["chance-underflow"]
    with pytest.raises(mdpdsl.ModelError, match="too small to compute"):
        mdpdsl.loads(text, lazy=True).expand(np.array([[0]]))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "average; state x: 0..400; start x == 0\n"
            "action a { d ~ poisson(2); x' = min(d, 400); reward x }",
            2,
        ),
        (  # each of 1,200 items is kept with the chance 1/2 at each step
            "discount 1; state x: 0..1200; start x == 1200; terminal x == 0\n"
            "action a { x' ~ binomial(x, 0.5); cost x }",
            -2400,
        ),
    ],
)
def test_chances_that_underflow_are_harmless_where_no_state_is_stranded(text, expected):
    assert mdpdsl.solve(mdpdsl.loads(text)).start_value == pytest.approx(expected)


def test_an_ordinary_inventory_lists_few_outcomes():
    mdp = mdpdsl.loads("""discount 0.99; state stock: 0..300
        action order(units: 0..300 - stock) {
          demand ~ poisson(4)
          stock' = max(stock + units - demand, 0)
          reward 5 * min(stock + units, demand) - 2 * units - max(demand - stock - units, 0)
        }""")
    assert np.diff(mdp.dynamics.outcome_start).max() < 40
    assert reward_of("d ~ poisson(900); reward min(d, x)") == exactly(3)


def compound(inner):
    forms = ["({} + {})", "({} - {})", "min({}, {})", "max({}, {})", "({} >= {})", "({} == {})"]
    forms += ["(-2 * {})", "({} % 7)", "(if {} < 9 then {} else 1)"]
    return st.builds(str.format, st.sampled_from(forms), inner, inner)


@pytest.mark.filterwarnings("ignore:.*never used")
@settings(max_examples=50)
@given(st.recursive(st.sampled_from(["d", "d", "e", "x", "3", "40"]), compound, max_leaves=6))
def test_a_tail_is_merged_only_where_the_successor_has_settled(formula):
    def table(d, e):
        return choices_of(
            mdpdsl.loads(f"""discount 0.5; state x: -3..3
            action a {{ d ~ {d}; e ~ {e}; x' = clamp({formula}, -3, 3) }}""")
        )

    def written(chance):
        return f"{{k: {chance} * {1 - chance} ** k for k in 0..300}}"

    found, expected = table("geometric(0.5)", "geometric(0.75)"), table(*map(written, (0.5, 0.75)))
    for key, (_, chances) in expected.items():
        assert found[key][1] == pytest.approx(chances, rel=1e-9, abs=1e-80)


@pytest.mark.filterwarnings("ignore::mdpdsl.ModelWarning")
def test_a_sweep_over_the_discount_keeps_the_tail_that_each_needs():
    mdp = mdpdsl.loads("""discount 0.5; state x: 0..40; start x == 0; terminal x >= 25
        action wait { count ~ poisson(1); x' = min(count, 40); reward 1 }""")
    discounts, ending = [0.5, 1 - 1e-15, 1], stats.poisson.sf(24, 1)
    runs = mdpdsl.sweep(mdp, vary={"discount": discounts}).to_dict()["runs"]
    expected = [1 / (1 - each + each * ending) for each in discounts]
    assert [run["start_value"] for run in runs] == pytest.approx(expected, rel=1e-8)
    assert " 2.000000 " in mdpdsl.sweep(mdp, vary={"discount": discounts}).to_text()

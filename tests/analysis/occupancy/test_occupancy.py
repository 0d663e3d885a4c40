import numpy as np
import pytest
from hypothesis import given, settings

import mdpdsl
from tests.analysis.helpers import STEP_DEPENDENT, as_json, model, small_models, text_of
from tests.analysis.internals import policy_matrix


def occupancy_of(mdp, **options):
    return as_json(mdpdsl.explain(mdp, **options))["occupancy"]


def test_timid_play_ends_as_the_gamblers_ruin_formula_says():
    p, start, goal = 0.6, 3, 20
    found = occupancy_of(model("gambler"), params={"p_heads": p, "goal": goal}, start="capital=3")
    ratio = (1 - p) / p
    wins = (1 - ratio**start) / (1 - ratio**goal)
    assert found["endings"] == pytest.approx({"capital=20": wins, "capital=0": 1 - wins})
    assert found["expected_steps"] == pytest.approx((goal * wins - start) / (2 * p - 1))


@pytest.mark.parametrize("start", [0, 2999])
def test_a_long_queue_is_geometric_wherever_it_starts(start):
    text = f"""average; state n: 0..2999; start n == {start}
    action wait {{ n' ~ {{min(n + 1, 2999): 0.4, max(n - 1, 0): 0.6}} }}"""
    found = occupancy_of(mdpdsl.loads(text))
    assert [found["stationary"][f"n={n}"] for n in range(20)] == pytest.approx(
        [(2 / 3) ** n / 3 for n in range(20)]
    )
    assert found["variables"]["n"]["mean"] == pytest.approx(2)


def test_each_future_gets_its_chance():
    found = occupancy_of(model("two_futures"), start="fork")
    assert found["stationary"] == pytest.approx({"lean": 0.5, "fat": 0.5})
    assert (found["recurrent_classes"], found["visits"]) == (2, {"fork": 1})
    assert found["expected_steps"] == "Infinity"


def test_a_periodic_chain_has_shares_too():
    assert occupancy_of(model("periodic_average"))["stationary"] == pytest.approx(
        {"a": 0.5, "b": 0.5}
    )


def test_the_stationary_shares_earn_the_gain_without_structure_to_exploit():
    mdp = mdpdsl.loads(text_of("scramble").replace("discount 0.99", "average"), params={"n": 3000})
    explanation = mdpdsl.explain(mdp, max_rules=1)
    rewards = mdp.dynamics.reward[mdp.dynamics.taking(explanation.answer.policy)]
    earned = explanation.occupancy.stationary @ rewards
    assert earned == pytest.approx(explanation.answer.start_value, abs=1e-6)


def test_a_horizon_agrees_with_simulation():
    for mdp in (model("seat_pricing"), mdpdsl.loads(STEP_DEPENDENT)):
        found, lengths = occupancy_of(mdp), mdpdsl.simulate(mdp).lengths
        assert found["expected_steps"] == pytest.approx(lengths.mean(), rel=0.01)
        assert sum(found["endings"].values()) + found["unended"] == pytest.approx(1)


def test_moves_too_rare_for_doubles_give_no_wrong_numbers():
    text = """discount 0.5; states a, b, over; start a; terminal over
    action go { a -> b; b -> a prob 1; b -> over prob 1e-20 }"""
    result = as_json(mdpdsl.explain(mdpdsl.loads(text)))
    assert result["occupancy"] is None and "too rare" in result["notes"][0]


@pytest.mark.parametrize("half", [10, 200])
def test_two_wells_share_the_time_or_nothing_is_said(half):
    text = f"""discount 0.5; state x: -{half}..{half}; start x == {half}
    let up = if x == 0 then 0.5 else if x > 0 then 0.7 else 0.3
    action drift {{ x' ~ {{min(x + 1, {half}): up, max(x - 1, -{half}): 1 - up}} }}"""
    found = occupancy_of(mdpdsl.loads(text))
    assert (found is None and half > 10) or abs(found["variables"]["x"]["mean"]) < 1e-6


def test_a_well_that_takes_ages_to_reach_still_has_the_long_run():
    text = """discount 0.9; state x: 0..299; start x == 0
    let up = if x < 100 then 0.45 else 0.55
    action drift { x' ~ {min(x + 1, 299): up, max(x - 1, 0): 1 - up} }"""
    explanation = mdpdsl.explain(mdpdsl.loads(text))
    result = as_json(explanation)
    assert result["occupancy"]["stationary"]["x=299"] == pytest.approx(1 - 0.45 / 0.55)
    assert result["occupancy"]["settling_steps"] > 1e9
    assert next(iter(result["discounted_share"])) == "x=0"
    assert "weighted by its discount" in explanation.to_text()


def test_the_discounted_shares_earn_the_start_value():
    share = as_json(mdpdsl.explain(model("recycling_robot")))["discounted_share"]
    assert 4 * share["high"] / (1 - 0.9) == pytest.approx(4000 / 127)


@settings(max_examples=40)
@given(small_models("discount 0.8"))
def test_the_long_run_is_a_high_power_of_the_lazy_chain(text):
    mdp = mdpdsl.loads(text)
    explanation = mdpdsl.explain(mdp)
    matrix = policy_matrix(explanation.answer)
    limit = np.linalg.matrix_power((matrix + np.eye(len(matrix))) / 2, 2**16)[0]
    found = explanation.occupancy
    assert found.stationary + found.endings == pytest.approx(limit, abs=1e-9)

import pytest
from hypothesis import given, settings

import mdpdsl
from tests.analysis.helpers import STEP_DEPENDENT, any_small_model, as_json, model
from tests.analysis.internals import backup as backup_module


def backup_of(mdp, state, **options):
    return as_json(mdpdsl.explain(mdp, state=state, **options))["backup"]


def assert_adds_up(backup):
    for action in backup["actions"]:
        outcomes = action["outcomes"]
        total = sum(
            each["probability"] * (each["reward"] + backup["discount"] * float(each["value"]))
            for each in outcomes
        )
        assert sum(each["probability"] for each in outcomes) == pytest.approx(1)
        assert total - backup.get("gain", 0) == pytest.approx(float(action["q"]), abs=1e-8)


def test_each_outcome_has_its_own_reward():
    backup = backup_of(model("recycling_robot"), "low")
    high, low = 4000 / 127, 3600 / 127
    search = backup["actions"][0]
    assert [tuple(each.values()) for each in search["outcomes"]] == [
        ("low", pytest.approx(0.6), 4, pytest.approx(low)),
        ("high", pytest.approx(0.4), -3, pytest.approx(high)),
    ]
    assert (backup["action"], backup["runner_up"]) == ("recharge", "search")
    assert backup["margin"] == pytest.approx(low - 1.2 - 0.9 * (0.6 * low + 0.4 * high), abs=1e-5)


def test_outcomes_are_merged_by_successor_and_reward():
    (roll,) = backup_of(model("repeated_successor"), "here")["actions"]
    assert sorted((each["state"], each["reward"]) for each in roll["outcomes"]) == [
        ("here", 0),
        ("here", 3),
        ("over", 0),
    ]
    up = backup_of(model("slippery_grid"), "row=0,col=0")["actions"][0]
    assert [each["probability"] for each in up["outcomes"]] == pytest.approx([0.9, 0.1])


def test_costs_keep_their_sign_and_infinities_are_strings():
    backup = backup_of(model("dead_end"), "fork")
    assert [(each["q"], each["reward"]) for each in backup["actions"]] == [("Infinity", 1), (5, 5)]
    assert backup["margin"] == "Infinity"


def test_a_worse_gain_decides_before_the_q_value():
    backup = backup_of(model("two_futures"), "fork")
    assert backup["gain"] == pytest.approx(2.5) and backup["action"] == "gamble"
    text = """average; states fork, lean, fat
    action grab { fork -> lean reward 100; lean -> lean reward 1; fat -> fat reward 4 }
    action wait { fork -> fat }"""
    backup = backup_of(mdpdsl.loads(text), "fork")
    assert (backup["action"], backup["margin_of"]) == ("wait", "gain")
    assert backup["margin"] == pytest.approx(3)


def test_a_later_step_has_its_own_actions_and_values():
    mdp = mdpdsl.loads(STEP_DEPENDENT)
    backup = backup_of(mdp, "stock=1", step=5)
    assert [each["action"] for each in backup["actions"]] == ["buy(0)", "buy(1)"]
    assert backup["value"] == pytest.approx(mdpdsl.solve(mdp).value("stock=1", step=5))
    assert_adds_up(backup)


def test_a_terminal_state_has_no_actions():
    backup = backup_of(model("gambler"), "capital=100")
    assert (backup["value"], backup["actions"], backup["margin"]) == (1, [], None)


@pytest.mark.parametrize("most", [backup_module.MOST_OUTCOMES_LISTED, 50])
def test_too_many_outcomes_still_add_up(monkeypatch, most):
    monkeypatch.setattr(backup_module, "MOST_OUTCOMES_LISTED", most)
    backup = backup_of(model("car_rental"), "first=2,second=1")
    assert sum(len(each["outcomes"]) for each in backup["actions"]) <= most
    assert_adds_up(backup)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"state": "unsold=13"}, "not a value"),
        ({"state": "unsold=1", "step": 15}, "no step 15"),
        ({"step": 1}, "needs `state`"),
        ({"state": "unsold=1", "max_rules": 2}, "takes no"),
    ],
)
def test_wrong_options_are_refused(options, words):
    with pytest.raises(mdpdsl.ModelError, match=words):
        mdpdsl.explain(model("seat_pricing"), **options)


@settings(max_examples=40)
@given(any_small_model)
def test_the_backup_of_a_random_model_adds_up(text):
    assert_adds_up(backup_of(mdpdsl.loads(text), "s0"))

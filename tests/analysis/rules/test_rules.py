import numpy as np
import pytest
from hypothesis import given, settings

import mdpdsl
from tests.analysis.helpers import (
    EXAMPLES,
    STEP_DEPENDENT,
    TRAPS,
    any_small_model,
    as_json,
    model,
    text_of,
)
from tests.analysis.internals import wording


def lines(explanation):
    return [f"{rule.condition} -> {rule.action}" for rule in explanation.rules]


def declared_loss(text, explanation, **options):
    """The worst loss of the printed declaration, found by loading it and calling `evaluate`."""
    mdp = mdpdsl.loads(f"{text}\n{explanation.declaration}", **options)
    name = explanation.declaration.split()[1]
    own, best = mdpdsl.evaluate(mdp, name).values, mdpdsl.solve(mdp).values
    return np.abs(own[own != best] - best[own != best]).max(initial=0.0)


def best_action_is(variables, expression, actions="0..9"):
    """A one-step model in which only the action `expression` pays."""
    return f"discount 0\n{variables}\naction pick(a: {actions}) {{ reward a == ({expression}) }}"


@pytest.mark.parametrize("path", EXAMPLES + TRAPS, ids=lambda path: path.stem)
def test_the_declaration_loads_and_earns_the_optimum(path):
    text = path.read_text("utf-8")
    explanation = mdpdsl.explain(mdpdsl.loads(text))
    assert as_json(explanation)["optimal"]
    assert declared_loss(text, explanation) < 1e-5


def test_inventory_is_two_rules_with_an_argument_that_follows_the_stock():
    explanation = mdpdsl.explain(model("inventory"))
    policy = explanation.answer.policy
    units = explanation.answer.mdp.actions.arguments[policy, 0]
    last = np.flatnonzero(units).max()
    assert lines(explanation)[-1] == f"stock {last + 1}..500 -> order(0)"
    assert any(line.endswith(f"-> order({units[0]} - stock)") for line in lines(explanation))
    assert len(explanation.rules) <= 4
    assert declared_loss(text_of("inventory"), explanation) < 1e-5


def test_ties_turn_the_gamblers_spikes_into_bold_play():
    assert lines(mdpdsl.explain(model("gambler"))) == [
        "capital 1..50 -> bet(capital)",
        "capital 51..99 -> bet(100 - capital)",
    ]


def test_a_tie_that_never_collects_is_not_used():
    explanation = mdpdsl.explain(model("gambler"), params={"least_stake": 0})
    assert "bet(0)" not in [rule.action for rule in explanation.rules]
    assert len(explanation.rules) <= 4
    assert declared_loss(text_of("gambler"), explanation, params={"least_stake": 0}) < 1e-5


@pytest.mark.parametrize(
    ("variables", "expression", "actions", "expected"),
    [
        ("state x: 0..3\nstate y: 0..4", "9 - x - y", "0..9", "pick(9 - x - y)"),
        ("state x: 0..3\nstate y: 0..4", "x - y", "-9..9", "pick(x - y)"),
        ("state x: 2..7", "-x - 1", "-9..9", "pick(-x - 1)"),
        ("state x: 2..7", "x + 2", "0..9", "pick(x + 2)"),
        (
            "state x: 0..2; state y: 0..2; state z: 0..2",
            "7 - x - y - z",
            "0..9",
            "pick(7 - x - y - z)",
        ),
        ("state on: bool\nstate x: 0..2", "not on", "bool", "pick(not on)"),
        ("state facing: direction\nstate x: 0..2", "facing", "direction", "pick(facing)"),
    ],
)
def test_arguments_that_follow_the_state(variables, expression, actions, expected):
    text = best_action_is(variables, expression, actions)
    explanation = mdpdsl.explain(mdpdsl.loads(text))
    assert [rule.action for rule in explanation.rules] == [expected]
    assert declared_loss(text, explanation) < 1e-9


def test_two_arguments_follow_two_variables():
    text = """discount 0
    state x: 0..4; state y: 0..4
    action fill(a: 0..6, b: 0..6) { reward a == 6 - x and b == y + 1 }"""
    assert lines(mdpdsl.explain(mdpdsl.loads(text))) == ["always -> fill(6 - x, y + 1)"]


def test_symbols_are_grouped_and_quoted():
    text = """discount 0
    let left = up
    state sku: {"SKU 7", plain, "if", "a \\"b\\""}
    state n: 0..1
    action send(way: direction) { reward way == (if sku in {plain, "if"} then "left" else up) }
    policy explained = send(up)"""
    explanation = mdpdsl.explain(mdpdsl.loads(text))
    assert lines(explanation)[1] == 'sku {plain, "if"} -> send(left)'
    assert declared_loss(text, explanation) < 1e-9


def test_an_action_whose_name_needs_quotes():
    text = 'discount 0\nstate x: 0..1\naction "sit tight" { reward x }\naction go { reward 1 - x }'
    assert declared_loss(text, mdpdsl.explain(mdpdsl.loads(text))) < 1e-9


def test_hundreds_of_ranges_stay_within_the_nesting_limit():
    text = best_action_is("state x: 0..599", "x * x % 7")
    explanation = mdpdsl.explain(mdpdsl.loads(text))
    assert len(explanation.rules) > 200
    assert declared_loss(text, explanation) < 1e-9


def test_a_very_deep_tree_stays_within_the_nesting_limit():
    text = best_action_is(
        "state x: 0..119\nstate y: 0..119\nwhere x < 3 or y < 3 or x == y", "min(x, y) % 2"
    )
    staircase = best_action_is("state x: 0..69\nstate y: 0..69", "min(x, y) % 2", "0..1")
    for each in (text, staircase):
        assert declared_loss(each, mdpdsl.explain(mdpdsl.loads(each))) < 1e-9


@pytest.mark.parametrize("name", ["car_rental", "taxi", "blackjack"])
def test_a_tree_that_is_declared_in_pieces_means_the_same(monkeypatch, name):
    monkeypatch.setattr(wording, "_MOST_NESTED", 2)
    assert declared_loss(text_of(name), mdpdsl.explain(model(name))) < 1e-5


def test_rules_over_a_horizon_read_the_step():
    explanation = mdpdsl.explain(mdpdsl.loads(STEP_DEPENDENT))
    assert any("step" in rule["where"] for rule in as_json(explanation)["rules"])
    assert declared_loss(STEP_DEPENDENT, explanation) < 1e-9


@pytest.mark.parametrize(
    ("old", "new"), [("unsold", "step"), ("model seat_pricing", "let step = 1")]
)
def test_a_models_own_step_is_not_taken_for_the_time(old, new):
    text = text_of("seat_pricing").replace(old, new)
    explanation = mdpdsl.explain(mdpdsl.loads(text))
    assert as_json(explanation)["optimal"]
    assert explanation.declaration is None
    with pytest.raises(mdpdsl.ModelError, match="hides"):
        mdpdsl.explain(mdpdsl.loads(text), declaration=True)


@pytest.mark.parametrize("name", ["slippery_grid", "car_rental", "seat_pricing", "maintenance"])
def test_fewer_rules_lose_what_they_say(name):
    losses = []
    for most in (2, 3, 8):
        explanation = mdpdsl.explain(model(name), max_rules=most)
        assert len(explanation.rules) <= most
        assert explanation.loss == pytest.approx(
            declared_loss(text_of(name), explanation), abs=1e-5
        )
        losses.append(explanation.loss)
    assert losses[0] >= losses[1] >= losses[2] and losses[0] > losses[2]


def test_one_rule_is_an_action_that_every_state_has():
    explanation = mdpdsl.explain(model("car_rental"), max_rules=1)
    assert lines(explanation) == ["always -> transfer(0)"]


def test_too_few_rules_for_the_available_actions_are_refused():
    text = "discount 0.5\nstate x: 0..1\naction a when x == 0 {}\naction b when x == 1 {}"
    with pytest.raises(mdpdsl.ModelError, match="ask for 2"):
        mdpdsl.explain(mdpdsl.loads(text), max_rules=1)


def test_a_policy_without_structure_is_summed_up_with_its_loss():
    explanation = mdpdsl.explain(mdpdsl.loads(text_of("scramble"), params={"n": 8000}))
    result = as_json(explanation)
    assert not result["optimal"] and result["loss"] > 1 and len(result["rules"]) <= 20
    assert "more than 2,000 rules" in result["notes"][0]


def test_a_model_from_arrays():
    stay, swap = np.eye(4), np.eye(4)[::-1]
    mdp = mdpdsl.from_arrays([stay, swap], np.array([[0, 0], [0, 0], [1, 0], [1, 0]]), discount=0.5)
    explanation = mdpdsl.explain(mdp)
    assert [rule.condition for rule in explanation.rules] == ["state 0..1", "state 2..3"]
    assert mdpdsl.evaluate(mdp, explanation.policy).values == pytest.approx([1, 1, 2, 2])


def test_a_model_with_nothing_to_decide():
    result = as_json(
        mdpdsl.explain(mdpdsl.loads("discount 1\nstate x: 0..1\nterminal true\naction a {}"))
    )
    assert result["rules"] == [] and result["occupancy"]["expected_steps"] == 0


@settings(max_examples=60)
@given(any_small_model)
def test_rules_of_random_models_lose_what_they_say(text):
    mdp = mdpdsl.loads(text)
    exact = mdpdsl.explain(mdp)
    assert as_json(exact)["optimal"] and declared_loss(text, exact) < 1e-5
    assert mdpdsl.evaluate(mdp, exact.policy).values == pytest.approx(exact.answer.values, abs=1e-5)
    try:
        short = mdpdsl.explain(mdp, max_rules=2)
    except mdpdsl.ModelError as error:
        assert error.diagnostics[0].code == "too-few-rules"
    else:
        assert short.loss == pytest.approx(declared_loss(text, short), abs=1e-5)

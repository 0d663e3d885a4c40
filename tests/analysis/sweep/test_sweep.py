import csv
import io
import weakref
from dataclasses import replace

import numpy as np
import orjson
import pytest

import mdpdsl
from tests.analysis.helpers import as_json, model, text_of
from tests.analysis.internals import join_sweeps, run_task, split_sweep


def runs_of(name, vary, **options):
    return as_json(mdpdsl.sweep(model(name), vary, **options))["runs"]


def test_it_finds_where_jumping_into_the_pit_begins():
    runs = runs_of("slippery_grid", {"step_reward": "0:-1:21"})
    jump = {"state": "row=2,col=6", "to": "go(up)"}
    (at,) = [
        at for at, run in enumerate(runs) if any(jump.items() <= c.items() for c in run["changes"])
    ]
    before, after = (
        mdpdsl.solve(model("slippery_grid"), params=r["params"]) for r in runs[at - 1 : at + 1]
    )
    assert before.action("row=2,col=6") != "go(up)" == after.action("row=2,col=6")


def test_a_lower_discount_makes_the_agent_short_sighted():
    runs = runs_of("slippery_grid", {"discount": "0.99,0.9,0.5,0.1"}, include="values")
    # How far the goal's pull reaches: the cells that are clearly better off than walking for ever.
    reach = [
        sum(
            value > 0.01 - 0.04 / (1 - run["params"]["discount"])
            for value in run["values"].values()
        )
        for run in runs
    ]
    assert reach[0] == reach[1] > reach[2] > reach[3]
    assert all(run["policy_changes"] for run in runs[1:])
    # The robot, once short-sighted, searches on a low battery rather than recharge.
    robot = runs_of("recycling_robot", {"discount": [0.9, 0.1]})
    assert robot[1]["changes"] == [{"state": "low", "from": "recharge", "to": "search"}]


def test_the_gamblers_values_lie_below_on_and_above_the_diagonal():
    runs = mdpdsl.sweep(model("gambler"), {"p_heads": "0.25,0.5,0.75"}).runs
    below, on, above = (run.solved.values[1:-1] - np.arange(1, 100) / 100 for run in runs)
    assert below.max() < -1e-3 and np.abs(on).max() < 1e-6 and above.min() > 1e-3


@pytest.mark.parametrize(
    ("name", "vary"),
    [
        ("gambler", {"p_heads": "0.3:0.6:4", "goal": "8,12"}),
        ("maintenance", {"worst": "3:12:10"}),
        ("seat_pricing", {"fare": "[60,90,140],[70,90,100]", "discount": "0.8,1"}),
        ("slippery_grid", {"discount": "0:1:6", "slip": [0, 0.3]}),
    ],
)
def test_each_run_is_what_solve_gives(name, vary):
    for run in runs_of(name, vary):
        params = dict(run["params"])
        discount = params.pop("discount", None)
        alone = mdpdsl.solve(model(name), params=params, discount=discount)
        assert run["start_value"] == pytest.approx(alone.start_value, abs=2e-6)


@pytest.mark.parametrize(
    ("name", "text", "values"),
    [
        ("p", "0:1:11", [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]),
        ("p", " 1/4 , 0.5 ", [0.25, 0.5]),
        ("p", "[0.1, 0.2]", [0.1, 0.2]),
        ("p", np.linspace(0, 1, 3), [0, 0.5, 1]),
        ("size", "1:10:3", [1, 6, 10]),
        ("size", "3:1:9", [3, 2, 1]),
        ("size", range(2, 4), [2, 3]),
        ("bonus", "0:1:3", [0, 0.5, 1]),
        ("bonus", "0.0:3:3", [0, 1.5, 3]),
        ("mode", "calm,wild", ["calm", "wild"]),
    ],
)
def test_ways_to_give_values(name, text, values):
    mdp = mdpdsl.loads("""discount 0.5; param p = 0.5; param size = 2; param bonus = 1
    param mode = calm; state x: 0..size; state mood: {calm, wild}
    action a { reward p + bonus * (mood == mode) }""")
    runs = mdpdsl.sweep(mdp, {name: text}).runs
    assert [run.params[name] for run in runs] == values
    assert all(run.converged for run in runs)
    assert name != "size" or all(type(run.params[name]) is int for run in runs)


@pytest.mark.parametrize(
    ("vary", "words"),
    [
        ({}, "one or two"),
        ({"slp": "0,1"}, "did you mean `slip`"),
        ({"slip": "0:1"}, "three numbers"),
        ({"slip": "0:1:0.1"}, "not the step"),
        ({"slip": "0:1:1e9"}, "COUNT"),
        ({"slip": ""}, "no values"),
        ({"slip": "0.1,,0.2"}, "cannot read"),
        ({"slip": [float("nan")]}, "finite"),
        ({"slip": "0:1:1000", "step_reward": "0:1:1000"}, "too many runs"),
    ],
)
def test_wrong_values_are_refused(vary, words):
    with pytest.raises(mdpdsl.ModelError, match=words):
        mdpdsl.sweep(model("slippery_grid"), vary)


def test_a_faulty_point_does_not_lose_the_others():
    result = mdpdsl.sweep(model("slippery_grid"), {"slip": "0,1.5,0.2,0.3"})
    runs = as_json(result)["runs"]
    assert [run["start_value"] is None for run in runs] == [False, True, False, False]
    assert runs[1]["diagnostics"][0]["line"] and not result.converged
    assert [run["policy_changes"] is None for run in runs] == [True, True, True, False]
    assert "With slip=1.5" in result.to_text()


def test_an_unfinished_policy_is_not_compared():
    runs = runs_of("slippery_grid", {"slip": "0.1,0.3"}, max_iterations=1)
    assert not runs[0]["converged"] and runs[1]["policy_changes"] is None


def test_ties_are_no_changes():
    assert [run["policy_changes"] for run in runs_of("gambler", {"p_heads": "0.2:0.45:6"})][1:] == [
        0
    ] * 5
    assert runs_of("gambler", {"p_heads": "0.4,0.6"})[1]["policy_changes"] > 0


def test_states_and_actions_are_matched_by_label():
    mdp = mdpdsl.loads("""discount 0; param n = 2; state x: -n..n
    action pick(a: -n..n) { reward a == (if x == 1 then n else x) }""")
    run = mdpdsl.sweep(mdp, {"n": [2, 4]}).to_dict()["runs"][1]
    assert run["changes"] == [{"state": "x=1", "from": "pick(2)", "to": "pick(4)"}]


def test_a_horizon_is_compared_at_every_step():
    before, after = (mdpdsl.solve(model("seat_pricing"), discount=each) for each in (1, 0.9))
    differing = (before.answer.stages.policy != after.answer.stages.policy).sum()
    run = runs_of("seat_pricing", {"discount": [1, 0.9]}, max_changes=3)[1]
    assert run["policy_changes"] == differing and [c["step"] for c in run["changes"]] == [0] * 3


def test_the_discount_is_varied_without_compiling_each_time():
    compiled = []

    def recompile(params, discount):
        compiled.append(discount)
        return model("recycling_robot").recompile(params, discount)

    mdpdsl.sweep(replace(model("recycling_robot"), recompile=recompile), {"discount": "0:0.9:10"})
    assert len(compiled) == 1


def test_solved_models_are_let_go():
    base, alive, most = model("savings"), weakref.WeakValueDictionary(), []

    def recompile(params, discount):
        most.append(len(alive))
        mdp = base.recompile({"points": 300, **params}, discount)
        alive[params["interest"]] = mdp.dynamics.reward
        return mdp

    mdpdsl.sweep(replace(base, recompile=recompile), {"interest": "0:0.04:30"})
    assert max(most) <= 10


def test_a_discount_that_reads_a_param_is_varied_through_it():
    mdp = mdpdsl.loads(
        "param g = 0.5; discount g; state x: 0..0; start true; action a { reward g }"
    )
    with pytest.raises(mdpdsl.ModelError, match="g"):
        mdpdsl.sweep(mdp, {"discount": [0.1]})
    assert mdpdsl.sweep(mdp, {"g": [0.75]}).runs[0].start_value == pytest.approx(3)


def test_a_model_from_arrays_has_a_discount_to_vary():
    mdp = mdpdsl.from_arrays([np.eye(2)], np.array([[1], [3]]), discount=0.5)
    runs = as_json(mdpdsl.sweep(mdp, {"discount": "0,0.75,1"}))["runs"]
    assert [float(run["mean_value"]) for run in runs] == pytest.approx([2, 8, np.inf])
    assert mdpdsl.sweep(mdp, {"discount": [0.75]}, start="1").runs[0].start_value == pytest.approx(
        12
    )


def test_csv_has_a_row_for_each_run():
    result = mdpdsl.sweep(model("slippery_grid"), {"slip": "0,2", "step_reward": "-0.04,-1"})
    rows = list(csv.DictReader(io.StringIO(result.to_csv())))
    assert [(row["slip"], row["step_reward"]) for row in rows[:2]] == [("0", "-0.04"), ("0", "-1")]
    assert float(rows[0]["start_value"]) == pytest.approx(0.1424, abs=1e-4)
    assert [bool(row["error"]) for row in rows] == [False, False, True, True]


@pytest.mark.parametrize("parts", [1, 2, 3, 50])
@pytest.mark.parametrize(
    ("name", "vary"),
    [
        ("slippery_grid", {"slip": "0.1,0.3,7", "step_reward": "0:-1:7"}),
        ("maintenance", {"worst": "3:4:40"}),  # fewer runs than were asked for, so parts are empty
    ],
)
def test_the_parts_join_to_the_whole(name, vary, parts):
    def run(options):
        return orjson.loads(run_task("sweep", text_of(name), options).to_json())

    pieces = split_sweep({"vary": vary}, parts)
    assert min(parts, 4) <= len(pieces) <= parts
    assert join_sweeps([run(piece) for piece in reversed(pieces)]) == run({"vary": vary})


def test_no_changes_are_counted_against_a_run_that_did_not_converge():
    mdp = mdpdsl.loads(mdpdsl.example_text("recycling_robot"))
    discounts = {"discount": [0.1, 0.999, 0.2, 0.3]}
    runs = mdpdsl.sweep(mdp, discounts, algorithm="value-iteration", max_iterations=50).runs
    assert [run.converged for run in runs] == [True, False, True, True]
    assert [run.policy_changes for run in runs] == [None, None, None, 0]

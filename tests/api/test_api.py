"""The Python door."""

import dataclasses
import io
import subprocess
import sys

import numpy as np
import pytest

import mdpdsl
from tests.api.examples import example
from tests.api.internals import (
    TASK_NAMES,
    LoadOptions,
    options_of,
    read_source,
    run_task,
    task_options,
)

ROBOT = mdpdsl.example_text("recycling_robot")
TABLE = "state,action,next_state,probability,reward\na,stay,a,1,2\n"


def code_of(call, *args, **options):
    with pytest.raises(mdpdsl.ModelError) as caught:
        call(*args, **options)
    return caught.value.diagnostics[0].code


def test_every_export_exists_and_is_no_module():
    assert all(callable(getattr(mdpdsl, name)) for name in mdpdsl.__all__)
    assert set(TASK_NAMES) <= set(dir(mdpdsl))
    assert not hasattr(mdpdsl, "solv")


def test_importing_the_package_imports_nothing_heavy():
    script = "import sys, mdpdsl; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_load_is_typed_for_every_option_of_loads():
    assert {each.name for each in options_of(mdpdsl.loads)} <= set(LoadOptions.__annotations__)


@pytest.mark.parametrize("task", TASK_NAMES)
def test_no_task_repeats_an_option(task):
    names = [each.name for each in task_options(task)]
    assert len(names) == len(set(names))


def test_a_file_as_windows_saves_it(tmp_path):
    path = tmp_path / "robot.mdp"
    path.write_bytes(ROBOT.replace("\n", "\r\n").encode("utf-8-sig"))
    assert mdpdsl.solve(mdpdsl.load(path)).start_value == pytest.approx(31.49606299)


def test_another_encoding_is_refused_at_its_place():
    with pytest.raises(mdpdsl.ModelError, match=r"2:6: error: this is not UTF-8"):
        mdpdsl.loads("discount 0.9\r\n# café".encode("latin-1"))


def test_an_endless_file_is_refused():
    class Endless(io.RawIOBase):
        def read(self, size):
            return b"#" * size

    assert code_of(read_source, Endless(), None, mdpdsl.Limits()) == "limit-source-bytes"


def test_overrides_at_loading_and_at_solving_add_up():
    both = example("slippery_grid", params={"slip": 0, "step_reward": -0.1}, discount=0.8)
    first = example("slippery_grid", params={"slip": 0})
    later = mdpdsl.solve(first, params={"step_reward": -0.1}, discount=0.8)
    assert later.start_value == pytest.approx(-0.1 * (1 - 0.8**9) / 0.2 + 0.8**9, abs=1e-6)
    assert later.values == pytest.approx(mdpdsl.solve(both).values)


def test_a_table_takes_its_objective_from_the_options():
    table = mdpdsl.loads(TABLE, discount=0.5)
    assert mdpdsl.solve(table).value("a") == pytest.approx(4)
    assert mdpdsl.solve(table, discount=0.9).value("a") == pytest.approx(20)
    assert mdpdsl.solve(table, discount=1).value("a") == np.inf
    assert mdpdsl.solve(mdpdsl.loads(TABLE, horizon=2), discount=0.5).value("a") == 3
    assert code_of(mdpdsl.solve, table, params={"x": 1}) == "unknown-param"
    average = mdpdsl.loads(TABLE, average=True)
    assert code_of(mdpdsl.solve, average, discount=0.5) == "discount-with-average"


@pytest.mark.parametrize(
    "option", [{"horizon": 3}, {"average": True}, {"minimize": True}, {"terminal": {"x": 1}}]
)
def test_an_option_for_other_formats_is_not_ignored(option):
    assert code_of(mdpdsl.loads, ROBOT, **option) == "option-not-for-format"


@pytest.mark.parametrize(
    "options",
    [
        {"discount": 2},
        {"discount": float("nan")},
        {"params": [1]},
        {"tolerance": 0},
        {"algorithm": "fast"},
        {"include": ["all"]},
        {"initial_policy": 3},
    ],
)
def test_a_wrong_option(options):
    with pytest.raises(mdpdsl.OptionError):
        mdpdsl.solve(mdpdsl.loads(ROBOT), **options)


def test_options_are_checked_before_the_model_is_read():
    assert code_of(run_task, "solve", "?", {"tolerence": 1}) == "unknown-option"
    assert code_of(run_task, "solve", "?", {"tolerance": -1}) == "bad-option"
    assert code_of(run_task, "evaluate", "?", {}) == "missing-option"
    assert code_of(run_task, "loading", "?", {}) == "unknown-task"


def test_a_path_is_no_model():
    with pytest.raises(TypeError, match=r"mdpdsl\.load"):
        mdpdsl.solve("robot.mdp")


def test_looking_up_states():
    grid = mdpdsl.solve(example("corner_grid"))
    assert grid.value("col=2, row=3") == grid.value({"row": 3, "col": 2}) == pytest.approx(-1)
    assert grid.action("row=3,col=3") is None
    assert grid.q("row=3,col=2")["go(down)"] == pytest.approx(-1.9, abs=1e-6)
    assert grid.policy[grid.states.index("row=3,col=2")] == "go(right)"
    assert code_of(grid.value, "row=9,col=0") == "unknown-state"
    assert mdpdsl.solve(example("gambler")).value(25) == pytest.approx(0.16, abs=1e-6)


def test_looking_up_every_state_in_turn():
    solution = mdpdsl.solve(example("car_rental"))
    assert [solution.value(label) for label in solution.states] == solution.values.tolist()
    assert solution.action({"second": 0, "first": 20}) == "transfer(5)"
    assert code_of(solution.value, "first=21,second=0") == "unknown-state"


def test_stages():
    solution = mdpdsl.solve(example("seat_pricing"))
    assert len(solution.stages) == 15
    # On the last day one seat sells unless nobody asks, and is then worth 20.
    best = max(20 + (fare - 20) * (1 - np.exp(-asked)) for fare, asked in [(90, 0.9), (140, 0.4)])
    assert solution.value(1, step=14) == solution.stages[14].values[1] == pytest.approx(best)
    assert solution.action(1, step=14) == solution.stages[14].policy[1] == "offer(1)"
    with pytest.raises(IndexError):
        solution.value(1, step=15)


def test_evaluating_a_random_policy():
    result = mdpdsl.evaluate(example("recycling_robot"), "restless")
    moves = 0.8 * np.array([[0.7, 0.3], [0.4, 0.6]]) + 0.2 * np.eye(2)
    worth = np.linalg.solve(np.eye(2) - 0.9 * moves, [3.4, 0.8 * 1.2 + 0.2])
    assert result.values == pytest.approx(worth, abs=1e-6)
    assert result.loss == pytest.approx([31.496062992126, 28.346456692913] - worth, abs=1e-6)
    assert result.start_loss == result.loss[0]
    assert result.is_random
    assert result.improved_policy == ["search", "recharge"]


@pytest.mark.parametrize(
    ("options", "second_state"),
    [
        ({"evaluation": "sweeps"}, 1.2),
        ({"algorithm": "value-iteration"}, 1.2),
        ({"evaluation": "sweeps", "in_place": True}, 1.2 + 0.9 * 0.4 * 4),
        ({"algorithm": "gauss-seidel"}, 1.2 + 0.9 * 0.4 * 4),
    ],
)
def test_evaluating_by_sweeps(options, second_state):
    policy = {"high": "search", "low": "search"}
    result = mdpdsl.evaluate(example("recycling_robot"), policy, include=["snapshots"], **options)
    assert result.snapshots[0].values == pytest.approx([4, second_state])
    assert result.converged
    assert len(result.trace) == result.iterations > 50


@pytest.mark.parametrize("name", ["slippery_grid", "gambler", "maintenance", "seat_pricing"])
@pytest.mark.parametrize("form", ["solution", "labels", "columns"])
def test_a_solution_evaluates_to_itself(name, form):
    mdp = example(name)
    solution = mdpdsl.solve(mdp, layout="columns" if form == "columns" else "labels")
    result = mdpdsl.evaluate(mdp, solution if form == "solution" else solution.to_dict())
    assert result.values == pytest.approx(solution.values, abs=2e-6)
    assert result.max_loss <= 4e-6
    assert not result.is_random


def test_the_solution_of_one_model_evaluated_in_another():
    mdp = example("gambler", params={"goal": 4, "p_heads": 0.25})
    timid = mdpdsl.solve(mdp, params={"p_heads": 0.75})
    result = mdpdsl.evaluate(mdp, timid)
    assert result.start_value == pytest.approx(0.1, abs=1e-6)
    assert result.start_loss == pytest.approx(0.15, abs=1e-6)


def test_check_describes_the_model():
    outline = mdpdsl.check(example("maintenance"), params={"worst": 3}).to_dict()
    assert outline["variables"] == [
        {"name": "wear", "low": 0, "high": 3},
        {"name": "market", "values": ["slump", "boom"]},
    ]
    assert outline["params"] == {"worst": 3}
    assert (outline["actions"], outline["policies"]) == (["run", "overhaul"], ["at_failure"])
    assert outline["grid"] is None
    assert mdpdsl.check(example("corner_grid")).to_dict()["grid"]["rows"][0] == "S..."


@pytest.mark.parametrize(
    "text",
    [
        "horizon 5; state x: 0..1; action a { reward 1 / (3 - step) }",
        "horizon 5; state x: 0..1; action a(n: 0..2) { reward n }; policy p = a(step)",
        "discount 0.5; state x: 0..3; action a(n: 0..2) { reward n }; policy p = a(x)",
    ],
)
def test_check_finds_faults_in_later_steps_and_in_policies(text):
    with pytest.raises(mdpdsl.ModelError):
        run_task("check", text, {})


def test_limits_reach_the_compiler():
    limits = dataclasses.replace(mdpdsl.Limits(), states=10)
    assert code_of(example, "gambler", limits=limits) == "limit-states"

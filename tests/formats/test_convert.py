import csv
import pickle
import re
from functools import cache

import numpy as np
import pytest

import mdpdsl
from tests.formats.internals import WRITTEN_AS, run, write_model
from tests.formats.support import (
    FOREST_P,
    ROOT,
    SAMPLES,
    assert_sound,
    values,
    values_by_label,
)
from tests.internals import outcomes_of

EXAMPLES = sorted((ROOT / "models").glob("*.mdp"))
TRAPS = sorted((ROOT / "tests" / "models" / "traps").glob("*.mdp"))
SMALLER = {  # as text, they are larger than a model may be
    "aiyagari": {"points": 10},
    "car_rental": {"lot": 6},
    "platelets": {"most": 3},
    "ring": {"n": 4},
}


def through(mdp, suffix):
    """Written, and read back with the options that the notes name."""
    data, notes = write_model(mdp, suffix)
    options = {}
    for name, value in re.findall(r"`(horizon|discount|average|endless)=(\S+)`", "\n".join(notes)):
        options[name] = {"horizon": int, "average": bool}.get(name, float)(value)
    again = mdpdsl.loads(data, file_name=f"model{suffix}", **options)
    assert_sound(again)
    return again


@cache
def solved(path, is_text):
    mdp = mdpdsl.load(path, params=SMALLER.get(path.stem) if is_text else None)
    return mdp, mdpdsl.solve(mdp)


@pytest.mark.parametrize("suffix", WRITTEN_AS)
@pytest.mark.parametrize("path", EXAMPLES + TRAPS, ids=lambda path: path.stem)
def test_every_example_keeps_its_values(path, suffix):
    mdp, before = solved(path, suffix in (".mdp", ".csv") and path.stem in SMALLER)
    again = through(mdp, suffix)
    after = mdpdsl.solve(again)
    found = dict(zip(again.states.labels, after.values, strict=True))
    prefix = "step=0," + "state=" * mdp.states.schema.bare if mdp.build_step else ""
    margin = before.error_bound + after.error_bound + 1e-9
    assert [found[prefix + label] for label in mdp.states.labels] == pytest.approx(
        before.values, abs=margin
    )
    assert after.start_value == pytest.approx(before.start_value, abs=margin)
    assert mdp.build_step or again.objective == mdp.objective


@pytest.mark.parametrize("suffix", WRITTEN_AS)
@pytest.mark.parametrize(
    "states",
    [
        ["=1+1", "-3", "@home"],
        ['say "no", twice', " padded ", "line\nbreak"],
        ["cost", "if", "start"],
        ["'+", "naïve", "# 5"],
        ["min", "up", "step"],
        ["Total", "a", "A"],
    ],
)
def test_awkward_names_and_everything_else_survive(suffix, states):
    mdp = mdpdsl.from_arrays(
        FOREST_P,
        np.arange(18).reshape(2, 3, 3) / 7,
        horizon=3,
        discount=0.9,
        minimize=True,
        states=states,
        actions=["+go(1)", states[0]],
        start=[0.25, 0.75, 0],
        terminal={2: -5},
        final_value=[1, 2, 0],
    )
    again = through(mdp, suffix)
    assert values_by_label(again) == pytest.approx(values_by_label(mdp), abs=1e-12)
    assert mdpdsl.solve(again).start_value == pytest.approx(mdpdsl.solve(mdp).start_value)
    assert set(again.actions.labels) == set(mdp.actions.labels)
    if suffix != ".umb":
        rewards = [sorted(outcomes_of(each, np.arange(4)).reward) for each in (mdp, again)]
        assert rewards[0] == pytest.approx(rewards[1])


@pytest.mark.parametrize("suffix", WRITTEN_AS)
def test_many_terminals_and_starts(suffix):
    P = np.full((1, 130, 130), 0.0)
    P[0, np.arange(65), np.arange(65, 130)] = 1
    worth = {state: state / 3 for state in range(65, 130)}
    mdp = mdpdsl.from_arrays(P, np.ones(130), discount=1, terminal=worth, start=[1 / 130] * 130)
    assert mdpdsl.solve(through(mdp, suffix)).start_value == pytest.approx(0.5 + 97 / 3)


@pytest.mark.parametrize("suffix", WRITTEN_AS)
def test_a_model_that_reads_the_step_is_unrolled(suffix):
    mdp = mdpdsl.loads(
        "horizon 3 value x\nstate x: 0..2\nterminal x == 2 value 4\n"
        "action wait { reward step }\naction go when step != 1 { x' = x + 1; reward 1.5 }"
    )
    assert values(through(mdp, suffix))[:3] == pytest.approx(values(mdp))
    assert "reads `step`" in " ".join(write_model(mdp, suffix).notes)


def test_a_state_called_state_is_renamed_in_our_language():
    mdp = mdpdsl.from_arrays([np.eye(2)], [1, 0], discount=0.5, states=["state", "b"], terminal=1)
    assert values_by_label(through(mdp, ".mdp")) == pytest.approx({"state_": 2, "b": 0})
    assert write_model(mdp, ".mdp").notes == ["the state `state` is renamed `state_`"]


def test_states_that_differ_only_in_case_survive_in_a_table():
    mdp = mdpdsl.from_arrays([[[1, 0], [1, 0]]], [1, 0], discount=0.5, states=["a", "A"])
    again = through(mdp, ".csv")
    assert values_by_label(again) == pytest.approx({"a": 2, "A": 1}) and again.start is None


def test_no_cell_of_our_csv_is_a_formula():
    mdp = mdpdsl.from_arrays(
        [np.eye(2)], [-1, 2], discount=0.5, states=["=a", "-1"], actions=["@b"]
    )
    rows = list(csv.reader(write_model(mdp, ".csv").data.decode().splitlines()))
    assert rows[1:] == [["'=a", "'@b", "'=a", "1", "-1"], ["'-1", "'@b", "'-1", "1", "2"]]


def test_the_command_says_what_is_not_kept(tmp_path, capfd):
    output = tmp_path / "grid.csv"
    assert run(["convert", str(ROOT / "models" / "slippery_grid.mdp"), str(output)]) == 0
    said = capfd.readouterr()
    assert not said.out and output.read_text().startswith("state,action,next_state")
    for words in ("--discount 0.9", "always_up", "picture", "variables become names", "slip"):
        assert words in said.err


def test_the_command_needs_an_objective_only_for_our_language(tmp_path, capfd):
    table = str(SAMPLES / "robot.csv")
    assert run(["convert", table, str(tmp_path / "robot.npz")]) == 0
    assert run(["solve", str(tmp_path / "robot.npz")]) == 1
    assert run(["convert", table, str(tmp_path / "robot.mdp")]) == 1
    assert capfd.readouterr().err.count("--discount") == 2
    assert run(["convert", table, str(tmp_path / "robot.mdp"), "--discount", "0.9"]) == 0
    assert "low -> high prob 0.4 reward -3" in (tmp_path / "robot.mdp").read_text()


def test_the_command_refuses_an_unknown_suffix_and_its_own_input(tmp_path):
    table = tmp_path / "robot.csv"
    table.write_bytes(before := (SAMPLES / "robot.csv").read_bytes())
    assert run(["convert", str(table), str(tmp_path / "robot.xlsx")]) == 2
    assert run(["convert", str(table), str(table)]) == 1
    assert list(tmp_path.iterdir()) == [table] and table.read_bytes() == before


@pytest.mark.parametrize(
    "command",
    [
        ["check"],
        ["simulate"],
        ["explain"],
        ["explain", "--state", "old"],
        ["evaluate", "--policy", "uniform"],
    ],
)
def test_other_commands_work_on_another_format(command, capfd):
    assert run([*command, str(SAMPLES / "forest.mdp")]) == 0
    assert capfd.readouterr().out


@pytest.mark.parametrize("form", ["arrays", "cassandra", ".csv", ".npz", ".umb"])
def test_a_model_from_any_format_can_be_pickled(form):
    mdp = mdpdsl.from_arrays(FOREST_P, np.arange(18).reshape(2, 3, 3), discount=0.9)
    if form != "arrays":
        mdp = mdpdsl.load(SAMPLES / "forest.mdp") if form == "cassandra" else through(mdp, form)
    again = pickle.loads(pickle.dumps(mdp))
    assert values_by_label(again) == values_by_label(mdp)
    assert np.array_equal(*(outcomes_of(each, np.arange(6)).reward for each in (mdp, again)))

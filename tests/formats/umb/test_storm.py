"""UMB against Storm itself, on the PRISM examples that stormpy ships."""

import importlib.util
from pathlib import Path

import numpy as np
import pytest

import mdpdsl
from tests.formats.internals import write_model
from tests.formats.support import ROOT, assert_sound, values
from tests.needs import require

require(importlib.util.find_spec("stormpy"), "stormpy")

import stormpy  # noqa: E402

EXAMPLES = Path(stormpy.__file__).parent / "examples" / "files"

pytestmark = pytest.mark.filterwarnings("ignore::mdpdsl.ConversionWarning")


def storm_values(model, formula):
    environment = stormpy.environments.sound()
    environment.solver().min_max().precision = stormpy.Rational(1e-9)
    options = {} if model.is_exact else {"environment": environment}
    result = stormpy.model_checking(model, stormpy.parse_property(formula), **options)
    return np.array([float(value) for value in result.get_value_vector()])


@pytest.mark.parametrize("sense", ["min", "max"])
@pytest.mark.parametrize(
    ("file", "label", "reward"),
    [
        ("mdp/coin2-2.nm", "finished", "steps"),
        ("mdp/coin2-2.nm", "all_coins_equal_1", None),
        ("mdp/csma2-2.nm", "all_delivered", "time"),
        ("mdp/csma2-2.nm", "collision_max_backoff", None),
        ("mdp/die_selection.nm", "six", None),
        ("mdp/firewire3-0.5.nm", "elected", "time"),
        ("mdp/leader4.nm", "elected", "rounds"),
        ("mdp/two_dice.nm", "done", "coinflips"),
        ("mdp/two_dice.nm", "seven", None),
        ("mdp/wlan0-2-2.nm", "twoCollisions", None),
        ("dtmc/die.pm", "done", "coin_flips"),
    ],
)
def test_we_agree_with_storms_exact_results_both_ways(tmp_path, file, label, reward, sense):
    program = stormpy.parse_prism_program(EXAMPLES / file)
    # With everything built, the file also has variables and the names of actions.
    options = stormpy.BuilderOptions(build_full=True) if sense == "min" else None
    stormpy.io.export_to_umb(stormpy.build_model(program, options=options), tmp_path / "storm.umb")
    asked = f'R{{"{reward}"}}' if reward else "P"
    exact = stormpy.build_model[stormpy.Rational](program, options=options)
    expected = storm_values(exact, f'{asked}{sense}=? [F "{label}"]')

    mdp = mdpdsl.load(
        tmp_path / "storm.umb",
        discount=1,
        minimize=sense == "min",
        reward=reward,
        terminal={label: 0 if reward else 1},
    )
    assert_sound(mdp)
    assert mdp.states.schema.bare == (options is None)
    solution = mdpdsl.solve(mdp)
    assert solution.converged
    assert np.abs(solution.values - expected).max() <= solution.error_bound + 1e-11

    mdpdsl.save(mdp, tmp_path / "ours.umb")
    read_back = stormpy.build_model_from_umb(tmp_path / "ours.umb")
    found = storm_values(read_back, f"R{sense}=? [C]")
    assert found[: len(expected)] == pytest.approx(expected, abs=1e-5, rel=1e-6)


@pytest.mark.parametrize("sense", ["min", "max"])
@pytest.mark.parametrize(
    ("file", "label", "reward"),
    [("mdp/coin2-2.nm", "all_coins_equal_1", "steps"), ("mdp/maze_2.nm", "goal", "")],
)
def test_an_endless_value_gives_storms_reachability_reward(tmp_path, file, label, reward, sense):
    program = stormpy.parse_prism_program(EXAMPLES / file)
    stormpy.io.export_to_umb(model := stormpy.build_model(program), tmp_path / "storm.umb")
    expected = storm_values(model, f'R{sense}=? [F "{label}"]')
    reading = {"reward": reward or "default", "terminal": {label: 0}, "minimize": sense == "min"}
    mdp = mdpdsl.load(tmp_path / "storm.umb", discount=1, endless="inf", **reading)
    assert values(mdp) == pytest.approx(expected, abs=1e-5)
    assert np.isinf(expected).any() or (sense, label) == ("min", "goal")


def test_converting_names_the_labels_and_rewards_that_are_lost(tmp_path):
    program = stormpy.parse_prism_program(EXAMPLES / "mdp/firewire3-0.5.nm")
    model = stormpy.build_model(program, options=stormpy.BuilderOptions(build_full=True))
    stormpy.io.export_to_umb(model, tmp_path / "storm.umb")
    mdp = mdpdsl.load(tmp_path / "storm.umb", discount=1, reward="time", terminal={"elected": 0})
    for suffix in (".npz", ".umb"):
        data, notes = write_model(mdp, suffix)
        labels, rewards = (note for note in notes if note.startswith("not kept"))
        assert "elected" in labels and rewards.endswith("the rewards time_sending")
    assert not mdpdsl.loads(data, discount=1).left_out


@pytest.mark.parametrize("compression", ["NO_COMPRESSION", "GZIP", "XZ"])
def test_storms_compressions_and_variables(tmp_path, compression):
    program = stormpy.parse_prism_program(EXAMPLES / "mdp/maze_2.nm")
    model = stormpy.build_model(program, options=stormpy.BuilderOptions(build_full=True))
    options = stormpy.io.UmbExportOptions()
    options.compression = getattr(stormpy.io.CompressionMode, compression)
    stormpy.io.export_to_umb(model, tmp_path / "maze", options=options)
    reading = {"discount": 1, "minimize": True, "reward": "default", "terminal": {"goal": 0}}
    result = mdpdsl.solve(mdpdsl.load(tmp_path / "maze", **reading)).to_dict()
    assert result["values"]["s=-1"] == pytest.approx(storm_values(model, 'Rmin=? [F "goal"]')[0])
    assert (result["policy"]["s=0"], result["values"]["s=13"]) == ("east", 0)


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("recycling_robot", "Rmax=? [Cdiscount={}]"),
        ("slippery_grid", "Rmax=? [Cdiscount={}]"),
        ("gambler", "Rmax=? [C]"),
        ("aiyagari", "Rmax=? [Cdiscount={}]"),
        ("ring", "Rmax=? [Cdiscount={}]"),
    ],
)
def test_storm_reads_our_examples(tmp_path, name, formula):
    mdp = mdpdsl.load(ROOT / "models" / f"{name}.mdp")
    mdpdsl.save(mdp, tmp_path / "ours.umb")
    model = stormpy.build_model_from_umb(tmp_path / "ours.umb")
    found = storm_values(model, formula.format(mdp.objective.discount))
    assert found[: len(mdp.states)] == pytest.approx(values(mdp), abs=1e-5)


def exported(tmp_path, program_path):
    model = stormpy.build_model(stormpy.parse_prism_program(program_path))
    stormpy.io.export_to_umb(model, tmp_path / "storm.umb")
    return model, tmp_path / "storm.umb"


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ('Pmax=? [!"pickup" U "goal"]', {"discount": 1, "terminal": {"goal": 1, "pickup": 0}}),
        ("Rmax=? [C<=20]", {"horizon": 20, "reward": "default"}),
        ("Rmax=? [LRA]", {"average": True, "reward": "default"}),
    ],
)
def test_the_other_properties_in_the_manual(tmp_path, formula, options):
    model, path = exported(tmp_path, EXAMPLES / "mdp/slipgrid.nm")
    expected = storm_values(model, formula)
    assert values(mdpdsl.load(path, **options)) == pytest.approx(expected, abs=1e-5)


def test_a_free_loop_is_worth_nothing_here_and_infinity_to_storm(tmp_path):
    (tmp_path / "loop.nm").write_text(
        "mdp module m s: [0..1]; [wait] true -> true; [go] s=0 -> (s'=1); endmodule "
        'rewards "paid" [go] true: 5; endrewards label "goal" = s=1;'
    )
    model, path = exported(tmp_path, tmp_path / "loop.nm")
    options = {"discount": 1, "reward": "paid", "terminal": {"goal": 0}}
    ours = [values(mdpdsl.load(path, minimize=each, **options))[0] for each in (True, False)]
    storms = [storm_values(model, f'R{sense}=? [F "goal"]')[0] for sense in ("min", "max")]
    assert ours == pytest.approx([0, 5]) and storms == pytest.approx([5, np.inf])

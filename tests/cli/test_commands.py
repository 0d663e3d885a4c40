"""The command line, run inside this process."""

import json
import os
import stat
from pathlib import Path

import pytest

import mdpdsl
from tests.cli.internals import commands, replacing, solvers

MISSPELT = "discount 0.9\nstate stock: 0..3\naction sell {\n\treward stok\n}\n"


def result_of(outcome):
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out)


def test_the_result_is_that_of_python(cli):
    printed = result_of(cli("solve slippery_grid.mdp --format json --include q --include ties"))
    expected = mdpdsl.solve(mdpdsl.load("slippery_grid.mdp"), include=["q", "ties"]).to_dict()
    for row in printed["trace"] + expected["trace"]:
        del row["seconds"]
    assert printed == expected


def test_numbers_as_people_type_them(cli):
    line = "solve recycling_robot.mdp --format json --discount 1/2 --max-iterations 1e3"
    assert result_of(cli(line))["objective"]["discount"] == 0.5


def test_a_file_name_that_is_not_utf8(cli):
    Path("caf\udce9.csv").write_text("state,action,next_state,probability,reward\na,b,a,1,2\n")
    assert result_of(cli("solve caf\udce9.csv --horizon 2 --format json"))["values"] == {"a": 4}


def test_a_table_by_default(cli):
    status, out, err = cli("solve recycling_robot.mdp")
    assert (status, err) == (0, "")
    assert "Start value 31.4960" in out
    assert out.splitlines()[-1].split()[::2] == ["low", "recharge"]


@pytest.mark.parametrize("name", commands.list_commands(None))
def test_each_command_has_help_and_no_flag_twice(cli, name):
    assert cli(f"{name} --help").out.startswith(f"Usage: mdpdsl {name}")
    flags = [flag for param in commands.get_command(None, name).params for flag in param.opts]
    assert len(flags) == len(set(flags))


def test_version(cli):
    assert cli("--version").out == f"mdpdsl {mdpdsl.__version__}\n"


def test_examples(cli):
    assert [line.split()[0] for line in cli("examples").out.splitlines()] == mdpdsl.example_names()
    assert cli("examples gambler").out == Path("gambler.mdp").read_text()
    assert cli("examples gamble")[::2] == (
        1,
        "mdpdsl: error: there is no example `gamble` [unknown-example]\n"
        "  hint: did you mean `gambler`?\n",
    )


def test_a_fault_shows_its_line_a_caret_and_a_hint(cli):
    Path("bad.mdp").write_bytes(MISSPELT.replace("\n", "\r\n").encode("utf-8-sig"))
    status, out, err = cli("solve bad.mdp")
    assert (status, out) == (1, "")
    first, line, carets, hint = err.splitlines()
    assert first.startswith("bad.mdp:4:9: error: ")
    assert line == "  4 |     reward stok"
    assert carets == "    |            ^^^^"
    assert hint.startswith("  hint: ")
    assert "stock" in hint


def test_a_long_line_is_cut_around_the_fault_and_cannot_steer_the_terminal(cli):
    Path("bad.mdp").write_text(MISSPELT.replace("stok", f"{'1 + ' * 60}stok # \x1b[2J{'x' * 999}"))
    _, line, carets, _ = cli("solve bad.mdp").err.splitlines()
    assert line[carets.index("^") :].startswith("stok # \\x1b[2J")
    assert len(line) < 120


def test_warnings_go_to_standard_error(cli):
    Path("idle.mdp").write_text("discount 0\nparam idle = 1\nstates s\naction a { s -> s }")
    outcome = cli("solve idle.mdp --format json")
    assert result_of(outcome)["values"] == {"s": 0}
    assert outcome.err.startswith("idle.mdp:2:")


def test_check_goes_on_after_a_faulty_model(cli):
    Path("bad.mdp").write_text(MISSPELT)
    status, out, err = cli("check bad.mdp missing.mdp gambler.mdp")
    assert status == 1
    assert out.startswith("gambler.mdp: ok\ngambler: 101 states")
    assert "bad.mdp:4:9" in err
    assert "missing.mdp: error: cannot read it" in err
    bad, good = map(json.loads, cli("check bad.mdp gambler.mdp --format json").out.splitlines())
    assert (bad["diagnostics"][0]["line"], good["diagnostics"]) == (4, [])


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("solve gambler.mdp --tolerance 0", 2, "above 0"),
        ("solve gambler.mdp --tolerance nan", 2, "finite"),
        ("solve gambler.mdp --discount 0,9", 2, "--discount"),
        ("solve gambler.mdp --algorithm value_iteration", 2, "did you mean `value-iteration`"),
        ("solve gambler.mdp --include q,tie", 2, "did you mean `ties`"),
        ("solve gambler.mdp --max-iterations 1.5", 2, "whole"),
        ("solve gambler.mdp --rows 0", 2, "--rows"),
        ("solve gambler.mdp --plot picture.gif", 2, ".png"),
        ("solve gambler.mdp --set goal", 2, "NAME=VALUE"),
        ("solve gambler.mdp --set goal=4 --set goal=6", 2, "twice"),
        ("solve gambler.mdp -o same.png --plot ./same.png", 2, "same file"),
        ("evaluate gambler.mdp", 2, "--policy"),
        ("slove gambler.mdp", 2, "did you mean `solve`"),
        ("gambler.mdp", 2, "mdpdsl solve gambler.mdp"),
        ("solve gamblr.mdp", 1, "did you mean `gambler.mdp`"),
        ("solve gambler", 1, "mdpdsl examples gambler"),
        ("solve .", 1, "directory"),
        ("solve gambler.mdp --set gaol=4", 1, "goal"),
        ("solve gambler.mdp --set goal=@none.csv", 1, "none.csv: error"),
        ("solve gambler.mdp --horizon 4", 1, "formats that carry no objective"),
        ("solve gambler.mdp --max-states 1e2", 1, "--max-states"),
        ("solve gambler.mdp --max-source-bytes 10", 1, "--max-source-bytes"),
        ("solve gambler.mdp -o nowhere/result.json", 1, "folder does not exist"),
        ("solve gambler.mdp -o .", 1, "it is a folder"),
        ("evaluate gambler.mdp --policy bolt", 1, "bold"),
        ("evaluate slippery_grid.mdp --policy always-up", 1, "did you mean `always_up`"),
    ],
)
def test_refusals(cli, line, status, words):
    outcome = cli(line)
    assert (outcome.status, outcome.out) == (status, "")
    assert words in outcome.err


def test_a_result_that_did_not_converge_is_still_printed(cli):
    line = "solve slippery_grid.mdp --algorithm value-iteration --max-iterations 3 --format json"
    status, out, err = cli(line)
    assert (status, json.loads(out)["converged"]) == (3, False)
    assert "not-converged" in err


def test_running_out_of_memory(cli, monkeypatch):
    monkeypatch.setattr(solvers, "solve", lambda *_: bytearray(2**62))
    status, _, err = cli("solve gambler.mdp")
    assert status == 1
    assert "not enough memory" in err


@pytest.mark.parametrize("value", ["[10,20,30]", "@fares.json", "@fares.csv"])
def test_a_list_from_the_line_or_a_file(cli, value):
    Path("fares.json").write_bytes("[10, 20, 30]".encode("utf-8-sig"))
    Path("fares.csv").write_text("10,20,30\r\n")
    outline = result_of(cli(f"check seat_pricing.mdp --format json --set fare={value}"))
    assert outline["params"]["fare"] == [10, 20, 30]


def test_a_fault_in_a_file_of_values_points_into_that_file(cli):
    Path("fares.json").write_text("[10,\n 20 30]")
    assert cli("solve seat_pricing.mdp --set fare=@fares.json").err.startswith("fares.json:2:5: ")


@pytest.mark.parametrize("name", ["slippery_grid", "seat_pricing", "maintenance"])
@pytest.mark.parametrize("file", ["best.json", "best.csv"])
def test_evaluate_reads_what_solve_writes(cli, name, file):
    assert cli(f"solve {name}.mdp --include q,ties --output {file}") == (0, "", "")
    assert result_of(cli(f"evaluate {name}.mdp --policy {file} --format json"))["max_loss"] < 4e-6


@pytest.mark.parametrize("axis", ["0.5:0.75:2", "0.5,0.75"])
def test_a_varied_discount_is_the_objective_of_a_table(cli, axis):
    Path("loop.csv").write_text("state,action,next_state,probability,reward\na,stay,a,1,1\n")
    runs = result_of(cli(f"sweep loop.csv --vary discount={axis} --format json"))["runs"]
    assert [run["mean_value"] for run in runs] == pytest.approx([2, 4])


def test_a_table_in_a_file_is_whole(cli):
    assert "more rows" in cli("solve gambler.mdp").out
    cli("solve gambler.mdp --output table.txt")
    assert len(Path("table.txt").read_text().split("\n\n")[1].splitlines()) == 102


@pytest.mark.parametrize("target", ["gambler.mdp", "soft.png", "hard.png", "goal.json"])
def test_no_input_is_overwritten(cli, target):
    os.symlink("gambler.mdp", "soft.png")
    os.link("gambler.mdp", "hard.png")
    Path("goal.json").write_text("4")
    before = Path(target).read_bytes()
    for flag in ["--output", "--plot"][: 1 + target.endswith(".png")]:
        status, _, err = cli(f"solve gambler.mdp --set goal=@goal.json {flag} {target}")
        assert status == 1
        assert "output-is-input" in err
    assert Path(target).read_bytes() == before


def test_output_follows_a_link_and_keeps_the_files_mode(cli):
    Path("private.json").touch(0o600)
    os.symlink("private.json", "link.json")
    cli("solve recycling_robot.mdp --output link.json")
    assert Path("link.json").is_symlink()
    assert json.loads(Path("private.json").read_text())["converged"]
    assert stat.S_IMODE(os.stat("private.json").st_mode) == 0o600


def test_a_failure_leaves_the_old_file_and_no_other(cli):
    Path("old.json").write_text("old")
    before = sorted(os.listdir())
    assert cli("solve gambler.mdp --set goal=-1 --output old.json").status == 1
    with pytest.raises(KeyboardInterrupt), replacing("old.json") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert (Path("old.json").read_text(), sorted(os.listdir())) == ("old", before)


def test_plot(cli):
    assert "Start value" in cli("solve corner_grid.mdp --plot grid.SVG").out
    assert "<svg" in Path("grid.SVG").read_text()

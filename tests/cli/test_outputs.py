import json
from pathlib import Path

import pytest

COMMANDS = ["solve", "evaluate --policy uniform", "plan", "explain", "simulate"]


@pytest.mark.parametrize("command", [*COMMANDS, "sweep --vary discount=0.5,0.6"])
@pytest.mark.parametrize(
    "output", ["x.npz", "x.UMB", "x.mdp", "x.xlsx", "x.png", "x.json.gz", "x.csv --format json"]
)
def test_a_name_that_promises_another_format_is_refused(cli, command, output):
    status, out, err = cli(f"{command} slippery_grid.mdp -o {output}")
    assert (status, out) == (2, "") and "[output-format]" in err
    assert not list(Path().glob("x.*"))


@pytest.mark.parametrize("output", ["x", "x.txt", "run.0.95", "x.JSON"])
def test_any_other_name_takes_the_format_asked_for(cli, output):
    assert cli(f"solve gambler.mdp --format json -o {output}").status == 0
    assert json.loads(Path(output).read_text())["converged"]


def test_a_declaration_is_model_text(cli):
    assert cli("explain slippery_grid.mdp --declaration -o rules.mdp").status == 0
    assert "policy" in Path("rules.mdp").read_text()


@pytest.mark.filterwarnings("error")
def test_warnings_are_printed_once_and_not_raised_as_well(cli):
    Path("m.mdp").write_text(Path("gambler.mdp").read_text() + "\nparam idle = 1\n")
    status, _, err = cli("solve m.mdp --algorithm value-iteration --max-iterations 1 -o m.json")
    assert status == 3
    assert err.count("warning:") == 2 and "[unused-param]" in err and "[not-converged]" in err


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("solve gambler.mdp --max-states 5", "raise the limit with --max-states"),
        ("explain gambler.mdp --step 1", "--step needs --state"),
        ("explain gambler.mdp --state 1 --max-rules 1", "no --max-rules, --declaration or --from"),
        ("solve gambler.mdp --theta 1 --tolerance 1", "--theta and --tolerance"),
        ("solve gambler.mdp --horizon 3", "change that with --set"),
        ("solve gambler.mdp", "use --rows all, or --format json or csv"),
        ("sweep gambler.mdp --vary goal=1000,2000,3000,4000 --max-states 500 --format json", ""),
    ],
)
def test_messages_name_flags(cli, line, advice):
    _, out, err = cli(line)
    assert (advice or "--max-states") in out + err and "Limits(" not in out + err

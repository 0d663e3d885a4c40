import orjson
import pytest

from tests.analysis.helpers import ROOT, text_of
from tests.analysis.internals import run

GRID = str(ROOT / "models/slippery_grid.mdp")


def test_the_printed_declaration_can_be_appended_and_evaluated(tmp_path, capfd):
    assert run(["explain", GRID, "--declaration"]) == 0
    path = tmp_path / "grid.mdp"
    path.write_text(text_of("slippery_grid") + capfd.readouterr().out)
    assert run(["evaluate", str(path), "--policy", "explained", "--format", "json"]) == 0
    result = orjson.loads(capfd.readouterr().out)
    assert result["values"] == pytest.approx(result["optimal_values"], abs=1e-6)


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["explain", GRID, "--max-rules", "3"], 0, "losing"),
        (["explain", GRID, "--state", "row=2, col=6"], 0, "go(left) beats"),
        (["simulate", GRID, "--episodes", "20", "--from", "row=0,col=5"], 0, "inside the interval"),
        (["sweep", GRID, "--vary", "slip=0,0.2", "--vary", "discount=0.5:0.9:2"], 0, "4 runs"),
        (["sweep", GRID, "--vary", "slip=0,2"], 3, "FAULTY"),
    ],
)
def test_commands(capfd, arguments, status, words):
    assert run(arguments) == status
    assert words in capfd.readouterr().out

"""The `# expect` lines of the traps and of the benchmark's workloads."""

import re
from pathlib import Path

import pytest

import mdpdsl
from tests.solvers.internals import SUITABLE

ROOT = Path(__file__).parents[2]
TRAPS = sorted((ROOT / "tests/models/traps").glob("*.mdp"))
HARD = [
    path
    for path in sorted((ROOT / "tests/models/hard").glob("*.mdp"))
    if "# expect" in path.read_text()
]
WORKLOADS = [
    path
    for path in sorted((ROOT / "benchmarks/models").glob("*.mdp"))
    if "# expect" in path.read_text()
]
EXPECT = re.compile(r"^# expect (\w+)(?: (\S+))? = (\S+)(?: \+- (\S+))?$", re.MULTILINE)


def assert_expected(path, solution):
    result, expectations = solution.to_dict(), EXPECT.findall(path.read_text())
    assert len(expectations) == path.read_text().count("# expect") > 0
    for field, state, wanted, margin in expectations:
        found = result[field][state] if state else result[field]
        if field == "policy":
            assert found == wanted
        else:
            assert float(found) == pytest.approx(float(wanted), abs=float(margin or 1e-6), rel=0)


@pytest.mark.parametrize("path", TRAPS + HARD + WORKLOADS, ids=lambda path: path.stem)
def test_auto(path):
    solution = mdpdsl.solve(mdpdsl.load(path))
    assert solution.converged
    assert_expected(path, solution)


@pytest.mark.parametrize("algorithm", SUITABLE["discounted"][1:])
@pytest.mark.parametrize("path", TRAPS, ids=lambda path: path.stem)
def test_a_named_algorithm_is_right_or_says_that_it_is_not(path, algorithm):
    mdp = mdpdsl.load(path)
    suitable = SUITABLE[mdp.objective.criterion]
    if algorithm not in suitable:
        with pytest.raises(mdpdsl.ModelError, match=", ".join(suitable)):
            mdpdsl.solve(mdp, algorithm=algorithm)
        return
    if (path.stem, algorithm) == ("door_in_the_tail", "linear-program"):
        with pytest.raises(mdpdsl.ModelError, match="badly conditioned"):
            mdpdsl.solve(mdp, algorithm=algorithm)
        return
    solution = mdpdsl.solve(mdp, algorithm=algorithm, max_iterations=3000)
    if solution.converged:
        assert_expected(path, solution)
    else:
        worth = {"small_steps_far_from_done": 0.7, "door_in_the_tail": 1}[path.stem]
        assert abs(solution.start_value - worth) <= solution.error_bound


@pytest.mark.parametrize("path", HARD, ids=lambda path: path.stem)
def test_the_policy_of_a_hard_model_earns_its_value(path):
    mdp = mdpdsl.load(path)
    solution = mdpdsl.solve(mdp)
    earned = mdpdsl.evaluate(mdp, solution)
    assert earned.converged
    assert earned.start_value == pytest.approx(solution.start_value, rel=2e-6, abs=0)
    assert solution.start_error_bound <= max(1e-6 * abs(solution.start_value), 1e-250)

import pickle
import warnings

import pytest

import mdpdsl
from tests.api.examples import example

UNUSED = "param idle = 1; discount 0.9; states a; action stay { a -> a }"
GUARDED = "param open = true; discount 0.9; state x: 0..1; action a { }; action b when open { }"
SHORT = {"algorithm": "value-iteration", "max_iterations": 1}
UNCONVERGED = {
    "solve": SHORT,
    "evaluate": {"policy": "uniform", **SHORT},
    "explain": SHORT,
    "simulate": {"tolerance": 1e-300, "episodes": 10},
    "sweep": {"vary": {"discount": [0.8, 0.9]}, **SHORT},
    "plan": {"budget": 1},
}


@pytest.fixture
def caught():
    with warnings.catch_warnings(record=True, action="always") as found:
        yield found


@pytest.mark.parametrize("task", UNCONVERGED)
def test_a_task_that_does_not_converge_warns_its_caller_once(task, caught):
    result = getattr(mdpdsl, task)(example("slippery_grid"), **UNCONVERGED[task])
    assert not result.converged
    assert [(each.category, each.filename) for each in caught] == [
        (mdpdsl.ConvergenceWarning, __file__)
    ]
    assert "--" not in str(caught[0].message)


def test_a_sweep_warns_of_a_faulty_run():
    with pytest.warns(mdpdsl.ConvergenceWarning, match="1 of 2 runs.*With slip=7"):
        mdpdsl.sweep(example("slippery_grid"), {"slip": [0.1, 7]})


def test_work_that_converges_is_silent(caught):
    mdpdsl.solve(example("slippery_grid"))
    mdpdsl.solve(example("slippery_grid"), theta=0.1)
    assert not caught


@pytest.mark.parametrize("lazy", [False, True])
def test_a_model_warns_when_it_is_loaded_and_not_again(tmp_path, caught, lazy):
    (tmp_path / "unused.mdp").write_text(UNUSED + "; start a")
    mdp = mdpdsl.load(tmp_path / "unused.mdp", lazy=lazy)
    (mdpdsl.plan if lazy else mdpdsl.solve)(mdp, discount=0.5)
    (warning,) = caught
    assert (warning.category, warning.filename) == (mdpdsl.ModelWarning, __file__)
    assert "`idle` is never used" in str(warning.message)
    assert pickle.loads(pickle.dumps(warning.message)).diagnostic == mdp.warnings[0]


@pytest.mark.parametrize("task", [mdpdsl.solve, mdpdsl.check, mdpdsl.explain, mdpdsl.simulate])
def test_a_task_warns_of_what_its_own_params_bring(task, caught):
    task(mdpdsl.loads(GUARDED), params={"open": False})
    assert [each.message.diagnostic.code for each in caught] == ["unused-action"]


def test_a_model_from_arrays_warns():
    with pytest.warns(mdpdsl.ModelWarning, match="horizon") as found:
        mdpdsl.from_arrays([[[1.0]]], [1.0], discount=0.5, final_value=[3.0])
    assert found[0].filename == __file__

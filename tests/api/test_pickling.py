import pickle

import pytest

import mdpdsl
from tests.api.examples import example

TASKS = {
    "solve": {"include": ["q", "ties", "snapshots"]},
    "check": {},
    "evaluate": {"policy": "uniform", "include": ["q"]},
    "explain": {},
    "simulate": {"episodes": 20, "steps": 30, "trajectories": 1},
    "sweep": {"vary": {"discount": [0.5, 0.6]}, "include": ["values"]},
    "plan": {"state": "0"},
}


def forest():
    wait, cut = [[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3
    return mdpdsl.from_arrays([wait, cut], [[0, 0], [0, 1], [4, 2]], discount=0.9)


@pytest.mark.parametrize("task", TASKS)
def test_a_result_is_the_same_after_pickling(task):
    result = getattr(mdpdsl, task)(forest(), **TASKS[task])
    fresh = pickle.loads(pickle.dumps(result))
    written = result.to_json(), result.to_text()  # which fills its caches
    for copy in (fresh, pickle.loads(pickle.dumps(result))):
        assert (copy.to_json(), copy.to_text()) == written


@pytest.mark.parametrize("name", ["gambler", "maintenance", "seat_pricing"])
def test_a_solution_of_model_text_still_answers_after_pickling(name):
    solution = mdpdsl.solve(example(name), include=["ties"])
    copy, state = pickle.loads(pickle.dumps(solution)), solution.states[1]
    assert (copy.to_json(), copy.q(state)) == (solution.to_json(), solution.q(state))


def test_an_error_keeps_its_diagnostics():
    with pytest.raises(mdpdsl.OptionError) as error:
        mdpdsl.solve(example("gambler"), tolerance=-1)
    copy = pickle.loads(pickle.dumps(error.value))
    assert (type(copy), copy.diagnostics) == (mdpdsl.OptionError, error.value.diagnostics)

import pickle
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np

import mdpdsl
from tests.compiler.reading import choices_of
from tests.internals import outcomes_of

SHOP = """
    param size = 4; param price = 3; horizon 5; state x: 0..size; start x == 0
    action buy(k: 0..1 + step % 2) {
      d ~ poisson(1 + step / 4)
      x' = clamp(x + k - d, 0, size)
      reward price * min(d, x + k) - k
    }
    policy mixed ~ {buy(0): 0.25, buy(1 + step % 2): 0.75}
"""


def copied(model):
    return pickle.loads(pickle.dumps(model))


def all_about(mdp):
    return (
        [choices_of(mdp, step) for step in range(5)],
        [mdp.policies["mixed"].weights(step).tolist() for step in range(5)],
        [array.tolist() for array in outcomes_of(mdp, np.arange(10), 3)],
        choices_of(mdp.recompile({"price": 7}, None)),
        mdpdsl.solve(mdp).start_value,
    )


def test_a_model_is_whole_in_another_process():
    mdp = mdpdsl.loads(SHOP, params={"size": 6})
    expected = all_about(mdp)
    with ProcessPoolExecutor(1) as pool:
        assert pool.submit(all_about, mdp).result() == expected
    assert all_about(copied(copied(mdp))) == expected


def test_a_pickle_keeps_what_was_replaced():
    assert copied(replace(mdpdsl.loads(SHOP), name="other")).name == "other"


def test_a_lazy_model_keeps_its_overrides():
    model = mdpdsl.loads(SHOP, params={"size": 6}, lazy=True)
    states = np.array([[0], [6]])
    for found, expected in zip(
        copied(model).expand(states, 3), model.expand(states, 3), strict=True
    ):
        assert np.array_equal(found, expected)
    assert copied(model).recompile({"price": 7}, None).params == {"size": 6, "price": 7}

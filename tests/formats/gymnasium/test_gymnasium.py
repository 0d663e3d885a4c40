import importlib.util
import pickle
import warnings

import numpy as np
import pytest

import mdpdsl
from mdpdsl import from_arrays, from_gymnasium, solve, to_gymnasium
from tests.formats.support import FOREST_P, FOREST_R, ROOT, assert_sound, refusal
from tests.needs import require

require(importlib.util.find_spec("gymnasium"), "gymnasium")

import gymnasium  # noqa: E402
from gymnasium.envs.toy_text import FrozenLakeEnv  # noqa: E402
from gymnasium.utils.env_checker import check_env  # noqa: E402

TAXI = max(name for name in gymnasium.registry if name.startswith("Taxi"))


def episode(env, act, discount, seed):
    """Where it starts, and its discounted return."""
    first = observation = env.reset(seed=seed)[0]
    earned, weight, is_over = 0.0, 1.0, False
    while not is_over:
        observation, reward, terminated, truncated, _ = env.step(act(observation))
        earned, weight, is_over = (
            earned + weight * reward,
            weight * discount,
            terminated or truncated,
        )
    return first, earned


@pytest.mark.parametrize(
    ("name", "discount", "start_value"),
    [
        ("FrozenLake-v1", 1, 14 / 17),
        ("CliffWalking-v1", 1, -13),
        ("CliffWalking-v1", 0.9, -7.458134),
    ],
)
def test_published_values(name, discount, start_value):
    env = gymnasium.make(name)
    mdp = from_gymnasium(env, discount=discount)
    assert_sound(mdp)
    assert len(mdp.states) == env.observation_space.n
    assert solve(mdp).start_value == pytest.approx(start_value, abs=1e-6)


@pytest.mark.parametrize("discount", [1, 0.95])
def test_our_policy_earns_our_value_in_the_real_taxi(discount):
    env = gymnasium.make(TAXI)
    solution = solve(from_gymnasium(env, discount=discount))
    actions = solution.answer.policy
    for seed in range(100):
        first, earned = episode(env, actions.__getitem__, discount, seed)
        assert earned == pytest.approx(solution.values[first], abs=1e-6)
    assert discount < 1 or solution.start_value == pytest.approx(7.93)


def test_a_time_limit_is_named_unless_it_is_the_horizon():
    env = gymnasium.make("FrozenLake-v1")
    assert "100 steps" in from_gymnasium(env, discount=1).warnings[0].message
    assert not from_gymnasium(env, horizon=100).warnings


class Bribed(FrozenLakeEnv):
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, reward + (state == 4), *rest


class Gripping(FrozenLakeEnv):
    def step(self, action):
        _, self.s, reward, terminated = self.P[self.s][action][1]
        return self.s, reward, terminated, False, {}


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: gymnasium.make(TAXI, fickle_passenger=True), "fickle"),
        (lambda: gymnasium.wrappers.ClipReward(gymnasium.make(TAXI), -1, 1), "ClipReward"),
        (Bribed, "chance 0"),
        (Gripping, "chance 0.333"),
        (lambda: gymnasium.make("Blackjack-v1"), "a table `P`"),
    ],
)
def test_an_environment_that_does_not_follow_a_table_is_refused(make, words):
    assert words in refusal(from_gymnasium, make(), discount=0.9).message


def forest(**options):
    R = np.where([[0, 1], [0, 0], [0, 0]], -np.inf, FOREST_R - 1)
    return from_arrays(FOREST_P, R, **{"discount": 0.9, "start": 0, **options})


@pytest.mark.parametrize(
    "mdp", [forest(), forest(terminal={2: 5}, start=None), forest(horizon=1), forest(horizon=3)]
)
def test_our_environment_passes_check_env(mdp):
    with warnings.catch_warnings(action="error"):
        check_env(to_gymnasium(mdp))


def test_our_environment_has_the_models_optimum():
    mdp = forest(terminal={2: 5})
    again = from_gymnasium(to_gymnasium(mdp), discount=0.9)
    assert solve(again).values[:2] == pytest.approx(solve(mdp).values[:2])


def test_the_environment_of_model_text_can_be_copied_for_its_trial():
    mdp = mdpdsl.load(ROOT / "models" / "recycling_robot.mdp")
    again = from_gymnasium(to_gymnasium(mdp), discount=mdp.objective.discount)
    assert solve(again).values == pytest.approx(solve(mdp).values)


def test_the_return_over_a_horizon_is_the_value():
    mdp = mdpdsl.loads(
        "horizon 3 value 7 * x\ndiscount 0.5\nminimize\nstate x: 0..3\nstart x == 0\n"
        "action rest { cost 9 }\naction climb when step > 0 and x < 3 { x' = x + 1; cost step }"
    )
    solution = solve(mdp)
    _, earned = episode(to_gymnasium(mdp), solution.answer.stages.policy.__getitem__, 0.5, 0)
    assert -earned == pytest.approx(solution.start_value) == 9 + 0.5 + 0.5 + 14 / 8


def test_an_unavailable_action_acts_as_the_first_and_steps_truncate():
    env = to_gymnasium(forest(), steps=1)
    assert env.reset(seed=0)[1]["action_mask"].tolist() == [1, 0]
    _, reward, terminated, truncated, info = env.step(1)
    assert (reward, terminated, truncated, info["action"]) == (-1, False, True, 0)
    assert env.reset(options={"state": "2"})[0] == 2


def test_a_pickled_environment_goes_on_with_its_episode():
    lake = from_gymnasium(gymnasium.make("FrozenLake8x8-v1"), discount=0.9)
    env = gymnasium.wrappers.RecordEpisodeStatistics(to_gymnasium(lake, steps=50))
    env.reset(seed=3)
    env.step(1)
    again = pickle.loads(pickle.dumps(env))
    assert [again.step(3)[:4] for _ in range(30)] == [env.step(3)[:4] for _ in range(30)]
    assert gymnasium.make(again.unwrapped.spec).reset(seed=0)[0] == 0
    assert gymnasium.make(env.spec).unwrapped.mdp is lake

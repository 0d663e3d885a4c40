"""A model as a Gymnasium environment."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

from mdpdsl.core.arrays import Flags, Floats, Integers
from mdpdsl.formats.common.export import start_probabilities
from mdpdsl.model.mdp import MDP, Outcomes
from mdpdsl.model.sparse import Dynamics
from mdpdsl.model.spelling import label_of

_MOST_REMEMBERED = 2_000_000  # outcomes


class _StepOutcomes(NamedTuple):
    """What may follow one action in one state."""

    action: int
    probability: Floats  # this and the rest have an element for each outcome
    successor: Integers
    reward: Floats
    terminated: Flags


class _EntryPoint(NamedTuple):
    """What `gymnasium.make` calls for another environment of the same model."""

    mdp: MDP
    steps: int | None

    def __call__(self, **_: Any) -> ModelEnv:
        return ModelEnv(self.mdp, self.steps)

    def __deepcopy__(self, memo: object) -> _EntryPoint:
        return self  # every wrapper copies the spec, and a model may be large


class ModelEnv(gymnasium.Env[Any, Any]):
    """Observations and actions are positions in `mdp.states` and `mdp.actions`.

    With a horizon, an observation is (step, state). Costs are negative rewards. The last reward
    includes the discounted value of the state in which the episode ends, so the expected return
    is the model's value. `info["action_mask"]` marks the available actions; any other one acts as
    the state's first, which leaves the optimum as it is.
    """

    def __init__(self, mdp: MDP, steps: int | None = None) -> None:
        self.mdp, self._most_steps = mdp, steps
        self._horizon = mdp.objective.horizon
        self.action_space = spaces.Discrete(max(len(mdp.actions), 1))
        self.observation_space = spaces.Discrete(len(mdp.states))
        if self._horizon is not None:
            clock = spaces.Discrete(self._horizon + 1)
            self.observation_space = spaces.Tuple((clock, self.observation_space))
        self.spec = EnvSpec("mdpdsl/Model-v0", _EntryPoint(mdp, steps))
        self._is_terminal = mdp.is_terminal
        start = (
            start_probabilities(mdp) if mdp.start else ~self._is_terminal | self._is_terminal.all()
        )
        self.initial_state_distrib = start / start.sum()
        self._start_below = np.cumsum(self.initial_state_distrib)
        self._state: int | None = None
        self._step = 0
        self._built = (0, mdp.dynamics)
        self._known: dict[tuple[int, int, int], _StepOutcomes] = {}
        self._remembered = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """`options={"state": label}` starts in that state."""
        super().reset(seed=seed)
        label = (options or {}).get("state")
        label = label_of(label) if isinstance(label, Mapping) else label
        self._step = 0
        state = (
            self._draw(self._start_below) if label is None else self.mdp.states.index(str(label))
        )
        return self._arrive(state)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._state is None:
            raise gymnasium.error.ResetNeeded("call reset before step, and after an episode ends")
        if not self.action_space.contains(action):
            raise gymnasium.error.InvalidAction(f"{action!r} is not in {self.action_space}")
        outcomes = self._outcomes(self._state, int(action), self._step if self._horizon else 0)
        drawn = self._draw(outcomes.probability.cumsum())
        self._step += 1
        observation, info = self._arrive(int(outcomes.successor[drawn]))
        terminated = bool(outcomes.terminated[drawn])
        truncated = self._most_steps is not None and self._step >= self._most_steps
        if terminated:
            self._state = None
        info["action"] = outcomes.action
        return observation, float(outcomes.reward[drawn]), terminated, truncated, info

    @cached_property
    def P(self) -> dict[int, dict[int, list[tuple[Any, ...]]]]:
        """The table that Gymnasium's own tabular environments have."""
        if self._horizon is not None:
            raise AttributeError("an environment with a horizon has no table")
        actions = range(max(len(self.mdp.actions), 1))
        self.mdp.limits.check("transitions", len(self.mdp.states) * len(actions))

        def listed(state: int, action: int) -> list[tuple[Any, ...]]:
            _, *columns = self._outcomes(state, action, 0)
            return list(zip(*(np.asarray(column).tolist() for column in columns), strict=True))

        return {s: {a: listed(s, a) for a in actions} for s in range(len(self.mdp.states))}

    def _draw(self, cumulative: Floats) -> int:
        return int(cumulative.searchsorted(self.np_random.random() * cumulative[-1], "right"))

    def _dynamics(self, step: int) -> Dynamics:
        if self.mdp.build_step and step not in (self._built[0], self._horizon):
            self._built = (step, self.mdp.dynamics_at(step))
        return self._built[1]

    def _arrive(self, state: int) -> tuple[Any, dict[str, Any]]:
        self._state, dynamics = state, self._dynamics(self._step)
        mask = np.zeros(max(len(self.mdp.actions), 1), np.int8)
        mask[dynamics.action[slice(*dynamics.choice_start[state : state + 2])]] = 1
        return state if self._horizon is None else (self._step, state), {"action_mask": mask}

    def _outcomes(self, state: int, action: int, step: int) -> _StepOutcomes:
        if (state, action, step) not in self._known:
            if self._remembered > _MOST_REMEMBERED:
                self._known, self._remembered = {}, 0
            self._known[state, action, step] = outcomes = self._list_outcomes(state, action, step)
            self._remembered += 20 + len(outcomes.reward)
        return self._known[state, action, step]

    def _list_outcomes(self, state: int, action: int, step: int) -> _StepOutcomes:
        mdp, dynamics = self.mdp, self._dynamics(step)
        if self._is_terminal[state]:  # only an episode that starts here takes a step here
            here = np.array([state])
            return _StepOutcomes(
                action, np.ones(1), here, dynamics.terminal_value[here], np.ones(1, bool)
            )
        first, last = dynamics.choice_start[state : state + 2].tolist()
        choice = first + int((dynamics.action[first:last] == action).argmax())
        asked, expand = np.array([choice]), mdp.expand_choices
        outcomes = expand(asked, step) if expand else Outcomes.listed(dynamics, asked)
        _, successor, probability, reward = outcomes
        is_last = step + 1 == self._horizon
        worth = (
            mdp.final_value if is_last and mdp.final_value is not None else dynamics.terminal_value
        )
        reward = reward + mdp.objective.discount * worth[successor]
        ends = self._is_terminal[successor] | is_last
        return _StepOutcomes(int(dynamics.action[choice]), probability, successor, reward, ends)

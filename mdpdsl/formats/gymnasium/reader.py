"""Reads the table `P` that Gymnasium's tabular environments carry."""

import copy
import math
from collections import Counter, defaultdict
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers

from mdpdsl.core.arrays import owners, starts_of
from mdpdsl.core.diagnostics import ModelError, fault
from mdpdsl.core.limits import Limits
from mdpdsl.formats.common.faults import warning
from mdpdsl.formats.common.matrices import numbers, wrong_shape
from mdpdsl.formats.common.raw_model import RawModel
from mdpdsl.formats.common.rows import CsrRows
from mdpdsl.model.labels import Actions, States

Step = tuple[int, float, bool]  # the next state, the reward, and whether the episode ends

_ONLY_WATCH = (
    wrappers.TimeLimit,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.RenderCollection,
    wrappers.RecordVideo,
    wrappers.HumanRendering,
)
_TRIAL_STEPS = 20_000
_TRIAL_EPISODE = 200
_FALSE_ALARM = 1e-12  # for each frequency that is compared


def raw_model_of(env: Any, horizon: int | None, trial: bool, limits: Limits) -> RawModel:
    if not isinstance(env, gymnasium.Env):
        raise TypeError(f"expected an environment from gymnasium.make, not {type(env).__name__}")
    _refuse_wrappers(env)
    inner: Any = env.unwrapped
    states, actions = _members(inner.observation_space), _members(inner.action_space)
    if states is None or actions is None or not hasattr(inner, "P"):
        message = "the environment needs discrete states and actions, and a table `P`"
        raise fault("no-table", message, hint="FrozenLake, CliffWalking and Taxi have them")
    limits.check("states", len(states))
    limits.check("transitions", len(states) * len(actions))
    if getattr(inner, "fickle_passenger", False) and getattr(inner, "fickle_probability", 1):
        raise _untrue("the fickle passenger changes destination outside of it")
    raw = _raw_model(inner, states, actions)
    # Gymnasium's own environments draw each step from the table.
    if trial and not type(inner).step.__module__.startswith("gymnasium.envs.toy_text"):
        _try_out(inner, states, actions)
    limit = env.spec.max_episode_steps if env.spec else None
    if limit and limit != horizon:
        message = f"the environment cuts an episode off after {limit} steps, and the model does not"
        raw.warnings.append(warning("time-limit", message, hint=f"horizon={limit} models that"))
    return raw


def _untrue(why: str, hint: str | None = None) -> ModelError:
    return fault(
        "untrue-table", f"the table `P` is not what the environment does: {why}", hint=hint
    )


def _refuse_wrappers(env: Any) -> None:
    while isinstance(env, gymnasium.Wrapper):
        kind = type(env)
        passes_on = kind.step is gymnasium.Wrapper.step and kind.reset is gymnasium.Wrapper.reset
        if kind not in _ONLY_WATCH and not passes_on:
            hint = "pass `env.unwrapped` to solve the environment without its wrappers"
            raise _untrue(f"the wrapper {kind.__name__} may change it", hint)
        env = env.env


def _members(space: Any) -> range | None:
    if not isinstance(space, gymnasium.spaces.Discrete):
        return None
    return range(int(space.start), int(space.start + space.n))


def _raw_model(env: Any, states: range, actions: range) -> RawModel:
    lengths, listed = [], []
    for state in states:
        for action in actions:
            try:
                outcomes = [
                    (float(chance), states.index(int(target)), float(reward), bool(ends))
                    for chance, target, reward, ends in env.P[state][action]
                ]
            except LookupError, TypeError, ValueError, OverflowError:
                wanted = "a list of (probability, next state, reward, terminated)"
                raise fault("bad-array", f"`P[{state}][{action}]` is not {wanted}") from None
            lengths.append(len(outcomes))
            listed += outcomes
    probability, target, reward, ending = np.array(listed).reshape(-1, 4).T
    successor, row_start = target.astype(np.int64), starts_of(np.array(lengths))
    start = getattr(env, "initial_state_distrib", None)
    if start is not None and (start := numbers(start, "start")).shape != (len(states),):
        raise wrong_shape("initial_state_distrib", start.shape, f"({len(states)},)")

    # A state is terminal if every way into it ends the episode. If only some do, as in Taxi,
    # those lead to an added state.
    ends, is_real = (ending != 0) & (probability != 0), probability != 0
    is_lived_in = np.zeros(len(states), np.bool_) if start is None else start > 0
    is_terminal = np.isin(np.arange(len(states)), successor[ends]) & ~is_lived_in
    source = owners(row_start) // len(actions)
    goes_on = is_real & ~ends & ~(is_terminal[source] & (source == successor))
    is_terminal[successor[goes_on]] = False
    is_diverted = ends & ~is_terminal[successor]
    successor[is_diverted] = len(states)
    added = int(is_diverted.any())
    is_plain = states.start == 0 and not added
    pairs = np.arange(len(lengths))
    raw = RawModel(
        States.numbered(len(states))
        if is_plain
        else States.named([*map(str, states), *["end"] * added]),
        Actions.named(list(map(str, actions))),
        pairs // len(actions),
        pairs % len(actions),
        CsrRows.of(row_start, successor, probability),
        entry_reward=reward,
        start=None if start is None else np.pad(start, (0, added)),
    )
    raw.end_in(np.pad(is_terminal, (0, added), constant_values=True), 0.0)
    return raw


def _try_out(env: Any, states: range, actions: range) -> None:
    """Play a copy at random, and compare what happens with the table."""
    hint = "pass trial=False to trust the table"
    seen: defaultdict[tuple[int, int], Counter[Step]] = defaultdict(Counter)
    try:
        played = copy.deepcopy(env)
        played.render_mode = None
        state, age = played.reset(seed=0)[0], 0
        for action in np.random.default_rng(1).choice(actions, _TRIAL_STEPS).tolist():
            target, reward, ends, is_cut_off, _ = played.step(action)
            seen[int(state), action][int(target), float(reward), bool(ends)] += 1
            state, age = target, age + 1
            if ends or is_cut_off or age == _TRIAL_EPISODE:
                state, age = played.reset()[0], 0
    except Exception as error:  # the environment is the caller's code, and may raise anything
        message = f"a copy of the environment could not be played: {error!r:.200}"
        raise fault("untrue-table", message, hint=hint) from error
    for (state, action), steps in seen.items():
        listed = env.P[state][action] if state in states else []
        for (target, reward, ends), count in steps.items():
            chance = sum(
                p
                for p, *step in listed
                if (step[0], bool(step[2])) == (target, ends) and _is_near(step[1], reward)
            )
            margin = math.sqrt(-math.log(_FALSE_ALARM) / (2 * steps.total()))  # Hoeffding's
            if not chance or count / steps.total() > chance + margin:
                raise _untrue(
                    f"action {action} in state {state} gave {(target, reward, ends)} in {count} "
                    f"of {steps.total()} tries, and the table gives that the chance {chance:.3g}",
                    hint,
                )


def _is_near(listed: float, earned: float) -> bool:
    return math.isclose(listed, earned, rel_tol=1e-6)  # one of them may be in single precision

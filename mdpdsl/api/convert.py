"""Models from and to arrays, Gymnasium and other tools' files."""

import warnings
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

from mdpdsl.api.warnings import warns
from mdpdsl.core.files import FilePath, write_file
from mdpdsl.core.limits import DEFAULT_LIMITS, Limits
from mdpdsl.formats.arrays.layouts import ArrayArguments, Layout, raw_model_of
from mdpdsl.formats.common.build import build
from mdpdsl.formats.common.options import ReadOptions, objective_of
from mdpdsl.model.mdp import MDP
lazy from mdpdsl.formats.arrays.export import arrays_of
lazy from mdpdsl.formats.gymnasium import reader as gymnasium_reader
lazy from mdpdsl.formats.gymnasium.environment import ModelEnv
lazy from mdpdsl.formats.registry import suffix_of, write_model


class ConversionWarning(UserWarning):
    """Something of a model that the other format cannot hold."""


@warns
def from_arrays(
    P: Any,
    R: Any,
    *,
    discount: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    minimize: bool = False,
    endless: float | None = None,
    layout: Layout = "toolbox",
    s_indices: Any = None,
    a_indices: Any = None,
    states: Sequence[str] | None = None,
    actions: Sequence[str] | None = None,
    start: Any = None,
    terminal: Any = None,
    final_value: Any = None,
    name: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> MDP:
    """A model from transition probabilities `P`, dense or sparse, and rewards `R`.

    layout      P                           R
    "toolbox"   [action][state, next]       [state], [state, action] or [action][state, next]
    "product"   [state, action, next]       [state, action]
    "pairs"     [pair, next]                [pair], with `s_indices` and `a_indices`

    A reward of -inf marks an action as unavailable; with `minimize`, `R` holds costs and the mark
    is +inf. A state that has nothing else is worth that infinity.
    `states` and `actions` are names. `start` is a state or a probability for each.
    `terminal` lists states, or maps them to their values. `final_value` is each state's worth
    after the last step of a horizon. The model keeps no reference to the arrays.
    """
    objective = objective_of(
        ReadOptions(discount, horizon, average, minimize, limits=limits, endless=endless)
    )
    arrays = ArrayArguments(
        P, R, layout, s_indices, a_indices, None, states, actions, start, terminal, final_value
    )
    return build(raw_model_of(arrays, objective.sign, limits), objective, name, limits)


def to_arrays(mdp: MDP, *, layout: Layout = "toolbox", sparse: bool = True) -> tuple[Any, ...]:
    """`P, R` in a layout of `from_arrays`; for "pairs", `P, R, s_indices, a_indices`.

    `R` has expected rewards, of which more is better: a model's costs are negated. A terminal state
    has one action. "product" is always dense. What changes on the way is a `ConversionWarning`.
    """
    notes: list[str] = []
    arrays = arrays_of(mdp, layout, sparse, notes)
    _warn(notes)
    return arrays


@warns
def from_gymnasium(
    env: Any,
    *,
    discount: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    trial: bool = True,
    limits: Limits = DEFAULT_LIMITS,
) -> MDP:
    """The model in the table `P` of an environment. States and actions keep their numbers.

    An environment that does not follow its table is refused. With `trial`, one that is not
    Gymnasium's own is copied and played to find that out.
    """
    _need_gymnasium()
    objective = objective_of(ReadOptions(discount, horizon, average, limits=limits))
    raw = gymnasium_reader.raw_model_of(env, horizon, trial, limits)
    return build(raw, objective, env.spec.id if env.spec else None, limits)


def to_gymnasium(mdp: MDP, *, steps: int | None = None) -> ModelEnv:
    """An environment whose expected return is the model's value; `steps` truncates episodes."""
    _need_gymnasium()
    return ModelEnv(mdp, steps)


def save(mdp: MDP, path: FilePath) -> None:
    """Write a model as .mdp, .csv, .npz or .umb, as the suffix says.

    What the format cannot hold is a `ConversionWarning`.
    """
    data, notes = write_model(mdp, suffix_of(path))
    write_file(path, data)
    _warn(notes)


def _warn(notes: list[str]) -> None:
    if notes:
        warnings.warn("\n".join(notes), ConversionWarning, stacklevel=3)


def _need_gymnasium() -> None:
    if find_spec("gymnasium") is None:
        raise ModuleNotFoundError("this needs Gymnasium: pip install gymnasium", name="gymnasium")

"""Reading a compiled model back as plain Python."""

import numpy as np
import pytest

from mdpdsl import ModelError
from tests.compiler.internals import compile_text, owners


def choices_of(mdp, step=0):
    """{(state, action): (reward, {successor: chance})}, by label."""
    dynamics, states = mdp.dynamics_at(step), mdp.states.labels
    assert_well_formed(dynamics)
    table = {}
    for choice, state in enumerate(owners(dynamics.choice_start)):
        distribution = dynamics.distribution[choice]
        stored = slice(*dynamics.outcome_start[distribution : distribution + 2])
        successors = [states[each] for each in dynamics.successor[stored]]
        assert len(set(successors)) == len(successors)
        chances = dict(zip(successors, dynamics.probability[stored].tolist(), strict=True))
        action = mdp.actions.label(dynamics.action[choice])
        table[states[state], action] = (dynamics.reward[choice], chances)
    return table


def assert_well_formed(dynamics):
    kinds = "uint32 int32 float64 uint32 uint32 uint32 float64 float64 uint32 float64"
    assert [array.dtype.name for array in dynamics] == kinds.split()
    assert all(array.flags.c_contiguous and array.flags.writeable for array in dynamics)
    assert (dynamics.probability > 0).all()
    assert set(dynamics.distribution.tolist()) == set(range(len(dynamics.outcome_start) - 1))
    sums = np.bincount(owners(dynamics.outcome_start), dynamics.probability)
    assert np.abs(sums - 1).max(initial=0) < 1e-12


def assert_same_choices(first, second):
    assert list(first) == list(second)
    for key, (reward, chances) in first.items():
        assert reward == pytest.approx(second[key][0], abs=1e-10), key
        assert chances == pytest.approx(second[key][1], abs=1e-13), key


def refusals(text, **options):
    with pytest.raises(ModelError) as caught:
        compile_text(text, **options)
    return caught.value.diagnostics


def reward_of(body, declarations=""):
    mdp = compile_text(f"discount 0.9\nstate x: 3..3\n{declarations}\naction a {{ {body} }}")
    return mdp.dynamics.reward[0]

"""The compiler's model against the interpreter's."""

import numpy as np
from pytest import approx

from mdpdsl import ModelError
from tests.compiler.internals import DEFAULT_SIZES, compile_text, read_program
from tests.internals import outcomes_of
from tests.naive.interpreter import Model
from tests.naive.values import Refusal


def close(expected):
    return approx(expected, rel=1e-9, abs=1e-10)


def assert_agreement(text, sizes=DEFAULT_SIZES):
    """Gives whether both accept the model; otherwise both refuse it."""
    try:
        read_program(text)
    except ModelError as error:
        # The checker refuses this even in a branch that no state takes.
        assert {found.code for found in error.diagnostics} == {"set-twice"}, error
        return False
    try:
        model = Model(text)
    except Refusal as refusal:
        model = refusal
    try:
        mdp = compile_text(text, sizes=sizes)
    except ModelError as error:
        if all(
            each.code == "set-twice" and "in state" not in each.message
            for each in error.diagnostics
        ):
            return False  # the same, found once the loops are written out
        assert isinstance(model, Refusal), f"only the compiler refuses: {error}"
        return False
    assert isinstance(model, Model), f"only the interpreter refuses: {model}"
    assert mdp.states.labels == [model.label(state) for state in model.states]
    start = dict(zip(*mdp.start, strict=True)) if mdp.start else {}
    assert {model.states[s]: chance for s, chance in start.items()} == close(model.start)
    terminal_values = [model.terminal.get(state, 0) for state in model.states]
    assert mdp.dynamics.terminal_value.tolist() == close(terminal_values)
    if model.final is not None:
        assert mdp.final_value.tolist() == close(model.final)
    for step in range(model.steps):
        assert_same_step(mdp, model, step)
    return True


def assert_same_step(mdp, model, step):
    dynamics = mdp.dynamics_at(step)
    owners = np.repeat(np.arange(len(model.states)), np.diff(dynamics.choice_start))
    actions = [mdp.actions.label(action) for action in dynamics.action]
    keys = [(model.states[state], action) for state, action in zip(owners, actions, strict=True)]
    expected = model.choices[step]
    assert keys == [(state, action) for state in model.states for action in expected.get(state, ())]
    outcomes = outcomes_of(mdp, np.arange(len(keys)), step)
    for choice, (state, action) in enumerate(keys):
        reward, successors = expected[state][action]
        where = f"{action} in {model.label(state)}"
        chances = np.array([successors.get(each, 0) for each in model.states])
        first = dynamics.distribution[choice]
        stored = slice(*dynamics.outcome_start[first : first + 2])
        real = slice(*outcomes.start[choice : choice + 2])
        assert len(set(dynamics.successor[stored])) == len(dynamics.successor[stored]), where
        assert chances[dynamics.successor[stored]].all(), f"{where}: an invented edge"
        for source, part in ((dynamics, stored), (outcomes, real)):
            found = np.bincount(source.successor[part], source.probability[part], len(chances))
            assert np.abs(found - chances).max() < 1e-10, where
        assert dynamics.reward[choice] == close(reward), where
        assert outcomes.probability[real] @ outcomes.reward[real] == close(reward), where
    for node in model.nodes["policy"]:
        if (chances := model.policy(node, step)) and all(
            model.policy(node, other) for other in range(model.steps)
        ):
            weights = mdp.policies[node.args[0].value].weights(step)
            assert weights.tolist() == close([chances.get(key, 0) for key in keys])

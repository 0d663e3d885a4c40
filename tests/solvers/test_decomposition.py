"""Models of many components: small ones side by side against brute force, and closed forms."""

import numpy as np
import pytest

import mdpdsl
from tests.solvers import oracle
from tests.solvers.internals import Objective, Settings, solve


def side_by_side(models, objective):
    table, ends = [], []
    for mdp in models:
        dynamics, first = mdp.dynamics, len(table)
        choices = [
            (reward, {first + int(s): row[s] for s in np.flatnonzero(row)})
            for reward, row in zip(dynamics.reward, oracle.dense(mdp), strict=True)
        ]
        table += [
            choices[a:b]
            for a, b in np.lib.stride_tricks.sliding_window_view(dynamics.choice_start, 2)
        ]
        ends += dynamics.terminal_value.tolist()
    return oracle.build(table, ends, objective)


@pytest.mark.parametrize("finite_only", [False, True])
@pytest.mark.parametrize("criterion", ["total", "discounted"])
def test_many_small_models_at_once_against_brute_force(criterion, finite_only):
    objective = Objective(criterion, 1.0 if criterion == "total" else 0.99)
    models, best = [], []
    for seed in range(1500):
        mdp = oracle.random_model(seed, criterion)
        if mdp.objective != objective or np.isnan(worths := oracle.every_worth(mdp)).any():
            continue
        if np.isfinite(worths.max(axis=0)).all() or not finite_only:
            models.append(mdp)
            best.append(worths.max(axis=0))
    for first in range(0, len(models) - 60, 60):
        group = slice(first, first + 60)
        answer = solve(side_by_side(models[group], objective), Settings())
        assert answer.converged and answer.algorithm == "topological"
        cuts = np.cumsum([len(mdp.states) for mdp in models[group]])[:-1]
        parts = (np.split(each, cuts) for each in (answer.values, answer.errors, answer.policy))
        for mdp, truth, values, errors, policy in zip(
            models[group], best[group], *parts, strict=True
        ):
            earned = oracle.worth(mdp, oracle.weights_of(mdp, policy))
            for each in (truth, earned):
                assert values == pytest.approx(each, abs=errors.max() + 1e-11, rel=0)


def test_each_kind_of_component_in_one_chain():
    """A countdown, a stiff pair and a lattice, whose mean times add up."""
    lattice = """discount 1; param n = 60; state x: 0..n; state y: 0..n; state wait: 0..500
        start x == n // 2 and y == 0 and wait == 500; reachable; terminal x == 0, x == n
        action go {
          way ~ uniform(0..3)
          if wait > 2 { wait' = wait - 1 }
          else if wait == 2 { wait' = 1 }
          else if wait == 1 { wait' ~ {0: 1e-7, 2: 1 - 1e-7} }
          else { x' = x + (way == 0) - (way == 1); y' = (y + (way == 2) - (way == 3)) % n }
          reward 1
        }"""
    solution = mdpdsl.solve(mdpdsl.loads(lattice))
    assert solution.converged and solution.algorithm == "topological"
    assert solution.start_value == pytest.approx(498 + 2e7 + 2 * 30 * 30, rel=1e-9)


@pytest.mark.parametrize("sense", ["", "minimize"])
def test_a_certain_end_that_takes_for_ever_is_settled_from_the_graph(sense):
    mdp = mdpdsl.loads(f"""discount 1; state x: 0..1900; terminal x == 1900 value 1
        {sense}
        action walk(bold: bool) {{ x' ~ {{x + 1: 0.1 + 0.1 * bold, 0: 0.9 - 0.1 * bold}} }}""")
    solution = mdpdsl.solve(mdp)
    assert solution.converged and solution.error_bound < 1e-12
    assert solution.values == pytest.approx(1, abs=1e-12)


def test_a_dense_component_against_dense_algebra():
    rng = np.random.default_rng(0)
    chances = rng.dirichlet(np.full(200, 0.05), (3, 200))
    mdp = mdpdsl.from_arrays(chances, rng.normal(size=(200, 3)), discount=1, terminal=[0])
    answer = solve(mdp, Settings())
    earned = oracle.worth(mdp, oracle.weights_of(mdp, answer.policy))
    q = mdp.dynamics.reward + oracle.dense(mdp) @ earned
    assert answer.converged and answer.values == pytest.approx(earned, abs=1e-6)
    assert q.reshape(199, 3).max(axis=1) == pytest.approx(earned[1:], abs=1e-6)

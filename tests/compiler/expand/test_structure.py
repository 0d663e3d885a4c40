import random
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from tests.compiler.internals import BlockSizes, Explorer, compile_text
from tests.compiler.reading import assert_same_choices, choices_of, refusals, reward_of
from tests.internals import outcomes_of
from tests.naive.comparison import assert_agreement
from tests.naive.generator import random_model

ROOT = Path(__file__).parents[3]


def text_of(name):
    return (ROOT / f"{name}.mdp").read_text(encoding="utf-8")


TINY = BlockSizes(
    block=16, most=32, first_block=2, unmerged=0, sharing_trial=6, numbering_table=8, index_table=0
)


@pytest.mark.parametrize("seed", range(29, 69))
def test_the_size_of_blocks_changes_nothing(seed):
    assert_agreement(random_model(random.Random(seed)), TINY)


def test_wide_blocks_choose_and_divide_as_python_does():
    mdp = compile_text("""discount 0.9; state x: -4000..4000
        action a { reward (if (if x > 9 then x % 2 == 0 else x < -5) then x % 7 else x % -3) }""")
    expected = [x % 7 if (x % 2 == 0 if x > 9 else x < -5) else x % -3 for x in range(-4000, 4001)]
    assert mdp.dynamics.reward.tolist() == expected


def test_choices_share_the_distribution_of_their_post_decision_state():
    dynamics = compile_text(text_of("benchmarks/models/inventory")).dynamics
    assert (len(dynamics.reward), len(dynamics.outcome_start) - 1) == (125_751, 501)
    dynamics = compile_text(text_of("benchmarks/models/savings")).dynamics
    assert len(dynamics.successor) == 600 * 7 * 7


def test_a_reward_that_reads_the_action_does_not_stop_sharing():
    mdp = compile_text("""
        discount 0.9; state stock: 0..5
        action order(units: 0..5 - stock, price: 1..3) {
          demand ~ uniform(0..3)
          stock' = max(stock - demand + units, 0)
          reward price * min(demand, stock + units) - 2 * units
        }
    """)
    assert len(mdp.dynamics.outcome_start) - 1 == 6
    assert choices_of(mdp)["stock=1", "order(1,3)"] == (
        3 * 1.25 - 2,
        {"stock=2": 0.25, "stock=1": 0.25, "stock=0": 0.5},
    )


def test_car_rental_against_a_direct_sum():
    mdp = compile_text(text_of("models/car_rental"), {"lot": 6})

    def lot(ready, asked, returned):
        chances, rented = np.zeros(7), 0
        for requests, returns in product(range(40), repeat=2):
            chance = asked[requests] * returned[returns]
            chances[min(max(ready - requests, 0) + returns, 6)] += chance
            rented += chance * min(ready, requests)
        return chances, rented

    two, three, four = (stats.poisson(mean).pmf(range(40)) for mean in (2, 3, 4))
    (first, rented1), (second, rented2) = lot(3, three, three), lot(4, four, two)
    reward, chances = choices_of(mdp)["first=5,second=2", "transfer(2)"]
    assert reward == pytest.approx(10 * (rented1 + rented2) - 4, rel=1e-12)
    expected = {f"first={i},second={j}": first[i] * second[j] for i, j in np.ndindex(7, 7)}
    assert chances == pytest.approx(expected, abs=1e-14)


def test_outcomes_merge_after_each_draw():
    dice = "\n".join(f"d{i} ~ uniform(1..6)" for i in range(30))
    total = " + ".join(f"d{i}" for i in range(30))
    mdp = compile_text(f"discount 0.9; state x: 30..180; action roll {{ {dice}\nx' = {total} }}")
    expected = (np.polynomial.Polynomial([1 / 6] * 6) ** 30).coef
    _, chances = choices_of(mdp)["x=30", "roll"]
    assert [chances[f"x={30 + k}"] for k in range(151)] == pytest.approx(expected, rel=1e-12)


def test_a_real_sum_that_may_cancel_merges_too():
    coins = "\n".join(f"c{i} ~ bernoulli(0.5)" for i in range(40))
    total = " + ".join(f"0.5 * c{i}" for i in range(40))
    expected = stats.binom(40, 0.5).expect(lambda heads: np.maximum(heads / 2 - 9, 0))
    assert reward_of(f"{coins}\nreward max({total} - 9, 0)") == pytest.approx(expected)


def test_each_branch_may_make_its_own_draws():
    mdp = compile_text("""
        discount 0.9; state x: 0..299
        action a {
          if x % 3 == 0 { x' ~ uniform(0..3) }
          else if x % 3 == 1 { d ~ bernoulli(0.25); e ~ uniform(0..d); x' = x + e }
          else { x' ~ {0: 0.5, x: 0.5} }
        }
    """)
    table = choices_of(mdp)
    assert table["x=90", "a"][1] == {f"x={k}": 0.25 for k in range(4)}
    assert table["x=91", "a"][1] == {"x=91": 0.875, "x=92": 0.125}
    assert table["x=92", "a"][1] == {"x=0": 0.5, "x=92": 0.5}


def test_arguments_may_span_more_than_64_bits_together():
    mdp = compile_text("""
        discount 0.9; state x: 0..1
        action a(k: x * 2 ** 62..x * 2 ** 62, j: -k - 1..-k) { x' ~ uniform(0..k + j + 1) }
        policy second = a(x * 2 ** 62, -x * 2 ** 62)
    """)
    far = 2**62
    assert mdp.actions.labels == ["a(0,-1)", "a(0,0)", f"a({far},{-far - 1})", f"a({far},{-far})"]
    assert choices_of(mdp)["x=1", f"a({far},{-far})"][1] == {"x=0": 0.5, "x=1": 0.5}
    assert mdp.policies["second"].weights(0).tolist() == [0, 1, 0, 1]


def test_real_outcomes_keep_their_own_rewards_in_the_order_asked():
    mdp = compile_text("""
        discount 0.9; state x: 0..1
        action a { d ~ uniform(0..3); x' = d // 3; reward min(d, 1) + 10 * x }
        action b { cost 7 }
    """)
    start, *columns = outcomes_of(mdp, np.array([3, 2, 0, 2]))
    rows = list(zip(*columns, strict=True))
    found = [sorted(rows[low:high]) for low, high in pairwise(start)]
    later = [(0, 0.25, 10), (0, 0.5, 11), (1, 0.25, 11)]
    assert found == [[(1, 1, -7)], later, [(0, 0.25, 0), (0, 0.5, 1), (1, 0.25, 1)], later]
    assert outcomes_of(mdp, np.zeros(0, int)).start.tolist() == [0]


def test_many_one_row_actions_and_rows_with_arguments_keep_their_order():
    mdp = compile_text("""
        discount 0.9; states a, b
        action first { b -> a cost 1 }
        action lean(k: 1..2) when not b or k == 2 {
          a, b -> a prob k / 4 reward k
          a, b -> b prob 1 - k / 4
        }
        action stay { reward 5 }
        action last { a, b -> b }
    """)
    assert choices_of(mdp) == {
        ("a", "lean(1)"): (0.25, {"a": 0.25, "b": 0.75}),
        ("a", "lean(2)"): (1, {"a": 0.5, "b": 0.5}),
        ("a", "stay"): (5, {"a": 1}),
        ("a", "last"): (0, {"b": 1}),
        ("b", "first"): (-1, {"a": 1}),
        ("b", "lean(2)"): (1, {"a": 0.5, "b": 0.5}),
        ("b", "stay"): (5, {"b": 1}),
        ("b", "last"): (0, {"b": 1}),
    }
    assert mdp.actions.labels == ["first", "lean(1)", "lean(2)", "stay", "last"]
    assert mdp.dynamics.action.tolist() == [1, 2, 3, 4, 0, 2, 3, 4]


SEASONS = """
    param days = 6; param size = 4; horizon days value x; state x: 0..size
    action buy(k: max(2 - step, 0)..2 + step % 3) {
      d ~ binomial(2, (step + 1) / (days + 1))
      x' = clamp(x + k - d, 0, size)
      cost k * step
    }
"""


@pytest.mark.parametrize("size", [4, 2500])
def test_each_step_is_the_model_with_that_step_written_in(size):
    mdp = compile_text(SEASONS, {"size": size})
    assert mdp.actions.labels == [f"buy({k})" for k in range(5)]
    for step in (5, 0, 2) if size < 10 else (5,):
        fixed = compile_text(SEASONS.replace("step", str(step)), {"size": size})
        assert fixed.build_step is None
        assert_same_choices(choices_of(mdp, step), choices_of(fixed))


def test_a_fault_at_a_late_step_is_found_at_load():
    [fault] = refusals("horizon 50000; state x: 0..3; action a { reward 1 / (step - 49998) }")
    assert "`x=0`, at step 49998" in fault.message


def test_recompiling_keeps_earlier_overrides():
    mdp = compile_text(text_of("models/gambler"), {"goal": 10}, 0.5).recompile({"p_heads": 1}, None)
    assert mdp.params == {"goal": 10, "p_heads": 1, "least_stake": 1}
    assert (mdp.objective.discount, len(mdp.dynamics.successor)) == (0.5, 25)


@pytest.mark.parametrize("name", ["maintenance", "slippery_grid", "recycling_robot", "gambler"])
def test_the_explorer_sees_the_compiled_model(name):
    text = text_of(f"models/{name}")
    mdp, explorer = compile_text(text), Explorer(text)
    states = np.stack(mdp.states.columns, axis=1)
    found = explorer.expand(states)
    table = {}
    for choice, state in enumerate(np.arange(len(states)).repeat(np.diff(found.choice_start))):
        stored = slice(*found.outcome_start[choice : choice + 2])
        successors = map(explorer.schema.label, found.successor[stored])
        table[mdp.states.label(state), explorer.action_label(found.action[choice])] = (
            found.reward[choice],
            dict(zip(successors, found.probability[stored], strict=True)),
        )
    assert_same_choices(table, choices_of(mdp))
    assert np.array_equal(found.terminal_value, mdp.dynamics.terminal_value)
    assert np.array_equal(explorer.start()[0], states[mdp.start.states])
    assert explorer.contains(states).all() and not explorer.contains(states - 1000).any()
    assert explorer.expand(states[:0]).choice_start.tolist() == [0]

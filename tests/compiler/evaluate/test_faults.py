import numpy as np
import pytest

from mdpdsl import ModelError
from tests.compiler.internals import compile_text
from tests.compiler.reading import choices_of, refusals


def test_a_fault_names_its_first_state_action_and_draws_and_counts_the_others():
    [fault] = refusals("""
        discount 0.9; state stock: 0..30000; state market: {slump, boom}
        action order(units: 0..3) {
          mood ~ {slump: 0.5, boom: 0.5}
          returns ~ binomial(2, 0.5)
          stock' = if mood == boom then stock + units + returns else 0
        }
    """)
    assert fault.message == (
        "`stock` would be 30001, outside its range 0..30000, in state `stock=29996,market=slump`, "
        "under action `order(3)`, with `mood=boom, returns=2` (and in 9 other states)"
    )


def test_independent_faults_are_each_reported_once_and_their_consequences_not_at_all():
    faults = refusals("""discount 0.9; state x: 0..5; param table = [1, 2]
        action a { let y = 6 // x; x' = y - 1; reward log(y - 1) * 0 + table[0] }
        action b when table[x] > 0 { }
        action c { }
        always { reward sqrt(x - 1) }
        terminal x == 5 value -log(x - 5)
    """)
    assert [(fault.span.line, fault.code) for fault in faults] == [
        (2, "division-by-zero"),
        (2, "not-a-number"),
        (3, "bad-index"),
        (5, "not-a-number"),
        (6, "infinite-reward"),
    ]


def test_a_faulty_guard_does_not_also_leave_its_state_without_actions():
    [fault] = refusals("discount 0.9; state x: 0..2; action a when 1 / x > 0 { }")
    assert fault.code == "division-by-zero"


def test_a_successor_against_where_blames_the_statement_and_the_draw():
    [fault] = refusals("""discount 0.9; state x: 0..9; where x != 4
        action a {
          d ~ uniform(0..2)
          if d == 0 { x' = 0 }
          else { x' = min(x + d, 9) }
        }
    """)
    assert (fault.code, fault.span.line) == ("illegal-successor", 5)
    assert "`x=4`" in fault.message and "in state `x=2`" in fault.message
    assert "`d=2`" in fault.message and "1 other state)" in fault.message


def test_each_faulty_row_is_reported_at_its_own_line():
    faults = refusals("""discount 0.9; states a, b, c, d; where not d
        action go {
          a -> b prob 0.5
          b -> a prob 1.5
          b -> c prob -0.5
          c -> a prob 0.5
          c -> d prob 0.5
        }
    """)
    assert [(fault.span.line, fault.code) for fault in faults] == [
        (3, "probability-sum"),
        (4, "bad-probability"),
        (7, "illegal-successor"),
    ]


def test_setting_twice_counts_only_where_both_statements_run():
    text = "discount 0.9; state x: 0..5; action a { if x < 2 { x' = 0 }; if x >= LOW { x' = 1 } }"
    assert len(compile_text(text.replace("LOW", "2")).dynamics.reward) == 6
    [fault] = refusals(text.replace("LOW", "1"))
    assert fault.code == "set-twice" and "`x=1`" in fault.message


def test_a_faulty_policy_blocks_only_its_own_use():
    mdp = compile_text("""
        discount 0.9; state x: 0..3
        action add(k: 0..3 - x) { x' = x + k }
        policy eager = add(1)
        policy mixed ~ {add(0): 0.25, add(3 - x): 0.75}
    """)
    with pytest.raises(ModelError, match=r"takes `add\(1\)`.*`x=3`"):
        mdp.policies["eager"].weights(0)
    expected = [0.25, 0, 0, 0.75, 0.25, 0, 0.75, 0.25, 0.75, 1]
    assert np.array_equal(mdp.policies["mixed"].weights(0), expected)


@pytest.mark.parametrize(
    ("more", "codes"),
    [
        ("terminal x == 2", []),
        ("action never when x > 9 { }", ["unused-action"]),
        ("terminal x == 7", ["unmet-terminal"]),
        ("terminal x == 5", ["unreachable-terminal"]),
        ("terminal x == 5; reachable", ["unreachable-terminal"]),
    ],
)
def test_warnings(more, codes):
    text = f"discount 0.9; state x: 0..5; start x == 0; action a {{ x' = x // 3 * 3 + 2 }}; {more}"
    assert [warning.code for warning in compile_text(text).warnings] == codes


@pytest.mark.parametrize(
    ("heading", "bought"),
    [
        ("buy(k: 1..2 // price) when price > 0", {1: ["1", "2"], 2: ["1"]}),
        ("buy(k: 1..2 // price) when price > 0 and k != 1", {1: ["2"]}),
        ("buy(k: 1..2 // never) when never > 0", {}),
        ("buy(j: 0..1, k: 2..2 // (j * price)) when j > 0 and price > 0", {1: ["1,2"]}),
    ],
)
def test_a_range_is_not_evaluated_behind_a_false_when(heading, bought):
    mdp = compile_text(
        f"discount 0.9; param never = 0; state price: 0..2; action {heading} {{}}; action wait {{}}"
    )
    assert [key for key in choices_of(mdp) if key[1] != "wait"] == [
        (f"price={price}", f"buy({each})") for price in bought for each in bought[price]
    ]


@pytest.mark.parametrize("guard", ["price < 2", "k > 0 and price > 0", "1 / price > 0"])
def test_a_faulty_range_is_reported_unless_when_fails_first(guard):
    faults = refusals(
        f"discount 0.9; state price: 0..2; action buy(k: 0..2 // price) when {guard} {{}}"
        "; action wait {}"
    )
    assert [fault.code for fault in faults] == ["division-by-zero"]

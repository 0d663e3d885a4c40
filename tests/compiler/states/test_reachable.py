import numpy as np
import pytest

from mdpdsl import Limits
from tests.compiler.internals import compile_text, listening
from tests.compiler.reading import assert_well_formed, choices_of, refusals

HUGE = "0..10 ** 18"


def reached(text):
    """The states, and how many rounds it took to find them."""
    phases = []
    with listening(lambda progress: phases.append(progress.phase)):
        mdp = compile_text("discount 0.9; reachable\n" + text)
    assert_well_formed(mdp.dynamics)
    return np.stack(mdp.states.columns, axis=1).tolist(), phases.count("finding reachable states")


def test_a_declared_space_past_64_bits():
    mdp = compile_text(f"""
        discount 0.9; reachable
        state a: {HUGE}; state b: -9223372036854775807..9223372036854775807
        state c: {HUGE}; state on: bool
        start a == 10 ** 18 and -5 == b and c in {{0, 256}} and not on
        action go {{ b' ~ {{-(2 ** 62): 0.5, 2 ** 62: 0.5}}; a' = c; on' = true }}
    """)
    far = 2**62
    assert mdp.states.labels == [
        *(f"a={c},b={b},c={c},on=true" for c in (0, 256) for b in (-far, far)),
        *(f"a={10**18},b=-5,c={c},on=false" for c in (0, 256)),
    ]
    assert choices_of(mdp)[mdp.states.label(5), "go"][1] == dict.fromkeys(
        mdp.states.labels[2:4], 0.5
    )
    assert mdp.start.states.tolist() == [4, 5]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            f"state x: {HUGE}; start x == 0; terminal x == 20000\n"
            "action go { x' ~ {x + 1: 0.5, x: 0.5}; reward 1 / (20001 - x) }",
            [[x] for x in range(20001)],
        ),
        (
            f"state x: {HUGE}; state y: {HUGE}; start x == 0 and y == 10 ** 9\n"
            "terminal x >= 7 * 5000; action go { x' = x + 7; y' = y - 1000 }",
            [[7 * k, 10**9 - 1000 * k] for k in range(5001)],
        ),
        (
            "state x: 0..2 ** 14 - 1; start x == 0; action go { x' = (5 * x + 2) % 2 ** 14 }",
            [[x] for x in range(0, 2**14, 2)],
        ),
    ],
    ids=["chain", "diagonal", "scattered"],
)
def test_a_deep_search_takes_few_rounds(text, expected):
    states, rounds = reached(text)
    assert states == expected
    assert rounds < 200


def test_only_what_is_reached_can_be_at_fault():
    text = """
        state x: 0..9; start { x ~ {0: 0.5, 2: 0.5} }
        action a { x' = (x + 2) % 6; reward 1 / (x - BAD) }
    """
    assert reached(text.replace("BAD", "3"))[0] == [[0], [2], [4]]
    [fault] = refusals("discount 0.9; reachable;" + text.replace("BAD", "4"))
    assert "`x=4`" in fault.message


def test_a_fault_of_where_counts_in_a_state_that_is_reached():
    [fault] = refusals("""
        discount 0.9; reachable; state x: 0..9; start x == 0; where 1 / (x - 3) != 7
        action a { x' = min(x + 1, 9) }
    """)
    assert fault.code == "division-by-zero"


def test_states_that_any_step_leads_to_are_kept():
    mdp = compile_text(
        "horizon 3; reachable; state x: 0..99; start x == 1; action a { x' = 10 * step }"
    )
    assert mdp.states.labels == ["x=0", "x=1", "x=10", "x=20"]


def test_an_endless_chain_is_refused():
    text = f"discount 0.9; reachable; state x: {HUGE}; start x == 0; action a {{ x' = x + 1 }}"
    assert [fault.code for fault in refusals(text, limits=Limits(states=30_000))] == [
        "limit-states"
    ]


def test_a_start_that_cannot_be_listed_is_refused_with_advice():
    [fault] = refusals(
        f"discount 0.9; reachable; state x: {HUGE}; start x % 2 == 0; action a {{ }}"
    )
    assert fault.code == "limit-states" and "`==`" in fault.hint


@pytest.mark.parametrize(
    ("start", "states"),
    [
        ("x == 1 and y == x + 1 and z == 2 * y", [[1, 2, 4]]),
        ("z == y and y == x and x == 7", [[7, 7, 7]]),
        ("x == 2 and y == 0 and z <= x", [[2, 0, 0], [2, 0, 1], [2, 0, 2]]),
    ],
)
def test_start_may_fix_a_variable_by_one_that_is_fixed(start, states):
    variables = "".join(f"state {name}: {HUGE}\n" for name in "xyz")
    assert reached(f"{variables}start {start}\naction stay {{}}")[0] == states

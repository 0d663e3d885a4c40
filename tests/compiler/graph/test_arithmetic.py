import pytest

from tests.compiler.internals import compile_text
from tests.compiler.reading import choices_of, refusals, reward_of

OPERATIONS = ["a + b", "a - b", "a * b", "a // b", "a % b", "abs(a) - b", "-a", "min(a, b) * 2"]
EDGES = [1 - 2**63, -(2**31), -7, 2**31 - 2, 3037000499, 2**62, 2**63 - 3]


@pytest.mark.parametrize("formula", OPERATIONS)
def test_integers_are_pythons_until_they_overflow(formula):
    function = eval(f"lambda a, b: {formula}")
    for low_a in EDGES:
        for low_b in (-3, 2**31 - 2, 3037000499, 2**63 - 3):
            text = f"""
                param low_a = 0; param low_b = 0; discount 0.9
                state a: low_a - 1..low_a + 1; state b: low_b..low_b + 2
                action go {{ reward ({formula}) % 1000003 }}
            """
            params = {"low_a": low_a, "low_b": low_b}
            pairs = [(low_a + i - 1, low_b + j) for i in range(3) for j in range(3)]
            exact = [function(a, b) for a, b in pairs]
            steps = exact + ([abs(a) for a, _ in pairs] if "abs" in formula else [])
            if all(-(2**63) <= value < 2**63 for value in steps):
                rewards = compile_text(text, params).dynamics.reward
                assert rewards.tolist() == [value % 1000003 for value in exact]
            else:
                assert {fault.code for fault in refusals(text, params=params)} == {"overflow"}


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("x ** 39 % 1000", 3**39 % 1000),
        ("2 ** -x", 0.125),
        ("(-2) ** x", -8),
        ("round(x / 2) + round(-x / 2) + round(0.49999999999999994)", 1),
        ("-7.5 // x + -7.5 % x", -1.5),
        ("exp(log(x - 3))", 0),
        ("sum([sum([i * j for j in 0..i]) for i in 0..x])", 25),
        ("len([[1], [], [x, 2]][x - 1])", 2),
        ("(if x > 2 then [[x], [4, 5]] else [])[1][1]", 5),
        ("normalize([1, x])[1]", 0.75),
        ("max([1 / i for i in 1..x])", 1),
        ("sum([1 / 0 for i in 1..x - 3])", 0),
    ],
)
def test_values(formula, expected):
    assert reward_of(f"reward {formula}") == expected
    varying = compile_text(
        f"discount 0.9; state x: 3..9; action a when x < 4 {{ reward {formula} }}\nterminal x > 3"
    )
    assert varying.dynamics.reward.tolist() == [expected]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("reward 0.1 + 0.2 - 0.3", 0),
        ("reward 0.1; reward 0.2; cost 0.3", 0),
        ("let rest = 1 - 0.7 - 0.1 * x; reward 5 * rest", 0),
        ("reward rests[1] + sum([0.1, 0.2, -0.3])", 0),
        ("won ~ bernoulli(1 / 3); reward if won then 0.2 else -0.1", 0),
        ("d ~ uniform(-3000..3000); reward d / 7", 0),
        ("d ~ poisson(3.3); reward d - 3.3", 0),
        ("reward 1e-20", 1e-20),
        ("reward 1 + 2 ** -30 - 1", 2**-30),
        ("reward if 0.1 + 0.2 - 0.3 > 0 then 1 else 2", 1),
    ],
)
def test_what_cancels_is_exactly_zero(body, expected):
    assert reward_of(body, "param rests = [1, 1 - 0.7 - 0.3]") == expected


def test_a_probability_that_cancels_opens_no_edge():
    mdp = compile_text("""
        discount 0.9; param rest = 1 - 0.7 - 0.3; state x: 0..2
        action a { x' ~ categorical([0.7, 0.3, rest]) }
        action b { x' ~ {0: 0.7, 1: 0.3, 99: 1 - 0.7 - 0.3} }
    """)
    assert {tuple(chances) for _, chances in choices_of(mdp).values()} == {("x=0", "x=1")}


@pytest.mark.parametrize("low", [100, 10**15])
def test_a_rare_change_is_not_lost_beside_a_large_state(low):
    mdp = compile_text(f"""
        discount 0.9; state x: {low}..{low + 1}; terminal x > {low}
        action a {{ rise ~ bernoulli(1e-13); x' = x + rise; reward x' - x }}
    """)
    assert mdp.dynamics.reward.tolist() == [pytest.approx(1e-13, rel=1e-12, abs=0)]


def test_a_param_may_hold_a_fault_that_is_never_evaluated():
    assert reward_of("reward p[x]", "param p = [if i > 5 then 1 / 0 else i for i in 0..3]") == 3


def test_long_formulas_and_long_bodies_need_no_deep_stack():
    lets = "\n".join(f"let v{i + 1} = v{i} + x" for i in range(1500))
    body = f"let v0 = 0\n{lets}\nreward v1500" + " + x" * 1500
    text = f"discount 0.9; state x: 0..1; action a {{ {body} }}"
    assert compile_text(text).dynamics.reward.tolist() == [0, 3000]

import numpy as np
import pytest
from scipy import stats

from tests.compiler.internals import DISTRIBUTIONS, LAWS, compile_text
from tests.compiler.reading import choices_of, refusals, reward_of
from tests.internals import outcomes_of


def drawn(distribution):
    """The values of a distribution and their chances."""
    text = f"discount 0.9; state x: 0..0; action a {{ d ~ {distribution}; reward d }}"
    outcomes = outcomes_of(compile_text(text), np.array([0]))
    order = outcomes.reward.argsort()
    return outcomes.reward[order], outcomes.probability[order]


@pytest.mark.parametrize(
    ("written", "reference"),
    [
        ("poisson(0.001)", stats.poisson(0.001)),
        ("poisson(4)", stats.poisson(4)),
        ("poisson(900)", stats.poisson(900)),
        ("geometric(0.2)", stats.geom(0.2, loc=-1)),
        ("geometric(0.001)", stats.geom(0.001, loc=-1)),
        ("negative_binomial(3, 0.4)", stats.nbinom(3, 0.4)),
        ("negative_binomial(3, 0.999)", stats.nbinom(3, 0.999)),
        ("negative_binomial(3.5, 0.4)", stats.nbinom(3.5, 0.4)),
        ("negative_binomial(0.01, 0.02)", stats.nbinom(0.01, 0.02)),
        ("negative_binomial(5000, 0.3)", stats.nbinom(5000, 0.3)),
    ],
)
def test_an_unbounded_distribution_ends_where_its_tail_does(written, reference):
    values, chances = drawn(written)
    assert reference.sf(values[-1]) * values[-1] < 1e-15 * reference.mean()
    assert chances[:-1] == pytest.approx(reference.pmf(values[:-1]), rel=1e-9, abs=1e-300)
    assert chances[-1] == pytest.approx(reference.sf(values[-1] - 1), rel=1e-9, abs=0)
    assert chances.sum() == pytest.approx(1, abs=1e-14)


@pytest.mark.parametrize(("trials", "chance"), [(0, 0.3), (7, 0), (7, 1), (9, 0.3), (10**7, 0.01)])
def test_binomial(trials, chance):
    values, chances = drawn(f"binomial({trials}, {chance})")
    expected = stats.binom(trials, chance).pmf(values)
    assert chances == pytest.approx(expected, rel=1e-9, abs=1e-290)
    assert expected.sum() == pytest.approx(1, abs=1e-12)


def test_a_huge_mean_keeps_its_moments():
    values, chances = drawn("poisson(1e8)")
    assert chances @ (values - 1e8) == pytest.approx(0, abs=1e-6)
    assert chances @ (values - 1e8) ** 2 == pytest.approx(1e8, rel=1e-11)


@pytest.mark.parametrize(
    ("written", "reference", "low", "high"),
    [
        ("normal(3.2, 1.5, 0..8)", stats.norm(3.2, 1.5), 0, 8),
        ("normal(0, 1, -30..30)", stats.norm(0, 1), -30, 30),
        ("normal(500, 2, 0..8)", stats.norm(500, 2), 0, 8),
        ("gamma(4, 1, 0..40)", stats.gamma(4), 0, 40),
        ("gamma(0.05, 3, -2..90)", stats.gamma(0.05, scale=3), -2, 90),
        ("gamma(2.5, 40, 3..400)", stats.gamma(2.5, scale=40), 3, 400),
        ("gamma(9000, 0.5, 4000..5000)", stats.gamma(9000, scale=0.5), 4000, 5000),
        ("gamma(10000, 0.5, 4500..5500)", stats.gamma(10000, scale=0.5), 4500, 5500),
    ],
)
def test_a_rounded_distribution_gives_each_end_its_tail(written, reference, low, high):
    values, chances = drawn(written)
    edges = np.concatenate(([-np.inf], np.arange(low, high) + 0.5, [np.inf]))
    is_low = edges[1:] < reference.median()
    expected = np.where(is_low, np.diff(reference.cdf(edges)), -np.diff(reference.sf(edges)))
    found = np.bincount((values - low).astype(int), chances, high - low + 1)
    assert found == pytest.approx(expected, rel=1e-7, abs=1e-300)
    assert found == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("poisson(0)", {0: 1}),
        ("geometric(1)", {0: 1}),
        ("normal(2.5, 0, 0..9)", {3: 1}),
        ("uniform(-1..2)", dict.fromkeys(range(-1, 3), 0.25)),
        ("between(-1.25)", {-2: 0.25, -1: 0.75}),
        ("between(0.1 * 3 * 10)", {3: 1}),
        ("bernoulli(0.7 + 0.2 + 0.1)", {1: 1}),
        ("categorical([0.25, 0, 0.75])", {0: 0.25, 2: 0.75}),
        ("{1: 0.5, 1.0: 0.25, 2.5: 0.25, 1 // 0: 0}", {1: 0.75, 2.5: 0.25}),
        ("{6 // i: i / 6 for i in 0..3}", {2: 3 / 6, 3: 2 / 6, 6: 1 / 6}),
        ("{0: 1, 1: 1e-20}", {0: 1, 1: 1e-20}),
    ],
)
def test_exact_cases(written, expected):
    assert dict(zip(*drawn(written), strict=True)) == pytest.approx(expected, rel=1e-12, abs=0)


def test_parameters_may_depend_on_the_state_and_on_earlier_draws():
    mdp = compile_text("""
        discount 0.9
        state n: 0..40
        action thin { eggs ~ poisson(n / 8); hatched ~ binomial(eggs, 0.25); n' = min(hatched, 40) }
    """)
    for n in (0, 1, 17, 40):
        _, chances = choices_of(mdp)[f"n={n}", "thin"]
        found = [chances.get(f"n={k}", 0) for k in range(10)]
        assert found == pytest.approx(stats.poisson(n / 32).pmf(range(10)), abs=1e-14)


@pytest.mark.parametrize(
    "written",
    [
        "poisson(-1)",
        "binomial(-1, 0.5)",
        "geometric(0)",
        "negative_binomial(-0.5, 0.5)",
        "uniform(3..2)",
        "normal(0, -1, 0..3)",
        "gamma(0, 1, 0..3)",
    ],
)
def test_a_bad_parameter_counts_only_where_the_draw_is_made(written):
    [fault] = refusals(f"discount 0.9; state x: bool; action a {{ d ~ {written}; reward d }}")
    assert fault.code == "bad-parameter"
    body = f"c ~ bernoulli(0); if c {{ d ~ {written}; reward d }} else {{ reward 2 }}"
    assert reward_of(body) == 2


@pytest.mark.parametrize("shape", [99_999, 10**6, 10**8])
def test_the_lower_tail_of_a_narrow_gamma_is_a_sum_of_poisson_chances(shape):
    edge = round(shape - 5 * shape**0.5)
    _, chances = drawn(f"gamma({shape}, 1, {edge}..{edge + 1})")
    expected = stats.poisson(edge + 0.5).pmf(np.arange(shape, shape + 100_000)).sum()
    assert chances[0] == pytest.approx(expected, rel=1e-6)


def test_every_distribution_of_the_language_has_a_law():
    assert LAWS.keys() == {*DISTRIBUTIONS, "table"}

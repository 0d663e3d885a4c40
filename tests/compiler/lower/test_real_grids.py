import numpy as np
import pytest
from scipy import stats

import mdpdsl
from tests.compiler.internals import Explorer, compile_text
from tests.compiler.reading import choices_of, refusals, reward_of

TENTHS = "discount 0.9; state x: [0.1 * i for i in 0..10]"  # the fourth is 0.30000000000000004


def successors(body, state="x=0.3", head=TENTHS):
    return choices_of(compile_text(f"{head}; action a {{ {body} }}"))[state, "a"][1]


def test_labels_are_short_and_read_back():
    mdp = compile_text(f"{TENTHS}; action keep(k: [-2, 1e-7, 0.5]) {{ }}")
    assert mdp.states.labels[2:5] == ["x=0.2", "x=0.3", "x=0.4"]
    assert mdp.actions.labels == ["keep(-2)", "keep(1e-07)", "keep(0.5)"]
    assert mdp.states.index("x=0.30000000005") == 3
    with pytest.raises(mdpdsl.ModelError, match=r"the nearest points are 0\.3 and 0\.4"):
        mdp.states.index("x=0.3000000002")
    uneven = compile_text("discount 0; state x: geomspace(1e-30, 1e30, 500); action a { }").states
    assert list(map(uneven.index, uneven.labels)) == list(range(500))


@pytest.mark.parametrize(
    ("condition", "count"),
    [("x == 0.3", 1), ("0.3 != x", 10), ("x <= 0.3", 4), ("x > 0.3", 7), ("x in {0.3, 0.7}", 2)],
)
def test_a_number_that_is_as_good_as_a_point_is_that_point(condition, count):
    text = f"{TENTHS}; start {condition}; action a {{ }}"
    assert len(compile_text(text).start.states) == count
    assert len(Explorer(text).start()[0]) == count


def test_a_start_on_vast_grids_lists_no_states():
    text = "discount 0; state x[1..9]: linspace(0, 1, 1000); start sum(x) == 0; action a { }"
    assert Explorer(text).start()[0].tolist() == [[0] * 9]


def test_a_large_gap_does_not_swallow_a_whole_number():
    found = refusals("discount 0; state x: [0, 10_000_000_000]; action a { x' = 3 }")
    assert [each.code for each in found] == ["off-grid"]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("x' = min(x + 0.4, 1)", {"x=0.7": 1}),
        ("x' ~ between(min(x + 0.025, 1))", {"x=0.3": 0.75, "x=0.4": 0.25}),
        ("x' ~ between(0.3)", {"x=0.3": 1}),
        ("x' ~ between(1 + 1e-12)", {"x=1": 1}),
        ("x' = nearest(0.15, linspace(0, 1, 11))", {"x=0.2": 1}),
        ("x' ~ normal(x + 0.06, 0)", {"x=0.4": 1}),
    ],
)
def test_next_values(body, expected):
    assert successors(body) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("written", "law"),
    [("normal(0.9 * x, 2)", stats.norm(0.9, 2)), ("gamma(3, x)", stats.gamma(3))],
)
@pytest.mark.parametrize("points", [[-1, 1, 1.5, 6], [0, 1, 2, 3]])
def test_continuous_draws_go_to_the_nearest_point(written, law, points):
    domain = "0..3" if points[0] == 0 else points
    head = f"discount 0; state x: {domain}; terminal x != 1"
    edges = [-np.inf, *np.convolve(points, [0.5, 0.5], "valid"), np.inf]
    found = successors(f"x' ~ {written}", "x=1", head)
    chances = [found.get(f"x={point}", 0) for point in points]
    assert chances == pytest.approx(np.diff(law.cdf(edges)), rel=1e-12)


def test_grids_against_numpy():
    params = compile_text(f"""{TENTHS}; action a {{ }}
        param even = linspace(-1, 2.5, 8); param ratio = geomspace(0.01, 30, 9)""").params
    assert params["even"] == pytest.approx(np.linspace(-1, 2.5, 8), abs=1e-15)
    assert params["ratio"] == pytest.approx(np.geomspace(0.01, 30, 9), rel=1e-14)
    assert params["ratio"][::8] == [0.01, 30]


def test_rouwenhorst_has_the_autocorrelation_and_a_binomial_long_run():
    text = f"{TENTHS}; action a {{ }}; param chain = rouwenhorst(9, 0.95)"
    chain, levels = np.array(compile_text(text).params["chain"]), np.arange(-4, 5)
    long_run = stats.binom(8, 0.5).pmf(levels + 4)
    assert chain @ levels == pytest.approx(0.95 * levels, abs=1e-14)
    assert long_run @ chain == pytest.approx(long_run)


def test_nearest_in_a_list_that_varies():
    assert reward_of("reward nearest(4, [9, x, 5, 0])") == 5


def test_each_element_of_an_array_has_its_own_grid():
    text = """discount 0; state x[i in 1..2]: linspace(0, i, 2)
        action a(i: 1..2) { x'[i] ~ between(0.5) }"""
    chances = choices_of(compile_text(text))["x[1]=0,x[2]=0", "a(2)"][1]
    assert chances == {"x[1]=0,x[2]=0": 0.75, "x[1]=0,x[2]=2": 0.25}

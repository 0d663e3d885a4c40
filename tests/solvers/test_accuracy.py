"""Each state's own error: tiny values keep their digits, and huge ones blur no others."""

import numpy as np
import pytest

import mdpdsl

FLOOR = """
param n = 70
state x: 0..n; state y: 0..n; start x + y == 0
param dx = [0, 1, 0, -1]; param dy = [-1, 0, 1, 0]
action go(h: 0..3) {
  way ~ {h: 0.8, (h + 1) % 4: 0.1, (h + 3) % 4: 0.1}
  x' = clamp(x + dx[way], 0, n); y' = clamp(y + dy[way], 0, n)
}
"""
TRAP = """
minimize
param penalty = 1e12
state ok: bool; start ok
action dear when ok { cost 1.0001 }
action cheap when ok { cost 1 }
action reckless when ok { ok' = false }
action stay when not ok { cost penalty }
"""


def test_a_far_prize_under_a_discount_has_six_digits():
    text = FLOOR + "discount 0.5; terminal x + y == 2 * n value 1"
    solution = mdpdsl.solve(mdpdsl.loads(text))
    # Backward induction keeps every value's digits, and these steps leave out under 1e-9 of it.
    swept = mdpdsl.solve(mdpdsl.loads(text + "; horizon 250"))
    assert solution.converged and 0 < solution.start_value < 1e-40
    assert solution.start_value == pytest.approx(swept.start_value, rel=1e-6, abs=0)
    assert solution.start_error_bound <= 1e-6 * solution.start_value


@pytest.mark.parametrize("objective", ["discount 0.99", "average"])
def test_a_huge_penalty_that_is_avoided_changes_nothing_elsewhere(objective):
    text = f"""{objective}; param penalty = 0; state stock: 0..2000; start stock == 0
        action order(units: 0..min(30, 2000 - stock)) {{
          demand ~ binomial(8, 0.5)
          stock' = max(stock + units - demand, 0)
          reward 5 * min(stock + units, demand)
          cost 2 * units + 0.2 * stock' + 8 * (units > 0) + penalty * (stock > 1990)
        }}"""
    plain, spiked = (mdpdsl.solve(mdpdsl.loads(text, params={"penalty": p})) for p in (0, 1e12))
    assert spiked.converged and spiked.start_error_bound <= 1e-6
    assert spiked.values[:1900] == pytest.approx(plain.values[:1900], abs=2e-6, rel=2e-9)
    assert spiked.policy[:1900] == plain.policy[:1900]


@pytest.mark.parametrize("algorithm", ["auto", "value-iteration"])
@pytest.mark.parametrize(
    ("objective", "value"), [("discount 0.9", 10), ("average", 1), ("horizon 40", 39)]
)
@pytest.mark.parametrize("penalty", [1e12, 1e15, 1e100])
def test_no_other_states_size_blurs_a_choice(objective, value, algorithm, penalty):
    mdp = mdpdsl.loads(TRAP + objective, params={"penalty": penalty})
    solution = mdpdsl.solve(mdp, algorithm=algorithm)
    assert solution.converged and solution.action("ok=true") == "cheap"
    assert solution.start_value == pytest.approx(value, abs=solution.start_error_bound + 1e-12)
    assert solution.start_error_bound <= 1e-6


def test_ties_are_judged_by_each_states_own_error():
    result = mdpdsl.solve(mdpdsl.loads(TRAP + "discount 0.999"), include=["ties"]).to_dict()
    assert result["ties"]["ok=true"] == ["cheap"]
    assert result["start_error_bound"] < 1e-6 < result["error_bound"] <= result["tolerance"]


@pytest.mark.parametrize("objective", ["discount 0.9", "discount 1", "horizon 30"])
def test_a_start_value_of_zero_converges(objective):
    walk = f"""{objective}; state x: -5..5; start x == 0
        action go {{ x' ~ {{x - 1: 0.5, x + 1: 0.5}} }}"""
    for ends in ("terminal x == 5 value 1; terminal x == -5 value -1", "terminal abs(x) == 5"):
        solution = mdpdsl.solve(mdpdsl.loads(f"{walk}\n{ends}"))
        assert solution.converged and abs(solution.start_value) <= solution.start_error_bound < 1e-6


def test_the_table_shows_each_values_own_digits():
    risk = mdpdsl.loads("""discount 1; state left: 0..5; state done: bool
        terminal done; terminal left == 0 value 1
        action go { lost ~ bernoulli(0.001); left' = left - lost; done' = not lost }
        start left == 5 and not done""")
    assert "1.000000e-12" in mdpdsl.solve(risk).to_text()
    text = mdpdsl.solve(mdpdsl.loads(TRAP + "discount 0.999")).to_text()
    assert "Start value 1000.000" in text and "1.000000e+15" in text


def test_an_estimate_that_is_cut_short_stays_within_what_the_rewards_allow():
    mdp = mdpdsl.loads(FLOOR + "discount 0.999; always { reward x == y }", params={"n": 30})
    for most in range(1, 5):
        with pytest.warns(mdpdsl.ConvergenceWarning):
            values = mdpdsl.solve(mdp, max_iterations=most).values
        assert values.min() >= 0 and values.max() <= 1000.000001


def test_the_default_policy_has_settled_on_a_fine_grid():
    mdp = mdpdsl.loads("""discount 0.95; param n = 2000; state k: 1..n
        action save(kept: 1..n) when (k / n / 2) ** 0.65 > kept / n / 2 {
          k' = kept
          reward log((k / n / 2) ** 0.65 - kept / n / 2)
        }""")
    found, exact = mdpdsl.solve(mdp), mdpdsl.solve(mdp, tolerance=1e-12)
    assert exact.converged and np.array_equal(found.action_ids, exact.action_ids)


def test_a_tiny_share_of_time_on_a_lattice_has_six_digits():
    """Two queues that share only the clock: each is geometric, whatever the other does."""
    mdp = mdpdsl.loads("""average; minimize; state a: 0..70; state b: 0..70; start a + b == 0
        action serve(fast: bool) {
          e ~ {0: 0.05, 1: 0.3 + 0.2 * fast, 2: 0.1, 3: 0.3, 4: 0.25 - 0.2 * fast}
          a' = clamp(a + (e == 0) - (e == 1), 0, 70)
          b' = clamp(b + (e == 2) - (e == 3), 0, 70)
          cost a == 70
        }""")
    solution = mdpdsl.solve(mdp)
    assert solution.converged and solution.start_value == pytest.approx(0.9e-70, rel=1e-6, abs=0)


def test_an_infinite_value_needs_no_digits():
    solution = mdpdsl.solve(
        mdpdsl.loads("""discount 1; states a, b, stuck, out; start a
        terminal out value -1e10
        action go { a -> b cost 1; b -> a prob 0.9; b -> out prob 0.1; stuck -> stuck cost 1 }""")
    )
    assert solution.converged and solution.value("stuck") == -np.inf
    assert solution.start_value == pytest.approx(-1e10 - 10, rel=1e-12)

"""Every bundled model, against figures that this project did not compute."""

from functools import cache
from itertools import product

import numpy as np
import pytest
from gymnasium.envs.toy_text import TaxiEnv, blackjack
from scipy.stats import betabinom, norm

import mdpdsl
from tests.api.examples import example
from tests.api.internals import example_summary


@cache
def solved(name):
    return mdpdsl.solve(example(name))


@pytest.mark.parametrize(
    ("name", "state", "value"),
    [
        ("car_rental", "first=0,second=0", 421.4140634),
        ("car_rental", "first=20,second=20", 636.9896068),
        ("corner_grid", None, -4.68559),
        ("gambler", None, 0.4),
        ("gambler", "capital=25", 0.16),
        ("maintenance", None, 4.70220537),
        ("recycling_robot", None, 31.49606299),
        ("seat_pricing", None, 1078.0121704),
        ("slippery_grid", None, 0.00917109),
    ],
)
def test_values(name, state, value):
    solution = solved(name)
    assert solution.converged
    found = solution.start_value if state is None else solution.value(state)
    assert found == pytest.approx(value, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "state", "action"),
    [
        ("car_rental", "first=20,second=0", "transfer(5)"),
        ("car_rental", "first=0,second=20", "transfer(-4)"),
        ("recycling_robot", "low", "recharge"),
        ("slippery_grid", "row=2,col=6", "go(left)"),
    ],
)
def test_actions(name, state, action):
    assert solved(name).action(state) == action


@pytest.mark.parametrize("name", mdpdsl.example_names())
def test_each_example_is_named_summed_up_and_free_of_warnings(name):
    outline = mdpdsl.check(solved(name).mdp)
    assert outline.mdp.name == name
    assert outline.diagnostics == []
    assert 20 < len(example_summary(name)) < 100


def test_an_unknown_example_is_no_path():
    with pytest.raises(mdpdsl.ModelError, match="did you mean `gambler`"):
        mdpdsl.example_text("../gambler")


@pytest.mark.parametrize("slip", [0.05, 0.2, 0.5])
def test_shaping_keeps_the_policy_and_lowers_each_value_by_the_potential(slip):
    shaped, twin, plain = (
        mdpdsl.solve(example(name), params={"slip": slip, **params}, tolerance=1e-12)
        for name, params in [
            ("shaped_grid", {}),
            ("shaped_grid", {"shaped": False}),
            ("slippery_grid", {}),
        ]
    )
    assert shaped.policy == twin.policy == plain.policy
    row, col = (column.astype(int) for column in shaped.mdp.states.columns)
    potential = np.where(shaped.action_ids < 0, 0, -0.1 * (row + 6 - col))
    assert twin.values == pytest.approx(plain.values, abs=1e-11)
    assert shaped.values == pytest.approx(plain.values - potential, abs=1e-11)


def test_taxi_has_the_q_values_of_gymnasiums_table():
    env = TaxiEnv()
    # Every move is certain, so each state and action has one row.
    rows = np.array([[env.P[state][action][0] for action in range(6)] for state in range(500)])
    successor, reward, ends = rows[..., 1].astype(int), rows[..., 2], rows[..., 3]
    values = np.zeros(500)
    for _ in range(100):
        q = reward + (1 - ends) * values[successor]
        values = q.max(axis=1)
    solution = solved("taxi")
    assert solution.start_value == pytest.approx(env.initial_state_distrib @ values, abs=1e-6)
    assert solution.start_value == pytest.approx(7.93, abs=1e-6)
    actions = ["drive(down)", "drive(up)", "drive(right)", "drive(left)", "pick", "drop"]
    stands = ["R", "G", "Y", "B", "aboard"]
    for state in range(500):
        row, col, passenger, destination = env.decode(state)
        if passenger != destination:
            label = f"row={row},col={col},passenger={stands[passenger]}"
            ours = solution.q(f"{label},destination={stands[destination]}")
            assert ours == pytest.approx(dict(zip(actions, q[state], strict=True)), abs=1e-6)


def test_blackjack_is_worth_what_gymnasiums_rules_give():
    def drawn(hand):
        """Only the total and having an ace matter, so each hand has one spelling."""
        for card in blackjack.deck:
            total = sum(hand) + card
            yield (1, total - 1) if 1 in (*hand, card) else (total,)

    @cache
    def standing(score, dealer):
        if blackjack.sum_hand(dealer) >= 17:
            return blackjack.cmp(score, blackjack.score(dealer))
        return np.mean([standing(score, hand) for hand in drawn(dealer)])

    @cache
    def playing(hand, dealer):
        if blackjack.is_bust(hand):
            return -1
        hit = np.mean([playing(more, dealer) for more in drawn(hand)])
        return max(hit, standing(blackjack.score(hand), dealer))

    dealt = [two for one in drawn(()) for two in drawn(one)]
    worth = np.mean([playing(hand, dealer) for hand in dealt for dealer in drawn(())])
    assert solved("blackjack").start_value == pytest.approx(worth, abs=1e-7)


@pytest.mark.parametrize(
    ("soft", "stands_from"),
    [(False, [13, 13, 12, 12, 12, 17, 17, 17, 17, 17]), (True, [18] * 7 + [19] * 3)],
)
def test_blackjack_has_the_textbook_policy(soft, stands_from):
    """The thresholds of Sutton and Barto, against a dealer who shows 2 to 10 and an ace."""
    for dealer, threshold in zip(range(2, 12), stands_from, strict=True):
        for points in range(12, 22):
            hands = {"points": points, "soft": soft, "dealer": dealer, "dealer_soft": dealer == 11}
            action = solved("blackjack").action({**hands, "standing": False})
            assert action == ("stand" if points >= threshold else "hit")


def test_job_search_has_the_published_reservation_wage():
    solution = solved("job_search")
    reservation = 0.01 * solution.q({"wage": 10, "employed": False})["reject"]
    assert reservation == pytest.approx(47.3164998, abs=1e-7)  # as the lecture has it
    wages = np.arange(10, 61)
    expected_offer = betabinom(50, 200, 100).pmf(wages - 10) @ np.maximum(wages, reservation)
    assert reservation == pytest.approx(0.01 * 25 + 0.99 * expected_offer, abs=1e-7)
    actions = [solution.action({"wage": wage, "employed": False}) for wage in range(10, 61)]
    assert actions == ["reject"] * 38 + ["accept"] * 13


@pytest.mark.parametrize(("lead", "cost"), [(1, 4.04), (2, 4.40), (3, 4.60), (4, 4.73)])
def test_lost_sales_has_zipkins_costs(lead, cost):
    solution = mdpdsl.solve(example("lost_sales", params={"lead": lead}))
    assert solution.start_value == pytest.approx(cost, abs=0.005)


def test_ring_against_a_product_of_matrices():
    up = np.array(list(product([False, True], repeat=8)))
    works = np.where(up, np.where(np.roll(up, 1, axis=1), 0.95, 0.7), 0.05)
    works = np.where(np.eye(9, 8, dtype=bool)[:, None], 1, works)[:, :, None]
    chances = np.where(up, works, 1 - works).prod(axis=3)
    rewards, values = up.sum(axis=1) - 0.75 * (np.arange(9) < 8)[:, None], np.zeros(256)
    for _ in range(450):
        values = (rewards + 0.95 * chances @ values).max(axis=0)
    assert solved("ring").values == pytest.approx(values, abs=2e-6)


def test_aiyagari_against_tauchens_method_by_hand():
    assets, income = np.geomspace(1, 51, 100) - 1, np.linspace(-1.2, 1.2, 7)
    edges = np.concatenate([[-np.inf], income[:-1] + 0.2, [np.inf]])
    moves = np.diff(norm.cdf(edges, 0.6 * income[:, None], 0.4 * 0.8))
    wage = 0.64 * (0.36 / 0.11) ** (0.36 / 0.64)
    eaten = (1.03 * assets[:, None] + wage * np.exp(income))[:, :, None] - assets
    utility, values = np.where(eaten > 0, (1 - eaten**-2) / 2, -np.inf), np.zeros((100, 7))
    for _ in range(500):
        values = (utility + 0.96 * moves @ values.T).max(axis=2)
    assert solved("aiyagari").values == pytest.approx(values.ravel(), abs=2e-6)

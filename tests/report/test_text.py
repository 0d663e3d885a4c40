"""Numbers, tables and pictures for a person."""

from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mdpdsl
from tests.api.examples import example
from tests.report.internals import bound_text, number, printable, table


@pytest.mark.parametrize(
    ("value", "bound", "text"),
    [
        (31.496062992, 1e-13, "31.49606"),
        (31.496062992, 1e-3, "31.50"),
        (31.496062992, 0.5, "31"),
        (123456.7, 3, "1.2346e+05"),
        (30.64, 0.85, "~30.6"),
        (1234.4, 30, "~1234"),
        (-1e-9, 1e-3, "0.00"),
        (1.23456e-12, 1e-15, "1.23e-12"),
        (-1.9, 8.1, "~-1.90"),
        (-1.9, float("inf"), "~-1.90"),
        (float("-inf"), 1e-6, "-Infinity"),
    ],
)
def test_digits(value, bound, text):
    assert number(value, bound) == text


@given(st.floats(-1e300, 1e300), st.floats(1e-300, 1e300))
def test_the_last_digit_is_wrong_by_at_most_one(value, bound):
    text = number(value, bound)
    if not text.startswith("~"):
        unit = Decimal(10) ** Decimal(text).as_tuple().exponent
        error = abs(Decimal(text) - Decimal(value)) + Decimal(bound)
        assert error <= unit * Decimal("1.000001")


@given(st.floats(1e-300, 1e300))
def test_a_bound_is_never_rounded_down(bound):
    assert bound <= float(bound_text(bound)) <= 1.11 * bound


def test_wide_letters_line_up():
    assert table(["a", "b"], [["在庫", "1"], ["x", "22"]], "<>") == "a      b\n在庫   1\nx     22"


def test_text_cannot_steer_the_terminal():
    assert printable("é\x1b[2J\n\u202e") == "é\\x1b[2J\\n\\u202e"


def test_a_grid_is_a_picture():
    mdp = mdpdsl.loads(
        'discount 0.5; grid """\n.G\n.#\n"""; terminal cell == "G" value 8\n'
        "action go(heading: direction) { move heading }"
    )
    assert str(mdpdsl.solve(mdp)).endswith("\n\n  4.000 →  8.000 G\n  2.000 ↑  #######")


def test_further_variables_make_further_pictures():
    solution = mdpdsl.solve(example("taxi"))
    assert "passenger=R,destination=G\n" in str(solution)
    assert "(15 more grids: use `to_text(rows=None)`" in str(solution)
    assert solution.to_text(None).count("passenger=") == 20


def test_a_grid_too_wide_for_a_terminal_is_a_table():
    text = f'discount 0.5; grid """{"." * 50}"""; action go(way: direction) {{ move way }}'
    assert "row  col" in str(mdpdsl.solve(mdpdsl.loads(text)))


def test_a_long_table_keeps_its_ends_and_says_how_to_get_the_rest():
    solution = mdpdsl.solve(example("gambler"))
    first_cells = [line.split()[0] for line in solution.to_text(8).split("\n\n")[1].splitlines()]
    assert first_cells == ["capital", "0", "1", "2", "3", "4", "5", "...", "99", "100", "(93"]
    assert "rows=None" not in solution.to_text(None)


def test_theta_is_said_to_prove_nothing_only_where_the_bound_is_large():
    mdp = example("recycling_robot")
    loose = str(mdpdsl.solve(mdp, algorithm="value-iteration", theta=0.01))
    assert "Theta proves nothing" in loose
    assert "31.4960" not in loose
    assert "proves nothing" not in str(mdpdsl.solve(mdp, algorithm="value-iteration", theta=1e-10))


def test_a_solve_that_was_cut_short_still_shows_its_estimates():
    text = str(mdpdsl.solve(example("corner_grid"), algorithm="value-iteration", max_iterations=2))
    assert "NOT CONVERGED after 2 iterations" in text
    assert "~-1.90" in text


def test_extras_are_shown():
    include = ["q", "ties", "snapshots", "trace"]
    robot = example("recycling_robot")
    text = str(mdpdsl.solve(robot, algorithm="policy-iteration", include=include))
    assert "recharge 28.34646, search 27.84567, wait 26.51181" in text
    assert all(word in text for word in ("ties", "iteration 2", "policy changes"))


def test_a_horizon_shows_when_actions_change():
    text = "horizon 3; states s; action a { reward step }; action b { reward 0.5 }"
    assert str(mdpdsl.solve(mdpdsl.loads(text))).split()[-3:] == ["b", "1:", "a"]


def test_an_evaluation_names_its_loss():
    text = str(mdpdsl.evaluate(example("gambler", params={"goal": 4, "p_heads": 0.25}), "timid"))
    assert "Start value 0.10000" in text
    assert "against 0.25000" in text
    assert "Largest loss 0.15000" in text
    assert "greedy improvement changes 1 action" in text


def test_html_is_escaped():
    text = 'discount 0.5; states "<script>"; action a { "<script>" -> "<script>" reward 1 }'
    html = mdpdsl.solve(mdpdsl.loads(text))._repr_html_()
    assert "<td>&lt;script&gt;</td>" in html
    assert "<script>" not in html

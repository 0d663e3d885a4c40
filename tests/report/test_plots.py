"""What a figure shows is read back from its artists, and compared with the result or a formula."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from matplotlib import colormaps
from matplotlib.quiver import Quiver
from matplotlib.text import Text

import mdpdsl
from tests.report.internals import Side, draw_line, plots

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def example(name, **options):
    return mdpdsl.load(ROOT / "models" / f"{name}.mdp", **options)


def plot(text, **options):
    return mdpdsl.solve(mdpdsl.loads(text), **options).plot()


def texts(figure):
    """Every piece of text. Drawing the figure also shows that it can be drawn."""
    figure.draw_without_rendering()
    return {each.get_text() for each in figure.findobj(Text) if each.get_visible()}


def arrows(axes):
    """The headings drawn in each (row, col)."""
    (quiver,) = axes.findobj(Quiver)
    names = {(0, -1): "up", (1, 0): "right", (0, 1): "down", (-1, 0): "left"}
    found = {}
    for x, y, dx, dy in zip(quiver.X, quiver.Y, quiver.U, quiver.V, strict=True):
        found.setdefault((round(y), round(x)), set()).add(names[np.sign(dx), np.sign(dy)])
    return found


def test_a_grid_has_an_arrow_for_each_states_action():
    solution = mdpdsl.solve(example("slippery_grid"))
    figure = solution.plot()
    drawn = {f"row={r},col={c}": f"go({h})" for (r, c), (h,) in arrows(figure.axes[0]).items()}
    assert drawn == {state: a for state, a in solution.to_dict()["policy"].items() if a}
    assert {"row", "col", "value", "G", "P", "S"} <= texts(figure)


def test_a_grid_shows_ties_but_not_for_a_given_policy():
    mdp = example("corner_grid")
    optimal = arrows(mdpdsl.solve(mdp).plot().axes[0])
    assert (optimal[0, 0], optimal[3, 0]) == ({"right", "down"}, {"right"})
    given = mdpdsl.evaluate(mdp, "uniform").plot()
    assert all(len(headings) == 1 for headings in arrows(given.axes[0]).values())
    assert "uniform" in given.get_suptitle()


def test_the_gamblers_curves_lie_below_on_and_above_the_diagonal():
    figure = mdpdsl.sweep(example("gambler"), vary={"p_heads": [0.25, 0.5, 0.75]}).plot()
    values, *policies = figure.axes[:4]
    capital = np.arange(1, 100)
    unfair, fair, favourable = (line.get_ydata()[1:-1] for line in values.lines)
    assert (unfair < capital / 100).all()
    assert fair == pytest.approx(capital / 100, abs=1e-6)
    assert (favourable > capital / 100).all()
    assert favourable == pytest.approx((1 - 3.0**-capital) / (1 - 3.0**-100), abs=1e-6)

    assert {"p_heads=0.25", "p_heads=0.5", "p_heads=0.75", "capital", "bet(stake)"} <= texts(figure)
    assert all(axes.bbox.y1 < values.bbox.y0 for axes in policies)
    bold, _, timid = (axes.lines[0].get_ydata() for axes in policies)
    assert (bold[50], bold[25]) == (50, 25)
    assert (timid[1:8] == 1).all()


def test_a_curve_shows_selected_sweeps_and_the_trace():
    solution = mdpdsl.solve(example("gambler"), algorithm="value-iteration", include=["snapshots"])
    figure = solution.plot()
    values, _, convergence = figure.axes
    # After one sweep, only a stake that reaches the goal at once is worth anything.
    assert values.lines[0].get_ydata()[1:100] == pytest.approx([0] * 49 + [0.4] * 50)
    assert values.lines[-1].get_ydata() == pytest.approx(solution.values)
    assert convergence.get_yscale() == "log"
    assert convergence.lines[0].get_ydata()[0] == pytest.approx(0.4)
    assert {"iteration 1", "final", "largest change", "proved error bound"} <= texts(figure)


def test_two_variables_are_heat_maps_with_the_first_upwards():
    figure = plot("discount 0\nstate a: 0..2\nstate b: 10..14\naction stay { reward 10 * a + b }")
    values = figure.axes[0]
    assert (values.get_ylabel(), values.get_xlabel()) == ("a", "b")
    assert values.images[0].get_extent() == [9.5, 14.5, -0.5, 2.5]
    shares = (10 * np.arange(3)[:, None] + np.arange(5)) / 24
    assert np.allclose(values.images[0].get_array() / 255, colormaps["viridis"](shares), atol=0.01)


def test_more_variables_are_shown_by_slices():
    figure = plot(
        "discount 0.5\nstate a: 0..9\nstate mood: {sad, glad, mad}\nstate b: 0..9\nstate on: bool\n"
        "action stay { reward a + b + on }"
    )
    assert {"mood=sad,on=false", "mood=mad,on=true"} <= texts(figure)
    assert "4 of 6 slices" in figure.get_suptitle()


def test_slices_without_a_decision_are_left_out():
    figure = plot(
        "discount 0.5\nstate a: 0..9\nstate b: 0..9\nstate c: 0..5\n"
        "action stay { reward a }\naction other when c in 1..2 { reward b }"
    )
    assert {axes.get_title() for axes in figure.axes if axes.images} == {"c=1", "c=2"}


def test_a_number_and_a_bool_are_two_curves():
    figure = plot("discount 0\nstate on: bool\nstate x: 0..4\naction stay { reward x * on }")
    assert [line.get_ydata().tolist() for line in figure.axes[0].lines] == [[0] * 5, [*range(5)]]
    assert {"on=false", "on=true", "x"} <= texts(figure)


def test_a_horizon_runs_across():
    figure = mdpdsl.solve(example("seat_pricing")).plot()
    for axes in figure.axes:
        assert (axes.get_xlabel(), axes.get_ylabel()) == ("step", "unsold")
        assert axes.images[0].get_array().shape[:2] == (13, 15)
    assert {"offer(0)", "offer(2)", "terminal"} <= texts(figure)


def test_a_grid_with_a_horizon_is_shown_at_some_steps():
    text = (ROOT / "models/corner_grid.mdp").read_text().replace("discount 0.9", "horizon 7")
    assert {"step 0", "step 2", "step 4", "step 6"} <= texts(plot(text))


def test_an_average_shows_the_bias_and_the_gain_where_it_differs():
    cycle = plot("average\nstates a, b\naction go { a -> b; b -> a reward 3 }")
    assert [bar.get_width() for bar in cycle.axes[0].patches] == pytest.approx([-0.75, 0.75])
    assert "gain 1.5" in cycle.get_suptitle()
    apart = plot("average\nstates a, b\naction stay { a -> a reward 1; b -> b reward 2 }")
    assert [bar.get_width() for bar in apart.axes[0].patches] == pytest.approx([1, 2])
    assert {"gain", "bias"} <= texts(apart)


@pytest.mark.parametrize(
    "states",
    [
        "state x: {a, b, c}\nlet k = (x == a) - (x == c)",
        "state x: -1..1\nlet k = x",
        "state x: -1..1\nstate y: 0..3\nlet k = x",
        'grid """\n...\n"""\nlet k = col - 1',
    ],
)
def test_infinite_values_are_named(states):
    figure = plot(f"discount 1\n{states}\naction stay {{ reward k }}")
    assert {"∞", "\N{MINUS SIGN}∞"} <= texts(figure)


@pytest.mark.parametrize(
    "variables", ["state x: 0..0", "state x: 0..3", "state x: 0..1; state y: bool"]
)
def test_a_model_with_nothing_to_decide(variables):
    text = f"discount 1\n{variables}\nterminal true value 2\naction stay {{ reward 1 }}"
    with pytest.warns(mdpdsl.ModelWarning):
        figure = plot(text)
    assert any("value" in text for text in texts(figure))


def test_many_actions_get_a_scale_and_not_a_legend():
    figure = plot(
        "discount 0\nstate a: 0..19\nstate b: 0..9\n"
        "action pick(n: 0..199) { reward -abs(n - 10 * a - b) }"
    )
    assert "pick(n)" in texts(figure)
    assert figure.axes[1].get_legend() is None


def test_a_million_points_keep_their_outline():
    y = np.zeros(1_000_000)
    y[123_457], y[777_777] = 5, -3
    axes = plot("discount 0\nstate x: 0..3\naction stay { reward 1 }").axes[0]
    (line,) = draw_line(axes, np.arange(len(y)), y)
    assert len(line.get_xdata()) < 5000
    assert {(123_457, 5), (777_777, -3), (999_999, 0)} <= set(map(tuple, line.get_xydata()))


@pytest.mark.parametrize(
    "stored", [np.arange(10**6), np.arange(0, 100, 10), np.array([-(10**15), 3, 10**15])]
)
def test_a_side_of_a_map_is_short_and_covers_its_values(stored):
    side = Side([stored])
    assert side.size <= 1000
    assert (side.pixels(stored).min(), side.pixels(stored).max()) == (0, side.size - 1)
    assert side.extent[0] < stored[0] < stored[-1] < side.extent[1]


def test_users_text_stays_text():
    names = ["$5 or $6", r"$\nonsense{$", "_hidden", "<b>&amp;"]
    chances = np.eye(4)[None]
    mdp = mdpdsl.from_arrays(chances, np.ones((4, 1)), discount=0.5)
    mdp = replace(
        mdp, name="$x^$", states=mdp.states.named(names), actions=mdp.actions.named(["$_$"])
    )
    figure = mdpdsl.solve(mdp).plot()
    assert {*names, "$_$"} <= {text.replace(r"\$", "$") for text in texts(figure)}
    assert b"<b>" not in plots.render(figure, ".svg")


@pytest.mark.parametrize(
    ("prize", "shares"), [("1", [0.5, 0.5]), ("-1", [1.0]), ("0.1", [0.5, 0.5])]
)
def test_a_histogram_holds_every_episode(prize, shares):
    coin = mdpdsl.loads(
        "horizon 1\nstate x: 0..0\nstart true\n"
        f"action flip {{ heads ~ bernoulli(0.5); reward if heads then {prize} else -1 }}"
    )
    figure = mdpdsl.simulate(coin, episodes=2000, seed=1).plot()
    heights = [bar.get_height() for bar in figure.axes[0].containers[0] if bar.get_height()]
    assert heights == pytest.approx(shares, abs=0.04)
    assert sum(heights) == pytest.approx(1)
    assert "total reward of an episode" in texts(figure)


def test_a_sweep_over_two_names_has_a_curve_for_each_value_of_one():
    mdp = mdpdsl.loads("param r = 1\ndiscount 0.5\nstates s\nstart s\naction a { s -> s reward r }")
    figure = mdpdsl.sweep(mdp, vary={"r": [3, 1, 2], "discount": [0.5, 0.75]}).plot()
    half, three_quarters = figure.axes[0].lines
    assert half.get_ydata() == pytest.approx([2, 4, 6])
    assert three_quarters.get_ydata() == pytest.approx([4, 8, 12])
    assert {"r", "discount", "start value"} <= texts(figure)


def test_a_sweep_leaves_a_gap_for_a_faulty_run():
    with pytest.warns(mdpdsl.ConvergenceWarning):
        sweep = mdpdsl.sweep(example("recycling_robot"), vary={"stays_high": [0.5, 0.7, 1.5]})
    figure = sweep.plot()
    assert np.isnan(figure.axes[0].lines[0].get_ydata()).tolist() == [False, False, True]
    assert "1 faulty" in figure.get_suptitle()


def test_files_and_notebooks(tmp_path):
    solution = mdpdsl.solve(example("recycling_robot"))
    for name, opening in {"a.png": b"\x89PNG", "b.SVG": b"<?xml", "c.pdf": b"%PDF"}.items():
        figure = solution.plot(tmp_path / name)
        assert (tmp_path / name).read_bytes().startswith(opening)
    assert figure._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(mdpdsl.ModelError, match=r"\.png, \.svg or \.pdf"):
        solution.plot(tmp_path / "d.txt")
    assert not (tmp_path / "d.txt").exists()


def test_matplotlib_is_imported_only_for_a_plot_and_pyplot_never():
    script = """
import sys, mdpdsl
solution = mdpdsl.solve(mdpdsl.load("models/trap_grid.mdp"))
assert "matplotlib" not in sys.modules
import matplotlib
before = matplotlib.rcParams.copy()
solution.plot()._repr_png_()
assert "matplotlib.pyplot" not in sys.modules
assert dict.items(before) == dict.items(matplotlib.rcParams)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

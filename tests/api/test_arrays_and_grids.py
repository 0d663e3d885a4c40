"""Every task and every export, on a model with an array and real grids."""

import csv
import io
import warnings

import numpy as np
import pytest

import mdpdsl

TEXT = """
param fee = 0.1
param points = 5
discount 0.9
state stock[1..2]: 0..2
state price: linspace(0.1, 0.5, points)
state none[1..0]: bool
start sum(stock) == 0 and price == 0.3

action fill(level[i in 1..2]: stock[i]..2, bid: [0, 0.25]) {
  for i in 1..2 {
    sold ~ binomial(level[i], 0.3 + bid)
    stock'[i] = level[i] - sold
    reward price * sold - fee * (level[i] > stock[i]) - bid / 9
  }
  price' ~ normal(price, 0.1)
}
"""
LABEL = "stock[1]=2,stock[2]=0,price=0.3"
AS_VALUES = {"stock": [2, 0], "price": 0.1 + 0.2}


@pytest.fixture(scope="module")
def solution():
    return mdpdsl.solve(mdpdsl.loads(TEXT), tolerance=1e-9)


@pytest.mark.parametrize(
    "state",
    [
        AS_VALUES,
        {"price": np.float64(0.3), "none": [], "stock": np.array([2.0, 0])},
        {"stock[1]": 2, "stock[2]": 0, "price": 0.3},
        "none=[], stock=[2, 0], price=.30",
        '{"stock": [2, 0], "price": 0.3}',
    ],
)
def test_ways_to_name_a_state(solution, state):
    assert solution.value(state) == solution.value(LABEL)
    assert mdpdsl.explain(solution.mdp, state=state).to_dict()["backup"]["state"] == LABEL


def test_rows_and_symbols_in_a_named_state():
    states = mdpdsl.loads("""discount 0; action a { }
        state fire[0..1][0..1]: bool; state q[{gold, "a[b]"}]: {x, y}""").states
    found = states.label(states.index("fire=[[true,false],[false,true]],q=[y,x]"))
    assert found.startswith("fire[0][0]=true,fire[0][1]=false,fire[1][0]=false,fire[1][1]=true")
    assert found.endswith('q[gold]=y,q["a[b]"]=x')


@pytest.mark.parametrize("stock", [[2], 2, [2, 0, 1]])
def test_a_list_of_another_length_is_refused(solution, stock):
    with pytest.raises(mdpdsl.ModelError, match="`stock` takes a list of 2"):
        solution.value({"stock": stock, "price": 0.3})


def test_tasks_start_from_a_state_given_by_its_values(solution):
    mdp, value = solution.mdp, solution.value(LABEL)
    plan = mdpdsl.plan(mdpdsl.loads(TEXT, lazy=True), state=AS_VALUES).to_dict()
    assert plan["lower"] - 1e-9 <= value <= plan["upper"] + 1e-9
    assert plan["action"] == solution.action(LABEL)
    assert mdpdsl.simulate(mdp, start=AS_VALUES).mean == pytest.approx(value, rel=0.05)
    runs = mdpdsl.sweep(mdp, vary={"points": [5, 9]}, start=AS_VALUES).runs
    assert runs[0].start_value == pytest.approx(value, abs=1e-5)
    assert runs[1].converged


def test_tables_have_a_column_for_each_element_and_read_back_as_policies(solution, tmp_path):
    table = solution.to_csv()
    rows = list(csv.DictReader(io.StringIO(table)))
    assert list(rows[0])[:3] == ["stock[1]", "stock[2]", "price"]
    assert [row["price"] for row in rows[:5]] == ["0.1", "0.2", "0.3", "0.4", "0.5"]
    columns = mdpdsl.solve(solution.mdp, layout="columns").to_dict()
    assert columns["states"]["price"][:5] == [0.1, 0.2, 0.3, 0.4, 0.5]
    for policy in (columns, solution.to_dict()):
        earned = mdpdsl.evaluate(solution.mdp, policy).values
        assert earned == pytest.approx(solution.values, abs=1e-5)


@pytest.mark.parametrize("suffix", ["mdp", "csv", "npz", "umb"])
def test_exports_keep_labels_and_values(solution, suffix, tmp_path):
    with warnings.catch_warnings(action="ignore"):
        mdpdsl.save(solution.mdp, path := tmp_path / f"model.{suffix}")
    again = mdpdsl.solve(mdpdsl.load(path, discount=0.9))
    values = [again.value(label) for label in solution.states]
    assert values == pytest.approx(solution.values, abs=1e-5)
    if suffix in ("npz", "umb"):
        assert again.action(AS_VALUES) == solution.action(LABEL)


def test_means_are_in_real_units(solution):
    variables = mdpdsl.explain(solution.mdp).to_dict()["occupancy"]["variables"]
    assert variables["price"]["mean"] == pytest.approx(0.3)


def test_declared_rules_earn_the_optimum(solution):
    declared = mdpdsl.loads(TEXT + mdpdsl.explain(solution.mdp).declaration)
    assert mdpdsl.evaluate(declared, "explained").values == pytest.approx(solution.values, abs=1e-5)


def rules_of(text):
    explanation = mdpdsl.explain(mdpdsl.loads(text))
    declared = mdpdsl.loads(f"{text}\n{explanation.declaration}")
    assert mdpdsl.evaluate(declared, "explained").loss.max() < 1e-9
    return [f"{rule.condition} -> {rule.action}" for rule in explanation.rules]


def test_rules_ask_about_a_sum():
    assert rules_of("""discount 0; state stock[1..3]: 0..5
        action order(n: 0..12) { cost abs(n - (if sum(stock) <= 6 then 12 - sum(stock) else 0)) }
        """) == ["sum(stock) 0..6 -> order(12 - sum(stock))", "sum(stock) 7..15 -> order(0)"]


def test_rules_follow_a_real_grid():
    assert rules_of("""discount 0; param levels = linspace(0, 1, 11); state x: levels
        action keep(k: levels) { cost abs(k - (if x <= 0.5 then x + 0.3 else 0.1)) }
        """) == ["x 0..0.5 -> keep(x + 0.3)", "x 0.6..1 -> keep(0.1)"]


def test_plots_have_real_axes(solution):
    curve = mdpdsl.solve(mdpdsl.loads("discount 0; state x: [0.5, 1, 8]; action a { reward x }"))
    assert curve.plot().axes[0].lines[0].get_xdata().tolist() == [0.5, 1, 8]
    heat = next(axes for axes in solution.plot().axes if axes.get_xlabel() == "price")
    assert heat.get_xlim() == pytest.approx((0.05, 0.55))

"""Results as JSON and CSV."""

import csv
import io
import json

import pytest

import mdpdsl
from tests.api.examples import example

HIGH, LOW = 31.496062992126, 28.346456692913
ENDLESS = """
discount 1
states rich, poor, done
terminal done
action stay { rich -> rich reward 1; poor -> poor reward -1 }
"""


def strict(data):
    return json.loads(data, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))


def rows_of(report):
    return list(csv.DictReader(io.StringIO(report.to_csv(), newline="")))


def test_the_document():
    document = mdpdsl.solve(example("recycling_robot"), algorithm="policy-iteration").to_dict()
    assert document.pop("start_error_bound") <= document.pop("error_bound") < 1e-9
    trace = document.pop("trace")
    assert set(trace[0]) == {"iteration", "residual", "error_bound", "policy_changes", "seconds"}
    assert document == {
        "model": {"name": "recycling_robot", "states": 2, "choices": 5, "transitions": 7},
        "objective": {"criterion": "discounted", "sense": "max", "discount": 0.9},
        "algorithm": "policy-iteration",
        "converged": True,
        "tolerance": 1e-6,
        "iterations": 2,
        "start_value": pytest.approx(HIGH),
        "values": pytest.approx({"high": HIGH, "low": LOW}),
        "policy": {"high": "search", "low": "recharge"},
    }


@pytest.mark.parametrize("name", ["slippery_grid", "gambler", "maintenance", "seat_pricing"])
@pytest.mark.parametrize("layout", ["labels", "columns"])
def test_json_and_the_dictionary_agree(name, layout):
    mdp = example(name)
    options = {"include": ["q", "ties", "snapshots"], "layout": layout, "max_iterations": 20}
    for report in (mdpdsl.solve(mdp, **options), mdpdsl.evaluate(mdp, "uniform", **options)):
        assert strict(report.to_json()) == report.to_dict()


def test_infinities_and_terminal_states():
    solution = mdpdsl.solve(mdpdsl.loads(ENDLESS), include=["q", "ties"])
    document = strict(solution.to_json())
    assert document["values"] == {"rich": "Infinity", "poor": "-Infinity", "done": 0}
    assert document["q"] == {
        "rich": {"stay": "Infinity"},
        "poor": {"stay": "-Infinity"},
        "done": {},
    }
    assert (document["policy"]["done"], document["ties"]["done"]) == (None, [])
    assert document["start_value"] is None
    assert [row["value"] for row in rows_of(solution)] == ["Infinity", "-Infinity", "0.0"]


def test_columns_hold_plain_values():
    text = "discount 0; state n: 1..2; state on: bool; state hue: {red}; action a { reward n }"
    document = mdpdsl.solve(mdpdsl.loads(text), layout="columns", include="q,ties").to_dict()
    assert json.dumps(document["states"]) == json.dumps(
        {"n": [1, 1, 2, 2], "on": [False, True, False, True], "hue": ["red"] * 4}
    )
    assert document["values"] == [1, 1, 2, 2]
    assert (document["policy"][3], document["q"][3], document["ties"][3]) == ("a", {"a": 2}, ["a"])


def test_all_stakes_tie_in_a_fair_game():
    document = mdpdsl.solve(example("gambler", params={"p_heads": 0.5}), include="ties").to_dict()
    assert document["ties"]["capital=3"] == ["bet(1)", "bet(2)", "bet(3)"]


def test_snapshots_are_the_textbooks_sweeps():
    solution = mdpdsl.solve(
        example("corner_grid"), algorithm="value-iteration", include="snapshots"
    )
    first, second, *_ = solution.to_dict()["snapshots"]
    assert (first["iteration"], first["values"]["row=3,col=2"]) == (1, -1)
    assert second["values"]["row=3,col=1"] == pytest.approx(-1.9)


def test_snapshots_of_single_sweeps():
    options = {"algorithm": "truncated-policy-iteration", "sweeps": 2, "include": "sweeps,q"}
    snapshots = mdpdsl.solve(example("recycling_robot"), **options).to_dict()["snapshots"]
    assert [each["sweep"] for each in snapshots[:3]] == [1, 2, 3]
    assert {each["kind"] for each in snapshots} == {"evaluation", "improvement"}
    first = snapshots[0]
    assert first["q"]["low"]["recharge"] == pytest.approx(0.9 * first["values"]["high"])


def test_each_stage_has_its_own_q():
    text = "horizon 2; states s; action a { reward step }; action b when step == 0 { reward 5 }"
    solution = mdpdsl.solve(mdpdsl.loads(text), include="q")
    stages = solution.to_dict()["stages"]
    assert [stage["q"]["s"] for stage in stages] == [{"a": 1, "b": 6}, {"a": 1}]
    assert (
        solution.to_csv() == "step,state,value,action,q:a,q:b\n0,s,6.0,b,1.0,6.0\n1,s,1.0,a,1.0,\n"
    )


def test_csv_holds_every_digit():
    solution = mdpdsl.solve(example("maintenance"), include="ties")
    rows = rows_of(solution)
    assert list(rows[0]) == ["wear", "market", "value", "action", "bias", "ties"]
    assert [float(row["bias"]) for row in rows] == solution.bias.tolist()
    assert [f"wear={row['wear']},market={row['market']}" for row in rows] == solution.states


def test_csv_keeps_headings_apart_and_names_as_text():
    text = """
    discount 0
    state value: {"=1+1", "a,b"}
    action serve(fast: bool, side: direction) { reward fast }
    """
    rows = rows_of(mdpdsl.solve(mdpdsl.loads(text)))
    assert rows[1] == {"value": "a,b", "value_": "1.0", "action": "serve(true,up)"}
    assert rows[0]["value"].endswith("=1+1")
    assert not rows[0]["value"].startswith("=")


def test_an_evaluation_as_a_table():
    [high, low] = rows_of(
        mdpdsl.evaluate(example("recycling_robot"), {"high": "wait", "low": "wait"})
    )
    assert list(high) == ["state", "value", "action", "optimal_value", "loss", "improved_action"]
    assert float(low["loss"]) == pytest.approx(LOW - 10)
    assert (high["action"], high["improved_action"]) == ("wait", "search")


@pytest.mark.parametrize(("sense", "best"), [("", -1), ("minimize", 1)])
def test_an_evaluation_has_its_loss_at_every_step(sense, best):
    text = f"""
    horizon 3; states here; {sense}
    action cheap {{ here -> here cost 1 }}
    action dear {{ here -> here cost 3 }}
    """
    rows = rows_of(mdpdsl.evaluate(mdpdsl.loads(text), {"here": "dear"}))
    assert [float(row["optimal_value"]) for row in rows] == [3 * best, 2 * best, best]
    assert [float(row["loss"]) for row in rows] == [6, 4, 2]


def test_csv_does_not_drop_snapshots_silently():
    with pytest.raises(mdpdsl.ModelError, match="snapshots"):
        mdpdsl.solve(example("recycling_robot"), include="snapshots").to_csv()


def test_warnings_are_part_of_the_result():
    mdp = mdpdsl.loads("discount 0; param idle = 1; states s; action a { s -> s }")
    [warning] = mdpdsl.solve(mdp).to_dict()["diagnostics"]
    assert (warning["severity"], warning["line"]) == ("warning", 1)

import csv
import io
import json
import re

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import mdpdsl
from mdpdsl.cli.app import run
from mdpdsl.formats.csv.escaping import cell_text, safe_cell
from mdpdsl.formats.csv.params import read_numbers
from mdpdsl.formats.policies.mapping import read_policy_file
from tests.formats.support import FOREST, ROBOT, assert_sound, refusal, values_by_label

HEADER = "state,action,next_state,probability,reward\n"
# Searching when high and recharging when low: v = 4 + 0.9 * (0.7 * v + 0.3 * 0.9 * v).
HIGH = 4 / (1 - 0.9 * 0.97)
EUROPEAN = ROBOT.replace(",", ";").replace(".", ",")


def load(text, **options):
    return mdpdsl.loads(text, file_name="table.csv", **{"discount": 0.9, **options})


@pytest.mark.parametrize(
    "text",
    [
        ROBOT,
        EUROPEAN,
        "sep=;\n" + EUROPEAN,
        ROBOT.replace(",", "\t"),
        ROBOT.replace(",", " , "),
        ROBOT.replace("\n", "\r"),
        ("\ufeff" + ROBOT.replace("\n", "\r\n")).encode(),
        'Robot, 5" wheels; draft,,\n"unclosed\n,,,,\n' + ROBOT,
        ROBOT.replace(HEADER, "State,ACTION,Next State,Probability,Reward (EUR)\n"),
        ROBOT.replace(HEADER, "from,action,to,p,payoff\n"),
        ROBOT.replace("\n", ",,\n,,,,\n\n"),
        ROBOT.replace("0.7", "70%").replace("0.3", "3/10").replace("-3", "($3.00)"),
        re.sub(r"[^,\n]+", r'"\g<0>"', ROBOT).replace(".", ","),
        re.sub(r"(?m)^(?=.)", ",", ROBOT),
        ROBOT + HEADER + "Total,,,5,11.5\nSource: the workshop\n",
        HEADER + "\n".join(sorted(ROBOT.splitlines()[1:], key=lambda row: row[-5:])),
    ],
)
def test_a_table_as_spreadsheets_save_it(text):
    mdp = load(text)
    assert_sound(mdp)
    assert values_by_label(mdp) == pytest.approx({"high": HIGH, "low": 0.9 * HIGH})


def test_a_table_is_recognised_without_a_name():
    assert len(mdpdsl.loads("Robot\n" + EUROPEAN, discount=0.9).states) == 2


def test_outcomes_keep_their_own_rewards():
    mdp = load(HEADER + "a,bet,a,0.5,3\na,bet,a,0.5,-1\n")
    assert mdp.dynamics.probability.tolist() == [1] and mdp.dynamics.reward.tolist() == [1]
    assert mdp.outcomes(np.array([0])).reward.tolist() == [3, -1]


def test_an_action_in_another_letter_case_is_named_as_the_cause():
    assert "`Search`" in refusal(load, ROBOT.replace("high,search,low", "high,Search,low")).hint


def test_costs_are_minimised():
    rows = "a,dear,a,1,3\na,cheap,a,1,1\n"
    assert values_by_label(load(HEADER.replace("reward", "cost") + rows)) == {
        "a": pytest.approx(10)
    }
    assert values_by_label(load(HEADER + rows, minimize=True)) == {"a": pytest.approx(10)}
    both = "state,action,to,reward,cost\na,x,a,5,3\na,y,a,1,\n"
    assert values_by_label(load(both)) == {"a": pytest.approx(20)}


def test_terminal_states_and_the_start():
    text = "s,a,s',p (%),r,start probability\n10,go,2,50,1,1\n10,go,1,50,1\n2,,,,8\n"
    mdp = load(text, discount=1)
    assert mdp.states.labels == ["1", "2", "10"]
    assert mdpdsl.solve(mdp).start_value == pytest.approx(5)
    assert [each.code for each in mdp.warnings] == ["assumed-terminal"]
    given = load(text, discount=1, terminal={"1": "2"})
    assert mdpdsl.solve(given).start_value == pytest.approx(6) and not given.warnings


@pytest.mark.parametrize(
    ("text", "code", "place"),
    [
        (ROBOT.replace("0.6", "0.5"), "probability-sum", (5, 16)),
        (ROBOT.replace("0.3", "-0.3"), "bad-probability", (3, 17)),
        (ROBOT.replace("1.5", "n/a"), "bad-number", (7, 16)),
        (ROBOT.replace("1.5", "1,5"), "bad-csv", (7, 18)),
        (ROBOT.replace("1.5", "1,5 euros").replace("reward", "reward,"), "bad-csv", (7, 18)),
        (ROBOT.replace("low,wait", '"low,wait'), "bad-csv", (7, 1)),
        (ROBOT.replace("recharge,high", "recharge,High"), "unknown-state", (8, 14)),
        (ROBOT.replace("recharge,high", "recharge,hihg"), "unknown-state", (8, 14)),
        (ROBOT.replace("high,search,low", ",,low"), "missing-cell", (3, 1)),
        (ROBOT.replace("low,recharge", "Low,recharge"), "unknown-state", (8, 1)),
        (ROBOT + "low,,,,3", "missing-cell", (9, 5)),
        (ROBOT.replace("next_state", "nxt_state"), "missing-column", (1, 1)),
        (ROBOT.replace("reward", "rewrad"), "missing-column", (1, 1)),
        (ROBOT.replace("reward", "prob"), "repeated-column", (1, 37)),
        (ROBOT.replace(HEADER, ""), "no-header", (1, 1)),
        (HEADER, "no-states", (1, 1)),
        (HEADER + "1,go,1.0,1,0", "unknown-state", (2, 6)),
        ("state;action;to;reward\na;go;a;1.250", "ambiguous-number", (2, 8)),
        (HEADER + 'a,go,a,1,"1,250"', "ambiguous-number", (2, 10)),
    ],
)
def test_a_fault_is_located(text, code, place):
    found = refusal(load, text)
    assert (found.code, found.span[:2]) == (code, place)


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("1,2\n3,4.5\n", [[1, 2], [3, 4.5]]),
        ("1,2,3", [1, 2, 3]),
        ("\ufeffdemand\r\n1\r\n2\r\n\r\n", [1, 2]),
        ("demand\r\r\n1\r\r\n2\r\r\n", [1, 2]),
        ("\nShop\n\ndemand\n(units)\n1\n2", [1, 2]),
        ("# made by\n# a program\n1\n2", [1, 2]),
        ("sep=;\ndemand\n1\n2", [1, 2]),
        ("Shop\na,b\n1,2.5\n\n3,4", [[1, 2.5], [3, 4]]),
        ("Mon,1\n,\nTue,2", [1, 2]),
        (",5,10\nknown,1,2\nunknown,3,4", [[1, 2], [3, 4]]),
        ("Prices 2024;;\n\n;a;b\nx;1,5;20%\ny;1.200;-3 €\n", [[1.5, 0.2], [1200, -3]]),
        ('day,price\nMon,"1,200.5"\nTue,"1,300"', [1200.5, 1300]),
        ("0,5\t1\n2\t1 000,25", [[0.5, 1], [2, 1000.25]]),
        ("  1.0e+00  2.5e-01\n  3.0e+00  4.0e+00\n", [[1.0, 0.25], [3.0, 4.0]]),
        (",0,1\n0,0.5,0.5\n1,1,0\n", [[0.5, 0.5], [1, 0]]),
        (",a,b\n0,5,6\n1,7,8\n", [[5, 6], [7, 8]]),
        ("a,day,b,note\n1,Mon,2,\n3,Tue,4,late", [[1, 2], [3, 4]]),
        ("TRUE,false", [True, False]),
        ('"0,5"\n"0,25"', [0.5, 0.25]),
        ("0, 5\n0, 25", [[0, 5], [0, 25]]),
        ("1.25\n1 000\n\u22122", [1.25, 1000, -2]),
        ("1 200\n980", [1200, 980]),
        ("1\u00a0200\n3\u00a0400", [1200, 3400]),
        ("12 050\n13 400", [12050, 13400]),
        ("120 135 15", [120, 135, 15]),
        ("# rates (2024)\n1.250 100\n2.375 200", [[1.25, 100], [2.375, 200]]),
        ("100  200\n300  400", [[100, 200], [300, 400]]),
        ('Preis\n1.250 \u20ac\n"980,50 \u20ac"\n -   \u20ac ', [1250, 980.5, 0]),
        ("Demand, weekly\nday,demand\nMon,1\nTue,2", [1, 2]),
        ("Demand,\nMon,1\nTue,2", [1, 2]),
        ("Author,Ann\n\nday,demand\n,(units)\nMon,1\nTue,2", [1, 2]),
        ('"V1","V2"\n"1",0.1,0.9\n"2",0.3,0.7', [[0.1, 0.9], [0.3, 0.7]]),
        ('"V1" "V2"\n"1" 0.1 0.9\n"2" 0.3 0.7', [[0.1, 0.9], [0.3, 0.7]]),
        ('Prices\n"1,200.5",3\n"2,400.5",4', [[1200.5, 3], [2400.5, 4]]),
        ("Prices\n1, 0.1\n2, 0.3", [[1, 0.1], [2, 0.3]]),
        ('"V1","V2"\n"1",1,9\n"2",3,7', [[1, 9], [3, 7]]),
        ("Prices, weekly\n1,5,2\n3,5,4", [[1, 5, 2], [3, 5, 4]]),
        ("Author,Ann\n\n1,5,2\n3,5,4", [[1, 5, 2], [3, 5, 4]]),
        ("a,b\n1,5,\n3,5,", [[1, 5], [3, 5]]),
        ("0\n0.2\n0.8", [0, 0.2, 0.8]),
        ("north,1,2\nsouth,7,8", [[1, 2], [7, 8]]),
        (",2021,2022\nnorth,1,2\nsouth,7.5,8", [[1, 2], [7.5, 8]]),
        ('bin,count\n"(0, 5]",1\n"(5, 10]",2', [1, 2]),
        ("a,b,note\n1,2,\n3,4,", [[1, 2], [3, 4]]),
        *(
            (f"when,demand\n{label},1\n{label},2", [1, 2])
            for label in ("2024-01-31", "31/01/2024 08:00", "8:00 PM", "0-9", "1st", "2024 Q1")
        ),
    ],
)
def test_a_table_of_numbers(text, numbers):
    assert repr(read_numbers(text)) == repr(numbers)


@pytest.mark.parametrize(
    ("text", "code", "line"),
    [
        ("1,2\n3\n4,5.5", "bad-number", 2),
        ("1,,2", "bad-number", 1),
        ("1\nmissing\n2", "bad-number", 2),
        ("#N/A\n1\n2", "bad-number", 1),
        ("missing\n20\n30", "bad-number", 1),
        ("demand\nmissing\n20\n30", "bad-number", 2),
        ("demand\nclosed\n20\n30", "ambiguous-table", 2),
        ("Demand, weekly\nclosed\n20\n30", "ambiguous-table", 2),
        ("a,b\nclosed,closed\n1,2.5", "ambiguous-table", 2),
        ("a, b\nclosed,\n1, 2.5", "ambiguous-table", 2),
        ("demand,day\nclosed,Mon\n20,Tue", "ambiguous-table", 2),
        ("day, demand\nMon, closed\nTue, 2", "ambiguous-table", 2),
        ("demand\r\n1\r\n\r\n2\r\n", "bad-number", 3),
        ("demand\n\n1\n2", "bad-number", 2),
        ("1\n  \n2", "bad-number", 2),
        (";1;\n;;\n;2;", "bad-number", 2),
        ("O.5\n1\n2", "bad-number", 1),
        ('demand\n""\n1\n2', "bad-number", 2),
        ("demand\nabout 3\n1\n2", "ambiguous-table", 2),
        ("1e999", "bad-number", 1),
        ("0,5\n0,25", "ambiguous-number", 1),
        ("price\n1,5\n2,25", "ambiguous-number", 2),
        ("a,b\n1,5,2,5\n3,5,4,5", "ambiguous-table", 2),
        ("day,price\nMon,1,5\nTue,2,25", "ambiguous-table", 2),
        (",1,2,Total\na,1,2,3\nb,2,2,4", "ambiguous-table", 2),
        ("1.200;3", "ambiguous-number", 1),
        ("0,1\n0.5,0.5\n0.1,0.9", "ambiguous-table", 1),
        ("a,1\nb,2\nTotal,3", "ambiguous-table", 3),
        ("a;1\nb;2\nSumme;3", "ambiguous-table", 3),
        ("Mon,Tue,Total\n1,2,3", "ambiguous-table", 2),
        ("120 135 150", "ambiguous-number", 1),
        ("demand\n5 100.5\n10 250.5", "ambiguous-number", 2),
        ("1 2 missing\n4 5 6\n7 8 9", "bad-number", 1),
        ("closed 2 3\n4 5 6\n7 8 9", "bad-number", 1),
        ("1 1/2", "bad-number", 1),
        ("Preis\n1.250 \u20ac\n980 \u20ac", "ambiguous-number", 2),
        ("Preis\n1,50 \u20ac\n2,25 \u20ac", "ambiguous-number", 2),
        ("12,5%\n87,5%", "ambiguous-number", 1),
        ("Preis\n1.250\n980\n1.100,5", "ambiguous-number", 4),
        ("day,demand\nMon,\nTue,2\nWed,3", "ambiguous-table", 2),
        ("day,demand\nMonday,shut\nTuesday,closed\nWednesday,3", "ambiguous-table", 3),
        ("x,a,b\nMon,,\nTue,1,2\nWed,3,4", "ambiguous-table", 2),
        ("Mon,\nTue,2\nWed,3", "ambiguous-table", 1),
        ("Mon,Tue,Wed\n,2,3", "bad-number", 2),
        ("Mon,Tue,Wed\n1,2,", "bad-number", 2),
        ("Mon,Tue,Wed\n1,closed,3", "bad-number", 2),
        ("Mon,Tue,Wed\n1,2,about 3", "bad-number", 2),
        ("date,demand\n2024-01-01,about 1\n2024-01-02,2", "ambiguous-table", 2),
        ("0\n0.0\n0.5\n0.5", "ambiguous-table", 1),
        ("k,0\na,0.3333333333333333\nb,0.6666666666666666", "ambiguous-table", 1),
        ("state,1,2,3\nlow,0.1,0.2,0.7\nhigh,0.3,0.3,0.4", "ambiguous-table", 1),
        ("Sales\nregion,2021,2022\nnorth,5,6\nsouth,7,8", "ambiguous-table", 2),
        ("k,x,y,All\na,1,2,3\nb,2,2,4\nAll,3,4,7", "ambiguous-table", 4),
        ('d\n1.5\n3.5\n""\n', "bad-number", 4),
        ("01.05.2024\n2\n3", "bad-number", 1),
        ("2024-01-01,\n2024-01-02,2", "bad-number", 1),
    ],
)
def test_numbers_that_cannot_be_read_in_one_way(text, code, line):
    found = refusal(read_numbers, text)
    assert (found.code, found.span.line) == (code, line)


@given(st.text("='\"+-@;|, \t\r\na1", max_size=7))
@example("a;=1+1")
@example('a;"=1+1";')
@example("a\n@b")
def test_a_name_stays_text_and_reads_back(name):
    assert cell_text(safe_cell(name)) == name
    written = io.StringIO()
    csv.writer(written).writerows([[safe_cell(name), "x"], ["x", safe_cell(name), "x"]])
    assert not formulas_in(written.getvalue())


def formulas_in(text):
    """The cells that a spreadsheet would run, whichever separator it splits at."""
    tables = (csv.reader(io.StringIO(text, newline=""), delimiter=each) for each in ",;\t|")
    cells = (cell for table in tables for row in table for cell in row)
    return [cell for cell in cells if cell.lstrip().startswith(("=", "+", "-", "@"))]


def test_no_table_that_we_write_holds_a_formula(tmp_path):
    states, actions = ["a;=1+1", "b\t@c"], ["go;+1", "stay\n=2"]
    P = [[[0, 1], [1, 0]], [[1, 0], [0, 1]]]
    mdp = mdpdsl.from_arrays(P, [1, 2], discount=0.5, states=states, actions=actions, start=0)
    with pytest.warns(UserWarning):
        mdpdsl.save(mdp, tmp_path / "model.csv")
    solution = mdpdsl.solve(mdp, include="q,ties")
    results = [solution, mdpdsl.evaluate(mdp, solution), mdpdsl.explain(mdp, state=states[1])]
    results += [mdpdsl.simulate(mdp, episodes=2)]
    for text in [(tmp_path / "model.csv").read_bytes().decode(), *(r.to_csv() for r in results)]:
        assert not formulas_in(text)
    again = mdpdsl.load(tmp_path / "model.csv", discount=0.5)
    assert (again.states.labels, again.actions.labels) == (states, actions)
    assert mdpdsl.evaluate(mdp, read_policy_file(solution.to_csv())).values == pytest.approx([3, 4])


def test_names_as_version_0_1_wrote_them():
    cells = ["a;=1", "a;'=1", "'=a;=1", "'a;=1", "''=a", "' a"]
    mdp = load(HEADER + "".join(f"{cell},go,{cell},1,1\n" for cell in cells))
    assert mdp.states.labels == ["a;=1", "a;'=1", "=a;=1", "'a;=1", "'=a", " a"]


SALES = "state,action,next_state,revenue,cost\na,sell,a,10,3\na,rest,a,0,1\n"


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (SALES, "revenue=reward"),
        (SALES.replace(",0,", ",n/a,").replace("10", "$10"), "revenue=skip"),
        (SALES.replace("10", "1").replace(",0,", ",2,"), "revenue=skip"),
        (SALES.replace("revenue", ""), "4=skip"),
        ("state,action,to,likelihood,reward\na,go,a,0.5,1\na,go,a,0.5,2", "likelihood=skip"),
    ],
)
def test_a_column_of_numbers_is_not_dropped(text, named):
    found = refusal(load, text)
    assert (found.code, found.span.line) == ("unused-column", 1)
    assert f"columns={dict([named.split('=')])}" in found.hint


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("", "0 1 2"),
        ("Zeile", "1 2 3"),
        ("id", "17 4 9"),
        ("Unnamed: 0", "5 6 9"),
        ("by", "Al 2 Bo"),
    ],
)
def test_a_column_may_number_the_rows_or_hold_text(heading, cells):
    rows = "".join(f"{cell},a,go{at},a,1,{at}\n" for at, cell in enumerate(cells.split()))
    assert values_by_label(load(f"{heading},{HEADER}{rows}")) == {"a": pytest.approx(20)}


@pytest.mark.parametrize(
    ("text", "columns", "worth"),
    [
        (SALES, {"revenue": "reward"}, 70),
        (SALES, {"Revenue": "skip"}, 10),
        (SALES, {"4": "reward"}, 70),
        (SALES, {"revenue": "reward,cost=skip"}, 100),
        (SALES, {"revenue": "cost", "cost": "reward"}, 10),
        ("Plan\nvon;tun;nach;r\na;x;a;2", {"von": "state", "tun": "action", "nach": "to"}, 20),
    ],
)
def test_columns_are_named_or_skipped(text, columns, worth):
    mdp = load(text, columns=columns)
    assert values_by_label(mdp) == {"a": pytest.approx(worth)} and not mdp.warnings


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"revenu": "reward"}, "did you mean `revenue`"),
        ({"revenue": "rewrad"}, "did you mean `reward`"),
        ({"reward": "revenue"}, "revenue=reward"),
        ({"revenue": ""}, "skip"),
        ({"revenue": 3}, "skip"),
        ({"revenue": "cost"}, "both give the cost"),
        (["revenue"], "must map"),
    ],
)
def test_columns_that_are_named_wrongly(columns, words):
    assert words in str(refusal(load, SALES, columns=columns))


def test_only_a_table_has_columns():
    for text in (FOREST, "discount 0.5; states a; action go {}"):
        assert refusal(mdpdsl.loads, text, columns={"a": "skip"}).code == "option-not-for-format"


def test_the_command_line_names_columns(tmp_path, capfd):
    (tmp_path / "sales.csv").write_text(SALES)
    command = ["solve", str(tmp_path / "sales.csv"), "--discount", "0.9", "--format", "json"]
    assert run(command) == 1
    assert "--columns revenue=reward" in capfd.readouterr().err
    assert run([*command, "--columns", "revenue=reward,cost=skip"]) == 0
    assert json.loads(capfd.readouterr().out)["values"] == {"a": pytest.approx(100)}

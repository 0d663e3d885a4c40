import json
import re

import numpy as np
import pytest

import mdpdsl
from tests.formats.internals import run
from tests.formats.support import FOREST, ROBOT, assert_sound, refusal, values_by_label
from tests.internals import outcomes_of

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
    assert outcomes_of(mdp, np.array([0])).reward.tolist() == [3, -1]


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

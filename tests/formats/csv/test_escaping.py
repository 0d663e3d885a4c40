import csv
import io

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import mdpdsl
from tests.formats.internals import cell_text, read_policy_file, safe_cell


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

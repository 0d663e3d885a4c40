"""A long text is read in bulk, and must mean what a short one does."""

from hypothesis import given
from hypothesis import strategies as st

from mdpdsl import ModelError
from tests.syntax.internals import BULK_FROM, declarations, read_program
from tests.syntax.models import HEAD, diagnostics, rewards

PADDING = "\n#" + "-" * BULK_FROM
STATES = st.sampled_from(["a", "cost", '"a"', '"b, c"', "größe", "gro\u0308ße", "a, cost"])
AMOUNTS = st.sampled_from(
    ["1", "-0.25", "1e-3", "1/3", "-2 / 7", "p", "1 - p", "cost", "min(p, 2)", "q[1]", "1/0"]
)
CLAUSES = st.lists(
    st.builds(" {} {}".format, st.sampled_from(["prob", "reward", "cost"]), AMOUNTS), max_size=3
)
ENDS = st.sampled_from(["\n", "; ", " # note\n\n\t", ";\n", " "])
ROWS = st.builds("{} -> {}{}{}".format, STATES, STATES, CLAUSES.map("".join), ENDS)


def shape(formula):
    return formula.op, formula.value, [shape(each) for each in formula.args]


def reading(text):
    try:
        rows = read_program(text).actions[0].body
    except ModelError as error:
        return {(found.code, found.message) for found in error.diagnostics}
    formulas = [{entry: shape(each) for entry, each in column.items()} for column in rows[5:8]]
    return [list(column) for column in rows[:5]], formulas, list(rows.spans)


@given(st.lists(ROWS, min_size=1, max_size=3))
def test_rows(rows):
    head = 'discount 0.9; param p = 0.5; param q = [1, 2]; states a, cost, "b, c", größe\n'
    text = head + f"action go {{ {''.join(rows)} }}"
    long, short = reading(text + PADDING), reading(text)
    assert long == short or (isinstance(long, set) and isinstance(short, set))


def test_rows_and_lists_are_read_in_bulk():
    text = "param p = [1, -2.5,\n3e2,]\naction go {\n a -> b prob 1 - p\n a, b -> a cost 1\n}"
    param, action = declarations(text + PADDING)
    assert param.args[1].value == (1, -2.5, 300.0)
    assert [each.kind for each in action.args[2].args] == ["rows"]


def test_a_fault_after_bulk_has_its_own_place():
    text = (
        "discount 0.9; states a; param p = [\n1,\n2]\naction go {\na -> a\n\na -> a prob 1 - oops }"
    )
    assert [found.span for found in diagnostics(text + PADDING)] == [(7, 17, 7, 21)]


def test_an_index_is_no_list():
    text = HEAD + "param p = [[4, 5], [6, 7]]\naction a { reward p[1][0] + [1, 2][1] }"
    assert rewards(text + PADDING)[0] == 8

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mdpdsl import ModelError
from tests.syntax.internals import read_program, read_value, spell


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("3", 3),
        (" -0.5 ", -0.5),
        ("1e-3", 0.001),
        ("-1/4", -0.25),
        ("true", True),
        ("False", False),
        ("boom", "boom"),
        ('"7"', "7"),
        ("SKU 7", "SKU 7"),
        ("[]", []),
        ('[[1, 2.5], [a, "b c"]]', [[1, 2.5], ["a", "b c"]]),
    ],
)
def test_read_value(text, value):
    assert read_value(text) == value and type(read_value(text)) is type(value)


@pytest.mark.parametrize("text", ["", "0,5", "80%", "1/0", "[1, 2", "1; average", "1e999", "f(2)"])
def test_bad_value(text):
    with pytest.raises(ModelError) as caught:
        read_value(text)
    assert [found.code for found in caught.value.diagnostics] == ["bad-value"]


@given(st.text() | st.sampled_from(["if", "cost", 'a"\\n', "a\u2028b", "e\u0301", "x²", ""]))
def test_a_spelt_symbol_reads_back(symbol):
    program = read_program(f"discount 0.5\nstates {spell(symbol)}\naction {spell(symbol)} {{ }}")
    (only,) = program.variables[0].domain.symbols
    assert program.symbols[only] == program.actions[0].name == symbol


def test_a_name_is_spelt_without_quotes():
    assert [spell(each) for each in ("high", "größe", "SKU 7")] == ["high", "größe", '"SKU 7"']

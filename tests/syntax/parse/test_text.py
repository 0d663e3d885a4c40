"""How text becomes statements."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.syntax.internals import compile_text, read_program
from tests.syntax.models import HEAD, ROOT, codes, contents, diagnostics, rewards

AS_SAVED = {
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "tabs": lambda text: text.replace("  ", "\t"),
    "no last line end": str.rstrip,
    "empty lines and trailing spaces": lambda text: text.replace("\n", " \t\n\n"),
    "no-break spaces": lambda text: text.replace(" ", "\u00a0"),
    "end-of-file mark": lambda text: text + "\x1a",
    "brace on its own line": lambda text: text.replace(" {\n", "\n{\n"),
    "else on its own line": lambda text: text.replace("} else", "} # why\n\n else"),
}
KEYWORDS = """model param discount horizon value average minimize state states grid where start
reachable terminal action when always policy reward cost move prob bool direction step cell left
min uniform gamma""".split()  # noqa: SIM905


@pytest.mark.parametrize("name", ["slippery_grid", "recycling_robot", "maintenance"])
@pytest.mark.parametrize("save", AS_SAVED.values(), ids=AS_SAVED)
def test_a_file_as_people_save_it(name, save):
    text = (ROOT / "models" / f"{name}.mdp").read_text()
    assert contents(save(text)) == contents(text)


@pytest.mark.parametrize("word", KEYWORDS)
def test_a_keyword_is_a_good_name(word):
    as_state = f"""discount 0.5; states {word}, other; start {word}; terminal other
        action {word} {{ {word} -> {word} prob 0.5 reward 3; {word} -> other prob 0.5 }}
        policy {word} = {word}"""
    as_variable = f"""discount 0.5; state {word}: 0..1; terminal {word} == 0 value {word}
        action a when {word} > 0 {{ {word}' = {word} - 1; reward {word} + 0.5 }}"""
    as_draw = (
        f"discount 0.5; state x: 0..0; action a {{ {word} ~ binomial(3, 0.5); reward {word} }}"
    )
    as_param = f"param {word} = 1.5; horizon 2; state x: 0..0; action a {{ reward {word} }}"
    for text in (as_state, as_variable, as_draw, as_param):
        assert rewards(text) == pytest.approx([1.5])


def test_a_statement_goes_on_inside_brackets_and_after_a_comma():
    text = """discount 0.9
        states a,  # first
               b
        param p = [
          [1, 2,],
          [3
           + 4],
        ]
        action go {
          luck ~ {
            0: 0.5,
            1: 0.5,
          }
          if state in {a,
                       b
                      } { reward max(p[1][0]
                                     - 1, luck,) }
        }"""
    assert rewards(text) == [6, 6]


def test_a_word_that_starts_with_else_starts_a_statement():
    assert rewards(HEAD + "action a { if x > 5 { }\nelsewhere ~ {2: 1}; cost elsewhere }")[0] == -2


@pytest.mark.parametrize("name", ["größe", "在庫", "запас", "स्थिति", "λ_1"])
def test_names_in_any_script(name):
    decomposed = unicodedata.normalize("NFD", name)
    assert rewards(f"param {name} = 4\n{HEAD}action a {{ reward {decomposed} }}")[0] == 4


def test_a_symbol_in_quotes_holds_any_text():
    text = (
        r'discount 0.9; states "a # b", "say \"hi\"", "if", good; action go { state'
        + '\' = "good" }'
    )
    assert compile_text(text).states.labels == ["a # b", 'say "hi"', "if", "good"]


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("1_000", 1000),
        (".5", 0.5),
        ("2.", 2),
        ("1e-20", 1e-20),
        ("1E+2", 100),
        ("007", 7),
        ("+3", 3),
    ],
)
def test_numbers(written, value):
    assert rewards(HEAD + f"action a {{ reward {written} }}")[0] == value


def test_spans_count_characters_and_survive_pictures():
    text = 'discount 0.9\r\ngrid """\r\n S.\r\n""" ; action "é" { reward oops }'
    assert [tuple(found.span) for found in diagnostics(text)] == [(4, 27, 4, 31)]


def test_a_long_sum_and_long_chains_of_else_if():
    terms = " + ".join(["x"] * 5000)
    values = " ".join(f"if x == {2000 - i} then {i} else" for i in range(2000))
    blocks = " else ".join(f"if x == {2000 - i} {{ reward {i} }}" for i in range(2000))
    assert rewards(HEAD + f"action a {{ reward {terms} }}") == [0, 5000, 10000]
    assert rewards(HEAD + f"action a {{ reward {values} -1 }}") == [-1, 1999, 1998]
    assert rewards(HEAD + f"action a {{ {blocks} }}") == [0, 1999, 1998]


def test_a_long_chain_of_params_in_any_order():
    chain = "".join(f"param p{i} = p{i + 1} + 1\n" for i in range(3000))
    assert rewards(f"{chain}param p3000 = 0\n{HEAD}action a {{ reward p0 }}")[0] == 3000


def unparenthesised():
    def longer(inner):
        signs = st.sampled_from(["+", "-", "*", "// 2 +", "% 3 *", "/ 4 -", "** 2 -", "* -"])
        return st.builds("{} {} {}".format, inner, signs, inner) | inner.map("-{}".format)

    numbers = st.recursive(st.sampled_from(["1", "2", "3", "x"]), longer, max_leaves=5)
    tests = st.builds("{}{} < {}".format, st.sampled_from(["", "not "]), numbers, numbers)
    return numbers | st.builds("{} or {} and {}".format, tests, tests, tests)


@given(unparenthesised())
def test_precedence_is_pythons(expression):
    expected = [float(eval(expression, {"x": x})) for x in range(3)]
    assert rewards(HEAD + f"action a {{ reward {expression} }}") == pytest.approx(expected)


def test_a_power_binds_to_the_right():
    assert rewards(HEAD + "action a { reward -2 ** 3 ** 2 + 2 ** -1 }")[0] == -511.5


@given(st.text(max_size=40))
def test_any_text_gives_a_diagnostic(text):
    assert codes(text)


def test_reading_leaves_nothing_behind_after_a_fault():
    text = HEAD + "action a { reward 1 }"
    assert codes(HEAD + "action a { reward (1 + ") == ["unclosed-bracket"] * 2
    assert len(read_program(text).actions) == 1

import re

import pytest

from tests.syntax.internals import MOST_FAULTS
from tests.syntax.models import FAULTY, HEAD, ROOT, codes, diagnostics, expected_text

INVALID = sorted(ROOT.glob("tests/models/invalid/*.mdp"))


@pytest.mark.parametrize("path", FAULTY, ids=lambda path: path.stem)
def test_message(path):
    expected = path.with_suffix(".expected").read_text(encoding="utf-8")
    assert expected_text(path) == expected
    assert ("warning[" if path.stem.startswith("warning") else "error[") in expected
    assert "hint: None" not in expected


@pytest.mark.parametrize("path", INVALID, ids=lambda path: path.stem)
def test_invalid_model_is_refused_as_it_says(path):
    text = path.read_text()
    line, words = re.search(r"# expect error at line (\d+) naming (.*)", text).groups()
    said = [str(found) for found in diagnostics(text) if found.span.line == int(line)]
    assert any(all(word in each for word in words.split()) for each in said), said


def test_every_code_is_documented():
    documented = set(re.findall(r"`([a-z-]+)`", (ROOT / "docs/diagnostics.md").read_text()))
    expected = "".join(path.with_suffix(".expected").read_text("utf-8") for path in FAULTY)
    assert set(re.findall(r"(?:error|warning)\[([a-z-]+)\]", expected)) <= documented


def test_a_name_is_reported_once_however_often_it_is_used():
    assert codes(HEAD + "action a { reward prise + prise }\naction b { cost prise }") == [
        "unknown-name"
    ]


def test_a_declaration_that_does_not_parse_causes_no_other_fault():
    text = HEAD + "param price = 1,5\naction a(n: 0..) { reward price * n }\npolicy p = a(1)"
    assert codes(text) == ["decimal-comma", "unexpected-text"]


def test_faults_in_an_unused_formula_are_found():
    assert codes(HEAD + "let f(a) = a + prise\naction a { }") == ["unknown-name"]


def test_reporting_stops_after_many_faults():
    found = codes(HEAD + "".join(f"action a{i} {{ reward b{i} }}\n" for i in range(500)))
    assert found == ["unknown-name"] * MOST_FAULTS + ["too-many-faults"]


def test_a_users_text_is_short_and_printable_in_a_message():
    name = "\x1b[2J" + "long" * 10_000
    (found,) = diagnostics(f'discount 0.9\nstates a\naction go {{ a -> "{name}" }}')
    assert found.message.isprintable() and len(found.message) < 120


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("action a { die ~ uniform(1,6) }", "write `uniform(LOW..HIGH)`"),
        ("absorbing true\naction a { }", "write `terminal`"),
    ],
)
def test_a_habit_from_elsewhere_gets_our_form(text, hint):
    assert [found.hint for found in diagnostics(HEAD + text)] == [hint]

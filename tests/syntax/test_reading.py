"""The checker returns what it found, and only `read_program` raises."""

import pytest

from mdpdsl import Limits, ModelError
from tests.syntax.internals import check_text, read_program
from tests.syntax.models import FAULTY, HEAD


def test_a_sound_text_has_no_errors_and_keeps_its_warnings():
    program, errors = check_text(HEAD + "param unused = 1\naction a { }")
    assert (errors, [each.code for each in program.warnings]) == ([], ["unused-param"])


def test_a_faulty_text_gives_its_errors_and_the_rest_of_the_program():
    program, errors = check_text(
        HEAD + "param price = 4\nparam lost = 1 +* 2\n"
        "action sell { reward price }\naction buy { cost prise }"
    )
    assert [(each.code, each.span.line) for each in errors] == [
        ("unexpected-text", 4),
        ("unknown-name", 6),
    ]
    assert list(program.params) == ["price"]
    amounts = {action.name: action.body[0].amount.op for action in program.actions}
    assert amounts == {"sell": "param", "buy": "error"}


@pytest.mark.parametrize(
    ("text", "limits", "codes"),
    [
        (
            "param p = 1 && 2\nparam q = [[[[1]]]]",
            {"nesting": 3},
            ["foreign-operator", "limit-nesting"],
        ),
        ("param p = " + "-" * 5000 + "x", {"nesting": 10**6}, ["limit-nesting"]),
        ("", {"source_bytes": 5}, ["limit-source-bytes"]),
    ],
    ids=["after a fault", "past the stack", "before parsing"],
)
def test_a_limit_ends_the_reading_without_raising(text, limits, codes):
    program, errors = check_text(HEAD + "action a { }\n" + text, limits=Limits(**limits))
    assert (program, [each.code for each in errors]) == (None, codes)


def test_read_program_raises_exactly_the_errors():
    texts = [path.read_text(encoding="utf-8") for path in FAULTY]
    faulty = {text: errors for text in texts if (errors := check_text(text).errors)}
    assert len(faulty) > 100
    for text, errors in faulty.items():
        with pytest.raises(ModelError) as caught:
            read_program(text)
        assert caught.value.diagnostics == errors

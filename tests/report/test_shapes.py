"""A result's one declaration gives its JSON and its schema, and needs little of the model."""

import math
from types import SimpleNamespace

import jsonschema_rs
import pytest

import mdpdsl
from tests.api.examples import example
from tests.report.internals import shapes


def test_a_record_writes_what_its_schema_describes(monkeypatch):
    monkeypatch.setattr(shapes, "DEFINITIONS", {})
    point = shapes.record(
        "Point",
        place=shapes.member(shapes.group(real=shapes.NUMBER, imag=shapes.NUMBER), source="at"),
        label=shapes.optional(shapes.TEXT, source="name"),
        weights=shapes.array(shapes.or_null(shapes.NUMBER)),
    )
    bare = point.write(SimpleNamespace(at=1j, name=None, weights=[None, math.nan, -math.inf]))
    named = point.write(SimpleNamespace(at=2j, name="a", weights=()))
    assert bare == {"real": 0, "imag": 1, "weights": [None, None, "-Infinity"]}
    assert list(named.items()) == [("real", 0), ("imag", 2), ("label", "a"), ("weights", [])]
    schema = jsonschema_rs.validator_for(shapes.DEFINITIONS["Point"])
    assert schema.is_valid(bare) and schema.is_valid(named)
    assert not schema.is_valid({"real": 0, "weights": []})
    assert not schema.is_valid(named | {"label": None})
    with pytest.raises(ValueError, match="two records"):
        shapes.record("Point", x=shapes.NUMBER)


@pytest.mark.parametrize("name", ["slippery_grid", "maintenance", "seat_pricing"])
@pytest.mark.parametrize("task", ["solve", "evaluate"])
def test_values_and_a_policy_are_written_without_the_transitions(name, task):
    options = {"policy": "uniform"} if task == "evaluate" else {}
    result = getattr(mdpdsl, task)(example(name), **options)
    written = result.to_json(), result.to_csv(), result.to_text()
    vars(result.mdp).update(dynamics=None, build_step=None, expand_choices=None, recompile=None)
    assert (result.to_json(), result.to_csv(), result.to_text()) == written

import random
from pathlib import Path

import pytest
from hypothesis import given, note, settings
from hypothesis import strategies as st

from tests.naive.array_generator import random_array_model
from tests.naive.comparison import assert_agreement
from tests.naive.generator import random_model

ROOT = Path(__file__).parents[2]
SMALL_EXAMPLES = ["corner_grid", "maintenance", "recycling_robot", "seat_pricing", "slippery_grid"]
MODELS = [ROOT / "models" / f"{name}.mdp" for name in SMALL_EXAMPLES]
MODELS += [
    ROOT / "tests/models/traps" / f"{name}.mdp" for name in ("guarded_arithmetic", "dead_end")
]


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_written_models(path):
    assert assert_agreement(path.read_text())


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("platelets", "most = 9", "most = 1"), ("lost_sales", "largest = 8", "largest = 2")],
)
def test_written_models_with_arrays(name, old, new):
    text = (ROOT / "models" / f"{name}.mdp").read_text()
    assert old in text
    assert assert_agreement(text.replace(old, new))


@pytest.mark.parametrize(("guard", "is_sound"), [("x > 0 and k != 1", True), ("k != 1", False)])
def test_a_range_behind_a_false_when(guard, is_sound):
    text = f"discount 0; state x: 0..2; action a(k: 0..2 // x) when {guard} {{}}; action b {{}}"
    assert assert_agreement(text) == is_sound


@settings(max_examples=60)
@given(st.randoms(use_true_random=False))
def test_generated_models(rng):
    text = random_model(rng)
    note(text)
    assert_agreement(text)


def test_seeded_models_include_refusals():
    accepted = [assert_agreement(random_model(random.Random(seed))) for seed in range(120)]
    assert 60 < sum(accepted) < 110


@settings(max_examples=10)
@given(st.randoms(use_true_random=False))
def test_generated_models_with_arrays_and_grids(rng):
    text = random_array_model(rng)
    note(text)
    assert_agreement(text)


def test_seeded_models_with_arrays_use_every_form():
    texts = [random_array_model(random.Random(seed)) for seed in range(50)]
    accepted = [text for text in texts if assert_agreement(text)]
    assert 25 < len(accepted) < 48
    forms = [
        "multinomial",
        "prod",
        "any",
        "all",
        "nearest",
        "between",
        "linspace",
        "geomspace",
        "rouwenhorst",
        "inf",
    ]
    assert [form for form in forms if not any(form in text for text in accepted)] == []

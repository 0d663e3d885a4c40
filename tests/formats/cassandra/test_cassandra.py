import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mdpdsl
from tests.formats.internals import recognise
from tests.formats.support import FOREST, FOREST_VALUES, ROOT, assert_sound, dense, refusal, values

HEAD = "discount: 0.5\nvalues: reward\nstates: a b c\nactions: L R\n"


@pytest.mark.parametrize(
    "text",
    [
        FOREST,
        "\ufeff" + FOREST.replace("\n", "\r\n"),
        FOREST.replace("\n", "\r"),
        FOREST.partition("\n")[2].replace("\n", " ").replace(":", " : "),
        FOREST.replace("0.9 0.0\n", "9e-1 # a comment\n0\n"),
    ],
)
def test_the_forest_example(text):
    solution = mdpdsl.solve(mdpdsl.loads(text, file_name="forest.mdp"))
    assert solution.values == pytest.approx(FOREST_VALUES)
    assert solution.start_value == pytest.approx(FOREST_VALUES[0])


def test_our_own_language_is_not_taken_for_it():
    assert recognise("discount: 0.9\nstates: a, b\naction go { a -> b }") == "mdp"
    assert {recognise(path.read_bytes()) for path in (ROOT / "models").glob("*.mdp")} == {"mdp"}


def test_costs_are_minimised_and_options_replace_the_discount():
    text = HEAD.replace("reward", "cost") + "T: * identity R: L : * : * 3 R: R : * : * 1"
    assert values(mdpdsl.loads(text)) == pytest.approx([2] * 3)
    assert values(mdpdsl.loads(text, discount=1, horizon=4)) == pytest.approx([4] * 3)
    assert values(mdpdsl.loads(text, average=True)) == pytest.approx([1] * 3)


@pytest.mark.parametrize(
    ("line", "start"),
    [
        ("start: b", [0, 1, 0]),
        ("start: 2", [0, 0, 1]),
        ("start: 0.25 0 0.75", [0.25, 0, 0.75]),
        ("start: uniform", [1 / 3] * 3),
        ("start include: a 1", [0.5, 0.5, 0]),
        ("start exclude: a", [0, 0.5, 0.5]),
    ],
)
def test_the_start_and_reset(line, start):
    mdp = mdpdsl.loads(f"{HEAD}{line}\nT: * : * reset")
    assert np.bincount(*mdp.start, minlength=3) == pytest.approx(start)
    assert dense(mdp) == pytest.approx(np.array([start] * 6))


def test_rows_may_be_off_by_the_formats_own_margin():
    assert_sound(mdpdsl.loads(HEAD + "T: * : * 0.33333 0.33333 0.33333"))


PLACE = st.sampled_from(["*", "0", "1"])
ENTRY = st.tuples(
    st.sampled_from("TR"), st.lists(PLACE, min_size=1, max_size=3), st.integers(0, 99)
)


@settings(max_examples=100)
@given(st.lists(ENTRY, max_size=8))
def test_later_entries_overwrite_earlier_ones_as_in_a_dense_array(entries):
    arrays = {"T": np.zeros((2, 3, 3)), "R": np.zeros((2, 3, 3))}
    lines = [HEAD]
    for kind, places, seed in entries:
        numbers = np.random.default_rng(seed).integers(0, 3, (3,) * (3 - len(places))) / 8
        arrays[kind][tuple(slice(None) if p == "*" else int(p) for p in places)] = numbers
        lines.append(f"{kind}: {' : '.join(places)} {' '.join(map(str, numbers.ravel()))}")
    P, R = arrays["T"], arrays["R"]
    P[:, :, 2] = 1 - P[:, :, :2].sum(axis=2)
    lines += [f"T: {a} : {s} : c {P[a, s, 2]}" for a in range(2) for s in range(3)]
    mdp = mdpdsl.loads("\n".join(lines))
    assert dense(mdp) == pytest.approx(P.transpose(1, 0, 2).reshape(6, 3))
    assert mdp.dynamics.reward == pytest.approx((P * R).sum(axis=2).T.ravel())


@pytest.mark.parametrize(
    ("text", "code", "place"),
    [
        (HEAD + "observations: 2\nT: * identity\nO: * uniform", "pomdp", (5, 1)),
        (HEAD + "T: * identity\nO: * uniform", "pomdp", (6, 1)),
        (HEAD + "T: * identity\nT: L : d : a 1", "unknown-state", (6, 8)),
        (HEAD + "T: L : a : d 1\nT: * identity", "unknown-state", (5, 12)),
        (HEAD + "T: * : * reset\nstart: a", "bad-header", (6, 1)),
        (HEAD + "T: 2 identity", "unknown-action", (5, 4)),
        (HEAD + "T: * identity\nT: R : b : a 0.5", "probability-sum", (6, 1)),
        (HEAD + "T: * identity\nT: R : b 1.5 -0.5 0", "bad-probability", (6, 1)),
        (HEAD + "T: L identity", "probability-sum", (4, 1)),
        (HEAD + "T: * : a 0.5 0.5", "wrong-count", (5, 1)),
        (HEAD + "T: * : a identity", "syntax", (5, 10)),
        (HEAD + "T: * : a : b 0,5", "syntax", (5, 14)),
        (HEAD + "T: * : a :", "syntax", (5, 11)),
        (HEAD + "states: 2", "repeated-header", (5, 1)),
        (HEAD.replace("0.5", "95"), "bad-discount", (1, 11)),
        (HEAD.replace("a b c", "a b a"), "repeated-name", (3, 13)),
        (HEAD.replace("a b c", "9" * 5000), "limit-states", (3, 9)),
        (HEAD.replace("a b c", "100000") + "T: * uniform", "limit-list-size", (5, 1)),
    ],
    ids=range(18),
)
def test_a_fault_is_located(text, code, place):
    found = refusal(mdpdsl.loads, text)
    assert (found.code, found.span[:2]) == (code, place)

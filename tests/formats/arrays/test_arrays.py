import importlib.util
import io
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import mdpdsl
from mdpdsl import ConversionWarning, Limits, from_arrays, to_arrays
from tests.formats.support import (
    FOREST_P,
    FOREST_R,
    FOREST_VALUES,
    assert_sound,
    dense,
    npz_of,
    refusal,
    values,
)
from tests.internals import outcomes_of
from tests.needs import require

PRODUCT = FOREST_P.transpose(1, 0, 2)
BY_OUTCOME = np.repeat(FOREST_R.T[:, :, None], 3, axis=2)
PAIRS = {"layout": "pairs", "s_indices": [0, 0, 1, 1, 2, 2], "a_indices": [0, 1] * 3}
BACKWARDS = {"layout": "pairs", "s_indices": [2, 2, 1, 1, 0, 0], "a_indices": [1, 0] * 3}


@pytest.mark.parametrize(
    ("P", "R", "options"),
    [
        (FOREST_P, FOREST_R, {}),
        (FOREST_P.tolist(), FOREST_R.tolist(), {}),
        (FOREST_P.astype(np.float32), FOREST_R.astype(int), {}),
        (np.asfortranarray(FOREST_P), BY_OUTCOME, {}),
        ([sparse.csr_matrix(p) for p in FOREST_P], sparse.csr_matrix(FOREST_R), {}),
        ([sparse.coo_array(p) for p in FOREST_P], [sparse.lil_array(r) for r in BY_OUTCOME], {}),
        (np.array([sparse.csc_matrix(p) for p in FOREST_P]), BY_OUTCOME, {}),
        (sparse.coo_array(FOREST_P), FOREST_R, {}),
        (PRODUCT, FOREST_R, {"layout": "product"}),
        (PRODUCT.reshape(6, 3), FOREST_R.ravel(), PAIRS),
        (sparse.csr_array(PRODUCT.reshape(6, 3)[::-1]), FOREST_R.ravel()[::-1], BACKWARDS),
    ],
)
def test_the_forest_example_in_every_form(P, R, options):
    mdp = from_arrays(P, R, discount=0.9, **options)
    assert_sound(mdp)
    assert values(mdp) == pytest.approx(FOREST_VALUES, abs=1e-5)
    assert len(mdp.dynamics.outcome_start) - 1 == 3  # of six rows


def test_a_reward_for_each_state():
    mdp = from_arrays([np.eye(2), np.eye(2)], [1, 3], discount=0.5)
    assert values(mdp) == pytest.approx([2, 6])


def test_a_layout_is_not_guessed():
    found = refusal(from_arrays, PRODUCT, FOREST_R, discount=0.9)
    assert found.code == "bad-shape" and 'layout="product"' in found.hint


@pytest.mark.parametrize("minimize", [False, True])
def test_infinity_marks_an_action_as_unavailable(minimize):
    """Puterman's two states; the row of the unavailable action is never read."""
    sign = -1 if minimize else 1
    P = [[[0.5, 0.5], [0, 1]], [[0, 1], [np.nan, 7]]]
    R = sign * np.array([[5, 10], [-1, -np.inf]])
    mdp = from_arrays(P, R, discount=0.95, layout="product", minimize=minimize)
    assert sign * values(mdp) == pytest.approx([-60 / 7, -20])
    assert refusal(from_arrays, P, -R, discount=0.9, layout="product", minimize=minimize)


def test_an_infinite_reward_of_outcomes_marks_the_action_too():
    P = [[[0, 0], [0, 1]], [[0, 1], [1, 0]]]
    R = [[[-np.inf, -np.inf], [-np.inf, 1]], [[0, 3], [-np.inf, 9]]]
    assert values(from_arrays(P, R, discount=0.5)) == pytest.approx([4, 2])


def test_names_start_terminals_and_final_values():
    P, R = [[[0, 1], [0, 0]]], [1, 0]
    options = {"states": ["a", "b"], "actions": ["go"], "start": "a", "terminal": {"b": 10}}
    result = mdpdsl.solve(from_arrays(P, R, discount=0.5, **options)).to_dict()
    assert result["start_value"] == pytest.approx(6) and result["policy"] == {"a": "go", "b": None}
    for terminal in ([1], 1, {1}, [False, True], np.array([1]), "1"):
        assert values(from_arrays(P, R, discount=1, terminal=terminal)) == pytest.approx([1, 0])
    assert values(from_arrays([[[1]]], [1], horizon=3, final_value=[5])) == pytest.approx([8])
    assert values(from_arrays([[[0, 1], [1, 0]]], [1, 3], average=True)) == pytest.approx([2, 2])


STAYING = {"P": [np.eye(3)], "R": [1, 2, 3], "discount": 0}


@pytest.mark.parametrize("kind", [bool, int, np.uint8, float])
def test_a_mask_may_be_of_zeros_and_ones(kind):
    for mask in ([kind(0), kind(0), kind(1)], np.array([0, 0, 1], kind)):
        assert values(from_arrays(**STAYING, terminal=mask)) == pytest.approx([1, 2, 0])


@pytest.mark.parametrize(
    "names",
    [
        [10, 20, 30],
        [0.5, 1.5, 2.5],
        [(0, 0), (0, 1), (1, 0)],
        np.array([-5, 5, 15]),
        [tuple(row) for row in np.eye(3, dtype=int)],
    ],
)
def test_names_need_not_be_text(names):
    for terminal in (names[2], names[2:], {names[2]: 0}, [2]):
        mdp = from_arrays(**STAYING, states=names, start=names[1], terminal=terminal)
        assert values(mdp) == pytest.approx([1, 2, 0])
        assert mdpdsl.solve(mdp).start_value == 2


def test_a_number_that_may_be_a_name_or_a_position_is_refused():
    for options in ({"start": 1}, {"terminal": [2]}, {"final_value": {1: 5}}):
        found = refusal(from_arrays, **STAYING, states=[1, 2, 3], **options)
        assert "a state's name or its position" in found.message
    assert mdpdsl.solve(from_arrays(**STAYING, states=[1, 2, 3], start="1")).start_value == 1
    assert mdpdsl.solve(from_arrays(**STAYING, states=[0, 1, 2], start=1)).start_value == 2
    assert "mask" in refusal(from_arrays, [np.eye(2)], [1, 2], discount=0, terminal=[0, 1]).message


def test_a_whole_number_is_the_same_name_with_or_without_a_point():
    grid = np.linspace(1, 3, 3)
    for options in ({"states": grid, "start": 1}, {"states": [1, 2, 3], "terminal": np.ones(1)}):
        assert "name or its position" in refusal(from_arrays, **STAYING, **options).message
    mdp = from_arrays(**STAYING, states=grid, actions=[0.0], start=1.0, terminal=[3])
    assert values(mdp) == pytest.approx([1, 2, 0])
    assert mdpdsl.evaluate(mdp, dict.fromkeys(grid, 0.0)).start_value == 1


def test_states_as_numpy_gives_them():
    points = np.array([[0, 0], [0, 1], [1, 0]])
    mdp = from_arrays(**STAYING, states=points, start=(0, 1), terminal=np.where(points[:, 0]))
    solution = mdpdsl.solve(mdp)
    assert (solution.start_value, solution.value((0, 0)), solution.value((1, 0))) == (2, 1, 0)


def test_final_values_without_a_horizon_are_warned_of():
    (warning,) = from_arrays(**STAYING, final_value=[0, 0, 1]).warnings
    assert warning.code == "final-without-horizon"


def changed(array, at, value):
    array = array.copy()
    array[at] = value
    return array


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        (
            {"P": changed(FOREST_P, (0, 1, 0), 0.2)},
            "probability-sum",
            "`0` in state `1` sum to 1.1",
        ),
        ({"P": changed(FOREST_P, (1, 2, 0), 1 - 2e-6)}, "probability-sum", "`1` in state `2`"),
        ({"P": changed(FOREST_P, (0, 2), [-0.5, 0.5, 1])}, "bad-probability", "probability -0.5"),
        ({"P": changed(FOREST_P, (0, 2, 1), np.nan)}, "bad-probability", "to `1`"),
        ({"R": changed(FOREST_R, (2, 1), np.nan)}, "not-finite", "`1` in state `2`"),
        ({"R": changed(FOREST_R, 1, np.inf)}, "not-finite", "state `1`"),
        ({"R": FOREST_R.T}, "bad-shape", "(2, 3)"),
        ({"R": FOREST_R * 1j}, "bad-array", "real numbers"),
        ({"P": [[[1], [1, 2]]]}, "bad-array", "rectangular"),
        ({"R": np.ma.masked_equal(FOREST_R, 4)}, "bad-array", "`R` has masked"),
        ({"P": list(np.ma.masked_equal(FOREST_P, 0.9))}, "bad-array", "`P` has masked"),
        ({"P": None}, "bad-shape", "`P`"),
        ({"states": ["a", "b", "a"]}, "repeated-name", "`a`"),
        ({"start": [0.5, 0.2, 0.2]}, "probability-sum", "start"),
        ({"terminal": [3]}, "bad-array", "0..2"),
        ({"layout": "prodcut"}, "bad-option", "prodcut"),
        ({"s_indices": [0]}, "bad-option", "pairs"),
        ({"discount": 90}, "bad-option", "90"),
        ({"discount": None}, "no-objective", "optimise"),
        ({"discount": None, "average": True, "terminal": 2}, "average-with-terminal", "`2`"),
        ({"limits": Limits(states=2)}, "limit-states", "3"),
        (
            {
                "P": PRODUCT.reshape(6, 3),
                "R": np.zeros(6),
                **PAIRS,
                "a_indices": [0, 1, 1, 1, 0, 1],
            },
            "repeated-choice",
            "`1` in state `1`",
        ),
    ],
)
def test_a_fault_names_its_place(options, code, words):
    found = refusal(from_arrays, **{"P": FOREST_P, "R": FOREST_R, "discount": 0.9, **options})
    assert found.code == code and words in found.message


def test_a_successor_out_of_range_is_refused():
    matrix = sparse.csr_matrix(np.eye(2))
    for index in (-1, 2):
        matrix.indices[0] = index
        assert f"state {index}," in refusal(from_arrays, [matrix], [0, 0], discount=0.9).message


def test_rows_close_to_one_are_rescaled():
    mdp = from_arrays(np.full((1, 3, 3), 0.333333), np.ones(3), discount=0.9999)
    assert values(mdp) == pytest.approx([10_000] * 3, abs=1e-5)


def test_a_fair_bet_earns_exactly_nothing():
    mdp = from_arrays([[[0.1, 0.9]] * 2], [[[0.9 * 3, -0.1 * 3]] * 2], discount=1)
    assert values(mdp).tolist() == [0, 0]
    assert outcomes_of(mdp, np.array([0])).reward == pytest.approx([2.7, -0.3])


def test_the_callers_arrays_are_neither_changed_nor_kept():
    P, R = sparse.csr_array(PRODUCT.reshape(6, 3) * (1 + 1e-7)), FOREST_R.ravel().copy()
    given = {"s_indices": np.repeat([0, 1, 2], 2), "a_indices": np.tile(np.int32([0, 1]), 3)}
    before = P.data.copy()
    mdp = from_arrays(P, R, discount=0.9, layout="pairs", **given)
    assert np.array_equal(P.data, before)
    for array in (P.data, P.indices, P.indptr, R, *given.values()):
        array[:] = 0
    assert_sound(mdp)
    assert values(mdp) == pytest.approx(FOREST_VALUES)


def random_pairs(seed, states, actions, distinct, length):
    """Unsorted rows with repeated successors and zeros, drawn from a pool of `distinct`."""
    random = np.random.default_rng(seed)
    pool = random.integers(0, 3, (distinct, length)) + np.eye(1, length)
    targets = random.integers(0, states, (distinct, length))
    picked = random.permutation(states * actions) % distinct
    data = (pool / pool.sum(axis=1, keepdims=True))[picked].ravel()
    start = np.arange(len(picked) + 1) * length
    P = sparse.csr_matrix((data, targets[picked].ravel(), start), (len(picked), states))
    state, action = np.divmod(random.permutation(len(picked)), actions)
    return P, random.normal(size=len(picked)), {"s_indices": state, "a_indices": action}


@settings(max_examples=60)
@given(st.integers(0, 99), *[st.integers(1, 6)] * 4)
def test_messy_rows_mean_what_scipy_says(seed, states, actions, distinct, length):
    P, R, pairs = random_pairs(seed, states, actions, distinct, length)
    mdp = from_arrays(P.toarray() if seed % 2 else P, R, discount=0.9, layout="pairs", **pairs)
    assert_sound(mdp)
    assert len(mdp.dynamics.outcome_start) - 1 <= distinct
    assert dense(mdp) == pytest.approx(P.toarray()[np.argsort(pairs["s_indices"], kind="stable")])


@pytest.mark.parametrize("distinct", [40, 25_000, 50_000])
def test_large_sparse_input_is_shared_and_agrees_with_quantecon(distinct):
    require(importlib.util.find_spec("quantecon"), "quantecon")
    from quantecon.markov import DiscreteDP

    P, R, pairs = random_pairs(1, 10_000, 5, distinct, 10)
    mdp = from_arrays(P, R, discount=0.8, layout="pairs", **pairs)
    assert_sound(mdp)
    assert len(mdp.dynamics.outcome_start) - 1 == distinct
    expected = DiscreteDP(R, P, 0.8, **pairs).solve("mpi", epsilon=1e-9).v
    assert np.abs(values(mdp) - expected).max() < 2e-6


def test_large_dense_input_with_some_zeros():
    random = np.random.default_rng(0)
    P = random.integers(0, 9, (3, 400, 400)) * 1.0
    P[2] = P[0]
    P /= P.sum(axis=2, keepdims=True)
    R = random.normal(size=P.shape)
    mdp = from_arrays(P, R, discount=0.5)
    assert_sound(mdp)
    assert len(mdp.dynamics.outcome_start) - 1 == 800
    found = values(mdp)
    assert ((P * R).sum(axis=2) + 0.5 * P @ found).max(axis=0) == pytest.approx(found, abs=1e-6)


@pytest.mark.parametrize("layout", ["toolbox", "product", "pairs"])
@pytest.mark.parametrize("is_sparse", [True, False])
def test_to_arrays_and_back(layout, is_sparse):
    R = changed(FOREST_R, (0, 1), np.inf)
    mdp = from_arrays(FOREST_P, R, discount=0.9, terminal={2: 7}, minimize=True)
    P, R, *indices = to_arrays(mdp, layout=layout, sparse=is_sparse)
    pairs = dict(zip(("s_indices", "a_indices"), indices, strict=False))
    again = from_arrays(P, R, discount=0.9, layout=layout, **pairs)
    assert values(again) == pytest.approx(-values(mdp))


def test_to_arrays_says_when_it_adds_a_state():
    mdp = from_arrays([[[0, 1], [0, 1]]], [1, 0], discount=1, terminal={1: 4})
    with pytest.warns(ConversionWarning, match="added"):
        P, R = to_arrays(mdp)
    assert values(from_arrays(P, R, discount=1)) == pytest.approx([5, 4, 0])


def test_an_npz_file_that_numpy_wrote():
    data = npz_of(P=FOREST_P, R=FOREST_R, states=[b"a", b"b", b"c"], start="b", scratch=[1])
    mdp = mdpdsl.loads(data, discount=0.9)
    assert mdpdsl.solve(mdp).start_value == pytest.approx(FOREST_VALUES[1])
    assert "`scratch`" in mdp.warnings[0].message
    data = npz_of(P=PRODUCT.astype(">f8"), R=FOREST_R, layout="product", discount=0.9)
    assert values(mdpdsl.loads(data)) == pytest.approx(FOREST_VALUES)
    assert mdpdsl.loads(data, discount=0.5).objective.discount == 0.5


def zip_of(name, content):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(name, content)
    return packed.getvalue()


def header_of_huge_array():
    header = io.BytesIO()
    described = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    np.lib.format.write_array_header_1_0(header, described)
    return header.getvalue()


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (npz_of(P=np.array([sparse.eye(2)]), R=[0, 0]), "never unpickles"),
        (npz_of(Q=FOREST_P, R=FOREST_R), "no array `P`"),
        (npz_of(P=FOREST_P, R=FOREST_R, terminals=[2]), "did you mean `terminal`"),
        (npz_of(P=FOREST_P, R=FOREST_R)[:-30], "damaged"),
        (npz_of(P=np.zeros(2000), R=[0]), "archive_bytes="),
        (zip_of("P.npy", header_of_huge_array()), "damaged"),
        (zip_of("[Content_Types].xml", ""), "workbook"),
    ],
    ids=range(7),
)
def test_a_faulty_npz_file(data, words):
    limits = Limits(archive_bytes=10_000)
    assert words in str(refusal(mdpdsl.loads, data, discount=0.9, limits=limits))

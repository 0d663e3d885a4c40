"""What the tests of all formats share."""

import io
import json
import tarfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import mdpdsl
from tests.formats.internals import NO_FLOATS, NO_INDICES
from tests.internals import outcomes_of

ROOT = Path(__file__).parents[2]
SAMPLES = Path(__file__).parent / "samples"
ROBOT = (SAMPLES / "robot.csv").read_text()
FOREST = (SAMPLES / "forest.mdp").read_text()

FOREST_P = np.array([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1.0, 0, 0]] * 3])
FOREST_R = np.array([[0.0, 0], [0, 1], [4, 2]])
FOREST_VALUES = [26.244, 29.484, 33.484]


def values(mdp):
    solution = mdpdsl.solve(mdp)
    assert solution.converged
    return solution.values


def values_by_label(mdp):
    return dict(zip(mdp.states.labels, values(mdp).tolist(), strict=True))


def refusal(function, *args, **kwargs):
    """The first fault that a call raises."""
    with pytest.raises(mdpdsl.ModelError) as caught:
        function(*args, **kwargs)
    return caught.value.diagnostics[0]


def assert_sound(mdp):
    """The promises that `Dynamics` makes to the solvers."""
    dynamics, count = mdp.dynamics, len(mdp.states)
    types = ("u4", "i4", "f8", "u4", "u4", "u4", "f8", "f8", "u4", "f8")
    for array, dtype in zip(dynamics, types, strict=True):
        assert array.dtype == dtype
        assert array.flags.c_contiguous and array.flags.writeable and array.flags.aligned
        assert (array < np.inf).all()
    assert dynamics.state_count == count == len(dynamics.terminal_value)
    assert len(set(mdp.states.labels)) == count
    assert len(set(mdp.actions.labels)) == len(mdp.actions)
    assert dynamics.choice_start[-1] == len(dynamics.action) == len(dynamics.reward)
    assert ((dynamics.action >= 0) & (dynamics.action < len(mdp.actions))).all()
    assert not dynamics.terminal_value[~dynamics.is_terminal].any()
    rows = len(dynamics.outcome_start) - 1
    assert np.array_equal(np.unique(dynamics.distribution), np.arange(rows))
    row = np.repeat(np.arange(rows), np.diff(dynamics.outcome_start))
    assert (dynamics.probability > 0).all() and (dynamics.successor < count).all()
    assert np.allclose(np.bincount(row, dynamics.probability, rows), 1, rtol=0, atol=1e-12)
    assert len(np.unique(row * count + dynamics.successor)) == len(row)


def dense(mdp):
    """P[choice, next state]."""
    outcomes = outcomes_of(mdp, np.arange(len(mdp.dynamics.reward)))
    matrix = np.zeros((len(outcomes.start) - 1, len(mdp.states)))
    row = np.repeat(np.arange(len(matrix)), np.diff(outcomes.start))
    np.add.at(matrix, (row, outcomes.successor), outcomes.probability)
    return matrix


def without_runs(mdp):
    """A model that is stored as runs, with its successors listed instead."""
    dynamics = mdp.dynamics
    assert dynamics.has_runs
    listed = dynamics._replace(listed=dynamics.successor, run_from=NO_INDICES, moments=NO_FLOATS)
    return replace(mdp, dynamics=listed)


def tar_files(data):
    with tarfile.open(fileobj=io.BytesIO(data)) as tar:
        return {entry.name: tar.extractfile(entry).read() for entry in tar if entry.isfile()}


def tar_of(files, compression=""):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=f"w:{compression}") as tar:
        for name, content in files.items():
            content = json.dumps(content).encode() if isinstance(content, dict) else bytes(content)
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


def npz_of(**arrays):
    packed = io.BytesIO()
    np.savez(packed, **arrays)
    return packed.getvalue()

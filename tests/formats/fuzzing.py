"""A target and some seeds for each reader. A target may only return or raise ModelError.

For a long run, with atheris installed: python -m tests.formats.fuzzing NAME -max_total_time=600
"""

import io
import sys
import tempfile
import warnings
import zipfile
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

import mdpdsl
from mdpdsl import Limits
from tests.formats import support
from tests.formats.internals import (
    ReadOptions,
    States,
    StateSchema,
    Variable,
    policy_from_mapping,
    read_model,
    read_numbers,
    read_policy_file,
    recognise,
    write_model,
)

_LIMITS = Limits(archive_bytes=10**7, list_size=5000, actions=100, states=1000, transitions=10**5)
_CUT = b"\n<cut>\n"  # between the names and the contents of an archive's files


@cache
def _model():
    """It has everything that a format may hold."""
    mdp = mdpdsl.from_arrays(
        support.FOREST_P,
        np.arange(18).reshape(2, 3, 3),
        horizon=2,
        actions=["wait", "cut"],
        start=[0.25, 0.75, 0],
        terminal={2: 5},
        final_value=[1, 2, 0],
    )
    variables = (
        Variable("age", -1, 1),
        Variable("wet", 0, 1, is_bool=True),
        Variable("kind", 0, 1, ("oak", "elm")),
    )
    columns = (np.array([-1, 0, 1]), np.array([0, 1, 1]), np.array([0, 0, 1]))
    return replace(mdp, states=States(StateSchema(variables), columns))


def _read(data, form, **options):
    recognise(data)
    support.assert_sound(read_model(data, form, ReadOptions(limits=_LIMITS, **options)))


def _policy(data):
    policy = policy_from_mapping(_model(), read_policy_file(data), "fuzzed")
    for step in range(2):
        assert np.allclose(policy.weights(step).reshape(2, 2).sum(axis=1), 1)


def _numbers(data):
    assert np.isfinite(np.array(read_numbers(data), float)).all()


def _joined(files):
    return _CUT.join(part for name, content in files.items() for part in (name.encode(), content))


def _split(data):
    parts = data.split(_CUT)
    names = (name[:90].decode("ascii", "ignore").replace("\0", "") or "x" for name in parts[::2])
    return dict(zip(names, parts[1::2], strict=False))


def _umb(data):
    """Checksums would stop most changes, so the files inside are changed too."""
    data = support.tar_of(_split(data)) if _CUT in data else data
    _read(data, "umb", horizon=2, reward="reward", terminal={"terminal": 1})


def _npz(data):
    if _CUT in data:
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for name, content in _split(data).items():
                archive.writestr(name, content)
        data = packed.getvalue()
    _read(data, "npz")


def _archives(suffix):
    data = write_model(_model(), suffix).data
    if suffix == ".umb":
        files = support.tar_files(data)
        return [data, _joined(files), support.tar_of(files), support.tar_of(files, "xz")]
    plain = support.npz_of(P=support.FOREST_P, R=support.FOREST_R, discount=0.9, states=list("abc"))
    shared = write_model(replace(_model(), expand_choices=None), suffix).data
    unpacked = (zipfile.ZipFile(io.BytesIO(each)) for each in (data, plain, shared))
    return [data, plain, *(_joined({n: z.read(n) for n in z.namelist()}) for z in unpacked)]


TARGETS = {
    "csv": lambda data: _read(data, "csv", horizon=3),
    "numbers": _numbers,
    "policy": _policy,
    "cassandra": lambda data: _read(data, "cassandra"),
    "umb": _umb,
    "npz": _npz,
}


@cache
def seeds(name):
    if name in ("umb", "npz"):
        return _archives(f".{name}")
    first, second = _model().states.labels[:2]
    texts = {
        "csv": [
            support.ROBOT,
            write_model(_model(), ".csv").data.decode(),
            'Plan\n\ns;a;To;P (%);Cost;Reward\n1;go;2;33,5;"1.200,5 €";(3)\n1;go;1;66,5%;1/3',
        ],
        "numbers": [
            "Demand\n;a;b\nx;1,5;20%\ny;1 200;TRUE\n",
            ",0,1\n0,.5,1e-3\n1,2,3",
            "1 2\n3 4",
        ],
        "policy": [
            f'{{"{first}": "cut", "{second}": {{"cut": 0.5, "wait": 0.5}}}}',
            mdpdsl.solve(_model()).to_csv(),
            mdpdsl.solve(_model()).to_json().decode(),
            mdpdsl.solve(_model(), layout="columns").to_json().decode(),
            f"state;action;probability\n{first};cut;1\n{second};cut;50%\n{second};wait;0,5",
        ],
        "cassandra": [
            support.FOREST,
            "discount: .5 states: a b actions: 1\nT: 0 : * : a 1\nR: 0 : b : 0 -2.5\nR: 0 : a 1 2",
            "discount: 1 values: cost states: 2 actions: 3 start exclude: 0\n"
            "T: 0 identity T: 1 uniform T: 2 : * reset T: 2 : 0 .5 .5 R: * 1 2 3 4",
        ],
    }
    return [text.encode() for text in texts[name]]


def try_input(name, data):
    with warnings.catch_warnings(action="error"), suppress(mdpdsl.ModelError):
        TARGETS[name](data)


if __name__ == "__main__":
    import atheris

    target = sys.argv[1]
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds(target)):
            Path(corpus, str(number)).write_bytes(seed)
            try_input(target, seed)
        for module in [each for name, each in sys.modules.items() if "mdpdsl.formats" in name]:
            for owner in (module, *(x for x in vars(module).values() if isinstance(x, type))):
                for member in vars(owner).values():
                    if hasattr(member, "__code__") and member.__module__ == module.__name__:
                        atheris.instrument_func(member)
        atheris.Setup([sys.argv[0], corpus, *sys.argv[2:]], lambda data: try_input(target, data))
        atheris.Fuzz()

import gzip
import json

import numpy as np
import pytest

import mdpdsl
from mdpdsl.core.limits import Limits
from tests.formats.support import assert_sound, refusal, tar_files, tar_of, values


def numbers(dtype, *items):
    return np.array(items, dtype).tobytes()


def coin(system=(), **index):
    """State 0 tosses a coin until it reaches state 1, which has no choice; or it waits."""
    rational = {"type": "rational", "size": 128}
    counts = {"#states": 2, "#choices": 2, "#branches": 3, "#choice-actions": 1, "#players": 1}
    paid = {"alias": "Time", "applies-to": ["states", "branches"], "type": {"type": "double"}}
    return {
        "index.json": {
            "format-version": 1,
            "transition-system": {
                "time": "discrete",
                "branch-probability-type": rational,
                **counts,
                **dict(system),
            },
            "annotations": {"rewards": {"r0": paid}, "aps": {"done": {"type": {"type": "bool"}}}},
            **index,
        },
        "state-to-choices.bin": numbers("<u8", 0, 2, 2),
        "state-is-initial.bin": numbers("<u8", 1),
        "choice-to-branches.bin": numbers("<u8", 0, 2, 3),
        "branch-to-target.bin": numbers("<u8", 0, 1, 0),
        "branch-to-probability.bin": numbers("<i8", 2, 3, 1, 3, 1, 1),
        "actions/choices/values.bin": numbers("<u4", 0, 0),
        "actions/choices/string-mapping.bin": numbers("<u8", 0, 2),
        "actions/choices/strings.bin": b"go",
        "annotations/rewards/r0/states/values.bin": numbers("<f8", 1, 100),
        "annotations/rewards/r0/branches/values.bin": numbers("<f8", 0, 4, 0),
        "annotations/aps/done/states/values.bin": numbers("<u8", 2),
    }


def load(data, **options):
    return mdpdsl.loads(data, **{"discount": 1, "reward": "Time", "minimize": True, **options})


@pytest.mark.parametrize("compression", ["", "gz", "xz"])
def test_a_file_made_from_the_specification(compression):
    files = {f"./{name}": content for name, content in reversed(coin().items())}
    mdp = load(tar_of(files, compression), terminal={"done": 10})
    assert_sound(mdp)
    assert mdp.actions.labels == ["go", "go#2"]
    assert mdpdsl.solve(mdp).start_value == pytest.approx(3 + 4 + 10)
    assert mdp.outcomes(np.array([0])).reward.tolist() == [-1, -5]


def test_without_a_reward_structure_nothing_is_earned():
    mdp = load(tar_of(coin()), reward=None)
    assert values(mdp).tolist() == [0, 0] and "Time" in mdp.warnings[0].hint


def test_rationals_of_any_size():
    files = coin({"branch-probability-type": {"type": "rational", "size": 256}})
    parts = (2 * 10**30, 3 * 10**30, 1, 3, 1, 1)
    files["branch-to-probability.bin"] = b"".join(part.to_bytes(16, "little") for part in parts)
    assert values(load(tar_of(files))) == pytest.approx([7, 0])


def test_variables_that_cross_bytes():
    variables = [
        {"name": "on", "type": {"type": "bool", "size": 2}},
        {"name": "x", "type": {"type": "int", "size": 9}},
        {"name": "word", "type": {"type": "string"}},
        {"padding": 1},
        {"name": "y", "type": {"type": "uint", "size": 4}, "offset": -3},
    ]
    files = coin(valuations={"states": {"classes": [{"variables": variables}]}})
    states = (1 | (-200 % 512) << 2 | 1 << 11 | 15 << 76, 7 << 2)
    files["valuations/states/valuations.bin"] = b"".join(s.to_bytes(10, "little") for s in states)
    files["valuations/states/string-mapping.bin"] = numbers("<u8", 0, 3, 5)
    files["valuations/states/strings.bin"] = b"xyzab"
    labels = ["on=true,x=-200,word=ab,y=12", "on=false,x=7,word=xyz,y=-3"]
    assert load(tar_of(files)).states.labels == labels
    files["valuations/states/valuations.bin"] = bytes(20)  # which tells no states apart
    assert load(tar_of(files)).states.labels == ["0", "1"]


def with_wrong_checksum():
    data = bytearray(tar_of(coin(), "gz"))
    data[-6] ^= 1
    return bytes(data)


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        (coin({"#observations": 2}), {}, "POMDP"),
        (coin({"time": "stochastic"}), {}, "continuous time"),
        (coin({"#players": 2}), {}, "game"),
        (coin({"branch-probability-type": {"type": "double-interval"}}), {}, "double-interval"),
        (coin({"#states": 10**12}), {}, "--max-states"),
        (coin({"#branches": 10**6}), {}, "branch-to-target.bin has 24 bytes"),
        (coin() | {"choice-to-branches.bin": numbers("<u8", 0, 3, 2)}, {}, "must rise"),
        (coin() | {"branch-to-target.bin": numbers("<u8", 0, 2**40, 0)}, {}, "`go` in state `0`"),
        (coin() | {"index.json": b"{"}, {}, "not JSON"),
        (coin(), {"reward": "time"}, "did you mean `Time`"),
        (coin(), {"terminal": {"goal": 1}}, "it has done"),
        (coin(), {"discount": None}, "--discount"),
        (coin() | {"junk": bytes(10**6)}, {"limits": Limits(archive_bytes=10**5)}, "--max-archive"),
        (tar_of(coin(), "gz")[:-40], {}, "cut short"),
        (with_wrong_checksum(), {}, "damaged"),
        (gzip.compress(b"discount 0.9"), {}, "no tar file"),
    ],
    ids=range(16),
)
def test_a_faulty_file(data, options, words):
    data = tar_of(data, "gz") if isinstance(data, dict) else data
    assert words in str(refusal(load, data, **options))


def test_we_write_an_archive_that_starts_with_its_index(tmp_path):
    with pytest.warns(UserWarning, match="--discount 1"):
        mdpdsl.save(load(tar_of(coin())), tmp_path / "coin.umb")
    assert values(mdpdsl.load(tmp_path / "coin.umb", discount=1)) == pytest.approx([7, 0])
    name, index = next(iter(tar_files((tmp_path / "coin.umb").read_bytes()).items()))
    assert name == "index.json" and json.loads(index)["transition-system"]["#initial-states"] == 1

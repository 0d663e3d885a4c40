import gzip
import json

import numpy as np
import pytest

import mdpdsl
from mdpdsl import Limits
from tests.formats.support import assert_sound, refusal, tar_files, tar_of, values
from tests.internals import outcomes_of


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
    assert outcomes_of(mdp, np.array([0])).reward.tolist() == [-1, -5]


@pytest.mark.parametrize("terminal", [None, {"done": 0}])
def test_a_file_in_which_nothing_would_be_earned_is_refused(terminal):
    found = refusal(load, tar_of(coin()), reward=None, terminal=terminal)
    assert found.code == "no-rewards" and "Time" in found.hint and "done" in found.hint


def test_a_terminal_value_needs_no_reward_structure():
    mdp = load(tar_of(coin()), reward=None, terminal={"done": 1}, minimize=False)
    assert values(mdp) == pytest.approx([1, 1])


def without(files, *names):
    return tar_of({name: files[name] for name in files.keys() - names})


@pytest.mark.parametrize(
    ("omitted", "worth"),
    [
        # Tossing is worth v = 1 + 4/3 + (2/3 * v + 1/3 * 10) / 2, less what is omitted.
        ("annotations/rewards/r0/states/values.bin", [4.5, 10]),
        ("annotations/rewards/r0/branches/values.bin", [4, 10]),
        ("annotations/aps/done/states/values.bin", [3.5, 0]),
        ("branch-to-target.bin", [14 / 3, 10]),
        ("actions/choices/values.bin", [6, 10]),
        ("state-is-initial.bin", [6, 10]),
    ],
)
def test_an_omitted_mapping_gives_every_index_0(omitted, worth):
    """With its twin, in which the zeros are written out."""
    files, options = coin(), {"discount": 0.5, "terminal": {"done": 10}, "minimize": False}
    zeros = load(tar_of(files | {omitted: bytes(len(files[omitted]))}), **options)
    mdp = load(without(files, omitted), **options)
    assert_sound(mdp)
    assert values(mdp) == pytest.approx(worth) and values(zeros) == pytest.approx(worth)
    assert mdp.actions.labels == zeros.actions.labels
    assert (mdp.start is None) == (zeros.start is None)


def test_an_omitted_rational_is_0_and_an_omitted_distribution_is_certain():
    files = coin()
    paid = files["index.json"]["annotations"]["rewards"]["r0"]
    paid |= {"type": {"type": "rational"}}
    files["annotations/rewards/r0/states/values.bin"] = numbers("<i8", 1, 2, 0, 1)
    del files["annotations/rewards/r0/branches/values.bin"]
    assert values(load(tar_of(files))) == pytest.approx([1.5, 0])
    paid |= {"applies-to": ["states"], "probability-type": {"type": "double"}, "#probabilities": 2}
    assert values(load(tar_of(files))) == pytest.approx([1.5, 0])
    paid["#probabilities"] = 3
    assert refusal(load, tar_of(files)).code == "unsupported-model"


def test_without_ranges_each_state_has_one_choice_and_each_choice_one_branch():
    files = coin({"#branches": 2, "branch-probability-type": {"type": "double"}})
    files["branch-to-probability.bin"] = numbers("<f8", 1, 1)
    omitted = ["state-to-choices.bin", "choice-to-branches.bin", "branch-to-target.bin"]
    mdp = load(without(files, *omitted, "annotations/rewards/r0/branches/values.bin"), discount=0.5)
    assert values(mdp) == pytest.approx([2, 101])


def test_without_their_classes_all_states_have_the_first():
    classes = [{"variables": [{"name": n, "type": {"type": "uint", "size": 8}}]} for n in "xy"]
    files = coin(valuations={"states": {"classes": classes}})
    files["valuations/states/valuations.bin"] = bytes([5, 7])
    assert load(tar_of(files)).states.labels == ["x=5", "x=7"]
    files["valuations/states/valuation-to-class.bin"] = numbers("<u4", 0, 1)
    assert load(tar_of(files)).states.labels == ["0", "1"]


def test_a_file_that_was_cut_off_is_not_taken_for_one_that_omits_mappings():
    data = tar_of(coin())
    at = data.index(b"annotations/rewards/r0/branches/values.bin")
    for faulty in (data[:at], data[: at + 100], data[:at] + b"?" + data[at + 1 :]):
        assert refusal(load, faulty).code == "bad-archive"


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
        (coin({"#states": 10**12}), {}, "states=..."),
        (coin({"#branches": 10**6}), {}, "branch-to-target.bin has 24 bytes"),
        (coin() | {"choice-to-branches.bin": numbers("<u8", 0, 3, 2)}, {}, "must rise"),
        (coin() | {"branch-to-target.bin": numbers("<u8", 0, 2**40, 0)}, {}, "`go` in state `0`"),
        (coin() | {"index.json": b"{"}, {}, "not JSON"),
        (coin(), {"reward": "time"}, "did you mean `Time`"),
        (coin(), {"terminal": {"goal": 1}}, "it has done"),
        (coin(), {"discount": None}, "discount=G"),
        (
            coin() | {"junk": bytes(10**6)},
            {"limits": Limits(archive_bytes=10**5)},
            "archive_bytes=",
        ),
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
    with pytest.warns(UserWarning, match="discount=1"):
        mdpdsl.save(load(tar_of(coin())), tmp_path / "coin.umb")
    assert values(mdpdsl.load(tmp_path / "coin.umb", discount=1)) == pytest.approx([7, 0])
    name, index = next(iter(tar_files((tmp_path / "coin.umb").read_bytes()).items()))
    assert name == "index.json" and json.loads(index)["transition-system"]["#initial-states"] == 1

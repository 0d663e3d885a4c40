from pathlib import Path
from typing import NamedTuple

import pytest

import mdpdsl
from tests.cli.internals import run


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Each test works in a folder of its own that holds the examples."""
    monkeypatch.chdir(tmp_path)
    for name in mdpdsl.example_names():
        Path(f"{name}.mdp").write_text(mdpdsl.example_text(name))


@pytest.fixture
def cli(capfd):
    return lambda line, *more: Outcome(run([*line.split(), *more]), *capfd.readouterr())

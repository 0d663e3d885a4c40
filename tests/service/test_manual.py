"""docs/service.md says what the service does."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.needs import require
from tests.service.internals import CODES, serve

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "service.md").read_text()


def test_every_problem_is_listed():
    assert [code for code in CODES if f"`{code}`" not in PAGE] == []


def test_every_setting_is_listed_with_its_default():
    pages = (ROOT / "docs" / "language.md").read_text() + PAGE  # which overrides two limits
    listed = dict(re.findall(r"^\| `(--[a-z-]+)` \| (.*?) \|", pages, re.MULTILINE))
    assert listed.keys() == {flag.opts[0] for flag in serve.params}
    for flag in serve.params:
        if default := re.search(r"\[default: (.*)\]", flag.help):
            shown = default[1].replace(",", "").removesuffix(".0")
            assert listed[flag.opts[0]].replace(",", "") == shown


def output(service, command, source):
    source = source.replace("localhost:8000", service.url.removeprefix("http://"))
    return subprocess.check_output([*command, source], cwd=ROOT, text=True)


def test_the_python_clients(service):
    solve, job = re.findall(r"```python title.*?\n(.*?)```", PAGE, re.DOTALL)
    expected = service.post(
        "/v1/solve?params=slip=0.1", (ROOT / "models" / "slippery_grid.mdp").read_bytes()
    ).json()["start_value"]
    assert float(output(service, [sys.executable, "-c"], solve)) == pytest.approx(expected)
    assert output(service, [sys.executable, "-c"], job) == "41\n"


def test_the_curl_calls(service):
    require(shutil.which("curl"), "curl")
    calls = re.findall(r"^curl .*", PAGE, re.MULTILINE)
    assert calls
    for call in calls:
        assert '"converged":true' in output(service, ["sh", "-c"], f"{call} --silent")

"""The models, Python and commands that the manual shows all work."""

import io
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

import mdpdsl
from tests.internals import TASK_NAMES, commands, run

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^( *)```(\w*)([^\n]*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def text_of(page):
    return page.read_text(encoding="utf-8")


def run_line(line, capfd, monkeypatch):
    """A shell line whose `mdpdsl` commands run in this process, which saves starting each."""
    words, piped = shlex.split(line, comments=True), b""
    target = words[-1] if words[-2:-1] == [">"] else None
    words = words[:-2] if target else words
    while words:
        end = words.index("|") if "|" in words else len(words)
        command, words = words[:end], words[end + 1 :]
        if command[0] != "mdpdsl":
            piped = subprocess.run(command, input=piped, capture_output=True, check=True).stdout
            continue
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(piped)))
        arguments = [name for word in command[1:] for name in expanded(word)]
        capfd.readouterr()
        status = run(arguments)
        out, err = capfd.readouterr()
        assert status == 0, f"{line}\n{err}"
        piped = out.encode()
    if target:
        Path(target).write_bytes(piped)
    return piped.decode()


def expanded(word):
    return sorted(map(str, Path().glob(word))) if word.endswith("*.mdp") else [word]


@each_page
def test_what_a_page_shows_works(page, tmp_path, monkeypatch, capfd):
    """A block with a title such as `title="shop.mdp"` is saved for the blocks after it."""
    for folder in ("models", "benchmarks/models", "tests/models"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for indent, language, attributes, block in BLOCK.findall(text_of(page)):
        block = re.sub(rf"(?m)^{indent}", "", block)
        if saved := re.search(r'title="([\w.]+\.\w+)"', attributes):
            Path(saved[1]).write_text(block, encoding="utf-8")
        if language == "mdp":
            load(block)
        elif language == "python" and not attributes.strip():
            exec(compile(block, page.name, "exec"), namespace)
        elif language == "console":
            for entry in re.split(r"(?m)^\$ ", block.replace("\\\n", " "))[1:]:
                line, _, shown = entry.partition("\n")
                if line.startswith("mdpdsl"):
                    check_start_value(shown, run_line(line, capfd, monkeypatch))


def load(text):
    """A model for `plan` may have too many states to list."""
    try:
        return mdpdsl.loads(text)
    except mdpdsl.ModelError as error:
        if error.diagnostics[0].code != "limit-states":
            raise
    return mdpdsl.loads(text, lazy=True)


def check_start_value(shown, printed):
    """Timings and last digits may change, but the headline that a page shows is the real one."""
    pattern = r"Start value (-?[\d.]+)"
    if claimed := re.search(pattern, shown):
        found = float(re.search(pattern, printed)[1])
        assert found == pytest.approx(float(claimed[1]), rel=1e-4, abs=1e-5)


@each_page
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", BLOCK.sub("", text_of(page)))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("task", TASK_NAMES)
def test_every_flag_is_in_the_manual(task):
    manual = "".join(map(text_of, PAGES))
    flags = [param.opts[0] for param in commands.get_command(None, task).params]
    assert [flag for flag in flags if flag.startswith("--") and flag not in manual] == []

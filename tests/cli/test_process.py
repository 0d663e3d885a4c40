"""What only a real process shows: streams, signals, terminals and imports."""

import json
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest

COMMAND = [sys.executable, "-m", "mdpdsl"]
SLOW = "discount 0.999999; states a, b; action go { a -> b reward 1; b -> a }"


def shell(line):
    line = line.replace("mdpdsl", f"'{sys.executable}' -m mdpdsl")
    return subprocess.run(line, shell=True, capture_output=True, text=True)


def imported_by(line):
    arguments = [sys.executable, "-X", "importtime", *COMMAND[1:], *line.split()]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    return {line.split("|")[-1].strip() for line in done.stderr.splitlines()}


@pytest.mark.parametrize("name", ["slippery_grid", "maintenance", "taxi"])
def test_a_small_model_imports_nothing_heavy(name):
    imported = imported_by(f"solve {name}.mdp")
    assert {"numpy", "lark", "mdpdsl.compiler"} <= imported
    assert imported.isdisjoint({"numba", "scipy", "flask", "matplotlib", "importlib.metadata"})


@pytest.mark.parametrize("line", ["--help", "solve table.csv --discount 0.5"])
def test_only_model_text_imports_the_compiler(line):
    Path("table.csv").write_text("state,action,next_state,probability,reward\na,stay,a,1,1\n")
    assert imported_by(line).isdisjoint({"lark", "mdpdsl.compiler"})


def test_standard_input():
    done = shell("mdpdsl solve - --format json < recycling_robot.mdp")
    assert json.loads(done.stdout)["policy"]["low"] == "recharge"


def test_the_file_behind_standard_input_is_not_overwritten():
    assert "output-is-input" in shell("mdpdsl solve - -o gambler.mdp < gambler.mdp").stderr


def test_dev_stdout_appends_as_the_shell_asked():
    Path("log").write_text("earlier\n")
    shell("mdpdsl solve recycling_robot.mdp --format csv -o /dev/stdout >> log")
    assert Path("log").read_text().startswith("earlier\nstate,value,action\n")


def test_a_closed_pipe_ends_it_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "examples"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_progress_on_a_terminal_and_ctrl_c():
    Path("slow.mdp").write_text(SLOW)
    flags = ["--algorithm", "value-iteration", "--max-iterations", "1e12", "-o", "result.json"]
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        [*COMMAND, "solve", "slow.mdp", *flags],
        stderr=theirs,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.close(theirs)
    try:
        shown = b""
        while b"error bound" not in shown:
            shown += os.read(ours, 1024)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == -signal.SIGINT
    finally:
        process.kill()
        os.close(ours)
    assert not Path("result.json").exists()

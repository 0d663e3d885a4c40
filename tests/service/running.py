"""Real processes for tests: `mdpdsl serve` and `mdpdsl worker`. Benchmarks use it too."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import requests

PATIENCE = 120  # seconds; kernels may have to be compiled first


def wait_for(condition, what):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


def environment(folder, **variables):
    """One in which the user's data folder is inside `folder`, and no setting is inherited."""
    inherited = {name: value for name, value in os.environ.items() if "MDPDSL_" not in name}
    return inherited | {"XDG_DATA_HOME": str(folder)} | variables


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


class Service:
    """`with Service(folder, "--workers", "1", token="secret") as service: service.post(...)`"""

    def __init__(self, folder, *flags, command="serve", store=None, token=None, **variables):
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        self.log_file = folder / f"{command}-{time.monotonic_ns()}.log"
        store = folder / "jobs.sqlite3" if store is None else store  # "" stands for the default
        arguments = [command, "--store", str(store), *map(str, flags)]
        with self.log_file.open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "mdpdsl", *arguments],
                stderr=log,
                env=environment(folder, MDPDSL_PORT="0", MDPDSL_TOKEN=token or "", **variables),
                start_new_session=True,
            )
        self.session = requests.Session()
        self.session.trust_env = False
        if token:
            self.session.headers["Authorization"] = f"Bearer {token}"
        greeting = wait_for(self._greeting, "the service to start")
        self.url = greeting[1]

    def _greeting(self):
        assert self.process.poll() is None, self.log
        return re.search(r"^mdpdsl (?:serves (\S+)/ |waits)", self.log, re.MULTILINE)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.session.close()
        self.process.send_signal(signal.SIGINT)
        try:
            self.process.wait(30)
        finally:
            self.kill_everything()

    def kill_everything(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)  # the session that we made for it
        self.process.wait()

    @property
    def log(self):
        return self.log_file.read_text()

    def events(self, name):
        lines = [json.loads(line) for line in self.log.split("\n")[:-1] if line.startswith("{")]
        return [line for line in lines if line["event"] == name]

    def wait_until_warm(self):
        wait_for(lambda: self.events("warm"), "the warm-up")
        return self

    def workers(self, pool):
        """The process ids of the workers for `requests` or for `jobs`."""
        started = [each["pid"] for each in self.events("worker started") if each["pool"] == pool]
        ended = {each["pid"] for each in self.events("worker ended")}
        return [pid for pid in started if pid not in ended]

    def request(self, method, path, **options):
        return self.session.request(method, self.url + path, **{"timeout": PATIENCE, **options})

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, data=None, **options):
        return self.request("POST", path, data=data, **options)

    def metric(self, sample):
        found = re.search(rf"^{re.escape(sample)} (\S+)$", self.get("/metrics").text, re.MULTILINE)
        return float(found[1]) if found else 0.0

    def submit(self, body, **options):
        """The path of a new job."""
        response = self.post("/v1/jobs", json=body, **options)
        assert response.status_code == 202, response.text
        return response.headers["Location"]

    def job_when(self, path, condition):
        def reached():
            job = self.get(path).json()
            assert condition(job) or not job["finished_at"], job
            return condition(job) and job

        return wait_for(reached, f"the job {path}")

    def finished(self, path):
        return self.job_when(path, lambda job: job["finished_at"])

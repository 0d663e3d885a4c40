"""The service over loopback: latency, throughput, how soon work stops, and a soak."""

import http.client
import random
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import orjson

import mdpdsl
from benchmarks.timing import print_table, timed
from tests.service.running import Service
from tests.service.samples import ENDLESS, GRID, RING, is_iterating

CLIENTS = 8
DEADLINE = 2.0


class Case(NamedTuple):
    body: bytes
    is_right: Callable[[dict[str, Any]], bool]


class Client:
    """One kept-alive connection. `requests` would take more of the cores than the service does."""

    def __init__(self, url: str) -> None:
        self._connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=120)

    def call(self, method: str, path: str, body: bytes | None = None) -> dict[str, Any]:
        self._connection.request(method, path, body, {"Content-Type": "application/json"})
        return dict(orjson.loads(self._connection.getresponse().read()))

    def passes(self, case: Case) -> bool:
        return case.is_right(self.call("POST", "/v1/solve", case.body))


def _solved(value: float, **body: Any) -> Case:
    def is_right(answer: dict[str, Any]) -> bool:
        return bool(answer.get("converged") and abs(answer["start_value"] - value) <= 2e-6)

    return Case(orjson.dumps(body), is_right)


def _refused(code: str, **body: Any) -> Case:
    return Case(orjson.dumps(body), lambda answer: answer.get("code") == code)


def _grid_case() -> Case:
    exact = mdpdsl.solve(mdpdsl.loads(GRID), algorithm="policy-iteration").start_value
    assert exact is not None
    return _solved(exact, model=GRID)


def _soak_cases(count: int, grid: Case) -> Iterator[Case]:
    refused = [
        _refused("faulty-model", model=GRID.replace("turn_left", "turn_lfet")),
        _refused("faulty-model", model=GRID, params={"slip": 3}),
        _refused("bad-request", model=GRID, tolerence=1),
        _refused("limit-exceeded", model=RING, params={"n": 10**9}),
        _refused("body-too-large", model=GRID + "\n" * 2**16),
        Case(b'{"model": ', lambda answer: answer.get("code") == "malformed-request"),
    ]
    draws = random.Random(0)
    for number in range(count):
        if number % 4000 == 1009:
            yield _refused("limit-exceeded", **ENDLESS)
        elif number % 4000 == 2009:  # the memory cap
            yield _refused("limit-exceeded", model=RING, params={"n": 4_900_000})
        elif number % 10 == 9:
            yield draws.choice(refused)
        elif number % 2:
            n, pay = draws.randrange(2, 60), draws.uniform(1, 100)
            yield _solved(pay / (1 - 0.9**n), model=RING, params={"n": n, "pay": pay}, discount=0.9)
        else:
            yield grid


def _in_parallel(url: str, cases: list[Case]) -> Counter[bool]:
    """How many answers were right and wrong."""
    pending = iter(cases)
    with ThreadPoolExecutor(CLIENTS) as threads:
        counts = threads.map(lambda _: Counter(map(Client(url).passes, pending)), range(CLIENTS))
        return sum(counts, Counter())


def _megabytes(pid: int) -> float:
    """The memory of a process and its descendants, counting shared pages once."""
    try:
        process = Path(f"/proc/{pid}")
        own = int((process / "smaps_rollup").read_text().partition("\nPss:")[2].split()[0]) / 1024
        children = " ".join(each.read_text() for each in process.glob("task/*/children"))
    except OSError, IndexError:  # it has just ended
        return 0
    return own + sum(_megabytes(int(child)) for child in children.split())


def _seconds_to_cancel(service: Any) -> float:
    path = service.submit(ENDLESS)
    service.job_when(path, is_iterating)
    workers = [Path(f"/proc/{pid}") for pid in service.workers("jobs")]
    began = time.perf_counter()
    service.request("DELETE", path)
    while all(each.exists() for each in workers) and time.perf_counter() < began + 30:
        time.sleep(0.002)
    return time.perf_counter() - began


def _speed_rows(service: Any, grid: Case, count: int) -> Iterator[tuple[str, str]]:
    client = Client(service.url)
    _in_parallel(service.url, [grid] * 100)
    runs = [timed(lambda: client.passes(grid)) for _ in range(count // 20)]
    assert all(run.result for run in runs)
    times = [run.seconds * 1000 for run in runs]
    yield "`slippery_grid`, one client: median", f"{statistics.median(times):.1f} ms"
    yield "the same: 99th percentile", f"{statistics.quantiles(times, n=100)[-1]:.1f} ms"
    seconds, answers = timed(lambda: _in_parallel(service.url, [grid] * (count // 5)))
    yield f"{CLIENTS} clients: right answers a second", f"{answers[True] / seconds:.0f}"
    client.passes(endless := _refused("limit-exceeded", **ENDLESS))  # compiles what it needs
    time.sleep(1)  # its worker is being replaced
    seconds, was_stopped = timed(lambda: client.passes(endless))
    assert was_stopped
    yield "from a deadline to the answer", f"{(seconds - DEADLINE) * 1000:.0f} ms"
    yield "from a cancel to the worker's end", f"{_seconds_to_cancel(service) * 1000:.0f} ms"


def _soak_rows(service: Any, grid: Case, count: int) -> Iterator[tuple[str, int, str]]:
    cases, batch, wrong = list(_soak_cases(count, grid)), count // 5, 0
    yield "0", 0, f"{_megabytes(service.process.pid):.0f}"
    for done in range(batch, count + 1, batch):
        wrong += _in_parallel(service.url, cases[done - batch : done])[False]
        yield f"{done:,}", wrong, f"{_megabytes(service.process.pid):.0f}"


@contextmanager
def _warm_service(*flags: object) -> Iterator[Any]:
    with tempfile.TemporaryDirectory() as folder, Service(folder, *flags) as service:
        yield service.wait_until_warm()


@contextmanager
def serving(*flags: object) -> Iterator[str]:
    """The URL of a warm service with a store of its own."""
    with _warm_service(*flags) as service:
        yield service.url


def main(requests: int = 20_000) -> None:
    grid = _grid_case()
    flags = ["--max-seconds", DEADLINE, "--max-body-bytes", "64KiB", "--max-memory-bytes", "256MiB"]
    with _warm_service(*flags) as service:
        print_table("The service", ["Measure", "Result"], _speed_rows(service, grid, requests))
        print_table(
            "A soak, with a tenth of the requests faulty or over a limit",
            ["Requests", "Wrong answers", "Memory of all processes (MB)"],
            _soak_rows(service, grid, requests),
        )

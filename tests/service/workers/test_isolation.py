"""Requests that are endless or huge, and workers that die."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest
import requests

from tests.service.machine import on_linux
from tests.service.running import Service, is_running, wait_for
from tests.service.samples import ENDLESS, RING, ROBOT, ROBOT_VALUE, problem

pytestmark = on_linux

BUSY = 'mdpdsl_busy_workers{pool="requests"}'
WAITING = "mdpdsl_waiting_requests"


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    flags = ["--workers", 1, "--max-queued-requests", 2, "--max-memory-bytes", "128MiB"]
    flags += ["--job-workers", 1, "--max-job-seconds", 0.5]
    with Service(tmp_path_factory.mktemp("small"), *flags) as service:
        both_workers(service.wait_until_warm())
        yield service


def live_workers(service):
    return list(filter(is_running, service.workers("requests")))


def both_workers(service):
    return wait_for(lambda: len(live := live_workers(service)) == 2 and live, "the workers")


def assert_answers(service):
    assert service.post("/v1/solve", ROBOT).json()["start_value"] == pytest.approx(ROBOT_VALUE)


@contextmanager
def endless_requests(service):
    """Gives a function that starts one. Any that are left end with their workers."""
    answers = []

    def start():
        answers.append(threads.submit(service.post, "/v1/solve", json=ENDLESS))
        return answers[-1]

    def kill_until_all_are_answered():
        if all(answer.done() for answer in answers):
            return True
        for pid in live_workers(service):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
            wait_for(lambda pid=pid: not is_running(pid), "it to die")
        return False

    with ThreadPoolExecutor(4) as threads:
        try:
            yield start
        finally:
            wait_for(kill_until_all_are_answered, "the answers")


def test_a_worker_that_dies_fails_only_its_own_request(small):
    with endless_requests(small) as start:
        answer = start()
        wait_for(lambda: small.metric(BUSY) == 1, "the request to start")
    problem(answer.result(), 500, "worker-died")
    assert_answers(small)


def test_an_idle_worker_that_dies_fails_none(small):
    workers = both_workers(small)
    for pid in workers:
        os.kill(pid, signal.SIGKILL)
    wait_for(lambda: not any(map(is_running, workers)), "them to die")
    assert_answers(small)


def test_long_requests_starve_no_short_one_until_the_queue_is_full(small):
    trials = 'mdpdsl_workers_ended_total{reason="deadline"}'
    before = small.metric(trials)
    with endless_requests(small) as start:
        for _ in range(3):
            start()
        wait_for(lambda: small.metric(trials) == before + 2, "two to fail their trial")
        wait_for(lambda: small.metric(WAITING) == 2, "them to queue")
        assert_answers(small)
        refused = start().result()
        assert problem(refused, 503, "busy")["limit"] == {"name": "max-queued-requests", "value": 2}
        assert int(refused.headers["Retry-After"]) > 0
        assert small.get("/healthz").json()["status"] == "ok"


def test_work_stops_when_its_client_leaves(small):
    stopped = 'mdpdsl_workers_ended_total{reason="cancelled"}'
    before = small.metric(stopped)
    with pytest.raises(requests.Timeout):
        small.post("/v1/solve", json=ENDLESS, timeout=0.5)
    wait_for(lambda: small.metric(stopped) == before + 1, "the work to stop")


@pytest.mark.parametrize(
    ("states", "padding"),
    [(2, 30_000_000), (4_000_000, 0), (350_000, 0)],
    ids=["reading", "working", "writing"],
)
def test_the_memory_cap(small, states, padding):
    body = {"model": RING + "#" * padding, "params": {"n": states}, "discount": 0.5}
    answer = small.post("/v1/solve", json=body)
    document = problem(answer, 422, "limit-exceeded")
    assert document["limit"] == {"name": "max-memory-bytes", "value": 128 * 2**20}
    assert "/v1/jobs" in document["detail"]
    assert_answers(small)


def test_a_job_has_a_deadline(small):
    job = small.finished(small.submit(ENDLESS))
    assert job["error"]["limit"] == {"name": "max-job-seconds", "value": 0.5}


def test_sigterm_drains(small):
    """Last, since it ends the service."""
    workers = both_workers(small)
    for pid in workers:
        os.kill(pid, signal.SIGSTOP)  # so that the request is in flight for as long as we need
    with ThreadPoolExecutor(1) as threads:
        answer = threads.submit(small.post, "/v1/solve", ROBOT)
        wait_for(lambda: small.metric(BUSY) == 1, "the request to start")
        os.killpg(small.process.pid, signal.SIGTERM)  # as systemd does
        wait_for(lambda: small.events("draining"), "the drain")
        problem(small.post("/v1/solve", ROBOT), 503, "stopping")
        for pid in workers:
            os.kill(pid, signal.SIGCONT)
        assert answer.result().json()["start_value"] == pytest.approx(ROBOT_VALUE)
    assert small.process.wait(60) == 0
    assert not any(map(is_running, workers))


def test_a_deadline_stops_a_kernel_and_compiling_does_not_count(tmp_path):
    flags = ["--workers", 1, "--job-workers", 0, "--max-seconds", 1, "--max-memory-bytes", "64MiB"]
    with Service(tmp_path, *flags, NUMBA_CACHE_DIR=str(tmp_path / "no kernels yet")) as service:
        assert_answers(service)
        assert not service.get("/healthz").json()["warm"]
        document = problem(service.post("/v1/solve", json=ENDLESS), 422, "limit-exceeded")
        assert document["limit"] == {"name": "max-seconds", "value": 1}
        assert "/v1/jobs" in document["detail"]
        (ended,) = [each for each in service.events("worker ended") if each["reason"] == "deadline"]
        assert not is_running(ended["pid"])


def test_a_short_request_does_not_wait_for_the_trials_of_long_ones(tmp_path):
    trials = 'mdpdsl_workers_ended_total{reason="deadline"}'
    with (
        ThreadPoolExecutor(30) as threads,
        Service(tmp_path, "--workers", 1, "--job-workers", 0) as service,
    ):
        both_workers(service.wait_until_warm())
        for _ in range(30):
            threads.submit(service.post, "/v1/solve", json=ENDLESS)
        wait_for(lambda: service.metric(WAITING) == 28, "them to queue")
        before = service.metric(trials)
        assert_answers(service)
        assert service.metric(trials) - before < 20  # in the order of arrival it would be 28

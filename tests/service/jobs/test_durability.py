"""An accepted job is never lost, on either store."""

import os
import signal

import pytest

from tests.service.machine import on_linux, redis_server
from tests.service.running import Service, is_running, wait_for
from tests.service.samples import (
    ROBOT,
    ROBOT_VALUE,
    is_iterating,
    problem,
    ring,
    ring_value,
)

pytestmark = on_linux

FLAGS = ["--job-workers", 1, "--stall-seconds", 1]
SWEEPS = 100_000  # long enough to be seen in mid-job


def session_of(leader):
    """The live processes of a service: itself, its fork server and its workers."""
    members = []
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        try:
            members += [pid] if os.getsid(pid) == leader and is_running(pid) else []
        except ProcessLookupError:
            continue
    return members


def in_attempt(number):
    return lambda job: job["attempts"] == number and is_iterating(job)


def test_a_job_survives_sigkill_of_its_worker_and_of_the_service(tmp_path, store_address):
    with Service(tmp_path, "--workers", 1, *FLAGS, store=store_address) as service:
        service.wait_until_warm()
        path = service.submit(ring(SWEEPS))
        queued = service.submit({"model": ROBOT})
        service.job_when(path, in_attempt(1))
        os.kill(*service.workers("jobs"), signal.SIGKILL)
        service.job_when(path, in_attempt(2))
        service.process.kill()
        wait_for(lambda: not session_of(service.process.pid), "its workers to end with it")

    with Service(tmp_path, "--workers", 1, *FLAGS, store=store_address) as service:
        job = service.finished(path)
        assert (job["status"], job["attempts"]) == ("succeeded", 3)
        result = service.get(f"{path}/result").json()
        assert result["start_value"] == pytest.approx(ring_value(SWEEPS), rel=1e-9)
        assert service.finished(queued)["status"] == "succeeded"


def test_two_workers_on_redis_share_a_batch(tmp_path):
    with (
        redis_server(tmp_path) as (url, redis),
        Service(tmp_path, "--workers", 1, "--job-workers", 0, store=url) as front,
        Service(tmp_path, "--job-workers", 1, command="worker", store=url) as first,
        Service(tmp_path, "--job-workers", 1, command="worker", store=url) as second,
    ):
        # A job of one's own keeps it from finishing the batch before the other has begun.
        holding = front.submit(ring(10**12) | {"discount": 1 - 1e-9, "theta": 1e-300})
        front.job_when(holding, is_iterating)
        holder, other = (first, second) if first.events("job started") else (second, first)
        discounts = [number / 20 for number in range(1, 13)]
        early = [front.submit(ring(1000) | {"discount": each}) for each in discounts[:6]]
        front.finished(early[-1])

        # Ctrl-C hands a running job back, and that counts as no crash.
        holder.process.send_signal(signal.SIGINT)
        assert holder.process.wait(60) == 0
        front.job_when(holding, in_attempt(2))
        late = [front.submit(ring(1000) | {"discount": each}) for each in discounts[6:]]
        front.request("DELETE", holding)

        for path, discount in zip(early + late, discounts, strict=True):
            assert front.finished(path)["attempts"] == 1
            result = front.get(f"{path}/result").json()
            assert result["objective"]["discount"] == discount
            assert result["values"]["x=2999"] == pytest.approx(discount)
        wait_for(lambda: len(other.events("job ended")) == len(discounts), "one end for each")

        redis.kill()
        redis.wait()
        assert front.get("/healthz").json()["status"] == "degraded"
        problem(front.post("/v1/jobs", ROBOT), 503, "store-unreachable")
        assert front.post("/v1/solve", ROBOT).json()["start_value"] == pytest.approx(ROBOT_VALUE)

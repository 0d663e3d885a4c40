"""A store that is full, slow, frozen or missing loses no work, and holds up no request."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis

from tests.service.machine import on_linux, redis_server, slow_link
from tests.service.running import Service, wait_for
from tests.service.samples import ENDLESS, RING, ROBOT, ROBOT_VALUE, is_iterating, problem

pytestmark = on_linux

FLAGS = ["--workers", 1, "--job-workers", 1, "--stall-seconds", 1]
STATES = 150_000
LARGE = {"model": RING, "params": {"n": STATES}, "discount": 0.5}  # a result of 5 MB
MIB = 2**20
BLOBS = "huey.results.mdpdsl_blobs"


@pytest.fixture(scope="module")
def on_redis(tmp_path_factory):
    """A service, a client of its Redis, and that Redis's process."""
    folder = tmp_path_factory.mktemp("outages")
    with (
        redis_server(folder) as (url, process),
        redis.Redis.from_url(url) as client,
        Service(folder, *FLAGS, store=url) as service,
    ):
        yield service.wait_until_warm(), client, process


def health(service):
    answer = service.get("/healthz").json()
    return answer["status"], answer["store"]


def is_waiting(job):
    return bool(job["progress"]) and job["progress"]["phase"] == "waiting for the job store"


def outlast_the_stall_time(service, path):
    """Each refusal is followed by a longer pause, and the first four add up to over 3 s."""

    def refusals():
        return [each for each in service.events("job waits") if each["job"] in path]

    wait_for(lambda: len(refusals()) > 4, "the job to try again")


def assert_solved_once(service, path):
    job = service.finished(path)
    assert (job["status"], job["attempts"]) == ("succeeded", 1)
    result = service.get(f"{path}/result").json()
    assert (len(result["values"]), result["start_value"]) == (STATES, pytest.approx(1))


def test_a_result_waits_for_room_in_redis(on_redis):
    service, client, _ = on_redis
    client.config_set("maxmemory", client.info()["used_memory"] + 2 * MIB)
    path = service.submit(LARGE)
    service.job_when(path, is_waiting)
    assert health(service) == ("degraded", "full")
    client.config_set("maxmemory", 1)  # now it takes no sign of life either
    outlast_the_stall_time(service, path)
    client.config_set("maxmemory", 0)
    assert_solved_once(service, path)
    assert health(service) == ("ok", "ok")


def test_a_result_waits_for_room_on_the_disk(tmp_path):
    resource = pytest.importorskip("resource")
    with Service(tmp_path, *FLAGS) as service:
        _, most = resource.prlimit(service.wait_until_warm().process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (4 * MIB, most))
        path = service.submit(LARGE)
        service.job_when(path, is_waiting)
        assert health(service) == ("degraded", "full")
        resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (most, most))
        assert_solved_once(service, path)


def test_a_model_and_a_result_may_take_longer_to_send_than_any_timeout(tmp_path):
    with (
        redis_server(tmp_path) as (url, _),
        slow_link(url, 3 * MIB) as slow,
        Service(tmp_path, *FLAGS, store=f"{slow}?socket_timeout=1") as service,
    ):
        path = service.submit(LARGE | {"model": RING + "#" * 6 * MIB, "include": ["q", "ties"]})
        assert_solved_once(service, path)


def test_a_full_redis_can_be_emptied(on_redis):
    service, client, _ = on_redis
    client.config_set("maxmemory", 0)
    done = service.submit({"model": ROBOT}, headers={"Idempotency-Key": "one"})
    service.finished(done)
    running = service.submit(ENDLESS)
    service.job_when(running, is_iterating)
    client.config_set("maxmemory", 1)
    assert "no room" in problem(service.post("/v1/jobs", ROBOT), 503, "busy")["detail"]
    assert health(service) == ("degraded", "full")
    assert service.get(f"{done}/result").json()["start_value"] == pytest.approx(ROBOT_VALUE)
    for path in (done, running):
        assert service.request("DELETE", path).status_code == 204
        problem(service.get(path), 404, "not-found")
        assert not client.hkeys("huey.results.mdpdsl_keys")
        assert all(key[:32].decode() not in path for key in client.hkeys(BLOBS))
    wait_for(lambda: service.metric('mdpdsl_busy_workers{pool="jobs"}') == 0, "the work to stop")
    client.config_set("maxmemory", 0)


def test_a_frozen_redis_holds_up_only_calls_about_jobs(on_redis):
    service, _, process = on_redis
    path = service.submit({"model": ROBOT})
    with ThreadPoolExecutor(120) as threads:
        process.send_signal(signal.SIGSTOP)
        try:
            polls = [threads.submit(service.get, path) for _ in range(120)]
            assert health(service) == ("degraded", "unreachable")
            assert service.metric('mdpdsl_store{measure="reachable"}') == 0
            answer = service.post("/v1/solve", ROBOT).json()
            assert answer["start_value"] == pytest.approx(ROBOT_VALUE)
            assert not any(poll.done() for poll in polls)  # so none of those waited for a poll
        finally:
            process.send_signal(signal.SIGCONT)
    assert {poll.result().status_code for poll in polls} == {200}


def test_without_a_folder_to_write_in_requests_are_answered(tmp_path):
    (tmp_path / "file").touch()
    nowhere = str(tmp_path / "file" / "folder")  # which not even root can make
    variables = dict.fromkeys(["HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"], nowhere)
    variables["NUMBA_CACHE_LOCATOR_CLASSES"] = "UserWideCacheLocator"  # not beside the sources
    with Service(tmp_path, *FLAGS, store="", **variables) as service:
        answer = service.post("/v1/solve", json={"model": RING, "discount": 0.5})
        assert answer.json()["start_value"] == pytest.approx(1)
        assert health(service) == ("degraded", "missing")
        for refused in (service.post("/v1/jobs", ROBOT), service.get("/v1/jobs/" + "0" * 32)):
            assert "--store" in problem(refused, 503, "store-unreachable")["detail"]

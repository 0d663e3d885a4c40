from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.service.machine import on_linux
from tests.service.running import is_running, wait_for
from tests.service.samples import (
    ENDLESS,
    GRID,
    RING,
    ROBOT,
    ROBOT_VALUE,
    is_iterating,
    problem,
    without_times,
)


def test_submit_poll_fetch_and_delete(service):
    accepted = service.post("/v1/jobs", ROBOT)
    path = accepted.headers["Location"]
    assert (accepted.status_code, path) == (202, f"/v1/jobs/{accepted.json()['id']}")
    job = service.finished(path)
    assert (job["status"], job["task"], job["attempts"]) == ("succeeded", "solve", 1)
    assert job["created_at"] <= job["finished_at"] < job["expires_at"]
    assert service.get(f"{path}/result").json()["start_value"] == pytest.approx(ROBOT_VALUE)
    assert job["id"] not in service.log
    assert service.request("DELETE", path).status_code == 204
    problem(service.get(path), 404, "not-found")
    problem(service.get(f"{path}/result"), 404, "not-found")


def test_the_task_may_stand_in_the_query(service):
    path = service.post("/v1/jobs?task=evaluate&policy=restless", ROBOT).headers["Location"]
    service.finished(path)
    assert service.get(f"{path}/result").json()["policy_name"] == "restless"


@pytest.mark.parametrize(
    "fields", [{"task": "slove"}, {"task": ["solve"]}, {"episodes": 3}, {"task": "sweep"}]
)
def test_a_faulty_request_is_refused_at_once(service, fields):
    problem(service.post("/v1/jobs", json={"model": ROBOT, **fields}), 422, "bad-request")


def test_options_that_are_awkward_to_store(service):
    assert (
        service.finished(service.submit({"model": ROBOT, "max_iterations": 1e30}))["error"] is None
    )
    for depth in (600, 1020):
        params = '{"stays_low": ' + "[" * depth + "]" * depth + "}"
        for path in ("/v1/solve", "/v1/jobs"):
            answer = service.post(path, ROBOT, params={"params": params})
            if answer.status_code == 202:
                service.finished(answer.headers["Location"])
                answer = service.get(answer.headers["Location"] + "/result")
            assert answer.status_code == 422, service.log[-1000:]


def test_a_faulty_model_fails_its_job(service):
    path = service.submit({"model": RING, "params": {"n": 100_001}})
    job = service.finished(path)
    assert (job["status"], job["error"]["limit"]["name"]) == ("failed", "max-job-states")
    fetched = problem(service.get(f"{path}/result"), 422, "limit-exceeded")
    assert fetched["diagnostics"] == job["error"]["diagnostics"]


def test_a_retried_submission_gives_the_same_job(service):
    key = {"Idempotency-Key": "order 17"}
    with ThreadPoolExecutor(6) as threads:
        paths = set(threads.map(lambda _: service.submit({"model": ROBOT}, headers=key), range(6)))
    assert len(paths) == 1
    assert service.finished(paths.pop())["attempts"] == 1
    problem(service.post("/v1/jobs", json={"model": GRID}, headers=key), 422, "key-reused")


@on_linux
def test_long_jobs_show_progress_leave_room_for_requests_and_can_be_cancelled(service):
    service.wait_until_warm()
    paths = [service.submit(ENDLESS) for _ in range(3)]
    progress = [service.job_when(path, is_iterating)["progress"] for path in paths[:2]]
    assert all(each["iteration"] >= 1 and each["phase"] for each in progress)
    assert service.get(paths[2]).json()["status"] == "queued"
    problem(service.get(f"{paths[0]}/result"), 409, "job-unfinished")
    assert service.post("/v1/solve", ROBOT).json()["start_value"] == pytest.approx(ROBOT_VALUE)

    workers = service.workers("jobs")
    for path in reversed(paths):
        assert service.request("DELETE", path).json()["status"] == "cancelled"
    wait_for(lambda: not any(map(is_running, workers)), "the kernels to stop")
    problem(service.get(f"{paths[0]}/result"), 409, "job-cancelled")
    assert service.get(paths[2]).json()["attempts"] == 0


def test_a_sweep_is_spread_over_the_workers(service):
    body = {"model": GRID, "vary": {"step_reward": "-2:0:25"}}
    path = service.submit(body | {"task": "sweep"})
    job = service.finished(path)
    steps = [each["step"] for each in service.events("job started") if each["job"] == job["id"][:8]]
    assert sorted(steps) == [0, 1, 2, 3, 4]  # four parts and their join
    whole = service.post("/v1/sweep", json=body).json()
    assert without_times(service.get(f"{path}/result").json()) == without_times(whole)


@pytest.mark.parametrize(
    "call",
    [
        "POST /v1/jobs",
        "GET {job}",
        "GET {job}/result",
        "DELETE {job}",
        "GET /v1/examples",
        "GET /v1/examples/gambler",
    ],
)
def test_an_unknown_query_option_is_refused_on_every_route(service, call):
    job = service.submit({"model": ROBOT})
    method, path = call.format(job=job).split()
    answer = service.request(method, f"{path}?wait=true", data=ROBOT if method == "POST" else None)
    (fault,) = problem(answer, 422, "bad-request")["diagnostics"]
    assert fault["code"] == "unknown-option" and "`wait`" in fault["message"]
    assert service.finished(job)["status"] == "succeeded"

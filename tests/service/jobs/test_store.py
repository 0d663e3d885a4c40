"""The store's protocol, on real stores, with the work done in this process."""

import itertools
import json
import sqlite3
import threading
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
import redis

from tests.service.internals import (
    HttpProblem,
    Janitor,
    Jobs,
    JobStore,
    KeyValueTable,
    ServiceSettings,
    StartError,
    WorkOrder,
    execute,
    open_store,
    run_next,
)
from tests.service.machine import redis_server
from tests.service.samples import ROBOT, ROBOT_VALUE

SETTINGS = ServiceSettings(stall_seconds=0, max_sweep_parts=2)
SWEEP = {"task": "sweep", "vary": {"discount": [0, 0.9]}}


def job_input(**fields):
    body = json.dumps({"model": ROBOT, **fields}).encode()
    return execute(WorkOrder("admit", is_json=True), [body], SETTINGS)


def work(order, payloads, seconds, callbacks):
    return execute(order, payloads, SETTINGS)


def settle(jobs, run=work):
    """Do all that a janitor and a worker would."""
    janitor = Janitor(jobs)
    while True:
        janitor.tidy()
        if not len(jobs.store.open):
            return
        while run_next(jobs, SimpleNamespace(run=run), threading.Event()):
            pass


def contents(store):
    tables = (store.open, store.ended, store.attempts, store.keys, store.blobs)
    return [key for table in tables for key in table.items()]


@pytest.fixture
def jobs(store_address):
    return Jobs(open_store(store_address), SETTINGS)


class Killed(BaseException):
    pass


def kill_before_write(monkeypatch, number):
    writes = itertools.count()

    def mortal(write):
        def counted(*arguments):
            if next(writes) >= number:
                raise Killed
            return write(*arguments)

        return counted

    for owner, names in [(KeyValueTable, ["put", "claim", "delete"]), (JobStore, ["enqueue"])]:
        for name in names:
            monkeypatch.setattr(owner, name, mortal(getattr(owner, name)))


def test_a_crash_between_any_two_writes_loses_and_leaks_nothing(jobs, monkeypatch):
    submission = job_input(**SWEEP)
    for number in itertools.count():
        accepted = None
        with monkeypatch.context() as patch:
            kill_before_write(patch, number)
            try:
                accepted = jobs.submit(submission, "key")
                settle(jobs)
                break
            except Killed:
                pass
        retried = jobs.submit(submission, "key")
        assert accepted is None or retried.id == accepted.id
        settle(jobs)
        runs = json.loads(jobs.content(jobs.find(retried.id)))["runs"]
        assert [run["start_value"] for run in runs] == pytest.approx([4, ROBOT_VALUE])
        for job_id in jobs.store.ended.items():
            jobs.delete(jobs.find(job_id))
        settle(jobs)
        assert contents(jobs.store) == []
    assert number > 15


def test_a_job_that_always_crashes_fails_at_the_cap(jobs):
    def crash(*arguments):
        raise HttpProblem("worker-died", "")

    job = jobs.submit(job_input(), None)
    settle(jobs, crash)
    described = jobs.describe(jobs.find(job.id))
    assert (described["status"], described["attempts"]) == ("failed", 3)
    assert described["error"]["limit"]["name"] == "max-job-attempts"


@pytest.mark.parametrize(("first", "kept"), [("succeeded", b"1"), ("cancelled", b"")])
def test_the_first_outcome_stands(jobs, first, kept):
    job = jobs.submit(job_input(), None)
    jobs.finish(job, first, kept)
    jobs.finish(job, "succeeded", b"2")
    assert jobs.find(job.id).outcome == first
    assert list(jobs.store.blobs.items().values()) == ([kept] if kept else [])


def test_results_expire_and_free_their_key(jobs):
    jobs.settings = replace(SETTINGS, keep_seconds=0)
    job = jobs.submit(job_input(), "key")
    run_next(jobs, SimpleNamespace(run=work), threading.Event())
    assert f"{job.id}/result" in jobs.store.blobs
    assert jobs.find(job.id) is None
    Janitor(jobs).tidy()
    assert (contents(jobs.store), jobs.store.count_bytes()) == ([], 0)


@pytest.mark.parametrize(
    ("limit", "value", "finishes"),
    [("max_queued_jobs", 1, False), ("max_stored_jobs", 1, True), ("max_stored_bytes", 900, True)],
)
def test_a_full_store_refuses_new_jobs_and_keeps_the_old(jobs, limit, value, finishes):
    jobs.settings = replace(SETTINGS, **{limit: value})
    job = jobs.submit(job_input(), "key")
    if finishes:
        settle(jobs)
    with pytest.raises(HttpProblem) as refusal:
        jobs.submit(job_input(), None)
    assert refusal.value.status == 503
    assert refusal.value.document["limit"]["name"] == limit.replace("_", "-")
    assert jobs.submit(job_input(), "key").id == job.id


def test_jobs_wait_while_results_overfill_the_store(jobs):
    first, second = (jobs.submit(job_input(), None) for _ in range(2))
    jobs.dequeue()
    jobs.finish(first, "succeeded", b" " * 5000)
    jobs.settings = replace(SETTINGS, max_stored_bytes=5000)
    assert jobs.dequeue() is None
    jobs.delete(jobs.find(first.id))
    assert jobs.dequeue().job == second.id


def test_a_store_of_format_1_opens(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old")) as database:
        database.executescript(Path(__file__).with_name("store_format_1.sql").read_text())
    jobs = Jobs(open_store(str(tmp_path / "old")), SETTINGS)
    settle(jobs)
    finished, queued = jobs.find("a" * 32), jobs.find("b" * 32)
    assert jobs.content(finished) == b'{"start_value":7.0}'
    assert json.loads(jobs.content(queued))["start_value"] == pytest.approx(4)
    assert jobs.describe(queued)["attempts"] == 2
    with pytest.raises(HttpProblem, match="key-reused"):
        jobs.submit(job_input(), "first")


def test_a_newer_store_is_refused(store_address):
    KeyValueTable(open_store(store_address)._meta).put("format", b'{"version": 2}')
    with pytest.raises(StartError, match=r"format 2.*upgrade"):
        open_store(store_address)


def test_a_full_redis_opens_and_its_jobs_expire(tmp_path):
    with redis_server(tmp_path) as (url, _), redis.Redis.from_url(url) as client:
        jobs = Jobs(open_store(url), replace(SETTINGS, keep_seconds=0))
        jobs.finish(jobs.submit(job_input(), "key"), "succeeded", b"1")
        client.config_set("maxmemory", 1)
        jobs = Jobs(open_store(url), SETTINGS)
        with pytest.raises(redis.OutOfMemoryError):
            Janitor(jobs).tidy()
        assert contents(jobs.store) == []


@pytest.mark.parametrize("is_carried_out", [False, True])
def test_no_write_that_goes_unanswered_costs_an_attempt(tmp_path, monkeypatch, is_carried_out):
    jobs = Jobs(open_store(str(tmp_path / "store")), SETTINGS)
    for number in range(5):  # the claim, the result, the outcome, and clearing away
        job, writes = jobs.submit(job_input(), None), itertools.count()

        def unanswered(write, number=number, writes=writes):
            def once(*arguments):
                fails = next(writes) == number
                answer = write(*arguments) if is_carried_out or not fails else None
                if fails:
                    raise redis.TimeoutError
                return answer

            return once

        with monkeypatch.context() as patch:
            for name in ("claim", "delete"):
                patch.setattr(KeyValueTable, name, unanswered(getattr(KeyValueTable, name)))
            run_next(jobs, SimpleNamespace(run=work), threading.Event())
        assert next(writes) > number
        ended = jobs.find(job.id)
        assert (ended.outcome, ended.attempts, len(jobs.store.open)) == ("succeeded", 1, 0)
        assert json.loads(jobs.content(ended))["start_value"] == pytest.approx(ROBOT_VALUE)

"""What an operator can set. Each setting is a flag and an `MDPDSL_*` variable."""

from dataclasses import dataclass, replace
from typing import Annotated, Self

from mdpdsl.api.options import Option
from mdpdsl.core.limits import DEFAULT_LIMITS, Limits

MIB, GIB = 2**20, 2**30

_LEAST_MEMORY = 64 * MIB
_MEMORY_FOR_A_CORE = 2 * GIB  # with less, each of its workers would have too little to be useful
_SHARE_FOR_WORK = 0.75  # the rest is for the server, the idle workers, and results on their way
_REQUESTS_IN_A_JOB = 4  # a job has the memory of so many requests


class StartError(Exception):
    """Why the service cannot start, in words for the operator."""


def _setting(meaning: str, least: float = 1) -> Option:
    return Option(meaning, least=least, most=10**15)


def _workers(meaning: str, least: int) -> Option:
    return _setting(f"{meaning} By default one for each core.", least)


def _memory(meaning: str) -> Option:
    return _setting(f"{meaning} By default a share of the machine's.", _LEAST_MEMORY)


@dataclass(frozen=True)
class JobSettings:
    """Those that `mdpdsl worker` takes as well."""

    job_workers: Annotated[int | None, _workers("Processes that run jobs.", 0)] = None
    max_job_seconds: Annotated[float, _setting("Time of a job.", 0.01)] = 6 * 3600.0
    max_job_memory_bytes: Annotated[int | None, _memory("Memory of a job.")] = None
    # Redis holds no value above 512 MiB.
    max_job_result_bytes: Annotated[int, _setting("Size of a job's result.")] = 500 * MIB
    max_job_states: Annotated[int, _setting("States in a job.")] = DEFAULT_LIMITS.states
    max_job_transitions: Annotated[int, _setting("Stored transitions in a job.")] = (
        DEFAULT_LIMITS.transitions
    )
    max_job_attempts: Annotated[int, _setting("Crashes after which a job fails.")] = 3
    max_stored_bytes: Annotated[int, _setting("Size of the stored models and results.")] = 10 * GIB
    keep_seconds: Annotated[float, _setting("Time that a finished job is kept.", 0.1)] = 86_400.0
    stall_seconds: Annotated[float, _setting("Silence after which a job counts as crashed.")] = 15.0
    drain_seconds: Annotated[float, _setting("Time that work gets after SIGTERM.", 0)] = 25.0

    # Those of the language that requests and jobs share.
    shared_limits: Limits = DEFAULT_LIMITS


@dataclass(frozen=True)
class ServiceSettings(JobSettings):
    workers: Annotated[int | None, _workers("Processes that answer requests.", 1)] = None
    max_body_bytes: Annotated[int, _setting("Size of a request's body.")] = 64 * MIB
    max_queued_requests: Annotated[int, _setting("Requests waiting for a worker.", 0)] = 64
    max_seconds: Annotated[float, _setting("Time of a request.", 0.01)] = 60.0
    max_memory_bytes: Annotated[int | None, _memory("Memory of a request.")] = None
    max_result_bytes: Annotated[int, _setting("Size of a request's result.")] = 128 * MIB
    max_states: Annotated[int, _setting("States in a request.")] = 5_000_000
    max_transitions: Annotated[int, _setting("Stored transitions in a request.")] = 100_000_000
    max_queued_jobs: Annotated[int, _setting("Jobs queued or running.")] = 10_000
    max_stored_jobs: Annotated[int, _setting("Finished jobs in the store.")] = 100_000
    max_sweep_parts: Annotated[int, _setting("Parts into which a sweep job is split.")] = 8

    def fitted(self, cores: int, memory: int | None, *, answers_requests: bool) -> Self:
        """With the workers and the memory caps that were not set, such that all caps fit at once.

        The cap for jobs stays None where other processes run them.
        """
        memory = memory or cores * _MEMORY_FOR_A_CORE
        usual = max(min(cores, memory // _MEMORY_FOR_A_CORE), 1)
        workers = (self.workers or usual) if answers_requests else 0
        job_workers = usual if self.job_workers is None else self.job_workers
        request_workers = workers + 1 if workers else 0  # with the express worker
        shares = request_workers + job_workers * _REQUESTS_IN_A_JOB
        share = int(memory * _SHARE_FOR_WORK / shares) // MIB * MIB
        job_share = max(share * _REQUESTS_IN_A_JOB, _LEAST_MEMORY) if job_workers else None
        return replace(
            self,
            workers=workers,
            job_workers=job_workers,
            max_memory_bytes=self.max_memory_bytes or max(share, _LEAST_MEMORY),
            max_job_memory_bytes=self.max_job_memory_bytes or job_share,
        )

    def limit(self, name: str, *, job: bool = False) -> tuple[str, float]:
        """The setting that bounds `name` (such as `states`) in a request or job, and its value."""
        setting = f"max_job_{name}" if job and hasattr(self, f"max_job_{name}") else f"max_{name}"
        if hasattr(self, setting):
            return setting, getattr(self, setting)
        return setting, getattr(self.shared_limits, name)

    def model_limits(self, *, job: bool) -> Limits:
        return replace(
            self.shared_limits,
            states=self.max_job_states if job else self.max_states,
            transitions=self.max_job_transitions if job else self.max_transitions,
        )

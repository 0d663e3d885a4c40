"""What an operator can set. Each setting is a flag and an `MDPDSL_*` variable."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, NamedTuple

from mdpdsl.core.limits import DEFAULT_LIMITS, LIMIT_MEANINGS, Limits

MIB, GIB = 2**20, 2**30

# `front` settings concern only `mdpdsl serve`; `jobs` settings concern `mdpdsl worker` as well.
Scope = Literal["front", "jobs"]


class StartError(Exception):
    """Why the service cannot start, in words for the operator."""


def _setting(default: float | None, scope: Scope, meaning: str, least: float = 1) -> Any:
    return field(default=default, metadata={"scope": scope, "meaning": meaning, "least": least})


@dataclass(frozen=True)
class Settings:
    workers: int | None = _setting(None, "front", "processes that answer requests")
    job_workers: int | None = _setting(None, "jobs", "processes that run jobs", least=0)

    max_body_bytes: int = _setting(64 * MIB, "front", "size of a request's body")
    max_queued_requests: int = _setting(64, "front", "requests waiting for a worker", least=0)
    max_seconds: float = _setting(60.0, "front", "time of a request", least=0.01)
    max_memory_bytes: int = _setting(4 * GIB, "front", "memory of a request", least=64 * MIB)
    max_result_bytes: int = _setting(128 * MIB, "front", "size of a request's result")
    max_states: int = _setting(5_000_000, "front", "states in a request")
    max_transitions: int = _setting(100_000_000, "front", "stored transitions in a request")

    max_job_seconds: float = _setting(6 * 3600.0, "jobs", "time of a job", least=0.01)
    max_job_memory_bytes: int = _setting(16 * GIB, "jobs", "memory of a job", least=64 * MIB)
    # Redis holds no value above 512 MiB.
    max_job_result_bytes: int = _setting(500 * MIB, "jobs", "size of a job's result")
    max_job_states: int = _setting(DEFAULT_LIMITS.states, "jobs", "states in a job")
    max_job_transitions: int = _setting(
        DEFAULT_LIMITS.transitions, "jobs", "stored transitions in a job"
    )
    max_job_attempts: int = _setting(3, "jobs", "crashes after which a job fails")
    max_queued_jobs: int = _setting(10_000, "front", "jobs queued or running")
    max_stored_jobs: int = _setting(100_000, "front", "finished jobs in the store")
    max_stored_bytes: int = _setting(10 * GIB, "jobs", "size of the stored models and results")
    max_sweep_parts: int = _setting(8, "front", "parts into which a sweep job is split")

    keep_seconds: float = _setting(86_400.0, "jobs", "time that a finished job is kept", least=0.1)
    stall_seconds: float = _setting(
        15.0, "jobs", "silence after which a running job counts as crashed", least=1
    )
    drain_seconds: float = _setting(
        25.0, "jobs", "time that running work gets after SIGTERM", least=0
    )

    # Those of the language that requests and jobs share.
    shared_limits: Limits = DEFAULT_LIMITS

    @classmethod
    def from_flags(cls, values: Mapping[str, Any]) -> Settings:
        """From values named as in `FLAGS`."""
        own = {name: value for name, value in values.items() if hasattr(cls, name)}
        shared = {name.removeprefix("max_"): values[name] for name in values.keys() - own.keys()}
        return cls(**own, shared_limits=Limits(**shared))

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


class Flag(NamedTuple):
    name: str
    default: float | None  # None stands for the number of cores
    scope: Scope
    meaning: str
    least: float = 1

    @property
    def variable(self) -> str:
        return f"MDPDSL_{self.name.upper()}"


def spell_flag(name: str) -> str:
    return "--" + name.replace("_", "-")


FLAGS = (
    *(
        Flag(each.name, getattr(Settings, each.name), **each.metadata)
        for each in fields(Settings)
        if each.metadata
    ),
    *(
        Flag(f"max_{name}", getattr(DEFAULT_LIMITS, name), "jobs", meaning)
        for name, meaning in LIMIT_MEANINGS.items()
        if not hasattr(Settings, f"max_{name}")
    ),
)

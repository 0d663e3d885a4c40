"""What a worker does with an order. Nothing that a client sent is parsed anywhere else."""

import json
from collections.abc import Sequence
from typing import Any

import orjson

from mdpdsl.api.sweep import join_sweeps, split_sweep
from mdpdsl.api.tasks import run_task
from mdpdsl.core.diagnostics import ModelError, bad_option
from mdpdsl.core.doors import through
from mdpdsl.core.progress import report_progress
from mdpdsl.service.problems import HttpProblem, past_limit, problem_of
from mdpdsl.service.settings import ServiceSettings
from mdpdsl.service.workers.parsing import TaskCall, read_call
from mdpdsl.service.workers.protocol import READING, WORKING, WRITING, WorkOrder

_LINE_ENDS_ADVICE = "; the body is one line: `curl -d` drops line ends, `--data-binary` keeps them"


@through("http")
def execute(order: WorkOrder, payloads: Sequence[bytes], settings: ServiceSettings) -> bytes:
    """The order's result, or a `HttpProblem`."""
    report_progress(READING)
    try:
        if order.verb == "admit":
            return _job_input(_call(order, payloads[0]), settings)
        result = _result(order, payloads, settings)
    except ModelError as error:
        problem = problem_of(error, settings, job=order.is_job)
        if error.diagnostics[0].span and _may_have_lost_line_ends(order, payloads[0]):
            problem.document["detail"] += _LINE_ENDS_ADVICE
        raise problem from None
    if len(result) > settings.limit("result_bytes", job=order.is_job)[1]:
        what = f"the result has {len(result):,} bytes"
        raise past_limit(settings, "result_bytes", what, job=order.is_job)
    return result


def _may_have_lost_line_ends(order: WorkOrder, body: bytes) -> bool:
    is_bare_model = bool(body) and not order.is_json and not order.is_job
    return is_bare_model and b"\n" not in body and b"\r" not in body


def _result(order: WorkOrder, payloads: Sequence[bytes], settings: ServiceSettings) -> bytes:
    if order.verb == "join":
        return orjson.dumps(join_sweeps([orjson.loads(each) for each in payloads]))
    call = _stored_call(payloads[0], order.part) if order.is_job else _call(order, payloads[0])
    limits = settings.model_limits(job=order.is_job)
    report_progress(WORKING)
    report = run_task(call.task, call.model, call.options, limits)
    report_progress(WRITING)
    return report.to_json()


def _call(order: WorkOrder, body: bytes) -> TaskCall:
    call = read_call(order.task, order.query, body, is_json=order.is_json)
    if not order.is_json and body[:100].lstrip().startswith(b"{"):
        detail = "the body looks like JSON: send it with `Content-Type: application/json`"
        raise HttpProblem("malformed-request", detail)
    return call


def _job_input(call: TaskCall, settings: ServiceSettings) -> bytes:
    """A line of JSON with the task and the number of parts, one with options, and the model.

    Each part lists only the options in which it differs. This is part of the store's format.
    """
    parts: Sequence[dict[str, Any]] = [call.options]
    if call.task == "sweep":
        parts = split_sweep(call.options, settings.max_sweep_parts)
    changes = [
        {name: value for name, value in part.items() if value != call.options.get(name)}
        for part in parts
    ]
    summary = orjson.dumps({"task": call.task, "parts": len(parts)})
    try:  # orjson writes no integer past 64 bits
        options = json.dumps({"options": call.options, "changes": changes}).encode()
    except RecursionError:
        raise bad_option("the options nest too deeply") from None
    return b"\n".join([summary, options, call.model])


def _stored_call(job_input: bytes, part: int) -> TaskCall:
    summary, options, model = job_input.split(b"\n", 2)
    stored = json.loads(options)
    return TaskCall(
        orjson.loads(summary)["task"], model, stored["options"] | stored["changes"][part]
    )

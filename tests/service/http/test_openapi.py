import subprocess
import sys

import jsonschema_rs
import pytest

from tests.service.internals import TASK_NAMES, example_text
from tests.service.samples import GRID


@pytest.fixture(scope="module")
def document(service):
    return service.get("/openapi.json").json()


def closed(schema):
    """The schema, but refusing members that it does not list."""
    if isinstance(schema, list):
        return list(map(closed, schema))
    if not isinstance(schema, dict):
        return schema
    inner = {key: closed(value) for key, value in schema.items()}
    return inner | {"additionalProperties": False} if "properties" in schema else inner


def assert_documented(document, task, answer):
    assert answer.status_code == 200, answer.text
    content = document["paths"][f"/v1/{task}"]["post"]["responses"]["200"]["content"]
    schema = content["application/json"]["schema"] | {"components": closed(document["components"])}
    jsonschema_rs.validate(schema, answer.json())


@pytest.mark.parametrize("task", TASK_NAMES)
def test_the_examples_work(service, document, task):
    def example(path):
        content = document["paths"][path]["post"]["requestBody"]["content"]
        return content["application/json"]["examples"][task]["value"]

    assert_documented(document, task, service.post(f"/v1/{task}", json=example(f"/v1/{task}")))
    job = service.submit(example("/v1/jobs"))
    service.finished(job)
    assert_documented(document, task, service.get(f"{job}/result"))


@pytest.mark.parametrize("name", ["slippery_grid", "corner_grid", "maintenance", "seat_pricing"])
def test_every_member_of_a_result_is_documented(service, document, name):
    model = example_text(name)
    state = next(iter(service.post("/v1/solve", model).json()["values"]))
    calls = [
        ("solve", {"include": ["q", "ties"]}),
        ("solve", {"layout": "columns"}),
        ("check", {}),
        ("evaluate", {"policy": "uniform"}),
        ("explain", {}),
        ("explain", {"state": state}),
        ("simulate", {"episodes": 5, "trajectories": 1}),
    ]
    if model == GRID:
        calls += [
            ("solve", {"algorithm": "truncated-policy-iteration", "include": ["sweeps", "q"]}),
            ("sweep", {"vary": {"slip": [0, 0.5, 7]}, "include": ["values"]}),
            ("plan", {"algorithm": "real-time"}),
            ("plan", {"algorithm": "look-ahead", "depth": 2}),
        ]
    for task, options in calls:
        answer = service.post(f"/v1/{task}", json={"model": model, **options})
        assert_documented(document, task, answer)


def test_schemathesis_finds_no_breach(service, tmp_path):
    arguments = [
        *("run", f"{service.url}/openapi.json", "--max-examples", "10", "--seed", "1"),
        *("--phases", "examples,fuzzing", "--generation-database", "none", "--no-shrink"),
        *("--checks", "all", "--suppress-health-check", "all"),
        # Text that fits the schema is seldom a sound model.
        *("--exclude-checks", "positive_data_acceptance"),
    ]
    command = [sys.executable, "-m", "schemathesis.cli", *arguments]
    outcome = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert outcome.returncode == 0, outcome.stdout + outcome.stderr
    assert not [line for line in service.events("request") if line["status"] == 500]

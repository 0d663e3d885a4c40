"""Requests with known answers, and what to assert of an answer."""

from tests.service.internals import example_text

ROBOT = example_text("recycling_robot")
GRID = example_text("slippery_grid")
# Searching when high and recharging when low: v = 4 + 0.9 (0.7 v + 0.3 * 0.9 v).
ROBOT_VALUE = 4 / (1 - 0.9 * 0.7 - 0.9 * 0.3 * 0.9)

# Earns `pay` in every `n`th step, so that its value has a closed form.
RING = """
param n = 3000
param pay = 1.0
discount 0.99999
state x: 0..n - 1
start x == 0
action turn {
  x' = (x + 1) % n
  reward if x == 0 then pay else 0
}
"""


def ring(sweeps):
    """Value iteration that is far from converged after this many sweeps."""
    return {"model": RING, "algorithm": "value-iteration", "max_iterations": sweeps}


def ring_value(sweeps):
    return sum(0.99999**step for step in range(0, sweeps, 3000))


ENDLESS = ring(10**12) | {"discount": 1 - 1e-9, "theta": 1e-300, "params": {"n": 50_000}}


def is_iterating(job):
    return bool(job["progress"] and job["progress"]["error_bound"])


def problem(response, status, code):
    """The problem document of an answer that must be this one."""
    assert response.headers["Content-Type"] == "application/problem+json", response.text[:300]
    document = response.json()
    assert (response.status_code, document["status"], document["code"]) == (status, status, code)
    assert document["request_id"] == response.headers["X-Request-Id"]
    return document


def without_times(result):
    rows = [row | {"seconds": 0} for row in result.get("trace", [])]
    return result | {"trace": rows, "seconds": 0}

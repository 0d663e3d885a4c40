from hypothesis import given
from hypothesis import strategies as st

from tests.service.internals import ServiceSettings
from tests.service.running import Service
from tests.service.samples import RING

MIB, GIB = 2**20, 2**30


@given(st.integers(1, 256), st.integers(512 * MIB, 4096 * GIB), st.booleans())
def test_the_default_caps_together_fit_in_the_memory(cores, memory, answers_requests):
    fitted = ServiceSettings().fitted(cores, memory, answers_requests=answers_requests)
    request_workers = fitted.workers + 1 if answers_requests else 0
    caps = (
        request_workers * fitted.max_memory_bytes + fitted.job_workers * fitted.max_job_memory_bytes
    )
    assert 0.7 * memory <= caps <= 0.75 * memory
    assert 1 <= fitted.job_workers <= cores


def test_what_the_operator_sets_stands():
    chosen = ServiceSettings(
        workers=7, job_workers=5, max_memory_bytes=GIB, max_job_memory_bytes=9 * GIB
    )
    assert chosen.fitted(2, GIB, answers_requests=True) == chosen


def test_settings_come_from_variables_too(tmp_path):
    variables = {"MDPDSL_MAX_HORIZON": "7", "MDPDSL_MAX_BODY_BYTES": "2kB"}
    with Service(tmp_path, "--workers", 1, "--job-workers", 0, **variables) as service:
        for body, limit in [
            (
                {"model": RING.replace("discount 0.99999", "horizon 8")},
                {"name": "max-horizon", "value": 7},
            ),
            ({"model": RING * 20}, {"name": "max-body-bytes", "value": 2000}),
        ]:
            assert service.post("/v1/solve", json=body).json()["limit"] == limit

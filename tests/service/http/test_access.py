import socket

import pytest
from click.testing import CliRunner

from tests.service.internals import serve, worker
from tests.service.running import Service
from tests.service.samples import ROBOT, problem

TOKEN = "correct-horse-battery"


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.com"},
        {"Host": "localhost.example.com:8000"},
        {"Host": "[::2]"},
        {"Host": "[v1.localhost]"},
        {"Origin": "https://example.com"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_without_a_token_other_sites_are_refused(service, headers):
    problem(service.post("/v1/check", ROBOT, headers=headers), 403, "foreign-request")
    problem(service.get("/", headers=headers), 403, "foreign-request")


@pytest.mark.parametrize("host", ["[::1", "example.com@localhost", "localhost/example.com"])
def test_a_host_that_is_no_name_is_refused(service, host):
    problem(service.post("/v1/check", ROBOT, headers={"Host": host}), 400, "malformed-request")


@pytest.mark.parametrize("host", ["localhost:9000", "LOCALHOST", "127.0.0.1:80", "[::1]:8000"])
def test_its_own_pages_are_answered_under_any_local_name(service, host):
    headers = {"Host": host, "Origin": f"http://{host.lower()}"}
    assert service.post("/v1/check", ROBOT, headers=headers).status_code == 200


def test_a_token_guards_the_api_but_not_the_pages(tmp_path):
    with Service(tmp_path, "--workers", 1, "--job-workers", 0, token=TOKEN) as service:
        for given in (None, "Bearer", f"Bearer {TOKEN}x", f"Basic {TOKEN}", "Bearer \xe9"):
            headers = {"Authorization": given}
            refused = service.post("/v1/check", ROBOT, headers=headers)
            problem(refused, 401, "token-needed")
            assert refused.headers["WWW-Authenticate"] == "Bearer"
        nobody = {"Authorization": None}
        for path in ("/metrics", "//v1/examples", "/v1/jobs/" + "0" * 32):
            problem(service.get(path, headers=nobody), 401, "token-needed")
        for path in ("/", "/playground/main.js", "/docs", "/openapi.json", "/healthz"):
            assert service.get(path, headers=nobody).status_code == 200
        assert service.get("/v1/examples", headers={"Host": "example.com"}).status_code == 200
        assert service.get("/openapi.json").json()["security"] == [{"token": []}]
        assert TOKEN not in service.log


def refusal(command, arguments, tmp_path, status=1, **variables):
    variables = {"MDPDSL_TOKEN": "", "MDPDSL_STORE": str(tmp_path / "jobs"), **variables}
    outcome = CliRunner().invoke(command, arguments, env=variables)
    assert outcome.exit_code == status
    return outcome.stderr


@pytest.mark.parametrize("host", ["0.0.0.0", "::", ""])
def test_it_does_not_start_beyond_loopback_without_a_token(tmp_path, host, monkeypatch):
    monkeypatch.setattr(socket, "create_server", None)  # even a broken guard opens no port
    assert "MDPDSL_TOKEN" in refusal(serve, ["--host", host], tmp_path, MDPDSL_TOKEN=" ")


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert f"port {port}: Address already in use" in refusal(serve, ["--port", port], tmp_path)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--max-job-seconds", "soon"], "a finite number"),
        (["--max-job-seconds", "nan"], "a finite number"),
        (["--job-workers", "1.5"], "a whole number"),
        (["--max-job-memory-bytes", "512"], "at least 67,108,864"),
    ],
)
def test_faulty_settings(tmp_path, arguments, words):
    assert words in refusal(worker, arguments, tmp_path, status=2)

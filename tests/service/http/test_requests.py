import http.client
import json
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from tests.service.internals import example_names, run_task
from tests.service.running import wait_for
from tests.service.samples import GRID, RING, ROBOT, ROBOT_VALUE, problem, without_times

MIB = 2**20


def test_a_bare_model_gives_what_the_command_line_gives(service):
    command = [sys.executable, "-m", "mdpdsl", "solve", "-", "--format", "json"]
    printed = subprocess.run(command, input=GRID, text=True, capture_output=True, check=True).stdout
    as_curl_sends = {"Content-Type": "application/x-www-form-urlencoded"}
    answer = service.post("/v1/solve", GRID.encode(), headers=as_curl_sends)
    assert answer.headers["Content-Type"] == "application/json"
    assert without_times(answer.json()) == without_times(json.loads(printed))


@pytest.mark.parametrize(
    ("task", "query", "options"),
    [
        (
            "solve",
            "params=slip=1/4&params.step_reward=-1",
            {"params": {"slip": 0.25, "step_reward": -1}},
        ),
        ("solve", 'params={"slip":0}&discount=0.5', {"params": {"slip": 0}, "discount": 0.5}),
        ("solve", "include=q,ties&include=snapshots", {"include": ["q", "ties", "snapshots"]}),
        ("solve", "max_iterations=1e2&tolerance=1e-3", {"max_iterations": 100, "tolerance": 1e-3}),
        (
            "solve",
            "algorithm=value-iteration&in_place=true",
            {"algorithm": "value-iteration", "in_place": True},
        ),
        ("check", "", {}),
        ("evaluate", "policy=always_up", {"policy": "always_up"}),
        ("explain", "state=row=0,col=5", {"state": "row=0,col=5"}),
        ("explain", 'state={"row":0,"col":5}', {"state": {"row": 0, "col": 5}}),
        ("simulate", "episodes=20&seed=3", {"episodes": 20, "seed": 3}),
        ("sweep", "vary=slip=0:0.2:3", {"vary": {"slip": "0:0.2:3"}}),
        ("plan", "from=row=0,col=5", {"state": "row=0,col=5"}),
    ],
)
def test_query_json_and_python_agree(service, task, query, options):
    expected = without_times(run_task(task, GRID, options).to_dict())
    assert without_times(service.post(f"/v1/{task}?{query}", GRID).json()) == expected
    body = {"model": GRID, **options}
    assert without_times(service.post(f"/v1/{task}", json=body).json()) == expected


def test_bodies_as_windows_saves_them(service):
    text = "\ufeff" + ROBOT.replace("\n", "\r\n")
    as_json = "\ufeff" + json.dumps({"model": text, "algorithm": None})
    for body, kind in [(text, "text/plain"), (as_json, "Application/JSON; charset=utf-8")]:
        answer = service.post("/v1/solve", body.encode(), headers={"Content-Type": kind})
        assert answer.json()["start_value"] == pytest.approx(ROBOT_VALUE, abs=1e-6)


def test_a_binary_model(service, tmp_path):
    (tmp_path / "robot.mdp").write_text(ROBOT)
    command = [sys.executable, "-m", "mdpdsl", "convert", "robot.mdp", "robot.npz"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    answer = service.post("/v1/solve?discount=0.9", (tmp_path / "robot.npz").read_bytes()).json()
    assert max(answer["values"].values()) == pytest.approx(ROBOT_VALUE, abs=1e-6)


def test_an_unconverged_result_is_no_error(service):
    answer = service.post("/v1/solve?algorithm=value-iteration&max_iterations=2", ROBOT)
    assert (answer.status_code, answer.json()["converged"]) == (200, False)


def test_a_faulty_model_has_diagnostics(service):
    faulty = ROBOT.replace("prob stays_low ", "prob stays_lwo ")
    first = problem(service.post("/v1/solve", faulty), 422, "faulty-model")["diagnostics"][0]
    line = faulty.splitlines()[first["line"] - 1]
    assert line[first["column"] - 1 : first["end_column"] - 1] == "stays_lwo"
    assert "stays_low" in first["hint"]


@pytest.mark.parametrize(
    ("query", "body", "words"),
    [
        ("", {"model": ROBOT, "tolerence": 1}, "did you mean `tolerance`"),
        ("tolerence=1", {"model": ROBOT}, "did you mean `tolerance`"),
        ("", {"model": ROBOT, "task": "solve"}, "no option `task`"),
        ("", {}, "`model` is missing"),
        ("", [ROBOT], "JSON object"),
        ("", {"model": 1}, "model's text"),
        ("", {"model": ROBOT, "tolerance": "1"}, "a finite number"),
        ("", {"model": ROBOT, "in_place": 1}, "boolean"),
        ("", {"model": ROBOT, "params": [1]}, "JSON object"),
        ("", {"model": ROBOT, "algorithm": "policy_iteration"}, "did you mean `policy-iteration`"),
        ("discount=nan", {"model": ROBOT}, "a finite number"),
        ("discount=0.5&discount=0.6", {"model": ROBOT}, "twice"),
        ("discount=0.5", {"model": ROBOT, "discount": 0.6}, "in the query and by the body"),
        ("params=slip", {"model": ROBOT}, "NAME=VALUE"),
    ],
)
def test_faulty_options(service, query, body, words):
    answer = service.post(f"/v1/solve?{query}", json=body)
    problem(answer, 422, "bad-request")
    assert words in answer.text


def test_every_error_is_a_problem_document(service):
    as_json = {"Content-Type": "application/json"}
    problem(service.post("/v1/solve", ROBOT, headers=as_json), 400, "malformed-request")
    problem(service.post("/v1/solve", "[" * 100_000, headers=as_json), 400, "malformed-request")
    unlabelled = service.post("/v1/solve", json.dumps({"model": ROBOT}))
    assert "application/json" in problem(unlabelled, 400, "malformed-request")["detail"]
    problem(service.post("/v1/solve", b"\xff\x00"), 422, "faulty-model")
    problem(service.post("/v1/solve", b""), 422, "faulty-model")
    problem(
        service.post("/v1/solve", b"x", headers={"Content-Encoding": "gzip"}), 415, "encoded-body"
    )
    problem(service.get("/v1/nothing"), 404, "not-found")
    wrong_method = service.get("/v1/solve")
    problem(wrong_method, 405, "method-not-allowed")
    assert "POST" in wrong_method.headers["Allow"]
    problem(service.get("/healthz", headers={"Content-Length": "x"}), 400, "malformed-request")


def test_a_page_may_ask_for_errors_with_status_200(service):
    answer = service.post("/v1/check", "nonsense", headers={"Prefer": "errors-as-200"})
    assert (answer.status_code, answer.json()["status"]) == (200, 422)
    assert answer.headers["Content-Type"] == "application/problem+json"


@pytest.mark.parametrize(
    ("states", "limit"), [(60_001, "max-states"), (50_000, "max-result-bytes")]
)
def test_a_limit_is_named_and_a_job_gets_further(service, states, limit):
    body = {"model": RING, "params": {"n": states}, "discount": 0.5}
    document = problem(service.post("/v1/solve", json=body), 422, "limit-exceeded")
    assert document["limit"]["name"] == limit
    assert limit in document["detail"] and "/v1/jobs" in document["detail"]
    assert "--max" not in document["diagnostics"][0]["hint"]
    job = service.submit(body)
    service.finished(job)
    assert len(service.get(f"{job}/result").json()["values"]) == states


@pytest.mark.parametrize("guard", ["", "when a == 0"])
def test_a_refusal_gives_the_limit_that_was_set(service, guard):
    model = f"discount 0.9; state x: 0..49999; action go(a: 0..9999) {guard} {{ }}"
    document = problem(service.post("/v1/check", model), 422, "limit-exceeded")
    assert document["limit"] == {"name": "max-transitions", "value": 100_000_000}
    assert document["diagnostics"][0]["message"].endswith(" 100,000,000")


@pytest.mark.parametrize("chunked", [False, True])
def test_an_oversized_body_is_never_solved_in_part(service, chunked):
    def post(size):
        body = ROBOT.encode().ljust(size, b"\n")  # any beginning of it would be a sound model
        pieces = (body[at : at + 4096] for at in range(0, size, 4096))
        return service.post("/v1/check", pieces if chunked else body)

    assert post(MIB).status_code == 200
    for size in (MIB + 1, 20 * MIB):
        assert problem(post(size), 413, "body-too-large")["limit"]["name"] == "max-body-bytes"


def test_a_huge_body_is_refused_before_it_is_sent(service):
    connection = http.client.HTTPConnection(urlsplit(service.url).netloc, timeout=60)
    for expectation in ({}, {"Expect": "100-continue"}):
        headers = {"Content-Length": str(10**12), **expectation}
        connection.request("POST", "/v1/solve", headers=headers)
        assert json.load(connection.getresponse())["code"] == "body-too-large"
        connection.close()


def test_no_request_reads_a_file(service, tmp_path):
    model, policy, number = (tmp_path / name for name in ("m.mdp", "p.json", "n.json"))
    model.write_text(ROBOT)
    policy.write_text('{"high": "wait", "low": "wait"}')
    number.write_text("0.5")
    answers = [
        service.post("/v1/solve", json={"model": str(model)}),
        service.post("/v1/evaluate", json={"model": ROBOT, "policy": str(policy)}),
        service.post("/v1/solve", json={"model": ROBOT, "params": {"stays_low": f"@{number}"}}),
        service.post(f"/v1/solve?params=stays_low=@{number}", ROBOT),
    ]
    assert [each.status_code for each in answers] == [422] * 4
    for path in ("/playground/..%2Fsettings.py", "/docs/..%2F__init__.py", "/v1/examples/..%2Fx"):
        problem(service.get(path), 404, "not-found")


def test_examples(service):
    listed = service.get("/v1/examples").json()["examples"]
    assert [each["name"] for each in listed] == example_names()
    assert service.get("/v1/examples/recycling_robot").json()["model"] == ROBOT


def test_pages_load_nothing_from_elsewhere(service):
    for path in ("/", "/docs", "/docs/"):
        page = service.get(path, allow_redirects=False)
        assert (page.status_code, page.headers["Content-Type"][:9]) == (200, "text/html")
        policy = page.headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'; script-src 'self'")
        assert "http" not in policy and "unsafe" not in policy.split(";")[1]
    assert service.get("/playground/main.js").headers["Content-Type"].startswith("text/javascript")


def test_each_request_has_one_log_line_without_what_it_sent(service):
    faulty = ROBOT.replace("prob stays_low ", "prob confidential ")
    service.post("/v1/solve?params=classified=1", faulty, headers={"X-Request-Id": "mine-1"})
    service.get("/classified", headers={"X-Request-Id": 'not "tame"'})
    lines = wait_for(
        lambda: [e for e in service.events("request") if e["id"] == "mine-1"], "a line"
    )
    assert [(line["route"], line["status"]) for line in lines] == [("/v1/solve", 422)]
    assert not any(word in service.log for word in ("confidential", "classified", "tame"))


def test_metrics_count_requests(service):
    sample = 'mdpdsl_requests_total{method="POST",route="/v1/check",status="200"}'
    before = service.metric(sample)
    service.post("/v1/check", ROBOT)
    assert service.metric(sample) == before + 1


NO_START = "param g = 0.9; discount g; states a, b; action stay { a -> a; b -> b }"
TABLE = "state,action,next_state,reward\na,stay,a,1\n"


@pytest.mark.parametrize(
    ("path", "model", "advice"),
    [
        ("solve", TABLE, "`discount=G` (1 for the total reward), `horizon=N` or `average`"),
        ("solve?discount=0.5", NO_START, "follow: `params=g=0.5`"),
        ("solve?horizon=3", NO_START, "change that with `params`"),
        ("plan", NO_START, "name a state with `from`, or"),
        ("plan", NO_START + "; start a, b", "as in `from=a`"),
        ("solve?set=g=0.5", NO_START, "did you mean `params`?"),
        ("solve?format=csv", NO_START, "JSON"),
    ],
)
def test_hints_name_options_and_not_flags(service, path, model, advice):
    hint = service.post(f"/v1/{path}", model.encode()).json()["diagnostics"][0]["hint"]
    assert advice in hint
    assert "--" not in hint


def test_a_form_upload_is_refused_as_such(service):
    form = {"Content-Type": "multipart/form-data; boundary=x"}
    answer = service.post("/v1/solve", f"--x\r\n\r\n{GRID}\r\n--x--".encode(), headers=form)
    assert "--data-binary" in problem(answer, 415, "encoded-body")["detail"]


@pytest.mark.parametrize("line_end", ["", "\n"])
def test_a_faulty_model_of_one_line_may_have_come_from_curl_d(service, line_end):
    answer = service.post("/v1/solve", line_end.join(["# A model", "discount 0.9"]).encode())
    assert ("--data-binary" in problem(answer, 422, "faulty-model")["detail"]) == (not line_end)


def test_the_columns_of_a_table_are_named(service):
    table = "state,action,next_state,revenue,cost\na,sell,a,10,3\n"
    assert "unused-column" in service.post("/v1/solve?discount=0.5", table).text
    body = {"model": table, "discount": 0.5, "columns": {"revenue": "reward"}}
    for answer in (
        service.post("/v1/solve?discount=0.5&columns=revenue=reward", table),
        service.post("/v1/solve", json=body),
    ):
        assert answer.json()["values"] == {"a": pytest.approx(14)}

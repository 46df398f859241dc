"""The REST API says what the command line says, and what its OpenAPI document promises."""

import os
import signal

import jsonschema
import pytest
from harness import REPOSITORY, kill, wait_until
from prometheus_client.parser import text_string_to_metric_families
from web_client import DOCUMENT, Web, validate

HELD = {"command": ["true"], "hold": True}


@pytest.fixture
def web(rmgr):
    rmgr.write_config("[resources]\ncpus = 4\n")
    return Web(rmgr)


def test_every_route_gives_every_status_that_the_document_lists(rmgr, web):
    os.mkfifo(rmgr.work / "fifo")
    ids = web.submit(*({"command": ["true"], "output": name} for name in ("kept", "gone", "odd")))
    web.get("/v1/wait?all=true")
    assert ids == [1, 2, 3]
    (rmgr.work / "gone").unlink()
    (rmgr.work / "fifo").rename(rmgr.work / "odd")

    def target(route, job):
        path = route.replace("{id}", str(job)).replace("{op}", "cancel")
        queries = {"/v1/resources": f"?node={job}" * (job != 1)}
        choosing = route in ("/v1/jobs", "/v1/count", "/v1/wait", "/v1/events")
        return path + queries.get(route, f"?ids={job}" * choosing)

    def request_for(method, route, job=1):
        if method == "GET":
            return method, target(route, job), None
        if route == "/v1/jobs":
            return method, route, {"jobs": [HELD]}
        return method, target(route, job), None if "{id}" in route else {"ids": [job]}

    promised = {
        (method.upper(), route, int(status))
        for route, operations in DOCUMENT["paths"].items()
        for method, operation in operations.items()
        for status in operation["responses"]
        if status != "default"
    }

    def each(status, job=1):
        return [request_for(*key[:2], job) for key in sorted(promised) if key[2] == status]

    for method, path, body in each(200):
        web.request(method, path, body)
        web.request(method, path + ("&" if "?" in path else "?") + "nonsense=1", body, 400)
        web.request(method, path, body, 401, {"Authorization": None})
        web.request(method, path, body, 403, {"Origin": "http://other.invalid"})
    for status, job in ((404, 99), (500, 2), (409, 3)):
        for request in each(status, job):
            web.request(*request, status)
    for method, path, _ in each(413):
        web.request(method, path, None, 413, {"Content-Length": str(5 << 20)})

    hasty = Web(rmgr, "--timeout", "200ms")
    broker = rmgr.broker_pid()
    kill(broker, signal.SIGSTOP)
    try:
        requests = [request for request in each(504) if "/wait" not in request[1]]
        for connection, request in [(hasty.open(*request), request) for request in requests]:
            hasty.finish(connection, *request[:2], 504)
    finally:
        kill(broker, signal.SIGCONT)
    web.get(f"/v1/wait?ids={web.submit(HELD)[0]}&timeout_s=0.01", status=504)

    wait_until(lambda: not any("log-reader" in line for line in rmgr.processes().values()))
    rmgr("stop")
    for request in each(503):
        assert "'rmgr start'" in web.request(*request, 503).line
    rmgr("status", code=3)
    assert web.seen | hasty.seen == promised


def test_the_document_is_served_and_its_schemas_are_valid(web):
    assert web.get("/v1/openapi.json").json() == DOCUMENT
    for schema in DOCUMENT["components"]["schemas"].values():
        jsonschema.Draft202012Validator.check_schema(schema)
    with pytest.raises(jsonschema.ValidationError):
        validate({"id": 1}, {"$ref": "#/components/schemas/Job"})


def test_results_are_the_json_of_the_command_line(rmgr, web):
    done = rmgr.submit("--name", b"caf\xe9 \"<b>\n", "--array", "1-3", "true")
    rmgr("wait", done)
    held = rmgr.submit("--hold", "true")
    for target, words in [
        (f"/v1/jobs/{done}", ["show", done]),
        (f"/v1/jobs/{done}.2", ["show", f"{done}.2"]),
        (f"/v1/jobs/{held}/why", ["why", held]),
        ("/v1/usage?by=user&by=day", ["usage", "--by", "user,day"]),
        ("/v1/status", ["status"]),
    ]:
        assert web.get(target).json() == rmgr(*words, "--json").json()
    assert web.get("/v1/jobs?ended=false").json()["jobs"] == rmgr("queue", "--json").json()
    assert web.get("/v1/resources?tree=true").json()["nodes"][0]["tree"]["cpus"]


def test_errors_have_the_words_of_the_command_line(rmgr, web):
    assert web.get("/v1/jobs/7", status=404).line == rmgr("show", 7, code=1).err
    assert web.get("/v1/jobs/7/logs", status=404).line == rmgr("logs", 7, code=1).err
    assert web.get("/v1/jobs/x/logs", status=400).line == rmgr("logs", "x", code=2).err
    mistyped = web.get("/v1/jobs?state=runing", status=400)
    assert mistyped.line == rmgr("queue", "--state", "runing", code=2).err


@pytest.mark.parametrize("method, target, body, status, words", [
    ("GET", "/v1/jobs?limt=3", None, 400, "did you mean 'limit'?"),
    ("GET", "/v1/jobs?limit=few", None, 400, "limit: 'few' is not a number"),
    ("GET", "/v1/jobs?ended=maybe", None, 400, "ended: 'maybe' is not true or false"),
    ("GET", "/v1/count?name=a&name=b", None, 400, "given twice"),
    ("GET", "/v1/jobs?name=%zz", None, 400, "%25"),
    ("GET", "/v1/jobs/--help/logs", None, 400, "not a job id"),
    ("GET", "/v1/jobs/1%00/logs", None, 400, "not a job id"),
    ("GET", "/v1/nothing", None, 404, "there is no route '/v1/nothing'"),
    ("GET", "/../app.js", None, 404, "there is no route"),
    ("POST", "/v1/stop", {}, 404, "there is no route"),
    ("GET", "/v1/jobs/1/cancel", None, 405, "use POST"),
    ("POST", "/v1/jobs", "{", 400, "malformed JSON"),
    ("POST", "/v1/jobs", "[]", 400, "not a JSON object"),
    ("POST", "/v1/jobs", "[" * 100, 400, "nested too deeply"),
    ("POST", "/v1/hold", {"op": "cancel", "all": True}, 400, "cannot have the key 'op'"),
    ("POST", "/v1/jobs/1/cancel", {"ids": [2]}, 400, "cannot have the key 'ids'"),
    ("POST", "/v1/cancel", None, 400, "all"),
])
def test_a_bad_request_is_told_its_fault(web, method, target, body, status, words):
    assert words in web.request(method, target, body, status).line


def test_a_job_inherits_from_the_server_unless_the_request_says_otherwise(rmgr):
    web = Web(rmgr, env={"COLOUR": b"r\xf8d"}, umask=0o027)
    job = {"shell": 'echo "$COLOUR" $(umask) "$(pwd)"'}
    ids = web.submit(job) + web.submit(job, cwd="/", environment={"COLOUR": "blue"}, umask=0o077)
    web.get("/v1/wait?all=true")
    assert [web.get(f"/v1/jobs/{each}/logs").body for each in ids] == [
        b"r\xf8d 0027 %s\n" % bytes(rmgr.work), b"blue 0077 /\n"
    ]


def test_jobs_are_listed_in_pages_and_changed(rmgr, web):
    ids = web.submit(*[{**HELD, "name": "a b&c"}] * 3, idempotency_key="once")
    assert web.submit(*[{**HELD, "name": "a b&c"}] * 3, idempotency_key="once") == ids
    web.post(f"/v1/jobs/{ids[0]}/edit", {"set": {"priority": 5}})
    assert rmgr.show(ids[0])["priority"] == 5
    web.post("/v1/cancel", {"ids": ids[1:2]})
    query = "/v1/jobs?name=a+b%26c&state=held&state=cancelled&limit=2"
    first = web.get(query).json()
    second = web.get(f"{query}&from={first['next']}").json()
    assert [job["state"] for job in first["jobs"] + second["jobs"]] == ["held", "cancelled", "held"]
    assert second["next"] is None


def test_metrics_parse_and_follow_the_queue(rmgr):
    rmgr.write_config('[resources]\ncpus = 4\n[[resources.gpus]]\nid = "0"\nmake = "other"\n')
    web = Web(rmgr)
    running, _ = web.submit({"command": ["sleep", "600"], "cpus": 3}, {**HELD, "array": "1-7"})
    node = rmgr.wait_for(running, "running")["nodes"][0]
    text = web.get("/metrics").body.decode()
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert samples["rmgr_jobs", "running"] == samples["rmgr_jobs", "held"] == 1
    assert samples["rmgr_tasks", "held"] == 7
    assert samples["rmgr_node_cpus", node] == 4 and samples["rmgr_node_cpus_free", node] == 1
    assert samples["rmgr_node_gpus_free", node] == samples["rmgr_node_online", node] == 1
    assert samples["rmgr_cpu_seconds_total", rmgr.show(running)["user"]] > 0
    manual = (REPOSITORY / "docs/reference/web.md").read_text()
    assert not {name for name, *_ in samples if f"`{name}`" not in manual}

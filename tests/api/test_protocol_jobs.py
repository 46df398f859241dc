"""Submitting, reading and changing jobs through the public protocol."""

import base64
import json
import os
from pathlib import Path

import pytest
from harness import kill, wait_until
from job_probes import until_exists
from protocol_client import Lines

HELD = {"command": ["true"], "hold": True}


@pytest.fixture
def lines(rmgr):
    rmgr.write_config('[resources]\ncpus = 2\nmemory = "1G"\n')
    with Lines(rmgr) as connection:
        yield connection


def output_of(lines, job):
    assert lines("wait", ids=[job])["succeeded"]
    return Path(lines("show", id=job)["output"]).read_bytes()


def encoded(value):
    return base64.b64encode(value).decode()


def test_a_job_is_the_same_as_from_a_stream(rmgr, lines):
    jobs = [
        HELD,
        {"shell": "sort x | uniq", "cpus": 2, "mem": "100M", "output": "{id}.log"},
        {"command": ["echo", "{a}"], "grid": {"a": [1, 2]}, "max_running": 1, "name": "grid"},
        {"command": ["true"], "array": [1, "5-7"], "after": [1], "retries": 2, "time": "1h"},
        {"command": ["true"], "cwd": "/tmp", "priority": -3, "begin": "2099-01-01T00:00Z"},
    ]
    text = "".join(json.dumps(job) + "\n" for job in jobs)
    rmgr("submit", "--stream", "--hold", "--time", "5m", input=text)
    lines.submit(*jobs, cwd=str(rmgr.work), defaults={"hold": True, "time": "5m"})
    listed = lines("list")["jobs"]
    assert listed == rmgr("queue", "--json").json()
    for job in listed:
        job["output"] = job.pop("default_log") or os.path.dirname(job["output"])
        del job["id"], job["submitted_at"], job["error"]
    assert listed[:5] == listed[5:]


def test_refusals_have_the_words_of_a_stream(rmgr, lines):
    faults = [
        ("usage", {"cpsu": 2}),
        ("usage", {"mem": "10"}),
        ("usage", {"time": ["1h"]}),
        ("usage", {"each": "/etc/passwd"}),
        ("usage", {"table": "-"}),
        ("usage", {"array": "1-3", "output": "log"}),
        ("usage", {"command": []}),
        ("usage", {"use": "a\0b=1"}),
        ("refused", {"cpus": 64}),
        ("not_found", {"after": 999}),
    ]
    jobs = [HELD, *({**HELD, **keys} for _, keys in faults), HELD]
    result = lines("submit", cwd=str(rmgr.work), jobs=jobs)
    assert result["ids"] == [1, *[None] * len(faults), 2]
    text = "".join(json.dumps(job) + "\n" for job in jobs)
    streamed = rmgr("submit", "--stream", "--json", input=text, code=1).out.splitlines()
    for index, (error, (code, _)) in enumerate(zip(result["errors"], faults, strict=True), 1):
        assert (error["index"], error["code"]) == (index, code)
        words = "; ".join(filter(None, (error["message"], error["hint"])))
        assert words == json.loads(streamed[index])["error"]


def test_jobs_that_would_be_slow_to_check_are_refused(lines):
    jobs = [
        {"command": ["true", "{a}"], "grid": {"a": list(range(100))}, "output": "{a}.log"},
        {"command": ["true", "{a}"], "grid": {"a": list(range(10_000))}, "output": "{a}.log"},
        {**HELD, "array": list(range(1, 200_000, 2))},
        {**HELD, "env": [f"A{number}=1" for number in range(1001)]},
    ]
    result = lines("submit", cwd="/tmp", jobs=jobs)
    assert result["ids"] == [1, None, None, None]
    for error, words in zip(result["errors"], ["put {task}", "limit is 131072", "limit is 1000"]):
        assert words in error["hint"]


def test_a_job_inherits_from_the_request_and_not_from_the_broker(rmgr):
    rmgr("start", env={"OF_THE_BROKER": "1"})
    (rmgr.work / "below").mkdir()
    shell = 'echo "$OF_THE_BROKER,$A,$B,$C,$HOME,$(umask),$(pwd)"'
    with Lines(rmgr) as lines:
        plain, own, clean = lines.submit(
            {"shell": shell},
            {"shell": shell, "env": {"B": "own"}, "cwd": "below"},
            {"shell": shell, "clean_env": True},
            cwd=str(rmgr.work),
            environment={"A": "a", "B": "b", "HOME": "/h"},
            defaults={"env": ["C=c"]},
            umask=0o77,
        )
        [bare] = lines.submit({"shell": shell})
        assert output_of(lines, plain).decode() == f",a,b,c,/h,0077,{rmgr.work}\n"
        assert output_of(lines, own).decode() == f",a,own,c,/h,0077,{rmgr.work}/below\n"
        assert output_of(lines, clean).decode() == f",,,c,/h,0077,{rmgr.work}\n"
        assert output_of(lines, bare).decode() == ",,,,,0022,/\n"
        assert "'cwd'" in lines("submit", jobs=[HELD])["errors"][0]["hint"]


def test_the_broker_looks_at_no_file(rmgr, lines):
    script = rmgr.write_script("job.sh", "#RM --name from-the-script\n")
    ids = lines.submit(
        {"command": [str(script)]},
        {"command": ["./missing"]},
        {"command": ["true"], "cwd": "/missing"},
        {"command": ["true"], "input": "missing"},
    )
    assert lines("wait", ids=ids)["unsuccessful"] == ids[1:]
    jobs = lines("list")["jobs"]
    assert jobs[0]["name"] == "job.sh"
    assert [job["reason"] for job in jobs[1:]] == ["launch"] * 3


def test_bytes_that_are_not_utf8_arrive_and_come_back(rmgr, lines):
    folder = bytes(rmgr.work) + b"/\xfd"
    os.mkdir(folder)
    command = [b"sh", b"-c", b'printf %s "$0" "$A" "$(pwd)"', b"\xff"]
    [job] = lines.submit(
        {"command_base64": list(map(encoded, command)), "name_base64": encoded(b"\xfc")},
        cwd_base64=encoded(folder),
        environment_base64=[encoded(b"A=\xfe")],
    )
    assert output_of(lines, job) == b"\xff\xfe" + folder
    [shown] = lines("list", name_base64=encoded(b"\xfc"))["jobs"]
    assert (shown["name"], shown["command_base64"][-1]) == ("\ufffd", encoded(b"\xff"))


def test_a_repeated_token_makes_no_new_jobs_even_after_a_crash(rmgr):
    jobs = [{"command": ["echo", str(number)], "hold": True} for number in range(5000)]
    jobs[7], jobs[4000] = {**HELD, "after": 99_999}, {}
    results = []
    for _ in range(2):
        with Lines(rmgr) as lines:
            request = dict(cwd="/", jobs=jobs, idempotency_key="once")
            results += [lines("submit", **request) for _ in range(2)]
            assert lines("count")["jobs"]["total"] == 4998
            assert lines("show", id=results[0]["ids"][4321])["command"] == ["echo", "4321"]
        kill(rmgr.broker_pid())
    assert len({json.dumps([result["ids"], result["errors"]]) for result in results}) == 1
    assert [error["index"] for error in results[0]["errors"]] == [7, 4000]
    with Lines(rmgr) as lines:
        assert lines.submit(HELD, idempotency_key="other") == [4999]
        assert lines.hold(1) + lines.hold(1) == [5000, 5001]


def test_others_are_served_during_a_large_submit(rmgr, lines):
    def is_seen_half_done():
        seen = [other("status")["held"]]
        lines.send("submit", cwd="/", jobs=[HELD] * 10_000)
        while seen[-1] < seen[0] + 10_000:
            seen.append(other("status")["held"])
        assert lines.reply()["result"]["ids"] == list(range(seen[0] + 1, seen[0] + 10_001))
        return len(set(seen)) > 2

    # On a busy machine, our own turn may not come before a submit is over.
    with Lines(rmgr) as other:
        wait_until(is_seen_half_done)


def test_a_job_can_wait_for_what_it_submitted(rmgr, lines):
    parent = rmgr.submit("--shell", f"{until_exists('go')}; rmgr wait --json")
    [child] = lines.submit(HELD, submitted_by=parent)
    lines.hold(1)
    (rmgr.work / "go").touch()
    wait_until(lambda: str(child) in rmgr.logs(parent))  # it names the held job
    lines("release", ids=[child])
    assert lines("wait", ids=[parent])["succeeded"]


def test_pages_and_counts_cover_every_job_and_task(lines):
    lines.hold(600)
    [array] = lines.submit({**HELD, "array": "1-700", "name": "many"})
    lines("cancel", ids=[2, f"{array}.1-10"])

    def listed(**keys):
        found, page = [], {"next": None}
        while not found or page["next"]:
            page = lines("list", **keys, **{"from": page["next"]})
            found += [(job["id"], job["task"]) for job in page["jobs"]]
        return found

    plain = [(job, None) for job in range(1, 601)]
    tasks = [(array, task) for task in range(1, 701)]
    assert listed() == [*plain, (array, None)]
    assert listed(tasks=True, newest_first=True, limit=333) == (plain + tasks)[::-1]
    assert listed(tasks=True, ended=True) == [(2, None), *tasks[:10]]
    assert listed(state=["cancelled", "failed"]) == [(2, None)]
    counts = lines("count")
    assert (counts["jobs"]["held"], counts["jobs"]["cancelled"]) == (600, 1)
    assert (counts["tasks"]["held"], counts["tasks"]["cancelled"]) == (599 + 690, 11)
    assert lines("count", name="m*")["tasks"]["total"] == 700
    assert lines("count", ended=True)["jobs"]["total"] == 1
    assert lines.error("count", ids=[999])["code"] == "not_found"


def test_reads_give_the_json_of_the_commands(rmgr, lines):
    rmgr("submit", "--wait", "--array", "1-2", "true")
    rmgr.submit("--hold", "--array", "1-2", "true")
    for op, keys, words in [
        ("show", {"id": "1.2"}, "show 1.2"),
        ("why", {"id": 1}, "why 1"),
        ("why", {"id": "2.1"}, "why 2.1"),
        ("status", {}, "status"),
        ("resources", {"tree": True}, "resource tree"),
        ("usage", {"by": ["day", "queue"]}, "usage --by day,queue"),
    ]:
        assert lines(op, **keys) == rmgr(*words.split(), "--json").json()
    assert len(lines("usage", by="day")["usage"]) in (1, 2)  # two, across midnight
    assert lines("events")["events"] == rmgr("events", "--json").json()


def test_a_running_task_shows_its_use_so_far_and_what_it_holds(lines):
    [job] = lines.submit({"shell": "while :; do :; done", "array": "3", "mem": "64M"})
    [waiting] = lines.submit({"command": ["true"], "cpus": 2})
    wait_until(lambda: lines("show", id=f"{job}.3")["usage"]["cpu_s"])
    [task] = lines("list", tasks=True, state="running", live=True)["jobs"]
    assert task["usage"]["cpu_s"] > 0
    assert not lines("list", tasks=True, state="running")["jobs"][0]["usage"]["cpu_s"]
    [holder] = lines("resources")["nodes"][0]["holders"]
    assert (holder["id"], holder["task"], holder["memory_bytes"]) == (job, 3, 64 << 20)
    assert [blocker["id"] for blocker in lines("why", id=waiting)["blockers"]] == [job]
    assert lines("why", id=f"{job}.3")["state"] == "running"
    lines("pause", ids=[waiting])
    assert [each["id"] for each in lines("list", state=["running", "paused"])["jobs"]] == [1, 2]


def test_each_change_acts(rmgr, lines):
    shell = "trap 'exit 7' USR1; touch ready; while :; do sleep 0.02; done"
    [job] = lines.submit({"shell": shell, "begin": "1h"}, cwd=str(rmgr.work))

    def change(op, state, **keys):
        assert lines(op, ids=[job], **keys)["changed"] == [job]
        rmgr.wait_for(job, state)

    change("hold", "held")
    change("edit", "held", set={"begin": "now", "name": "renamed"})
    change("release", "running")
    wait_until((rmgr.work / "ready").exists)
    change("pause", "paused")
    change("resume", "running")
    change("signal", "failed", signal="USR1")
    assert (rmgr.show(job)["exit_code"], rmgr.show(job)["name"]) == (7, "renamed")
    change("retry", "succeeded", set={"command": ["echo", "again"]})
    assert rmgr.logs(job) == "again\n"
    held = lines.hold(3)
    assert lines("cancel", all=True)["changed"] == held


def test_a_name_cannot_multiply_into_a_huge_path(lines):
    request = dict(cwd="/", jobs=[HELD] * 2)
    defaults = {"name": "x" * 100_000, "output": "{name}" * 20_000 + "{id}"}
    assert lines("submit", **request, defaults=defaults)["ids"] == [None, None]
    defaults["name"] *= 30
    assert lines.error("submit", **request, defaults=defaults)["message"] == "'name' is too long"


def test_a_stop_in_mid_submit_still_tells_the_ids_that_were_given(rmgr, lines):
    # Each of these takes a sixteenth of a turn, so there are hundreds of parts.
    lines.send("submit", cwd="/", jobs=[{**HELD, "array": "1-99999:2,2-100000:2"}] * 10_000)
    wait_until(lambda: rmgr.status()["held"])
    stopping = rmgr.popen("stop")
    ids = lines.reply()["result"]["ids"]
    rmgr.finish(stopping)
    with Lines(rmgr) as again:
        assert again("count")["jobs"]["total"] == len([job for job in ids if job])


def test_events_start_at_one_place(lines):
    assert "both" in lines.error("events", after=5, last=9)["message"]

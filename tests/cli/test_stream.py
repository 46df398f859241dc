"""submit --stream."""

import base64
import json
import signal
import subprocess
from pathlib import Path

import pytest
from everyday import assert_refusal, read_until
from harness import kill, wait_until


def lines(*jobs):
    return "".join((job if isinstance(job, str) else json.dumps(job)) + "\n" for job in jobs)


def stream(rmgr, jobs, *flags, code=0):
    return rmgr("submit", "--stream", *flags, input=lines(*jobs), code=code)


def numbered(count):
    return [{"command": ["echo", n]} for n in range(1, count + 1)]


def test_keys_win_over_flags_and_flags_over_directives(rmgr):
    rmgr.write_script("job.sh", "#RM --time 1m --priority 4 --name script\n")
    jobs = [
        {"command": ["true"], "name": "first", "mem": "64M", "time": "2h"},
        '{"command": ["echo", 1.10, 7, true], "mem": null}',
        {"command": ["job.sh"], "hold": False, "after": [1, "2.1"], "retry_delay": "3s"},
        {"shell": "sort {a} | uniq", "cpus": 1.0, "grid": {"a": [1, 2]}, "max_running": 1},
        {"command": ["true"], "array": [1, "5-6"], "after_any": 4.2},
    ]
    assert stream(rmgr, jobs, "--hold", "--time", "1h").out == "1\n2\n3\n4\n5\n"
    shown = [rmgr.show(job) for job in range(1, 6)]
    assert [job["name"] for job in shown] == ["first", "echo", "script", "sort", "true"]
    assert [job["state"] for job in shown] == ["held", "held", "pending", "held", "held"]
    assert [job["request"]["time_limit_s"] for job in shown] == [7200, 3600, 3600, 3600, 3600]
    assert [job["request"]["memory_bytes"] for job in shown[:2]] == [64 << 20, None]
    assert [job["array"] for job in shown] == [None, None, None, "1-2", "1,5-6"]
    assert shown[1]["command"] == ["echo", "1.10", "7", "true"]
    assert (shown[2]["command"], shown[2]["priority"]) == (["./job.sh"], 4)
    assert shown[4]["dependencies"] == [{"condition": "after_any", "id": 4, "task": 2}]


def test_each_line_has_its_own_surroundings(rmgr):
    (rmgr.work / "sub").mkdir()
    line = "echo $A$B$C ${PWD##*/}"
    exact = [base64.b64encode(word).decode() for word in (b"echo", b"\xff")]
    jobs = [
        {"shell": line, "env": {"B": 2}, "cwd": "sub"},
        {"shell": line},
        {"shell": line, "clean_env": True, "env": ["B=3"]},
        {"command": ["echo", "\ufffd"], "command_base64": exact},
    ]
    rmgr("submit", "--stream", "--wait", "--env", "A=a", input=lines(*jobs), env={"C": "c"})
    logs = [rmgr.logs(job) for job in range(1, 5)]
    assert logs == ["a2c sub\n", "ac work\n", "a3 work\n", "\udcff\n"]


BAD_LINES = [
    ('{"command": ["true"]', "malformed JSON"),
    ('["true"]', "one object on each line"),
    ({"command": ["true"], "memory": "1G"}, "did you mean 'mem'"),
    ({"command": "gzip a"}, "list of words"),
    ({"command": ["true"], "mem": 1024}, "--mem"),
    ({"command": ["true"], "cpus": [1]}, "'cpus' must be"),
    ({"command": ["true"], "each": "x"}, "by itself"),
    ({"command": ["true"], "shell": "true"}, "both"),
    ({"cpus": 1}, "no command"),
    ({"command": ["no-such-program"]}, "not found"),
    ({"command": ["true"], "after": 999}, "no job 999"),
    ({"command": ["true"], "cpus": 99999}, "99999"),
    ({"command": ["true", "a\0b"]}, "NUL"),
    ({"command": ["true", "x" * (5 << 20)]}, "the limit is 4M"),
]


def test_bad_lines_are_named_while_the_others_go_on(rmgr):
    jobs = [job for bad, _ in BAD_LINES for job in (bad, "", {"command": ["true"]})]
    result = stream(rmgr, jobs, "--hold", code=1)
    assert result.out.split() == [str(n + 1) for n in range(len(BAD_LINES))]
    reports = result.err.splitlines()
    assert len(reports) == len(BAD_LINES)
    for index, (report, (_, said)) in enumerate(zip(reports, BAD_LINES)):
        assert report.startswith(f"rmgr: line {3 * index + 1}: ") and said in report


def test_a_producer_may_wait_for_each_answer_even_across_a_crash(rmgr):
    client = rmgr.popen("submit", "--stream", "--json", "--hold", stdin=subprocess.PIPE)

    def ask(job):
        client.stdin.write(lines(job).encode())
        client.stdin.flush()
        return json.loads(read_until(client.stdout.fileno(), "\n"))

    assert ask({"command": ["true"]}) == {"line": 1, "id": 1, "error": None}
    assert "no command" in ask({})["error"]
    kill(rmgr.broker_pid())
    assert ask({"command": ["true"], "after": 1})["id"] == 2
    client.stdin.close()
    assert client.wait() == 1


def test_a_stalled_broker_holds_the_producer_back_and_crashes_duplicate_nothing(rmgr):
    count = 20_000
    source = rmgr.work / "jobs"
    source.write_text(lines(*numbered(count)))
    rmgr("start")
    broker = rmgr.broker_pid()
    kill(broker, signal.SIGSTOP)
    with source.open() as jobs:
        client = rmgr.popen("submit", "--stream", "--hold", stdin=jobs)
        wait_until(lambda: "poll" in Path(f"/proc/{client.pid}/wchan").read_text())
        assert jobs.buffer.raw.tell() < source.stat().st_size * 0.6
    # The broker now commits batches whose answers the client has yet to read.
    kill(client.pid, signal.SIGSTOP)
    kill(broker, signal.SIGCONT)
    wait_until(lambda: rmgr.status()["held"] > 0)
    kill(broker)
    kill(client.pid, signal.SIGCONT)
    assert rmgr.finish(client).out.split() == [str(n) for n in range(1, count + 1)]
    assert rmgr.status()["held"] == count
    assert all(rmgr.show(n)["command"] == ["echo", str(n)] for n in (1, 2000, 2001, 9999, count))


def test_a_stopped_broker_ends_the_stream_and_says_where(rmgr):
    client = rmgr.popen("submit", "--stream", "--hold", stdin=subprocess.PIPE)
    client.stdin.write(lines(*numbered(1)).encode())
    client.stdin.flush()
    read_until(client.stdout.fileno(), "1\n")
    rmgr("stop")
    assert_refusal(rmgr.finish(client, 3, lines(*numbered(2))), "stopped", "lines 2 to 3")


def test_wait_judges_every_job(rmgr):
    stream(rmgr, numbered(3), "--wait")
    stream(rmgr, [], "--wait")
    assert stream(rmgr, [{"command": ["false"]}, *numbered(1)], "--wait", code=1).out == "4\n5\n"
    assert rmgr.show(5)["state"] == "succeeded"


def test_a_dry_run_lists_the_jobs_and_makes_none(rmgr):
    jobs = [*numbered(1), "{", {"command": ["echo", "{task}"], "array": "4-5", "cpus": 9999}]
    result = stream(rmgr, jobs, "--dry-run", "--json", code=1)
    assert [job["command"][1] for job in result.json()] == ["1", "4", "5"]
    assert "line 2" in result.err
    result = stream(rmgr, numbered(2), "--dry-run")
    assert (result.out, result.err) == ("echo 1\necho 2\n", "")
    assert rmgr("queue", "--all", "--json").json() == []


def test_a_file_from_windows_is_read_or_named(rmgr):
    text = "\ufeff" + lines(*numbered(2)).replace("\n", "\r\n").strip()
    assert rmgr("submit", "--stream", "--hold", input=text).out == "1\n2\n"
    assert_refusal(rmgr("submit", "--stream", input=text.encode("utf-16-le"), code=2), "UTF-16")


@pytest.mark.parametrize(
    "flags, said", [("jobs.jsonl", "< jobs.jsonl"), ("--each -", "--each"), ("-o log", "{id}")]
)
def test_flags_that_make_no_sense_for_a_stream_are_refused(rmgr, flags, said):
    assert_refusal(rmgr("submit", "--stream", *flags.split(), code=2), said)

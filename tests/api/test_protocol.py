"""The public protocol's lines and connections, and the examples of its manual."""

import json
import re
import socket
import sys

import pytest
from harness import REPOSITORY, wait_until
from job_probes import until_exists
from protocol_client import Lines, line

MANUAL = (REPOSITORY / "docs/reference/protocol.md").read_text()


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", MANUAL, re.DOTALL | re.MULTILINE)


def cut_down(value, example):
    """Leaves of `value` what `example` shows."""
    if example == "…":
        return example
    if isinstance(value, dict) and isinstance(example, dict):
        return {key: cut_down(value[key], example[key]) for key in example if key in value}
    if isinstance(value, list) and isinstance(example, list) and len(value) == len(example):
        return list(map(cut_down, value, example))
    return value


def test_the_manuals_conversation_is_true(rmgr):
    steps = "".join(blocks("jsonl")).splitlines()
    assert len(steps) > 30
    with Lines(rmgr) as lines:
        for step in steps:
            if step.startswith("> "):
                lines.socket.sendall(step[2:].encode() + b"\n")
            else:
                reply, example = lines.reply(), json.loads(step.removeprefix("< "))
                assert cut_down(reply, example) == example, reply
                assert reply.get("more") == example.get("more")


def test_the_manuals_client_works(rmgr):
    [program] = blocks("python")
    assert rmgr.execute([sys.executable, "-c", program]).out == "hello\n"


def test_the_manual_describes_every_op(rmgr):
    with Lines(rmgr) as lines:
        ops = lines.error("xyzzy")["hint"].removeprefix("use ").split(", ")
    table = MANUAL.partition("| To | Op |")[2].partition("\n\n")[0]
    assert set(ops) == set(re.findall(r"`(\w+)`", table))


def test_uri_starts_the_broker_and_is_what_jobs_see(rmgr):
    uri = rmgr("uri").out
    assert uri == f"unix:{rmgr.status()['socket']}\n"
    assert rmgr("run", "printenv", "RM_URI").out == uri
    assert rmgr("uri", "--json").json() == {"uri": uri.strip()}
    rmgr("uri", env={"RM_HOME": None, "RM_URI": f"unix:{rmgr.work}/socket"}, code=3)


BAD_LINES = [
    (b"{nonsense", "malformed JSON"),
    (b"[1]", "must be an object"),
    (b'{"op": "list", "name": "\xff"}', "UTF-8"),
    (b'{"op": ' + b"[" * 100_000, "nested too deeply"),
    (b'{"op": "status", "tag": 1.5}', "'tag' must be"),
    (b'{"op": "status", "tag": "' + b"x" * 65 + b'"}', "at most 64 bytes"),
    (b'{"op": "list", "name": "' + b"x" * (4 << 20) + b'"}', "the limit is 4M"),
    (b"x" * (20 << 20), "the limit is 4M"),
]
BAD_REQUESTS = [
    ({}, "has no 'op'"),
    ({"op": 7}, "'op' must be a string"),
    ({"op": "stop"}, "no op 'stop'"),
    ({"op": "status", "id": 1}, "status has no key 'id'"),
    ({"op": "status", **{str(number): 0 for number in range(100_000)}}, "too many keys"),
    ({"op": "cancel", "all": True, "nmae": "x"}, "did you mean 'name'"),
    ({"op": "cancel"}, "no jobs to cancel"),
    ({"op": "cancel", "all": False, "ids": None}, "no jobs to cancel"),
    ({"op": "cancel", "all": True, "ids": []}, "'ids' is empty"),
    ({"op": "cancel", "all": True, "state": []}, "a list that is not empty"),
    ({"op": "cancel", "ids": [1.1]}, "a string such as"),
    ({"op": "cancel", "ids": 1}, "must be a list"),
    ({"op": "cancel", "ids": [1] * 10_001}, "the limit is 10000"),
    ({"op": "show"}, "has no 'id'"),
    ({"op": "show", "id": "1.1-2"}, "one job or task"),
    ({"op": "list", "limit": 501}, "from 1 to 500"),
    ({"op": "list", "state": "runing"}, "did you mean 'running'"),
    ({"op": "signal", "ids": [1], "signal": "NOPE"}, "'NOPE'"),
    ({"op": "edit", "ids": [1]}, "no change"),
    ({"op": "edit", "ids": [1], "set": {"cwd": "/"}}, "'cwd' cannot be changed"),
    ({"op": "edit", "ids": [1], "set": {"time": "+soon"}}, "--time"),
    ({"op": "wait", "ids": [1], "timeout_s": -1}, "seconds"),
    ({"op": "events", "after": -1}, "cannot be -1"),
    ({"op": "usage", "by": "colour"}, "cannot be grouped"),
    ({"op": "submit"}, "has no 'jobs'"),
    ({"op": "submit", "jobs": [{}] * 10_001}, "the limit is 10000"),
    ({"op": "submit", "jobs": [], "cwd": "here"}, "not absolute"),
    ({"op": "submit", "jobs": [], "environment": ["A"]}, "NAME=VALUE"),
    ({"op": "submit", "jobs": [], "defaults": {"shell": "true"}}, "cannot have a command"),
    ({"op": "submit", "jobs": [{}, {}], "defaults": {"output": "log"}}, "overwrite each other"),
]


def test_nonsense_gets_an_error_and_the_connection_goes_on(rmgr):
    job = rmgr.submit("--hold", "true")
    before = rmgr.show(job)
    cases = [(text + b"\n", None, "protocol", words) for text, words in BAD_LINES]
    cases += [(line(tag=5, **keys), 5, "usage", words) for keys, words in BAD_REQUESTS]
    with Lines(rmgr) as lines:
        for text, tag, code, words in cases:
            lines.socket.sendall(text)
            reply = lines.reply()
            assert (reply["tag"], reply["error"]["code"]) == (tag, code), reply
            assert words in "{message}; {hint}".format(**reply["error"])
        assert lines("list")["jobs"] == [before]


def test_a_line_may_come_in_pieces_among_blank_ones(rmgr):
    with Lines(rmgr) as lines:
        rmgr("status")  # so that the broker has taken in a connection that is still silent
        for piece in (b"{", b'"op": "count", "tag": "\xc3', b'\xa9"}\r', b"\n\n \n"):
            lines.socket.sendall(piece)
            rmgr("status")
        lines.send("list")
        assert lines.reply()["tag"] == "é"
        assert lines.reply()["result"]["jobs"] == []


def test_pipelined_requests_take_effect_in_order(rmgr):
    held = {"command": ["true"], "hold": True}
    requests = []
    for job in range(1, 101):
        requests += [
            dict(op="submit", cwd="/", jobs=[held]),
            dict(op="show", id=job),
            dict(op="cancel", ids=[job]),
            dict(op="show", id=job),
        ]
    requests += [dict(op="submit", cwd="/", jobs=[held] * 4500), dict(op="count")]
    with Lines(rmgr) as lines:
        lines.socket.sendall(b"".join(line(tag=tag, **keys) for tag, keys in enumerate(requests)))
        results = {reply["tag"]: reply["result"] for reply in (lines.reply() for _ in requests)}
    for job, tag in enumerate(range(0, 400, 4), 1):
        assert results[tag]["ids"] == results[tag + 2]["changed"] == [job]
        assert (results[tag + 1]["state"], results[tag + 3]["state"]) == ("held", "cancelled")
    assert results[401]["jobs"]["held"] == 4500


def test_a_client_that_has_finished_sending_is_still_answered(rmgr):
    job = rmgr.submit("--shell", until_exists("go"))
    with Lines(rmgr) as lines:
        lines.socket.sendall(line(op="wait", ids=[job]) + line(op="count").strip())
        lines.socket.shutdown(socket.SHUT_WR)
        assert lines.reply()["result"]["jobs"]["total"] == 1
        (rmgr.work / "go").touch()
        assert lines.reply()["result"]["succeeded"]
        assert lines.reader.read() == b""


def test_connections_that_close_leave_nothing_behind(rmgr):
    job = rmgr.submit("--hold", "true")
    folder = f"/proc/{rmgr.broker_pid()}/fd"

    def descriptors():
        return len(rmgr.execute(["ls", folder]).out.split())

    before = descriptors()
    with Lines(rmgr), Lines(rmgr) as follower, Lines(rmgr) as half_closed:
        follower("events", follow=True)
        half_closed.send("wait", ids=[job], follow=True)
        half_closed.socket.shutdown(socket.SHUT_WR)
        half_closed.reply()
        rmgr("status")
    wait_until(lambda: descriptors() <= before)


def test_a_client_that_never_reads_is_not_listened_to(rmgr):
    rmgr.submit("--hold", "echo", "x" * 100_000)
    with Lines(rmgr) as deaf:
        deaf.socket.settimeout(1)
        with pytest.raises(TimeoutError):
            deaf.socket.sendall(line(op="list") * 200_000)
        assert rmgr("run", "echo", "served").out == "served\n"
        status = rmgr.execute(["cat", f"/proc/{rmgr.broker_pid()}/status"]).out
    assert int(re.search(r"VmHWM:\s*(\d+)", status)[1]) < 500_000


@pytest.mark.parametrize("command, news", [("restart", "restarting"), ("stop", "stopped")])
def test_a_broker_that_leaves_says_why(rmgr, command, news):
    with Lines(rmgr) as lines:
        lines("status")
        rmgr(command)
        reply = lines.reply()
        assert (reply["tag"], reply["error"]["code"]) == (None, "unreachable")
        assert news in reply["error"]["message"]
        assert lines.reader.read() == b""
    assert (rmgr.home / "socket").exists() == (command == "restart")

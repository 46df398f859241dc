"""Events and logs as they come, to quick and slow readers, across the broker's restarts."""

import itertools
import os
import signal
import socket
from pathlib import Path

import pytest
from harness import kill, wait_until
from web_client import Web, events, messages

HELD = {"command": ["true"], "hold": True}


@pytest.fixture
def web(rmgr):
    return Web(rmgr)


def readers(rmgr):
    return [pid for pid, line in rmgr.processes().items() if "log-reader" in line]


def is_connected(web, client):
    """Whether the server still has its end open."""
    ends = [f"0100007F:{port:04X}" for port in (web.port, client.getsockname()[1])]
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    return any(row[1:4] == [*ends, "01"] for row in rows)


def test_events_resume_from_the_last_id(rmgr, web):
    rmgr("wait", rmgr.submit("--array", "1-4", "true"))
    whole = list(events(web.stream("/v1/events")))
    assert len(whole) == 9 and whole[-1]["state"] == "succeeded"
    headers = {"Last-Event-ID": str(whole[2]["sequence"])}
    assert list(events(web.stream("/v1/events?last=1", headers))) == whole[3:]
    web.get("/v1/events", status=400, headers={"Last-Event-ID": "soon"})


def test_a_subscriber_is_told_its_cursor_and_of_a_gap(rmgr, web):
    rmgr("wait", rmgr.submit("true"))
    assert list(messages(web.stream("/v1/events?last=0"))) == [{"id": 3}]
    assert next(messages(web.stream("/v1/events?after=900")))["event"] == "gap"


def test_streams_and_waits_outlive_a_restart_and_a_crash(rmgr, web):
    stream = web.stream("/v1/events?follow=true&last=0")
    ids = web.submit(HELD)
    waiting = web.open("GET", "/v1/wait?ids=1")
    rmgr("restart")
    ids += web.submit(HELD)
    # With the worker gone too, only the server is left to start another.
    worker, broker = rmgr.worker_pid(), rmgr.broker_pid()
    kill(worker, signal.SIGSTOP)
    kill(broker)
    kill(worker)
    ids += web.submit(HELD)
    seen = (each["id"] for each in events(stream) if each["id"])
    assert list(itertools.islice(seen, 3)) == ids
    web.post("/v1/jobs/1/release")
    assert web.finish(waiting, "GET", "/v1/wait").json()["succeeded"]

    rmgr("stop")
    last = list(messages(stream))[-1]
    assert last["event"] == "error" and last["data"]["error"]["code"] == "unreachable"
    rmgr("start")
    web.get("/v1/status")


def test_an_edit_that_adds_time_is_not_sent_again_after_a_crash(rmgr, web):
    web.submit({**HELD, "time": "1h"})
    broker = rmgr.broker_pid()
    kill(broker, signal.SIGSTOP)
    edit = web.open("POST", "/v1/jobs/1/edit", {"set": {"time": "+1h"}})
    # These need no broker, and are answered only after the server has forwarded the edit.
    for _ in range(2):
        web.get("/v1/openapi.json")
    kill(broker)
    error = web.finish(edit, "POST", "/v1/jobs/1/edit", 503).json()["error"]
    assert "during the edit" in error["message"]


def test_a_subscriber_that_stops_reading_is_dropped_and_can_resume(rmgr, web):
    ids = web.submit(*[HELD] * 10_000)
    hasty = Web(rmgr, "--timeout", "2s")
    with socket.socket() as client:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        client.connect(("127.0.0.1", hasty.port))
        client.sendall(hasty.head("GET /v1/events?follow=true HTTP/1.0"))
        wait_until(lambda: is_connected(hasty, client))
        wait_until(lambda: not is_connected(hasty, client))
        with client.makefile("rb") as received:
            whole_ones = received.read().partition(b"\r\n\r\n")[2].rpartition(b"\n\n")[0]
    before = list(messages((whole_ones + b"\n\n").splitlines()))
    assert 0 < len(before) < len(ids)
    after = messages(web.stream("/v1/events", {"Last-Event-ID": str(before[-1]["id"])}))
    assert [each["data"]["id"] for each in [*before, *after]] == ids


def test_resources_can_be_followed(rmgr, web):
    reports = messages(web.stream("/v1/resources?follow=true"))
    assert next(reports)["data"]["nodes"][0]["holders"] == []
    job = rmgr.submit("sleep", "600")
    holders = next(filter(None, (each["data"]["nodes"][0]["holders"] for each in reports)))
    assert holders[0]["id"] == job


def test_a_log_comes_byte_for_byte(rmgr, web):
    content = os.urandom(3 << 20) + b"\nlast\n"
    (rmgr.work / "data").write_bytes(content)
    job = rmgr.submit("-e", "errors", "--shell", "cat data; echo oops >&2")
    silent = rmgr.submit("true")
    rmgr("wait", job, silent)
    assert web.get(f"/v1/jobs/{job}/logs?follow=false").body == content
    assert web.get(f"/v1/jobs/{job}/logs?lines=1").body == b"last\n"
    assert web.get(f"/v1/jobs/{job}/logs?error=true").body == b"oops\n"
    assert web.get(f"/v1/jobs/{silent}/logs").body == b""
    assert "no attempt 2" in web.get(f"/v1/jobs/{job}/logs?attempt=2", status=404).line


def test_a_log_is_followed_until_the_job_ends_or_the_client_leaves(rmgr, web):
    os.mkfifo(rmgr.work / "gate")
    job = rmgr.submit("--shell", "echo one; cat gate")
    with web.stream(f"/v1/jobs/{job}/logs?follow=true") as left:
        assert left.readline() == b"one\n" and readers(rmgr)
    wait_until(lambda: not readers(rmgr))
    stream = web.stream(f"/v1/jobs/{job}/logs?follow=true")
    (rmgr.work / "gate").write_text("two\n")
    assert stream.read() == b"one\ntwo\n"


def test_readers_that_hang_hold_up_nothing_else_and_are_bounded(rmgr, web):
    job = rmgr.submit("--shell", "echo one; sleep 600")
    streams = [web.stream(f"/v1/jobs/{job}/logs?follow=true") for _ in range(32)]
    for pid in readers(rmgr):
        kill(pid, signal.SIGSTOP)
    assert "32 logs" in web.get(f"/v1/jobs/{job}/logs", status=503).line
    assert web.get(f"/v1/jobs/{job}").json()["state"] == "running"
    web.process.kill()
    wait_until(lambda: not readers(rmgr))
    for stream in streams:
        stream.close()

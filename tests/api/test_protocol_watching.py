"""Waiting, and following events and resources, through the public protocol."""

import contextlib
import re
import select
import time
from pathlib import Path

from harness import ENDED, PATIENCE, kill, wait_until
from job_probes import until_exists
from protocol_client import Lines, line


def has_ended(job):
    return lambda event: event["id"] == job and event["state"] in ENDED


def test_wait_tells_of_progress_and_judges(rmgr):
    job = rmgr.submit("--array", "1-2", "--max-running", 1, "--shell", until_exists("go{task}"))
    with Lines(rmgr) as lines:
        assert lines("wait", ids=[job], follow=True)["tasks"]["pending"] == 2
        (rmgr.work / "go1").touch()
        news = lines.reply()
        assert news["more"] and not news["result"]["succeeded"]
        assert news["result"]["tasks"]["succeeded"] == 1
        rmgr("cancel", job)
        last = lines.reply()
        assert "more" not in last and last["result"]["unsuccessful"] == [job]
        assert lines("wait", ids=[f"{job}.1"], timeout_s=0)["succeeded"]
        assert lines("wait", name="nothing")["tasks"]["total"] == 0
        assert lines.error("wait", ids=[job, 99])["code"] == "not_found"


def test_waits_that_are_over_make_room_for_others(rmgr):
    job = rmgr.submit("--hold", "true")
    with Lines(rmgr) as lines:
        for tag in range(15):
            lines.send("wait", tag=tag, ids=[job])
        for _ in range(20):
            assert lines.error("wait", ids=[job], timeout_s=0)["code"] == "timeout"
            lines.socket.sendall(line(op="wait", tag="x", ids=[job]) + line(op="end", request="x"))
            assert lines.reply() == {"tag": "x", "result": None}
            assert lines.reply()["result"] == {"ended": True}
        assert lines("end", request="x") == {"ended": False}
        lines.send("wait", tag=15, ids=[job])
        assert "16 waits and streams" in lines.error("events")["message"]
        rmgr("release", job)
        replies = [lines.reply() for _ in range(16)]
    assert {reply["tag"] for reply in replies if reply["result"]["succeeded"]} == set(range(16))


def test_subscribers_get_every_event_once_whenever_they_join(rmgr):
    rmgr.submit("--hold", "true")
    job = rmgr.submit("--hold", "--array", "1-600", "true")
    path = rmgr.status()["socket"]
    with contextlib.ExitStack() as stack:

        def follow(**keys):
            lines = stack.enter_context(Lines(rmgr, path=path))
            lines.send("events", follow=True, **keys)
            return lines

        part, subscribers = follow(ids=[f"{job}.5-6"]), [follow()]
        rmgr("release", job)
        while rmgr.show(job)["state"] not in ENDED and len(subscribers) < 30:
            subscribers.append(follow())
        rmgr("wait", job)
        everything = rmgr("events", "--json").json()
        for lines in subscribers:
            assert lines.events_until(has_ended(job)) == everything
        some = rmgr("events", "--json", f"{job}.5-6").json()
        assert part.events_until(lambda event: event == some[-1]) == some


def test_a_subscription_sees_a_submit_that_was_sent_right_behind_it(rmgr):
    rmgr.submit("--hold", "true")
    with Lines(rmgr) as lines:
        submit = line(op="submit", cwd="/", jobs=[{"command": ["true"], "hold": True}])
        lines.socket.sendall(line(op="events", tag=1, follow=True, last=0) + submit)
        pages = [reply["result"] for reply in (lines.reply() for _ in range(3)) if reply["tag"]]
    assert [[event["id"] for event in page["events"]] for page in pages] == [[], [2]]


def test_a_cursor_resumes_after_the_broker_is_killed(rmgr):
    job = rmgr.submit("--hold", "--array", "1-300", "true")
    last = rmgr.submit("--hold", "--after", job, "true")
    seen = []
    for step in (["release", job], ["wait", f"{job}.100"], ["release", last]):
        with Lines(rmgr) as lines:
            lines.send("events", follow=True, after=seen[-1]["sequence"] if seen else 0)
            rmgr(*step)
            seen += lines.events_until(has_ended(last) if step[1] == last else bool)
            kill(rmgr.broker_pid())
    assert seen == rmgr("events", "--json").json()
    assert [event["sequence"] for event in seen] == list(range(1, len(seen) + 1))


def test_a_gap_is_told(rmgr):
    for _ in range(3):
        rmgr("submit", "--wait", "true")
    with Lines(rmgr) as lines:
        assert not lines("events")["gap"]
        rmgr("prune", 2)
        assert lines("events", after=3)["gap"]
        assert not lines("events", after=6)["gap"]
        rmgr("prune", 3)
        assert lines("events", after=6) == {"events": [], "cursor": 9, "gap": True}
        assert lines("events", last=0) == {"events": [], "cursor": 9, "gap": False}
        assert lines.error("events", ids=[3])["code"] == "not_found"
        assert lines("events", after=99, follow=True) == {"events": [], "cursor": 9, "gap": True}
        rmgr.submit("--hold", "true")
        assert lines.events_until(bool)[0]["sequence"] == 10


def test_a_slow_subscriber_loses_nothing_and_one_that_stalls_is_dropped(rmgr):
    with Lines(rmgr) as lines, Lines(rmgr) as slow, Lines(rmgr) as stalled, Lines(rmgr) as quiet:
        for subscriber in (slow, stalled):
            subscriber("events", follow=True)
        quiet("events", follow=True, ids=lines.hold(1))
        last = (lines.hold(10_000) + lines.hold(10_000))[-1]
        events = slow.events_until(lambda event: event["id"] == last)
        assert [event["id"] for event in events] == list(range(1, last + 1))

        hang_up = select.poll()
        hang_up.register(stalled.socket, select.POLLHUP)
        assert hang_up.poll(1000 * PATIENCE)
        assert len(stalled.reader.read()) < 1_000_000
        lines("cancel", ids=[1])
        for subscriber in (slow, quiet):
            assert subscriber.events_until(bool)[0]["event"] == "cancelled"


def test_resources_are_sent_again_when_they_change(rmgr):
    rmgr.write_config("[resources]\ncpus = 2\n")
    with Lines(rmgr) as lines:

        def node_becomes(condition):
            lines.results_until(lambda report: condition(report["nodes"][0]))

        assert lines("resources", follow=True)["nodes"][0]["cpus_free"] == 2
        job = rmgr.submit("sleep", 600)
        node_becomes(lambda node: [holder["id"] for holder in node["holders"]] == [job])
        rmgr("cancel", job)
        node_becomes(lambda node: node["cpus_free"] == 2)
        rmgr("resource", "drain", "--reason", "repairs")
        node_becomes(lambda node: node["drain"] and node["drain"]["reason"] == "repairs")
        assert lines.error("resources", node="nowhere", follow=True)["code"] == "not_found"


def test_an_idle_broker_with_subscribers_never_wakes(rmgr):
    job = rmgr.submit("--hold", "true")
    status = Path(f"/proc/{rmgr.broker_pid()}/status")

    def wakes():
        return re.search(r"^voluntary_ctxt_switches:.*", status.read_text(), re.MULTILINE)[0]

    def sleeps_through_a_second():
        before = wakes()
        time.sleep(1)
        return wakes() == before

    with Lines(rmgr) as lines:
        lines("events", follow=True)
        lines("resources", follow=True)
        lines("wait", ids=[job], follow=True)
        rmgr("run", "true")
        wait_until(sleeps_through_a_second)

"""What the C and Python libraries both promise."""

import contextlib
import os
import signal
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import rmgr as package
from c_client import CClient
from harness import ENDED, PATIENCE, REPOSITORY, kill, wait_until
from rmgr import Error, SubmitError


@pytest.fixture(params=["c", "python"])
def connect(request, here, built_binary):
    def make(instance=None):
        if request.param == "python":
            client = package.connect(instance)
        else:
            client = CClient(built_binary.with_name("librmgr.so"), instance)
        return stack.enter_context(contextlib.closing(client))

    with contextlib.ExitStack() as stack:
        yield make


@pytest.fixture
def client(connect):
    return connect()


@pytest.fixture
def in_background(rmgr, client):
    """Starts a call of `client`. If the test fails, stopping the broker ends the call."""
    with ThreadPoolExecutor() as threads:
        yield threads.submit
        rmgr("stop", "--cancel")


def failure(call, *arguments, **options):
    with pytest.raises(Error) as caught:
        call(*arguments, **options)
    return caught.value


def test_a_job_gets_the_callers_directory_environment_and_umask_as_they_are_now(
    rmgr, client, monkeypatch
):
    (rmgr.work / "later").mkdir()
    monkeypatch.chdir("later")
    monkeypatch.setenv("INHERITED", 'a "b"\n\\é')
    before = os.umask(0o027)
    try:
        job = client.submit(shell='pwd; umask; printf %s "$INHERITED$A$B"', env={"A": 1, "B": "=2"})
    finally:
        os.umask(before)
    assert client.wait(job)
    assert rmgr.logs(job) == f'{rmgr.work}/later\n0027\na "b"\n\\é1=2'


def test_bytes_that_are_not_utf8_arrive_and_come_back(rmgr, client, monkeypatch):
    odd = os.fsdecode(b"\xff\xfeodd")
    (rmgr.work / odd).mkdir()
    monkeypatch.chdir(odd)
    monkeypatch.setenv("INHERITED", odd + "1")
    command = ["sh", "-c", 'printf %s "$0 $INHERITED $GIVEN"', odd + "22"]
    job = client.submit(command, env={"GIVEN": odd}, output=odd + ".log")
    assert client.wait(job)
    log = Path(client.show(job)["output"])
    assert log == rmgr.work / odd / f"{odd}.log"
    assert os.fsdecode(log.read_bytes()) == f"{odd}22 {odd}1 {odd}"


def test_errors_are_in_the_words_of_the_command_line(rmgr, client):
    missing = failure(client.show, 7)
    assert missing.code == "not_found"
    assert rmgr("show", 7, code=1).err == f"rmgr: {missing}\n"
    malformed = failure(client.submit, ["true"], mem="lots")
    assert malformed.code == "usage"
    assert rmgr("submit", "--mem", "lots", "true", code=2).err == f"rmgr: {malformed}\n"
    assert failure(client.request, "lsit").hint == "did you mean 'list'?"
    assert "no command" in failure(client.submit).message
    for key in ("name", "output", "env"):
        assert failure(client.submit, ["true"], **{key: True}).message == f"'{key}' is not a flag"
    assert failure(client.submit, ["echo", "x" * (5 << 20)]).code == "protocol"
    assert client.submit(["true"]) == 1


def test_a_job_cannot_wait_for_itself(rmgr, connect, monkeypatch):
    job = rmgr.submit("--hold", "true")
    monkeypatch.setenv("RM_JOB_ID", str(job))
    monkeypatch.setenv("RM_URI", rmgr("uri").out.strip())
    assert failure(connect().wait, job, timeout=0).message == f"job {job} cannot wait for itself"


def test_waiting_judges_and_times_out_and_cancelling_says_if_it_did(client):
    array = client.submit(shell="test {task} = 1", array="1-2")
    held = client.submit(["true"], hold=True)
    assert not client.wait(array)
    assert client.wait(f"{array}.1", timeout=0)
    assert client.show(f"{array}.2")["exit_code"] == 1
    assert failure(client.wait, held, timeout=0.01).code == "timeout"
    assert failure(client.request, "wait", ids=[held], timeout=0.01).code == "timeout"
    assert client.cancel(held) == [held]
    assert client.show(held)["state"] == "cancelled"  # not the late reply to that wait
    assert client.cancel(held) == client.cancel(array) == []


def test_bulk_goes_on_past_refusals_and_past_what_one_request_holds(rmgr, client):
    jobs = [["echo", str(number)] for number in range(12_000)]
    jobs[11_000] = {"command": ["true"], "mem": "lots"}
    jobs[1] = {"shell": "true", "time": "2m"}
    jobs[2:62] = [["echo", "x" * 100_000]] * 60
    with pytest.raises(SubmitError, match="jobs") as caught:
        client.submit_many(jobs, hold=True, time="1m")
    assert caught.value.message.startswith("jobs[11000]: --mem: 'lots'")
    assert caught.value.ids == [*range(1, 11_001), None, *range(11_001, 12_000)]
    assert [rmgr.show(id)["request"]["time_limit_s"] for id in (1, 2)] == [60, 120]
    assert rmgr.show(11_999)["command"] == ["echo", "11999"]
    assert rmgr.status()["held"] == 11_999
    assert client.submit_many([]) == []


def test_events_resume_from_a_cursor_and_after_a_timeout(rmgr, connect, client):
    client.wait(client.submit(["true"]))
    events = client.events(follow=True, timeout=0.01)
    assert next(events)["event"] == "submitted"
    rest = connect().events(follow=True, after=events.cursor, timeout=0)
    assert [next(rest)["event"] for _ in range(2)] == ["started", "succeeded"]
    assert failure(next, rest).code == "timeout"

    news = client.events(follow=True, last=0, timeout=0.01)
    assert failure(next, news).code == "timeout"
    job = client.submit(["true"], hold=True)

    def arrived():
        with contextlib.suppress(Error):
            return next(news)

    assert (wait_until(arrived)["id"], news.cursor) == (job, rest.cursor + 1)
    assert failure(lambda: next(client.events(99, follow=True))).code == "not_found"


def test_a_gap_stands_for_pruned_events_whether_or_not_others_follow(rmgr, connect, client):
    client.wait(client.submit(["true"]))
    rmgr("prune", "--all")
    early = client.events(follow=True, timeout=PATIENCE)
    assert next(early)["event"] == "gap"
    client.submit(["true"], hold=True)
    assert next(early)["event"] == "submitted"
    late = connect().events(follow=True, timeout=PATIENCE)
    assert [next(late)["event"] for _ in range(2)] == ["gap", "submitted"]


def test_events_are_neither_lost_nor_repeated_through_crashes_and_a_restart(rmgr, client):
    job = client.submit(["true"], array="1-30", max_running=1, hold=True)
    seen = []
    for event in client.events(job, follow=True, timeout=PATIENCE):
        seen.append(event["sequence"])
        if len(seen) == 1:
            client.request("release", ids=[job])
        if len(seen) in (1, 2):
            kill(client.request("status")["broker_pid"])
        if len(seen) == 9:
            rmgr("restart")
        if event["state"] in ENDED:
            break
    assert seen == [event["sequence"] for event in rmgr("events", "--json", job).json()]


def test_a_wait_restarts_a_broker_that_crashed(rmgr, client, in_background, monkeypatch):
    job = client.submit(["true"], hold=True)
    waiting = in_background(client.wait, job)
    monkeypatch.setenv("RM_HOME", str(rmgr.folder / "another"))
    broker = rmgr.broker_pid()
    worker = rmgr.worker_pid()
    kill(worker, signal.SIGSTOP)  # or it could be the one to restart the broker
    kill(broker)
    kill(worker)
    wait_until(lambda: rmgr("status", code=None).code == 0)
    rmgr("release", job)
    assert waiting.result(PATIENCE)
    assert not (rmgr.folder / "another").exists()


def test_a_broker_that_was_stopped_stays_so_until_somebody_starts_it(rmgr, client, in_background):
    job = client.submit(["true"], hold=True)
    events = client.events(follow=True)
    next(events)
    waiting = in_background(client.wait, job)
    rmgr("stop")
    errors = [waiting.exception(PATIENCE), failure(next, events), failure(client.submit, ["true"])]
    assert {(error.code, error.message) for error in errors} == {
        ("unreachable", "the broker was stopped")
    }
    rmgr("status", code=3)
    rmgr("cancel", job)
    assert next(events)["event"] in ("cancelled", "stopped")
    assert not client.wait(job)


@pytest.fixture
def lossy(rmgr, here):
    """Puts a relay before the broker. It hangs up in mid-reply as many times as the list says."""
    broker = rmgr("uri").out.strip().removeprefix("unix:")
    listener = socket.create_server(str(rmgr.folder / "relay"), family=socket.AF_UNIX)
    losses = []

    def relay(caller):
        with caller, socket.socket(socket.AF_UNIX) as onward:
            onward.connect(broker)
            for line in caller.makefile("rb"):
                onward.sendall(line)
                reply = onward.makefile("rb").readline()
                if losses and losses.pop():
                    return caller.sendall(reply[:10])
                caller.sendall(reply)

    def serve():
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=relay, args=[listener.accept()[0]], daemon=True).start()

    threading.Thread(target=serve, daemon=True).start()
    (rmgr.folder / "bin/rmgr").unlink()
    rmgr.write_script("../bin/rmgr", f"echo unix:{rmgr.folder}/relay")
    with listener:
        yield losses
        listener.shutdown(socket.SHUT_RDWR)


def test_a_submit_whose_reply_is_lost_makes_one_job_and_a_signal_is_not_repeated(
    rmgr, lossy, connect
):
    client = connect()
    lossy += [True, True]
    assert client.submit(["sleep", "600"]) == 1
    lossy.append(True)
    assert client.request("submit", cwd="/", jobs=[{"command": ["true"]}])["ids"] == [2]
    assert not lossy and client.request("count")["jobs"]["total"] == 2

    rmgr.wait_for(1, "running")
    lossy.append(True)
    assert failure(client.request, "signal", ids=[1], signal="WINCH").code == "unreachable"
    assert [event["event"] for event in rmgr("events", "--json", 1).json()].count("signalled") == 1


def test_a_named_instance_is_reached_even_if_its_path_is_too_long_for_an_address(rmgr, connect):
    folder = rmgr.folder / ("deep" * 30)
    try:
        client = connect(folder)
        assert client.wait(client.submit(["true"]))
        assert client.request("status")["database"] == f"{folder}/rmgr.db"
    finally:
        rmgr("stop", "--cancel", "--instance", folder)


def test_failing_to_connect_says_why(rmgr, connect, monkeypatch):
    rmgr.write_config("[resources]\ncpsu = 2\n")
    assert rmgr("uri", code=None).err == f"rmgr: {failure(connect)}\n"
    monkeypatch.setenv("PATH", str(rmgr.work))
    error = failure(connect)
    assert error.code == "unreachable" and "PATH" in error.hint


def test_wait_in_a_job_covers_what_a_library_submitted_there(rmgr, connect, built_binary, request):
    make = {
        "c": f"import c_client; c = c_client.CClient('{built_binary.with_name('librmgr.so')}')",
        "python": "import rmgr; c = rmgr.connect()",
    }[request.node.callspec.id]
    line = f"""{sys.executable} -B -c "{make}; c.submit(['true'], hold=True)" """
    path = f"{REPOSITORY}/bindings/python:{Path(__file__).parent}"
    line += "&& rmgr wait --timeout 0.1s"
    rmgr("run", "--shell", line, env={"PYTHONPATH": path}, code=124)

"""`run` when its output, its broker or its own process is in trouble."""

import os
import signal

import pytest
from everyday import Terminal, let_go, read_until, start_job, until
from harness import alive, kill, wait_until

# More than a pipe and the relay's window hold, but little enough for the job to end unread.
BACKLOG = 370_000


def started(rmgr, line, **options):
    """A `run` that knows its job, which has started on `line`."""
    child = rmgr.popen("run", "--shell", f"echo ready; {line}", **options)
    read_until(child.stdout.fileno(), "ready\n")
    return child


def pid_in(rmgr, name):
    path = rmgr.work / name
    return int(wait_until(lambda: path.exists() and path.read_text().strip()))


def with_backlog(rmgr):
    """A `run` whose job has ended with output that nobody has read."""
    child = started(rmgr, f"echo $PPID > executor; head -c {BACKLOG} /dev/zero")
    wait_until(lambda: "to read its output" in rmgr("show", 1).out)
    return child


@pytest.mark.parametrize("mishap", ["cancel", "executor", "stop"])
def test_output_that_was_lost_is_a_failure(rmgr, mishap):
    child = with_backlog(rmgr)
    if mishap == "cancel":
        rmgr("cancel", 1)
    elif mishap == "executor":
        kill(pid_in(rmgr, "executor"))
    else:
        rmgr("stop")
        rmgr("stop", "--cancel")
    if mishap != "stop":
        rmgr.wait_for(1)
    result = rmgr.finish(child, code=125)
    ready = len("ready\n")
    assert f"lost: only {len(result.stdout) + ready} of {BACKLOG + ready} bytes" in result.err


def test_output_that_is_only_late_is_no_failure(rmgr):
    child = with_backlog(rmgr)
    rmgr("restart")
    result = rmgr.finish(child)
    assert (len(result.stdout), result.err) == (BACKLOG, "")


def test_stop_cancel_ends_a_run_that_waits_for_a_broker(rmgr):
    child = started(rmgr, "sleep 600")
    rmgr("stop")
    read_until(child.stderr.fileno(), "not running.*\n")
    rmgr("stop", "--cancel")
    assert "cancelled" in rmgr.finish(child, code=143).err


def test_a_job_that_was_pruned_is_not_run_again(rmgr):
    child = started(rmgr, f"echo start >> marks; {until('go')}")
    kill(child.pid, signal.SIGSTOP)
    rmgr("restart")
    let_go(rmgr)
    rmgr("cancel", 1, code=None)
    rmgr.wait_for(1)
    rmgr("prune", "--all")
    kill(child.pid, signal.SIGCONT)
    assert "not been run again" in rmgr.finish(child, code=125).err
    assert (rmgr.work / "marks").read_text() == "start\n"


def test_a_suspended_run_keeps_its_job_and_blocks_no_other(rmgr):
    rmgr.write_config("[resources]\ncpus = 2\n")
    running = started(rmgr, f"{until('end')}; echo later")
    start_job(rmgr)
    waiting = rmgr.popen("run", "true")
    read_until(waiting.stderr.fileno(), "job 3 is pending.*\n")
    for child in (running, waiting):
        kill(child.pid, signal.SIGSTOP)
    rmgr("restart")
    let_go(rmgr)
    rmgr("run", "true")
    # A stop waits out the broker's patience with job 3's client, so job 1's has had as long.
    rmgr("stop")
    rmgr("start")
    assert rmgr.show(1)["state"] == "running"
    (rmgr.work / "end").touch()
    for child in (running, waiting):
        kill(child.pid, signal.SIGCONT)
    assert rmgr.finish(running).out == "later\n"
    rmgr.finish(waiting)


def test_a_waiting_job_is_cancelled_when_its_suspended_run_dies(rmgr):
    rmgr.write_config("[resources]\ncpus = 1\n")
    start_job(rmgr)
    child = rmgr.popen("run", "true")
    read_until(child.stderr.fileno(), "job 2 is pending.*\n")
    kill(child.pid, signal.SIGSTOP)
    rmgr("restart")
    kill(child.pid)
    assert rmgr.wait_for(2)["state"] == "cancelled"


def test_a_job_does_not_outlive_its_run_while_the_broker_is_down(rmgr):
    child = started(rmgr, "echo $$ > pid; exec sleep 600")
    job = pid_in(rmgr, "pid")
    rmgr("stop")
    kill(child.pid)
    wait_until(lambda: not alive(job))
    record = rmgr.wait_for(1)
    assert (record["state"], record["detail"]) == ("cancelled", "its 'rmgr run' went away")


@pytest.mark.parametrize("redirection", ["", "</dev/null"])
def test_ctrl_c_ends_a_loop_of_runs(rmgr, redirection):
    job = "sh -c 'echo ready; exec sleep 600'"
    loop = f"for i in 1 2; do rmgr run {job} {redirection}; : > went-on; done"
    with Terminal(rmgr, "bash", "-c", loop) as terminal:
        terminal.expect("ready")
        terminal.type("\x03")
        assert terminal.exit_code() == -signal.SIGINT
        assert terminal.settings() == terminal.first_settings
    assert not (rmgr.work / "went-on").exists()


def test_a_job_that_interrupts_itself_does_not_end_the_loop(rmgr):
    with Terminal(rmgr, "bash", "-c", "rmgr run sh -c 'kill -INT $$'; echo code $?") as terminal:
        terminal.expect("code 130")


@pytest.mark.parametrize("halt", ["paused", "stopped"])
def test_a_job_that_stands_still_gives_the_terminal_back(rmgr, halt):
    with Terminal(rmgr, "rmgr", "run", "--shell", "echo $$ > pid; exec sleep 600") as terminal:
        pid = pid_in(rmgr, "pid")

        def stand_still():
            rmgr("pause", 1) if halt == "paused" else kill(pid, signal.SIGSTOP)
            terminal.expect(f"job 1 .* {halt} .*Ctrl-C cancels it")
            assert not terminal.is_raw()

        stand_still()
        rmgr("resume", 1) if halt == "paused" else rmgr("signal", "--process-tree", "CONT", 1)
        wait_until(terminal.is_raw)
        stand_still()
        terminal.type("\x03")
        assert terminal.exit_code() == -signal.SIGINT
    assert rmgr.show(1)["state"] == "cancelled"


def test_the_escape_keys_cancel_a_job_that_takes_every_key(rmgr):
    with Terminal(rmgr, "rmgr", "run", "--shell", "stty raw; echo ready; sleep 600") as terminal:
        terminal.expect("ready")
        terminal.type("\x03\x1d\x1d\x1d")
        assert terminal.exit_code() == 143
    assert rmgr.show(1)["state"] == "cancelled"


def test_errors_shown_by_another_program_start_at_the_margin(rmgr):
    job = f"echo one >&2; echo two >&2; {until('never')}"
    with Terminal(rmgr, "bash", "-c", f"rmgr run --shell '{job}' 2> >(cat)") as terminal:
        assert "one\r\n" in terminal.expect("two")


def test_a_frozen_broker_is_named(rmgr):
    rmgr("start")
    broker = rmgr.broker_pid()
    os.kill(broker, signal.SIGSTOP)
    try:
        for child in [rmgr.popen(command) for command in ("status", "stop", "restart")]:
            assert f"(pid {broker}) has not answered" in rmgr.finish(child, code=3).err
    finally:
        os.kill(broker, signal.SIGCONT)
    assert rmgr.broker_pid() == broker

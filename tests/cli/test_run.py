"""`run`, with pipes and with a real terminal."""

import os
import signal
import subprocess

import pytest
from everyday import Terminal, assert_refusal, await_file, let_go, read_until, start_job, until
from harness import PATIENCE, kill, wait_until


def running(rmgr, line, **options):
    """A `run` whose job has started on `line`, which must print `ready`."""
    child = rmgr.popen("run", "--shell", line, **options)
    read_until(child.stdout.fileno(), "ready\n")
    return child


def test_streams_stay_apart_and_the_code_is_the_jobs(rmgr):
    result = rmgr("run", "--shell", "cat; echo bad >&2; exit 7", input="good\n", code=7)
    assert (result.out, result.err) == ("good\n", "bad\n")
    assert "bad" in rmgr("show", 1).out.partition("Last error lines")[2]
    assert_refusal(rmgr("logs", 1, code=1), "no log")


def test_streams_that_lead_to_one_place_keep_their_order(rmgr):
    line = "for i in $(seq 200); do echo $i; echo $i >&2; done"
    result = rmgr("run", "--shell", line, stderr=subprocess.STDOUT)
    assert result.out == "".join(f"{i}\n{i}\n" for i in range(1, 201))


def test_megabytes_pass_both_ways_unchanged(rmgr):
    data = os.urandom(5 << 20)
    assert rmgr("run", "cat", input=data).stdout == data


def test_input_to_a_job_that_closed_it_does_no_harm(rmgr):
    assert rmgr("run", "--shell", "exec <&-; echo fine", input=b"x" * (2 << 20)).out == "fine\n"


def test_named_files_take_the_place_of_streams(rmgr):
    (rmgr.work / "in").write_text("file\n")
    result = rmgr.execute(["sh", "-c", "rmgr run --input in -o out cat; cat"], input="unread\n")
    assert result.out == "unread\n"
    assert (rmgr.work / "out").read_text() == "file\n"


def test_a_signal_gives_128_plus_its_number(rmgr):
    assert_refusal(rmgr("run", "--shell", "kill -USR1 $$", code=128 + signal.SIGUSR1), "SIGUSR1")


def test_a_job_that_exits_0_when_its_time_is_up_still_fails(rmgr):
    result = rmgr("run", "-t", "1s", "--shell", "trap 'exit 0' TERM; sleep 600 & wait", code=143)
    assert_refusal(result, "time limit of 1s")


@pytest.mark.parametrize(
    "words", [[], ["no-such-program"], ["--bogus", "true"], ["-c", "99999", "true"]]
)
def test_its_own_failures_give_125(rmgr, words):
    assert_refusal(rmgr("run", *words, code=125))


def test_a_failed_write_is_a_failure_of_its_own(rmgr):
    with open("/dev/full", "wb") as full:
        assert_refusal(rmgr("run", "echo", "hi", stdout=full, code=125), "No space")


def test_a_closed_pipe_ends_the_job_quietly(rmgr):
    result = rmgr.execute(["sh", "-c", "rmgr run yes | head -1"])
    assert (result.out, result.err) == ("y\n", "")
    assert rmgr.wait_for(1)["state"] == "cancelled"


def test_a_waiting_run_says_why_and_an_interrupt_cancels_it(rmgr):
    rmgr.write_config("[resources]\ncpus = 1\n")
    start_job(rmgr)
    child = rmgr.popen("run", "touch", "ran")
    assert "CPU" in read_until(child.stderr.fileno(), "job 2 is pending.*\n")
    child.send_signal(signal.SIGINT)
    rmgr.finish(child, code=130)
    assert rmgr.show(2)["state"] == "cancelled"
    assert not (rmgr.work / "ran").exists()


def test_the_first_interrupt_reaches_the_job_and_the_second_cancels_it(rmgr):
    child = running(rmgr, f"trap 'echo caught' INT; echo ready; {until('never')}")
    child.send_signal(signal.SIGINT)
    read_until(child.stdout.fileno(), "caught\n")
    assert rmgr.show(1)["state"] == "running"
    child.send_signal(signal.SIGINT)
    rmgr.finish(child, code=130)
    assert rmgr.show(1)["state"] == "cancelled"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_ending_run_cancels_its_job(rmgr, number):
    child = running(rmgr, "echo ready; sleep 600")
    child.send_signal(number)
    rmgr.finish(child, code=-number if number == signal.SIGKILL else 128 + number)
    assert rmgr.wait_for(1)["state"] == "cancelled"


def test_a_signal_is_heard_while_nobody_reads_the_output(rmgr):
    child = running(rmgr, "echo ready; head -c 200000 /dev/zero; : > wrote; sleep 600")
    await_file(rmgr, "wrote")
    child.terminate()
    assert child.wait(PATIENCE) == 143
    assert rmgr.wait_for(1)["state"] == "cancelled"


def test_a_job_cancelled_by_another_command_never_gives_0(rmgr):
    child = running(rmgr, "trap 'exit 0' TERM; echo ready; sleep 600 & wait")
    rmgr("cancel", 1)
    assert "cancelled" in rmgr.finish(child, code=143).err


@pytest.mark.parametrize("mishap", ["broker", "worker", "restart"])
def test_run_carries_on_through(rmgr, mishap):
    child = running(rmgr, "echo ready; cat; exit 3", stdin=subprocess.PIPE)
    if mishap == "restart":
        rmgr("restart")
    else:
        kill(rmgr.broker_pid() if mishap == "broker" else rmgr.worker_pid())
    assert rmgr.finish(child, code=3, input="later\n").out == "later\n"
    assert len(rmgr("history", "--json").json()) == 1


def test_run_outwaits_a_stopped_broker_without_starting_one(rmgr):
    child = running(rmgr, f"echo ready; {until('go')}; echo later; : > done")
    rmgr("stop")
    read_until(child.stderr.fileno(), "not running.*\n")
    let_go(rmgr)
    await_file(rmgr, "done")
    rmgr("status", code=3)
    rmgr("start")
    result = rmgr.finish(child)
    assert (result.out, result.err) == ("later\n", "")


def test_bash_is_a_usable_shell_with_job_control(rmgr):
    with Terminal(rmgr, "rmgr", "run", "bash", "--norc", env={"PS1": "ready> "}) as terminal:
        assert "no job control" not in terminal.expect("ready> ")
        terminal.type("sh -c 'echo $((6 * 7)); read line; echo got $line; exec sleep 600'\r")
        terminal.expect("42")
        terminal.type("\x1a")
        terminal.expect("(?s)Stopped.*ready> ")
        terminal.type("fg\r")
        terminal.expect("sleep 600")
        terminal.type("this\r")
        terminal.expect("got this")
        terminal.type("\x03")
        terminal.expect("ready> ")
        terminal.type("exit 5\r")
        assert terminal.exit_code() == 5
        assert terminal.settings() == terminal.first_settings


def test_the_window_size_follows(rmgr):
    line = f"trap 'stty size' WINCH; stty size; {until('never')}"
    with Terminal(rmgr, "rmgr", "run", "--shell", line, columns=91) as terminal:
        terminal.expect("24 91")
        terminal.resize(40, 120)
        terminal.expect("40 120")


def test_the_terminal_is_restored_when_run_is_terminated(rmgr):
    with Terminal(rmgr, "rmgr", "run", "sleep", "600") as terminal:
        wait_until(terminal.is_raw)
        terminal.child.terminate()
        assert terminal.exit_code() == 143
        assert terminal.settings() == terminal.first_settings


def test_in_the_background_it_leaves_the_terminal_alone_until_fg(rmgr):
    with Terminal(rmgr, "bash", "--norc", env={"PS1": "ready> "}) as terminal:
        terminal.expect("ready> ")
        terminal.type("rmgr run --shell 'tty; read line; echo got $line' &\r")
        terminal.expect("not a tty")
        terminal.type("jobs\r")
        terminal.expect("Running")
        terminal.type("fg\r")
        terminal.expect(r"fg\r\n.*rmgr run.*\n")
        terminal.type("this\r")
        terminal.expect("got this")

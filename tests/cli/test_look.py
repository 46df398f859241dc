"""queue, history, show, logs, wait and events."""

import json
import os
import re
import shutil
import signal
from pathlib import Path

import pytest
from everyday import (
    Terminal,
    assert_refusal,
    finished_job,
    ids_in,
    let_go,
    read_until,
    start_job,
    until,
)
from harness import kill


def submit_held(rmgr, count):
    rmgr.execute(["sh", "-ec", f"for i in $(seq {count}); do rmgr submit --hold true; done"])


def first_column(result):
    return [int(line.split()[0]) for line in result.out.splitlines()[1:]]


@pytest.mark.parametrize("command", ["queue", "history", "events"])
def test_an_empty_listing_says_so_on_stderr(rmgr, command):
    assert_refusal(rmgr(command), "no ")
    assert rmgr(command, "--json").json() == []


def test_queue_and_history_divide_the_jobs_and_take_filters(rmgr):
    good = finished_job(rmgr, "--name", "align-1", "true")
    bad = finished_job(rmgr, "--name", "align-2", "false")
    held = rmgr.submit("--hold", "--name", "report", "true")
    assert first_column(rmgr("queue")) == [held]
    assert first_column(rmgr("queue", "--all")) == [good, bad, held]
    assert first_column(rmgr("history")) == [good, bad]
    assert "failed: exit 1" in rmgr("history").out
    assert first_column(rmgr("history", "--state", "FAILED,cancelled")) == [bad]
    assert first_column(rmgr("queue", "--all", "--name", "align-?")) == [good, bad]
    assert first_column(rmgr("history", "--user", "someone-else")) == []


def test_long_listings_are_paged_cut_and_quiet_in_a_closed_pipe(rmgr):
    submit_held(rmgr, 520)
    everything = list(range(1, 521))
    assert ids_in(rmgr("queue", "--json")) == first_column(rmgr("queue")) == everything
    for setting in ("", "trap '' PIPE;"):
        result = rmgr.execute(["sh", "-c", f"{setting} rmgr queue --json | head -1"])
        assert (len(result.out.splitlines()), result.err) == (1, "")

    rmgr("cancel", "--all")
    latest = rmgr("history")
    assert first_column(latest) == everything[-50:]
    assert "only the latest 50" in latest.err
    assert first_column(rmgr("history", "--all")) == ids_in(rmgr("history", "--json")) == everything
    assert ids_in(rmgr("history", "--json", "-n", 510)) == everything[-510:]
    assert len(rmgr("events", "--json").json()) == 2 * 520  # submitted, cancelled
    assert len(rmgr("events").out.splitlines()) == 1 + 50
    assert rmgr("prune", "--json", *everything).json()["ids"] == everything


def test_colour_and_cutting_happen_only_on_a_terminal(rmgr):
    rmgr.submit("--hold", "echo", "x" * 200)
    piped = rmgr("queue").out
    assert "x" * 200 in piped and "\x1b" not in piped
    with Terminal(rmgr, "rmgr", "queue") as terminal:
        assert "\x1b[" in terminal.expect("held.*\n")
    with Terminal(rmgr, "rmgr", "queue", columns=70, env={"NO_COLOR": "1"}) as terminal:
        shown = terminal.expect("held.*\n")
    assert "\x1b" not in shown and "x..." in shown
    assert max(map(len, shown.splitlines())) <= 70


@pytest.mark.parametrize("columns", [80, 60])
def test_a_narrow_queue_keeps_the_whole_reason_for_waiting(rmgr, columns):
    rmgr("resource", "drain", "--reason", "the disk in the second bay is being replaced")
    job = rmgr.submit("--time", "2h30m", "--mem", "100M", "--name", "n" * 30, "echo", "x" * 90)
    rmgr.submit("--hold", "--name", "last", "true")
    reason = rmgr.show(job)["detail"]
    with Terminal(rmgr, "rmgr", "queue", columns=columns, env={"NO_COLOR": "1"}) as terminal:
        shown = terminal.expect("last.*\n")
    assert len(reason) > 30 and reason in " ".join(shown.split())
    assert max(map(len, shown.splitlines())) <= columns


def test_tables_name_a_job_by_its_work_and_show_a_line_without_its_shell(rmgr):
    line = "cd . && env A=1 sort 'a b'"
    for words in (["--shell", line], ["/bin/sh", "-ec", line]):
        job = rmgr.submit("--hold", *words)
        assert re.search(rf"{job}  sort +held .*-  {line}\n", rmgr("queue", job).out)
        rmgr("cancel", job)
        assert rmgr("history", job).out.endswith(f"-  {line}\n")
    job = rmgr.submit("--hold", "--each", "-", "--shell", "gzip {} > {.}.out", input="a b.txt\n")
    assert "-  gzip 'a b.txt' > 'a b'.out\n" in rmgr("queue", "--tasks", job).out
    job = rmgr.submit("--hold", "nice", "sh", "-c", "true")
    assert "-  nice sh -c true\n" in rmgr("queue", job).out


@pytest.mark.parametrize(
    "words, said",
    [
        (["--shell", "exit 3"], "exited with code 3"),
        (["--shell", "kill -SEGV $$"], "SIGSEGV"),
        (["-t", "100ms", "sleep", "600"], "time limit of 100ms"),
    ],
)
def test_show_says_why_a_job_failed(rmgr, words, said):
    assert said in rmgr("show", finished_job(rmgr, *words)).out


def test_show_explains_running_out_of_memory(rmgr):
    rmgr("start")
    if any(gap["topic"] in ("memory", "cgroup") for gap in rmgr.status()["not_enforced"]):
        pytest.skip("memory limits are not enforced here")
    # Bounded, so that a limit that fails does not take the machine's memory.
    hog = ["dd", "if=/dev/zero", "of=/dev/null", "bs=200M", "count=1"]
    card = rmgr("show", finished_job(rmgr, "-m", "20M", *hog)).out
    assert "out of memory (its limit was 20M, its peak" in card
    assert "--mem 40M" in card


def test_a_launch_error_stays_in_the_record(rmgr):
    program = Path(shutil.copy("/bin/true", rmgr.work / "solver"))
    job = rmgr.submit("--hold", "./solver")
    program.unlink()
    rmgr("release", job)
    assert rmgr.wait_for(job)["reason"] == "launch"
    assert "could not be started" in rmgr("show", job).out
    assert "solver" in rmgr("logs", job).err


def test_show_prints_the_last_error_lines_harmlessly(rmgr):
    line = r"echo chatter; seq 5000 >&2; printf '10%%\r\033[2Jlast\n' >&2; exit 1"
    card = rmgr("show", finished_job(rmgr, "-e", "err", "--shell", line)).out
    tail = card.partition("Last error lines")[2].split()
    assert tail == [*map(str, range(4992, 5001)), r"\x1b[2Jlast"]


def test_a_log_that_became_a_fifo_hangs_nothing(rmgr):
    job = finished_job(rmgr, "-o", "log", "false")
    (rmgr.work / "log").unlink()
    os.mkfifo(rmgr.work / "log")
    assert "not a regular file" in rmgr("show", job).out
    assert_refusal(rmgr("logs", job, code=1), "not a regular file")


def test_show_has_live_usage_and_local_times(rmgr):
    job = start_job(rmgr)
    record = rmgr.show(job)
    assert record["usage"]["run_s"] > 0
    hour = (int(record["submitted_at"][11:13]) + 5) % 24
    card = rmgr("show", job, env={"TZ": "XXX-5"}).out
    assert f" {hour:02}{record['submitted_at'][13:19]}" in card


@pytest.mark.parametrize("command", ["show", "logs", "wait", "events", "cancel", "hold", "prune"])
def test_a_bad_id_is_refused(rmgr, command):
    finished_job(rmgr, "true")
    assert_refusal(rmgr(command, 99, code=1), "99")
    assert_refusal(rmgr(command, "1.2", code=1), "no task 2")
    for word in ("twelve", "1.", "9" * 30):
        assert_refusal(rmgr(command, word, code=2), "not a job id")


def test_a_bad_filter_is_refused(rmgr):
    assert_refusal(rmgr("queue", "--state", "runing", code=2), "'running'")
    assert_refusal(rmgr("history", "-n", "few", code=2), "--last")
    assert_refusal(rmgr("wait", "--timeout", "5", code=2), "5s")


def test_logs_picks_the_stream_and_the_last_lines(rmgr):
    job = finished_job(rmgr, "-e", "err", "--shell", r"seq 50000; printf 'a\n\033b' >&2")
    assert rmgr("logs", "--error", job).out == "a\n\x1bb"
    assert rmgr("logs", "--error", "-n", 1, job).out == "\x1bb"
    assert rmgr("logs", "-n", 30000, job).out.split() == list(map(str, range(20001, 50001)))
    assert rmgr("logs", "-n", 99999, job).out == rmgr.logs(job)
    assert rmgr("logs", "-n", 0, job).out == ""


def test_following_waits_for_the_start_survives_a_crash_and_ends_with_the_job(rmgr):
    (rmgr.work / "log").write_text("an earlier job's output\n")
    job = rmgr.submit("--hold", "-o", "log", "--shell", f"echo one; {until('go')}; seq 50000")
    follower = rmgr.popen("logs", "-f", job)
    read_until(follower.stderr.fileno(), "held")
    rmgr("release", job)
    assert read_until(follower.stdout.fileno(), "\n") == "one\n"
    kill(rmgr.broker_pid())
    let_go(rmgr)
    assert rmgr.finish(follower).out.split() == list(map(str, range(1, 50001)))


def test_interrupting_a_follower_leaves_the_job(rmgr):
    job = start_job(rmgr, before="echo one")
    follower = rmgr.popen("logs", "-f", job)
    read_until(follower.stdout.fileno(), "one")
    follower.send_signal(signal.SIGINT)
    rmgr.finish(follower, code=-signal.SIGINT)
    let_go(rmgr)
    rmgr("wait", job)


def test_wait_judges_named_jobs_even_when_they_have_ended(rmgr):
    good, bad = finished_job(rmgr, "true"), finished_job(rmgr, "false")
    assert ids_in(rmgr("wait", "--timeout", "0s", "--json", good)) == [good]
    assert_refusal(rmgr("wait", good, bad, bad, code=1), f"job {bad} (false)", "code 1")
    rmgr("wait", "--name", "tr*")
    rmgr("wait", "--all", code=1)
    assert rmgr("wait").err == ""


def test_wait_times_out_and_mentions_held_jobs(rmgr):
    job = rmgr.submit("--hold", "true")
    assert f"rmgr release {job}" in rmgr("wait", "--timeout", "50ms", job, code=124).err
    assert rmgr.show(job)["state"] == "held"


def test_a_bare_wait_names_failures_once_through_a_crash_and_covers_later_jobs(rmgr):
    bad = rmgr.submit("--hold", "false")
    parent = rmgr.submit("--hold", "--shell", "rmgr submit --shell 'sleep 0.2; : > child'")
    waiter = rmgr.popen("wait")
    read_until(waiter.stderr.fileno(), "held.*\n")
    rmgr("release", bad)
    read_until(waiter.stderr.fileno(), f"job {bad} .*code 1\n")
    kill(rmgr.broker_pid())
    rmgr("release", parent)
    assert rmgr.finish(waiter).err == ""
    assert (rmgr.work / "child").exists()


def test_inside_a_job_wait_covers_only_what_that_job_submitted(rmgr):
    rmgr.write_config("[resources]\ncpus = 2\n")
    rmgr.submit("--hold", "true")
    line = "rmgr submit touch child && rmgr wait && test -e child && ! rmgr wait $RM_JOB_ID"
    rmgr("submit", "--wait", "--shell", line)


@pytest.mark.parametrize("command", ["wait", "logs -f"])
def test_inside_a_job_a_filter_leaves_that_job_out(rmgr, command):
    job = finished_job(rmgr, "--name", "me", "--shell", f"echo first; rmgr {command} --name me")
    assert rmgr.logs(job) == "first\nrmgr: no jobs match\n"


def test_wait_gives_up_on_a_broker_that_was_stopped(rmgr):
    waiter = rmgr.popen("wait", rmgr.submit("--hold", "true"))
    read_until(waiter.stderr.fileno(), "held.*\n")
    rmgr("stop")
    rmgr.finish(waiter, code=3)
    rmgr("status", code=3)


def test_events_can_be_listed_followed_and_resumed(rmgr):
    job = finished_job(rmgr, "true")
    events = rmgr("events", "--json", job).json()
    assert [event["event"] for event in events] == ["submitted", "started", "succeeded"]
    follower = rmgr.popen("events", "-f", "--json", "--after", events[1]["sequence"])

    def next_event():
        return json.loads(read_until(follower.stdout.fileno(), "\n"))

    assert next_event() == events[2]
    kill(rmgr.broker_pid())
    later = rmgr.submit("--hold", "true")
    assert next_event()["id"] == later
    assert rmgr("events", "--json", job).json() == events

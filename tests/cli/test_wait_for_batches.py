"""wait on arrays, ranges and many jobs: the verdict, the progress bar and the summary."""

import json
import re

import pytest
from everyday import Terminal, let_go, read_until, until
from harness import kill


@pytest.fixture(autouse=True)
def two_cpus(rmgr):
    rmgr.write_config("[resources]\ncpus = 2\n")


def test_a_range_is_judged_by_its_own_tasks_while_the_rest_wait(rmgr):
    job = rmgr.submit("--array", "1-6", "--hold", "--shell", "[ {task} != 3 ]")
    good, bad = rmgr.popen("wait", f"{job}.1-2"), rmgr.popen("wait", "--json", f"{job}.2-4")
    for waiter in (good, bad):
        read_until(waiter.stderr.fileno(), "held.*\n")
    rmgr("release", f"{job}.1-4")
    assert rmgr.finish(good).err == ""
    result = rmgr.finish(bad, code=1)
    assert f"task {job}.3 " in result.err
    assert [task["task"] for task in result.json()] == [2, 3, 4]
    rmgr("wait", f"{job}.4")
    rmgr("wait", f"{job}.3", code=1)
    assert rmgr.show(job)["state"] == "held"


def test_a_task_that_will_be_retried_has_not_failed(rmgr):
    options = ["--array", "1-4", "--retries", 1, "--retry-delay", "1ms"]
    assert "fail" not in rmgr("submit", "--wait", *options, "--shell", "[ $RM_ATTEMPT = 2 ]").err


def test_a_task_that_is_retried_by_hand_meanwhile_counts_as_it_ends_at_last(rmgr):
    job = rmgr.submit("--array", "1-2", "--hold", "test", "-e", "mended")
    waiter = rmgr.popen("wait", f"{job}.1-2")
    read_until(waiter.stderr.fileno(), "held.*\n")
    rmgr("release", f"{job}.1")
    rmgr("wait", f"{job}.1", code=1)
    (rmgr.work / "mended").touch()
    rmgr("retry", f"{job}.1")
    rmgr("release", job)
    assert rmgr.finish(waiter).err == ""


def test_failures_are_grouped_by_their_last_error_lines(rmgr):
    (rmgr.work / "files").write_text("".join(f"{name}.txt\n" for name in "abcdefghijkl"))
    line = '[ {} = k.txt ] && echo "it is corrupt" || echo "no such file:" {}; false'
    summary = rmgr("submit", "--wait", "--each", "files", "--shell", line, code=1).err
    assert summary.count("no such file") == summary.count("it is corrupt") == 1
    assert "same error in 1.2, 1.3, 1.4, 1.5, 1.6 and 5 more" in summary
    assert re.search(r"task 1\.11 .*code 1\n +it is corrupt", summary)
    assert "of 12 tasks: 12 failed" in summary


def test_the_summary_is_bounded_however_many_jobs_fail_in_however_many_ways(rmgr):
    jobs = [{"command": ["sh", "-c", f"seq 50 >&2; exit {code}"]} for code in range(1, 61)]
    rmgr("submit", "--stream", input="".join(json.dumps(job) + "\n" for job in jobs))
    summary = rmgr("wait", "--all", code=1).err
    assert len(summary.splitlines()) < 45
    assert "55 more failed" in summary and "of 60 tasks: 60 failed" in summary


def test_skipped_and_cancelled_jobs_are_explained(rmgr):
    parent = rmgr.submit("--hold", "true")
    child = rmgr.submit("--after", parent, "--array", "1-3", "true")
    rmgr("cancel", parent)
    summary = rmgr("wait", parent, child, code=1).err
    assert f"job {child} (true) was skipped: job {parent} did not succeed" in summary
    assert "1 cancelled, 3 skipped" in summary


def test_a_terminal_gets_a_bar_that_outlasts_a_crash(rmgr):
    line = f"[ {{task}} -le 6 ] || {until('go')}; [ {{task}} != 2 ]"
    job = rmgr.submit("--array", "1-10", "--hold", "--shell", line)
    with Terminal(rmgr, "rmgr", "wait", job, columns=50) as terminal:
        terminal.expect(r"\[-+\]  0/10")
        rmgr("release", job)
        shown = terminal.expect(r"\[#+-+\]  6/10  1 failed  [\d.]+/\w+  \w+ left")
        kill(rmgr.broker_pid())
        let_go(rmgr)
        shown += terminal.expect(r"\[#+\]  10/10  1 failed[^\r]*\r\n")
        terminal.expect(rf"task {job}\.2 ")
        assert terminal.exit_code() == 1
    assert max(map(len, shown.replace("\x1b[K", "").splitlines())) < 50


def test_a_pipe_gets_no_bar(rmgr):
    rmgr("submit", "--wait", "true")  # the first submit may bring a warning
    result = rmgr("submit", "--wait", "--array", "1-20", "true")
    assert (result.out, result.err) == ("2\n", "")


def test_a_task_may_wait_for_another_but_not_for_itself(rmgr):
    line = "[ {task} = 1 ] || { rmgr wait $RM_JOB_ID.1 && ! rmgr wait $RM_JOB_ID.1-2; }"
    rmgr("submit", "--wait", "--array", "1-2", "--shell", line)

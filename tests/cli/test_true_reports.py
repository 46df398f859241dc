"""Listings and cards say what is so."""

import json
import time

import pytest

from everyday import start_job
from harness import wait_until


def test_the_time_of_a_paused_job_stands_still(rmgr):
    def run_s():
        return rmgr("queue", "--json").json()[0]["usage"]["run_s"]

    def tables():
        commands = ("queue", "squeue -ho %M,%L", "condor_q -af RemoteWallClockTime")
        return [rmgr(*command.split()).out for command in commands]

    job = start_job(rmgr, "-t", "1h")
    rmgr("pause", job)
    ran, before = run_s(), tables()
    time.sleep(1.1)
    assert (run_s(), tables()) == (ran, before)
    rmgr("restart")
    assert abs(run_s() - ran) < 0.01
    resumed = time.monotonic()
    rmgr("resume", job)
    wait_until(lambda: run_s() > ran + 0.01)
    assert run_s() <= ran + 0.01 + time.monotonic() - resumed


def test_show_says_that_the_notification_failed(rmgr):
    job = rmgr.submit("--notify", "./tell", "false")
    assert "exited with 127" in wait_until(lambda: rmgr.show(job)["notify_error"])
    assert "exited with 127" in rmgr("show", job).out
    rmgr.write_script("tell", ": > told")
    rmgr("retry", job)
    assert rmgr.show(job)["notify_error"] is None


def test_a_small_job_runs_behind_more_blocked_jobs_than_a_pass_looks_at(rmgr):
    rmgr.write_config("[resources]\ncpus = 2\n")
    start_job(rmgr)
    lines = (json.dumps({"command": ["true"], "cpus": 2, "time": f"{n}m"}) for n in range(1, 1101))
    rmgr("submit", "--stream", input="\n".join(lines) + "\n")
    rmgr("submit", "--wait", "true")


@pytest.mark.parametrize("feed", ["seq 3 | {}", "seq 3 > list; {} < list"], ids=["pipe", "file"])
def test_run_leaves_unread_input_to_the_loop_around_it(rmgr, feed):
    loop = feed.format("while read n; do rmgr run echo $n; done")
    assert rmgr.execute(["sh", "-c", loop]).out == "1\n2\n3\n"
    one_line = feed.format("{ rmgr run sh -c 'read a; echo got $a'; cat; }")
    assert rmgr.execute(["sh", "-c", one_line]).out == "got 1\n2\n3\n"


def test_waiting_for_a_mistyped_name_fails(rmgr):
    rmgr.submit("--wait", "--name", "train", "true")
    rmgr("wait", "--name", "train*")
    assert "no jobs match" in rmgr("wait", "--name", "trian*", code=1).err

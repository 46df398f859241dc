"""Time limits and retry delays take no notice of a step of the wall clock."""

import os
from datetime import datetime, timedelta, timezone

import pytest
from everyday import finished_job, let_go, start_job
from harness import REPOSITORY, wait_until

SOURCE = (REPOSITORY / "tests/fake_clock/clock.cpp").read_text()


@pytest.fixture
def step_clock(rmgr):
    """Starts the instance with a wall clock of its own, which the result sets DAYS ahead."""
    library, file = rmgr.folder / "clock.so", rmgr.folder / "days"
    rmgr.execute(["c++", "-shared", "-fPIC", "-o", library, "-x", "c++", "-"], input=SOURCE)
    rmgr.write_config("[resources]\ncpus = 2\n")
    file.touch()
    sanitizer = rmgr.env["ASAN_OPTIONS"] + ":verify_asan_link_order=0"
    rmgr("start", env={"LD_PRELOAD": library, "FAKE_CLOCK_FILE": file, "ASAN_OPTIONS": sanitizer})

    def step(days):
        os.truncate(file, days)
        # This also makes the broker look at its timers.
        ended = rmgr.show(finished_job(rmgr, "true"))["ended_at"]
        ahead = datetime.fromisoformat(ended) - datetime.now(timezone.utc)
        assert round(ahead / timedelta(days=1)) == days

    return step


def test_a_step_forward_ends_no_time_limit_and_no_retry_delay(rmgr, step_clock):
    retried = rmgr.submit("--retries", 1, "--retry-delay", "1h", "--shell", "echo >> marks; false")
    wait_until(lambda: "retrying" in rmgr("events", retried).out)
    limited = start_job(rmgr, "--time", "1h")
    for days in (30, 0, 30):
        step_clock(days)
        assert rmgr.show(limited)["state"] == "running"  # this wakes its executor
    let_go(rmgr)
    record = rmgr.wait_for(limited)
    assert record["state"] == "succeeded" and 0 < record["usage"]["run_s"] < 3600
    assert rmgr.show(retried)["state"] == "pending"
    assert (rmgr.work / "marks").read_text() == "\n"


def test_a_step_back_prolongs_neither(rmgr, step_clock):
    step_clock(30)
    retried = rmgr.submit("--retries", 1, "--retry-delay", "2s", "--shell", "! mkdir once")
    wait_until(lambda: "retrying" in rmgr("events", retried).out)
    limited = start_job(rmgr, "--time", "2s")
    step_clock(0)
    record = rmgr.wait_for(limited)
    assert record["reason"] == "timeout" and 1.9 < record["usage"]["run_s"] < 3600
    assert rmgr.wait_for(retried)["state"] == "succeeded"


def test_a_time_to_begin_follows_the_wall_clock(rmgr, step_clock):
    job = rmgr.submit("--begin", "10d", "true")
    step_clock(30)
    assert rmgr.wait_for(job)["state"] == "succeeded"

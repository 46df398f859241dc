"""The state folder is made read-only, moved or deleted under a running broker."""

import os
import shutil

import pytest
from everyday import assert_refusal, finished_job, let_go, start_job
from harness import alive, wait_until


@pytest.fixture
def jobs(rmgr):
    """One that runs until `let_go`, and one that waits for its CPU."""
    rmgr.write_config("[resources]\ncpus = 1\n")
    return start_job(rmgr), rmgr.submit("echo", "second")


def assert_jobs_wait(rmgr, jobs, broker, *cause):
    running, waiting = jobs
    assert rmgr.broker_pid() == broker
    for text in (rmgr("status").out, rmgr("doctor", code=1).out):
        assert all(word in text for word in cause), text
    assert_refusal(rmgr("submit", "true", code=1), *cause)
    assert rmgr.show(running)["state"] == "running"
    let_go(rmgr)
    rmgr("wait", running)
    assert "state folder" in rmgr("why", waiting).out
    assert rmgr.show(waiting)["state"] == "pending"


@pytest.mark.ordinary_user
@pytest.mark.parametrize("part", ["", "logs", "spool"])
def test_jobs_wait_while_it_is_read_only(rmgr, jobs, part):
    broker = rmgr.broker_pid()
    rmgr.execute(["chmod", "-R", "a-w", rmgr.home / part])
    assert_jobs_wait(rmgr, jobs, broker, f"cannot write to {rmgr.home / part}:", "chmod")
    rmgr.execute(["chmod", "-R", "u+w", rmgr.home / part])
    rmgr("wait", jobs[1])
    assert rmgr.logs(jobs[1]) == "second\n"


@pytest.mark.ordinary_user
def test_a_broker_that_stopped_in_a_read_only_folder_leaves_the_remedy(rmgr):
    rmgr("start")
    rmgr.execute(["chmod", "-R", "a-w", rmgr.home])
    rmgr("stop")
    assert_refusal(rmgr("status", code=3), "read-only", "chmod")
    rmgr.execute(["chmod", "-R", "u+w", rmgr.home])


def test_jobs_wait_until_it_is_moved_back(rmgr, jobs):
    broker = rmgr.broker_pid()
    moved = rmgr.home.rename(rmgr.folder / "moved")
    assert_jobs_wait(rmgr, jobs, broker, "was moved", str(moved))
    assert not rmgr.home.exists()
    moved.rename(rmgr.home)
    rmgr("wait", jobs[1])
    assert rmgr.broker_pid() == broker


@pytest.mark.parametrize("deleted", ["folder", "contents", "database"])
def test_a_deleted_queue_waits_and_a_restart_saves_it(rmgr, jobs, deleted):
    broker = rmgr.broker_pid()
    pattern = {"folder": "", "contents": "/*", "database": "/rmgr.db"}[deleted]
    rmgr.execute(["sh", "-c", f'rm -r "$RM_HOME"{pattern}'])
    assert_refusal(rmgr("restart", code=1), "could not find the running jobs")
    assert_jobs_wait(rmgr, jobs, broker, "was deleted", "rmgr restart")
    rmgr("restart")
    rmgr("wait", *jobs)
    assert rmgr.logs(jobs[1]) == "second\n"
    assert rmgr.submit("true") == jobs[1] + 1
    rmgr("doctor")


def test_stop_cancel_ends_the_jobs_of_a_deleted_folder(rmgr, jobs):
    shutil.rmtree(rmgr.home)
    assert "already running" in rmgr("broker", code=1).err
    rmgr("stop", "--cancel")
    wait_until(lambda: not rmgr.processes())


def test_an_idle_broker_goes_with_its_folder(rmgr):
    finished_job(rmgr, "true")
    broker = rmgr.broker_pid()
    rmgr.execute(["rm", "-r", rmgr.home])
    assert rmgr("run", "echo", "new").out == "new\n"
    assert not alive(broker)


@pytest.mark.parametrize("part", ["socket", "logs", "spool"])
def test_a_deleted_part_is_made_again(rmgr, part):
    rmgr.write_config("[resources]\ncpus = 4\n")
    running = start_job(rmgr)
    broker = rmgr.broker_pid()
    rmgr.execute(["rm", "-r", rmgr.home / part])
    others = [start_job(rmgr, after="echo done") for _ in range(3)]
    wait_until(lambda: os.path.exists(rmgr.home / part))
    if part == "spool":
        assert_refusal(rmgr("restart", code=1), "could not find the running jobs")
    let_go(rmgr)
    rmgr("wait", running, *others)
    assert (rmgr.logs(others[0]), rmgr.broker_pid()) == ("done\n", broker)

"""A broker, worker or executor that a signal has stopped is named, with the remedy."""

import subprocess

import pytest
from everyday import let_go, read_until, start_job
from harness import wait_until
from job_probes import executors, parent_of, stopped, written_pid


def assert_named(rmgr, role, pid, jobs):
    name, remedy = f"the {role} (pid {pid})", f"kill -CONT {pid}"
    wait_until(lambda: rmgr.status()["stopped"])
    for text in (rmgr("status").out, rmgr("doctor", code=1).out):
        assert name in text and remedy in text, text
    rows = {job["id"]: job for job in rmgr("queue", "--json").json()}
    for job in jobs:
        assert name in rows[job]["detail"]
        why = rmgr("why", job).out
        assert name in why and remedy in why, why
    assert rmgr("queue").out.count(name) == len(jobs)


def assert_recovers(rmgr, *jobs):
    let_go(rmgr)
    rmgr("wait", *jobs)
    wait_until(lambda: not rmgr.status()["stopped"])
    rmgr("doctor")


def test_no_job_is_given_to_a_stopped_worker(rmgr):
    rmgr.write_config("[resources]\ncpus = 2\n")
    running = start_job(rmgr)
    worker = rmgr.worker_pid()
    with stopped(worker):
        wait_until(lambda: rmgr.status()["workers"][0]["state"] == "unavailable")
        waiting = rmgr.submit("true")
        assert_named(rmgr, "worker", worker, [running, waiting])
        assert rmgr.show(waiting)["state"] == "pending"
    assert_recovers(rmgr, running, waiting)


@pytest.mark.parametrize("adopted", [False, True])
def test_a_stopped_executor_is_named_beside_its_job_only(rmgr, adopted):
    rmgr.write_config("[resources]\ncpus = 2\n")
    job, other = start_job(rmgr, before="echo $$ > pid"), start_job(rmgr)
    if adopted:
        rmgr("restart")
    executor = parent_of(written_pid(rmgr, "pid"))
    with stopped(executor):
        assert_named(rmgr, "executor", executor, [job])
    assert_recovers(rmgr, job, other)


def test_a_job_that_a_stopped_executor_never_started_says_so(rmgr):
    rmgr("start")
    (executor,) = executors(rmgr)
    with stopped(executor):
        job = rmgr.submit("true")
        wait_until(lambda: rmgr.show(job)["detail"])
        assert_named(rmgr, "executor", executor, [job])
    assert_recovers(rmgr, job)


def test_stop_cancel_gets_past_a_stopped_worker(rmgr):
    job = start_job(rmgr)
    with stopped(rmgr.worker_pid()):
        wait_until(lambda: rmgr.status()["stopped"])
        rmgr("stop", "--cancel")
    assert rmgr.show(job)["state"] == "cancelled"


def test_every_command_says_that_it_waits_for_a_stopped_broker(rmgr):
    rmgr.write_config("[resources]\ncpus = 2\n")
    job = start_job(rmgr, before="echo begun")
    follower = rmgr.popen("logs", "-f", job)
    read_until(follower.stdout.fileno(), "begun")
    broker = rmgr.broker_pid()
    diagnosis = rf"(?s)the broker \(pid {broker}\) .* is stopped.*kill -CONT {broker}"
    (rmgr.work / "lines").write_text('{"command": ["true"]}\n')
    lines = ["submit true", "queue", "run true", f"wait {job}", f"show {job}", "squeue", "uri"]
    with stopped(broker), open(rmgr.work / "lines") as stream:
        waiting = [rmgr.popen(*line.split()) for line in lines]
        waiting += [follower, rmgr.popen("submit", "--stream", stdin=stream)]
        ending = {
            rmgr.popen(command, stderr=subprocess.STDOUT): code
            for command, code in [("status", 3), ("doctor", 1), ("stop", 3)]
        }
        for command in waiting:
            read_until(command.stderr.fileno(), diagnosis + ".*\n")
        for command, code in ending.items():
            read_until(command.stdout.fileno(), diagnosis)
            rmgr.finish(command, code)
    let_go(rmgr)
    for command in waiting:
        assert "kill -CONT" not in rmgr.finish(command).err

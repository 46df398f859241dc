"""A crashed broker is restarted automatically; a stopped one is not."""

import signal

from everyday import assert_refusal, await_file, let_go, start_job
from harness import alive, kill, wait_until


def await_restarter(rmgr):
    def restarters():
        return [pid for pid, line in rmgr.processes().items() if "--role=restarter" in line]

    return wait_until(restarters)[0]


def test_the_queue_and_a_job_s_own_commands_go_on_with_no_client(rmgr):
    rmgr.write_config("[resources]\ncpus = 1\n")
    start_job(rmgr, after="rmgr submit touch nested")
    rmgr.submit("touch", "queued")
    kill(rmgr.broker_pid())
    let_go(rmgr)
    await_file(rmgr, "queued")
    await_file(rmgr, "nested")


def test_status_tells_of_a_crash_and_stop_makes_it_final(rmgr):
    job = start_job(rmgr)
    follower = rmgr.popen("events", "-f", job)
    assert follower.stdout.readline()
    kill(follower.pid, signal.SIGSTOP)
    kill(rmgr.broker_pid())
    restarter = await_restarter(rmgr)
    kill(restarter, signal.SIGSTOP)
    assert_refusal(rmgr("status", code=3), "crashed")
    assert "crashed" in rmgr("doctor").out

    rmgr("stop")
    for pid in (follower.pid, restarter):
        kill(pid, signal.SIGCONT)
    assert "stopped" in rmgr.finish(follower, code=3).err
    wait_until(lambda: not alive(restarter))
    assert "crashed" not in rmgr("status", code=3).err


def test_a_stop_or_a_restart_leaves_no_restarter(rmgr):
    rmgr("start")
    for command in ("restart", "stop"):
        worker = rmgr.worker_pid()
        rmgr(command)
        assert not alive(worker)
    assert not rmgr.processes()


def test_a_foreground_broker_is_not_restarted(rmgr):
    broker = rmgr.popen("broker")
    wait_until(lambda: rmgr("status", code=None).code == 0)
    kill(broker.pid)
    wait_until(lambda: not rmgr.processes())
    rmgr("status", code=3)


def test_a_broker_that_cannot_start_is_tried_once(rmgr):
    rmgr("start")
    rmgr.write_config("[resources\n")
    kill(rmgr.broker_pid())
    wait_until(lambda: not rmgr.processes())
    assert rmgr.broker_log().count("starting a new one") == 1


def test_a_broker_that_keeps_crashing_is_left_down(rmgr):
    rmgr("start")
    for _ in range(6):
        wait_until(lambda: rmgr("status", code=None).code == 0)
        kill(rmgr.broker_pid())
    wait_until(lambda: not rmgr.processes())
    assert "keeps crashing" in rmgr.broker_log()

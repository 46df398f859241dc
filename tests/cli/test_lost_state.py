"""A database that lost commits, or is restored or deleted, reuses no id and reruns no job."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from everyday import assert_refusal, finished_job, ids_in, start_job
from harness import alive, kill, wait_until


def database_files(rmgr):
    return {name: (rmgr.home / name).read_bytes() for name in ("rmgr.db", "rmgr.db-wal")}


def crash_for_good(rmgr):
    """The worker goes first, and the broker cannot replace it, so nothing restarts the broker."""
    broker, worker = rmgr.broker_pid(), rmgr.worker_pid()
    kill(broker, signal.SIGSTOP)
    kill(worker)
    kill(broker)


def replace_database(rmgr, backup=None):
    for file in rmgr.home.glob("rmgr.db*"):
        file.unlink()
    if backup:
        shutil.copy(rmgr.work / backup, rmgr.home / "rmgr.db")


def states(rmgr):
    return {job["id"]: job["state"] for job in rmgr("queue", "--all", "--json").json()}


@pytest.mark.parametrize("harm", ["zeroed", "truncated", "deleted"])
def test_a_damaged_log_is_refused_until_the_loss_is_accepted(rmgr, harm):
    for _ in range(5):
        rmgr.submit("--hold", "true")
    crash_for_good(rmgr)
    log = rmgr.home / "rmgr.db-wal"
    if harm == "zeroed":
        with log.open("r+b") as file:
            file.seek(log.stat().st_size // 2)
            file.write(bytes(8192))
    else:
        os.truncate(log, log.stat().st_size // 2 if harm == "truncated" else 0)
    before = database_files(rmgr)
    assert_refusal(rmgr("submit", "true", code=1), "lost", "up to id 5", "backup")
    assert "up to id 5" in rmgr("doctor", code=1).out
    assert database_files(rmgr) == before

    rmgr("backup", "left.db")
    replace_database(rmgr, "left.db")
    assert rmgr.submit("true") == 6
    rmgr("doctor")


def lose_a_result(rmgr):
    """Results are not synced, so the log may end just before one."""
    rmgr.submit("--hold", "true")  # it keeps the environment, whose erasure would empty the log
    job = start_job(rmgr, before="echo ran >> marks")
    log = rmgr.home / "rmgr.db-wal"
    size = log.stat().st_size
    (rmgr.work / "go").touch()
    rmgr("wait", job)
    crash_for_good(rmgr)
    os.truncate(log, size)
    return job


def test_a_lost_result_does_not_make_its_job_run_again(rmgr):
    lose_a_result(rmgr)
    assert_refusal(rmgr("queue", code=1), "lost", "event")
    assert (rmgr.work / "marks").read_text() == "ran\n"


def test_what_a_power_cut_may_undo_is_no_damage(rmgr):
    job = lose_a_result(rmgr)
    lock = rmgr.home / "broker.lock"
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    lock.write_text(lock.read_text().replace(boot, "0" * len(boot)))
    assert ids_in(rmgr("queue", "--all", "--json")) == [job - 1, job]


def test_a_restored_backup_holds_what_waited_and_reuses_no_id(rmgr):
    rmgr.write_config("[resources]\ncpus = 1\n")
    retried = start_job(rmgr, "--retries", 1, "--retry-delay", "1ms", before="echo 1 >> marks")
    waiting = rmgr.submit("--shell", "echo 2 >> marks")
    rmgr("backup", "saved.db")
    (rmgr.work / "go").touch()
    later = finished_job(rmgr, "echo", "later")
    log = Path(rmgr.show(later)["output"])
    rmgr("stop")
    replace_database(rmgr, "saved.db")

    assert "(2) are now held" in rmgr("start").err
    assert finished_job(rmgr, "echo", "new") == later + 1
    assert states(rmgr) == {retried: "held", waiting: "held", later + 1: "succeeded"}
    assert log.read_text() == "later\n"
    assert (rmgr.work / "marks").read_text() == "1\n2\n"
    # Nothing is known of it, so it must not pass for a success.
    assert rmgr.wait_for(rmgr.submit("--after", later, "true"))["state"] == "skipped"

    rmgr.write_config("[resources]\ncpus = 0\n")
    assert "held" not in rmgr("restart").err
    rmgr("release", waiting)
    rmgr("restart")
    assert rmgr.show(waiting)["state"] == "pending"


def test_a_restored_backup_is_held_to_its_watermark_again(rmgr):
    rmgr.submit("--hold", "true")
    rmgr("backup", "saved.db")
    rmgr("stop")
    replace_database(rmgr, "saved.db")
    rmgr.submit("--hold", "true")
    crash_for_good(rmgr)
    os.truncate(rmgr.home / "rmgr.db-wal", 0)
    assert_refusal(rmgr("queue", code=1), "up to id 2")


def test_a_deleted_database_goes_on_after_any_number_of_ids(rmgr):
    finished_job(rmgr, "true")
    rmgr("stop")
    replace_database(rmgr)
    lock = rmgr.home / "broker.lock"
    lock.write_text(lock.read_text().replace(f"{1:018}", f"{10**12:018}"))
    assert finished_job(rmgr, "true") == 10**12 + 1
    rmgr("restart")
    assert rmgr.submit("true") == 10**12 + 2


@pytest.mark.parametrize("harm", ["config", "damaged", "deleted"])
def test_stop_cancel_ends_jobs_whatever_is_broken(rmgr, harm):
    job = start_job(rmgr, before="setsid sleep 1000 & echo $! > pid")
    rmgr("stop")
    database = rmgr.home / "rmgr.db"
    sound = database.read_bytes()
    if harm == "config":
        rmgr.write_config("[resources\n")
    elif harm == "damaged":
        database.write_bytes(bytes(len(sound)))
    else:
        database.unlink()
    result = rmgr("stop", "--cancel", code=1 if harm == "damaged" else 0)
    assert ("no job is running now" in result.err) == (harm == "damaged")
    assert not alive(int((rmgr.work / "pid").read_text()))
    wait_until(lambda: not rmgr.processes())
    rmgr.write_config("")
    if harm != "config":
        database.write_bytes(sound)
    assert rmgr.wait_for(job)["state"] == "cancelled"


def test_an_instance_in_a_container_may_have_the_same_state_folder(rmgr):
    if rmgr.execute(["unshare", "-m", "true"], code=None).code != 0:
        pytest.skip("this user cannot make a mount namespace")
    rmgr.wait_for(rmgr.submit("sleep", 600), "running")
    # The network namespace keeps the two brokers' abstract sockets apart.
    inner = rmgr.spawn(["unshare", "-mn", "sh", "-c", f"""
        mount -t tmpfs -o mode=700 none {rmgr.home} &&
            rmgr submit sh -c 'touch started; sleep 600'
        until [ -e done ]; do sleep 0.05; done
        rmgr stop --cancel"""])
    try:
        wait_until((rmgr.work / "started").exists)
        broker = rmgr.broker_pid()
        rmgr("restart")
        assert rmgr.broker_pid() != broker
    finally:
        (rmgr.work / "done").touch()
        rmgr.finish(inner)

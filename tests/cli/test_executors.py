"""Executors and the spool: adoption, shortages, and what is left when nothing runs."""

import os
import resource
import shutil
import signal
from pathlib import Path

import pytest

from harness import alive, kill, wait_until
from job_probes import both_users, executors, parent_of, stopped, until_exists, written_pid

COUNTED = "echo run >> runs; echo $$ > first; "


def runs(rmgr):
    return len((rmgr.work / "runs").read_text().split())


def journal_of(executor):
    return Path(os.readlink(f"/proc/{executor}/fd/4"))


def test_a_result_waits_in_the_journal_while_nothing_of_ours_runs(rmgr):
    job = rmgr.submit("--shell", COUNTED + until_exists("go") + "; exit 5")
    written_pid(rmgr, "first")
    rmgr("stop")
    (rmgr.work / "go").touch()
    wait_until(lambda: not rmgr.processes())
    assert (rmgr.wait_for(job)["exit_code"], runs(rmgr)) == (5, 1)


@both_users
def test_what_an_executor_left_while_there_was_no_worker_is_ended(rmgr, user):
    job = rmgr.submit("--shell", "setsid sleep 1000 & echo $! > stray; " + COUNTED + "wait")
    first, stray = written_pid(rmgr, "first"), written_pid(rmgr, "stray")
    rmgr("stop")
    kill(parent_of(first))
    assert alive(stray)
    assert rmgr.wait_for(job)["reason"] == "lost"
    assert not alive(stray) and runs(rmgr) == 1


def test_an_executor_told_to_end_gives_its_job_the_grace(rmgr):
    job = rmgr.submit("--shell", "trap 'exit 3' TERM; " + COUNTED + "sleep 1000 & wait")
    kill(parent_of(written_pid(rmgr, "first")), signal.SIGTERM)
    record = rmgr.wait_for(job)
    assert (record["reason"], record["exit_code"]) == ("lost", 3)


@pytest.mark.parametrize("content", [b"", b"garbage\n"])
def test_a_damaged_journal_neither_blocks_the_start_nor_repeats_its_job(rmgr, content):
    job = rmgr.submit("--shell", COUNTED + "exec sleep 1000")
    executor = parent_of(written_pid(rmgr, "first"))
    journal = journal_of(executor)
    rmgr("stop")
    kill(executor)
    journal.write_bytes(content)
    assert rmgr.wait_for(job)["reason"] == "lost"
    assert rmgr.wait_for(rmgr.submit("true"))["state"] == "succeeded"
    assert runs(rmgr) == 1


def test_a_job_from_an_earlier_boot_is_lost_and_says_so(rmgr):
    job = rmgr.submit("--shell", COUNTED + "exec sleep 1000")
    executor = parent_of(written_pid(rmgr, "first"))
    journal = journal_of(executor)
    rmgr("stop")
    kill(executor)
    boot = Path("/proc/sys/kernel/random/boot_id").read_bytes().strip()
    with open(journal, "r+b") as file:
        header = file.readline().strip().partition(b" ")[2].replace(boot, boot[::-1])
        checksum = 0xCBF29CE484222325
        for byte in header:
            checksum = (checksum ^ byte) * 0x100000001B3 % 2**64
        file.seek(0)
        file.write(b"%016x %s" % (checksum, header))
    record = rmgr.wait_for(job)
    assert record["reason"] == "lost" and "rebooted" in record["detail"]


def test_a_stopped_executor_does_not_block_a_new_worker_or_lose_its_job(rmgr):
    rmgr.write_config("[resources]\ncpus = 2\n")
    job = rmgr.submit("--shell", COUNTED + until_exists("go"))
    with stopped(parent_of(written_pid(rmgr, "first"))):
        kill(rmgr.worker_pid())
        assert rmgr.wait_for(rmgr.submit("true"))["state"] == "succeeded"
        (rmgr.work / "go").touch()
    assert (rmgr.wait_for(job)["state"], runs(rmgr)) == ("succeeded", 1)


def test_a_launch_stuck_in_a_stopped_executor_runs_once(rmgr):
    rmgr("start")
    (executor,) = executors(rmgr)
    with stopped(executor):
        job = rmgr.submit("--shell", COUNTED)
        rmgr.wait_for(job, "running")
        rmgr("restart")
        assert rmgr.wait_for(job)["state"] == "succeeded"
    wait_until(lambda: not alive(executor), "the executor to refuse its stale launch")
    assert runs(rmgr) == 1


def test_a_launch_that_a_killed_executor_never_read_goes_to_another(rmgr):
    rmgr("start")
    (executor,) = executors(rmgr)
    with stopped(executor):
        job = rmgr.submit("--shell", COUNTED)
        rmgr.wait_for(job, "running")
        kill(executor)
    assert (rmgr.wait_for(job)["state"], runs(rmgr)) == ("succeeded", 1)


def test_few_open_files_slow_launches_down_and_fail_no_job(rmgr):
    rmgr.write_config("[resources]\ncpus = 400\n")
    rmgr("start", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)))
    # Every job blocks on this lock, so that as many as possible run at once.
    flood = "rmgr submit --array 1-5000 flock -s gate true > /dev/null"
    wait_full = 'until [ "$(ls "$RM_HOME"/spool | grep -c socket)" -ge 200 ]; do sleep 0.1; done'
    rmgr.execute(["flock", "-o", "gate", "sh", "-c", f"{flood} && {wait_full}"], timeout=600)
    rmgr("wait", 1, timeout=600)
    assert rmgr.show(1)["tasks"]["succeeded"] == 5000
    assert "worker" not in rmgr.broker_log()
    wait_until(lambda: len(executors(rmgr)) <= 2, "idle executors to be dismissed")


def test_a_launch_waits_out_a_shortage_of_descriptors_and_can_be_cancelled(rmgr):
    rmgr.write_config("[resources]\ncpus = 3\n")
    rmgr.submit("--shell", COUNTED + "exec sleep 1000")
    written_pid(rmgr, "first")
    worker = rmgr.worker_pid()
    limits = resource.prlimit(worker, resource.RLIMIT_NOFILE)
    resource.prlimit(worker, resource.RLIMIT_NOFILE, (4, limits[1]))
    patient, unwanted = rmgr.submit("true"), rmgr.submit("true")
    wait_until(lambda: "Too many open files" in rmgr("show", patient).out)
    rmgr("cancel", unwanted)
    assert rmgr.wait_for(unwanted)["state"] == "cancelled"
    resource.prlimit(worker, resource.RLIMIT_NOFILE, limits)
    assert rmgr.wait_for(patient)["state"] == "succeeded"


def test_a_launch_waits_for_room_for_its_log(rmgr):
    disk = rmgr.work / "disk"
    disk.mkdir()
    # Only the instance sees this mount, which has room for one file.
    fill = f"mount -t tmpfs -o nr_inodes=2 none {disk} && touch {disk}/filler && rmgr start"
    if rmgr.execute(["unshare", "-m", "sh", "-c", fill], code=None).code != 0:
        pytest.skip("this user cannot mount a small file system")
    inside = ["nsenter", f"--mount=/proc/{rmgr.broker_pid()}/ns/mnt"]
    job = int(rmgr.execute([*inside, "rmgr", "submit", "-o", disk / "log", "true"]).out)
    wait_until(lambda: "No space left" in rmgr("show", job).out)
    os.unlink(f"/proc/{rmgr.broker_pid()}/root{disk}/filler")
    assert rmgr.wait_for(job)["state"] == "succeeded"


def test_jobs_still_start_after_the_executable_is_removed(rmgr):
    copy = Path(shutil.copy(rmgr.binary, rmgr.work / "rmgr"))
    rmgr.execute([copy, "start"])
    copy.unlink()
    for pid in [rmgr.worker_pid(), *executors(rmgr)]:
        kill(pid)
    assert rmgr.wait_for(rmgr.submit("true"))["state"] == "succeeded"


def test_an_adopted_executor_finishes_its_job_and_gets_no_other(rmgr):
    line = "echo $PPID > parent; until [ -e go ]; do sleep 0.01; done"
    job = rmgr.submit("sh", "-c", line)
    parent = rmgr.work / "parent"
    wait_until(lambda: parent.exists() and parent.read_text())
    adopted = {pid for pid, line in rmgr.processes().items() if "--role=executor" in line}
    assert int(parent.read_text()) in adopted
    rmgr("restart")
    (rmgr.work / "go").touch()
    assert rmgr.wait_for(job)["state"] == "succeeded"
    assert int(rmgr("run", "sh", "-c", "echo $PPID").out) not in adopted
    wait_until(lambda: not adopted & rmgr.processes().keys())


def test_a_pause_is_left_out_of_the_time_limit(rmgr):
    rmgr.write_config("[resources]\ncpus = 2\n")
    paused = rmgr.submit("--time", "3s", "--shell", COUNTED + until_exists("go"))
    rmgr.wait_for(paused, "running")
    rmgr("pause", paused)
    # A later job with the same limit serves as the clock.
    assert rmgr.wait_for(rmgr.submit("--time", "3s", "sleep", "1000"))["reason"] == "timeout"
    (rmgr.work / "go").touch()
    rmgr("resume", paused)
    assert rmgr.wait_for(paused)["state"] == "succeeded"


def test_cancel_hangs_up_a_terminal_so_that_a_shell_ends_without_the_grace(rmgr):
    rmgr.write_config('[limits]\ngrace = "1h"\n')
    ours, theirs = os.openpty()
    with open(ours, "wb", buffering=0) as keyboard, open(theirs) as terminal:
        ends = dict(stdin=terminal, stdout=terminal, stderr=terminal)
        rmgr.popen("run", "bash", "--norc", start_new_session=True, **ends)
        keyboard.write(b"[ -t 0 ] && echo $$ > first\n")
        written_pid(rmgr, "first")
        rmgr("cancel", 1)
        assert rmgr.wait_for(1)["state"] == "cancelled"


def test_a_cancelled_job_is_not_held_up_by_output_that_nobody_takes(rmgr):
    rmgr.write_config('[limits]\ngrace = "1h"\n')
    # The sleeper gives the sign: one that is still being forked could miss the signal.
    sleeper = "sh -c 'echo $$ > first; exec sleep 1000' & wait"
    script = f"trap 'head -c 9M /dev/zero; exit 4' TERM; {sleeper}"
    client = rmgr.popen("run", "--shell", script)
    written_pid(rmgr, "first")
    with stopped(client.pid):
        rmgr("cancel", 1)
        assert rmgr.wait_for(1)["exit_code"] == 4

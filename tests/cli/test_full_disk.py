"""A full disk refuses new jobs, loses nothing, and needs no help once there is room."""

import contextlib
import os
import resource
import subprocess

import pytest
from everyday import start_job, until
from harness import alive, kill, wait_until


def submit_until_refused(rmgr):
    """The log may have room left for a few. Returns the ids that were printed, and the refusal."""
    ids = []
    for _ in range(500):
        padding = f"PAD={os.urandom(9000).hex()}"
        result = rmgr("submit", "--hold", "--env", padding, "true", code=None)
        if result.code != 0:
            assert (result.code, result.out, result.err.count("\n")) == (1, "", 1)
            return ids, result.err
        ids.append(int(result.out))
    raise AssertionError("never refused")


def live_through(rmgr, fill, free):
    rmgr.write_config("[resources]\ncpus = 2\n")
    ending = rmgr.submit("--shell", f"touch on; {until('go')}; touch off; exit 4")
    runaway = rmgr.submit("--shell", "trap 'touch term; exit' TERM; touch away; sleep 1000 & wait")
    waiting = rmgr.submit("echo", "at last")
    wait_until(lambda: (rmgr.work / "on").exists() and (rmgr.work / "away").exists())

    fill()
    accepted, refusal = submit_until_refused(rmgr)
    assert rmgr.status()["storage_problem"]
    (rmgr.work / "go").touch()
    rmgr("cancel", runaway, code=None)
    wait_until(lambda: (rmgr.work / "off").exists() and (rmgr.work / "term").exists())
    assert "can write to its disk" in rmgr("why", waiting).out
    assert "can write to its disk" in rmgr.show(waiting)["detail"]
    assert set(accepted) <= {job["id"] for job in rmgr("queue", "--json").json()}

    free()
    wait_until(lambda: rmgr.status()["storage_problem"] is None)
    rmgr("wait", waiting)
    assert rmgr.logs(waiting) == "at last\n"
    assert rmgr.show(ending)["exit_code"] == 4
    assert rmgr.wait_for(runaway)["state"] == "cancelled"
    kill(rmgr.broker_pid())
    assert [job["id"] for job in rmgr("queue", "--json").json()] == accepted
    assert rmgr.submit("true") == max(accepted, default=waiting) + 1
    return refusal


def limit_files(rmgr, size=resource.RLIM_INFINITY):
    resource.prlimit(rmgr.broker_pid(), resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def test_stop_cancel_ends_jobs_and_the_broker_though_nothing_can_be_stored(rmgr):
    job = start_job(rmgr, before="echo $$ > pid")
    broker = rmgr.broker_pid()
    limit_files(rmgr, 1)
    assert "no job is running now" in rmgr("stop", "--cancel", code=1).err
    assert not alive(broker) and not alive(int((rmgr.work / "pid").read_text()))
    assert rmgr.wait_for(job)["state"] == "cancelled"


def test_a_limit_on_file_size_below_the_reserve_does_no_harm(rmgr):
    rmgr.execute(["prlimit", "--fsize=1000000", "rmgr", "start"])
    rmgr("run", "sleep", "0.3")  # the reserve is tried for meanwhile
    assert rmgr("run", "echo", "fine").out == "fine\n"
    assert rmgr.status()["storage_problem"] is None


def test_writes_that_fail(rmgr):
    refusal = live_through(rmgr, lambda: limit_files(rmgr, 1), lambda: limit_files(rmgr))
    assert "rmgr.db" in refusal


@pytest.fixture
def small_disk(rmgr):
    if os.geteuid() != 0:
        pytest.skip("mounting a small file system needs root")
    mount = ["mount", "-t", "tmpfs", "-o", "size=4m,mode=700", "none"]
    subprocess.run([*mount, rmgr.home], check=True)
    yield rmgr.home / "filler"
    (rmgr.home / "filler").unlink(missing_ok=True)
    rmgr("stop", "--cancel", code=None)
    subprocess.run(["umount", "--lazy", rmgr.home], check=True)


def fill_up(filler):
    with contextlib.suppress(OSError), filler.open("wb", buffering=0) as file:
        while file.write(bytes(4096)):
            pass


@pytest.mark.slow
def test_a_disk_that_is_really_full(rmgr, small_disk):
    refusal = live_through(rmgr, lambda: fill_up(small_disk), small_disk.unlink)
    assert "the disk is full" in refusal


@pytest.mark.slow
def test_the_job_that_fills_the_disk_can_be_cancelled_and_pruned(rmgr, small_disk):
    rmgr.write_config("[limits]\nlog_size = 0\n")
    for _ in range(2):  # the reserve is taken again
        held = rmgr.submit("--hold", "true")
        job = rmgr.submit("yes")
        wait_until(lambda: "No space left" in (rmgr.show(job)["detail"] or ""))
        rmgr("cancel", job)
        rmgr("wait", job, code=1)
        accepted, refusal = submit_until_refused(rmgr)
        assert "the disk is full" in refusal
        rmgr("cancel", held, *accepted)
        assert rmgr("prune", "--all", "--json").json() == {"ids": [held, job, *accepted]}
        wait_until(lambda: rmgr.status()["storage_problem"] is None)
    assert rmgr("run", "echo", "fine").out == "fine\n"


@pytest.mark.slow
def test_stop_cancel_works_while_a_job_takes_every_free_block(rmgr, small_disk):
    rmgr.write_config("[limits]\nlog_size = 0\n")
    jobs = [rmgr.submit("--hold", "true"), rmgr.submit("--shell", "while :; do yes; done")]
    submit_until_refused(rmgr)
    rmgr("stop", "--cancel")
    assert not rmgr.processes()
    for log in (rmgr.home / "logs").glob("*/*"):
        log.unlink()
    assert [rmgr.show(job)["state"] for job in jobs] == ["cancelled", "cancelled"]


@pytest.mark.slow
def test_a_disk_with_no_room_for_the_reserve_still_takes_jobs(rmgr, small_disk):
    small_disk.write_bytes(bytes(3 << 20))
    assert rmgr("run", "echo", "fine").out == "fine\n"


@pytest.mark.slow
@pytest.mark.parametrize("history", ["new", "stopped", "crashed"])
def test_starting_on_a_full_disk(rmgr, small_disk, history):
    held = [] if history == "new" else [rmgr.submit("--hold", "true")]
    if held:
        rmgr("stop") if history == "stopped" else kill(rmgr.broker_pid())
    fill_up(small_disk)
    accepted, refusal = submit_until_refused(rmgr)
    assert "free some space" in refusal
    small_disk.unlink()
    wait_until(lambda: rmgr("run", "true", code=None).code == 0)
    assert [job["id"] for job in rmgr("queue", "--json").json()] == held + accepted

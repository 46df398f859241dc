"""A full disk refuses new jobs, loses nothing, and needs no help once there is room."""

import contextlib
import os
import resource
import subprocess

import pytest
from harness import kill, wait_until


def submit_until_refused(rmgr):
    """The log may have room left for a few. Returns the ids that were printed, and the refusal."""
    ids = []
    for _ in range(500):
        result = rmgr("submit", "--hold", "--env", f"PAD={os.urandom(9000).hex()}", "true", code=None)
        if result.code != 0:
            assert (result.code, result.out, result.err.count("\n")) == (1, "", 1)
            return ids, result.err
        ids.append(int(result.out))
    raise AssertionError("never refused")


def live_through(rmgr, fill, free):
    rmgr.write_config("[resources]\ncpus = 2\n")
    ending = rmgr.submit("--shell", "touch on; until [ -e go ]; do sleep 0.01; done; touch off; exit 4")
    runaway = rmgr.submit("--shell", "trap 'touch term; exit' TERM; touch away; sleep 1000 & wait")
    waiting = rmgr.submit("echo", "at last")
    wait_until(lambda: (rmgr.work / "on").exists() and (rmgr.work / "away").exists())

    fill()
    accepted, refusal = submit_until_refused(rmgr)
    assert rmgr.status()["storage_problem"]
    (rmgr.work / "go").touch()
    rmgr("cancel", runaway, code=None)
    wait_until(lambda: (rmgr.work / "off").exists() and (rmgr.work / "term").exists())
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


def test_writes_that_fail(rmgr):
    def limit_files(size):
        resource.prlimit(rmgr.broker_pid(), resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    refusal = live_through(rmgr, lambda: limit_files(1), lambda: limit_files(resource.RLIM_INFINITY))
    assert "rmgr.db" in refusal


@pytest.fixture
def small_disk(rmgr):
    if os.geteuid() != 0:
        pytest.skip("mounting a small file system needs root")
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m,mode=700", "none", rmgr.home], check=True)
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
@pytest.mark.parametrize("history", ["new", "stopped", "crashed"])
def test_starting_on_a_full_disk(rmgr, small_disk, history):
    held = [] if history == "new" else [rmgr.submit("--hold", "true")]
    if held:
        rmgr("stop") if history == "stopped" else kill(rmgr.broker_pid())
    fill_up(small_disk)
    accepted, refusal = submit_until_refused(rmgr)
    assert "free some space" in refusal
    small_disk.unlink()
    assert rmgr("run", "echo", "fine").out == "fine\n"
    assert [job["id"] for job in rmgr("queue", "--json").json()] == held + accepted

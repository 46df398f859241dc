"""Who is killed when the machine, here a cgroup around the instance, runs out of memory."""

from pathlib import Path

import pytest
from harness import alive, wait_until
from job_probes import both_users, cgroup_folders, executors, require, until_exists


def holding(size, name):
    """Takes that much memory, makes the file `name`, and keeps the memory until `end` exists."""
    return (
        f"dd if=/dev/zero bs={size} count=1 2>/dev/null | "
        f"(head -c1 > {name}.new; mv {name}.new {name}; {until_exists('end')}; cat >/dev/null)"
    )


@pytest.fixture
def small_machine(rmgr, new_rmgr):
    """The broker runs as a job of another instance, which gives it a cgroup of 400M."""
    outer = new_rmgr()
    require(outer, "memory")
    rmgr.write_config("[resources]\ncpus = 4\n")
    home = f"RM_HOME={rmgr.home}"
    # As in Slurm's dialect, the kernel then kills only the process that it chooses.
    outer("sbatch", "--mem=400M", "--wrap", f"exec choom -n 0 -- env {home} rmgr broker")
    wait_until((rmgr.home / "socket").exists)
    require(rmgr, "memory")
    return rmgr


def start_holding(rmgr, size, name, *options):
    job = rmgr.submit(*options, "sh", "-c", holding(size, name))
    wait_until((rmgr.work / name).exists)
    return job


@pytest.mark.parametrize("count, size", [(1, "250M"), (100, "3M")])
def test_a_job_that_booked_nothing_goes_first(small_machine, count, size):
    rmgr = small_machine
    booked = start_holding(rmgr, "200M", "booked", "--mem", "250M")
    own = [rmgr.broker_pid(), rmgr.worker_pid(), *executors(rmgr)]
    one = f"dd if=/dev/zero bs={size} count=1 2>/dev/null | sleep 1000"
    job = rmgr.wait_for(rmgr.submit("sh", "-c", f"for n in $(seq {count}); do {one} & done; wait"))
    assert job["reason"] == "out_of_memory" and "ran out of memory" in job["detail"]
    assert all(map(alive, own))
    (rmgr.work / "end").touch()
    assert rmgr.wait_for(booked)["state"] == "succeeded"


def test_a_job_killed_within_its_booking_is_not_told_to_ask_for_more(small_machine):
    rmgr = small_machine
    booked = start_holding(rmgr, "235M", "booked", "--mem", "250M")
    # Memory that is in no process and outside the queue, as that of another program would be.
    folder = next(iter(cgroup_folders(rmgr.broker_pid()).values()))
    filler = Path("/dev/shm", rmgr.folder.name)
    procs = (cgroup_folders(rmgr.broker_pid()).get("memory") or folder) / "cgroup.procs"
    try:
        rmgr.execute(["sh", "-c", f"echo $$ > {procs}; head -c 200M /dev/zero > {filler}"])
    finally:
        filler.unlink(missing_ok=True)
    assert rmgr.wait_for(booked)["reason"] == "out_of_memory"
    shown = rmgr("show", booked).out
    assert "stayed within its --mem" in shown and "ask for more" not in shown


@both_users
def test_the_order_needs_no_privilege(rmgr, user):
    def adjustment(*options):
        return int(rmgr("run", *options, "cat", "/proc/self/oom_score_adj").out)

    unbooked, booked = adjustment(), adjustment("--mem", "100M")
    for pid in (rmgr.broker_pid(), rmgr.worker_pid(), *executors(rmgr)):
        assert int(Path(f"/proc/{pid}/oom_score_adj").read_text()) < booked < unbooked


def test_in_slurms_dialect_only_the_kernels_choice_is_killed(rmgr):
    require(rmgr, "memory")
    line = "dd if=/dev/zero of=/dev/null bs=200M count=1; code=$?; sleep 1; echo $code > code"
    job = int(rmgr("sbatch", "--parsable", "--mem=64M", "--wrap", line).out)
    assert rmgr.wait_for(job)["reason"] == "out_of_memory"
    assert (rmgr.work / "code").read_text() == "137\n"

"""The CPUs and memory nodes that jobs really get. tests/vm repeats this on two sockets."""

import os
from pathlib import Path

import pytest

from harness import kill, wait_until
from job_probes import both_users, cgroup_folders, status_of, unenforced, written_pid

CPUS = os.sched_getaffinity(0)
needs_two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="there is only one CPU")
THREADED = """import os, threading, time
threading.Thread(target=time.sleep, args=[1000]).start()
os.system("echo $PPID > first; echo $$ > child; exec setsid sleep 1000")"""


def numbers(text):
    ranges = [part.split("-") for part in text.split(",") if part]
    return {n for ends in ranges for n in range(int(ends[0]), int(ends[-1]) + 1)}


def allowed(pid, kind="Cpus"):
    return numbers(status_of(pid)[f"{kind}_allowed_list"])


def sleeping(rmgr, name, *options):
    """Starts a job, and returns its id, its process and what `show` says that it has."""
    job = rmgr.submit(*options, "--shell", f"echo $$ > {name}; exec sleep 1000")
    pid = written_pid(rmgr, name)
    return job, pid, rmgr.show(job)["allocation"][0]


def end(rmgr, job):
    rmgr("cancel", job)
    rmgr.wait_for(job)


def siblings(cpu, unit):
    """The CPUs that the kernel puts in the same unit, or None if it has no such unit."""
    folder = Path(f"/sys/devices/system/cpu/cpu{cpu}")
    if unit == "thread":
        return {cpu}
    if unit == "numa":
        files = [node / "cpulist" for node in folder.glob("node[0-9]*")]
    elif unit in ("l2", "l3"):
        caches = [each for each in folder.glob("cache/index*") if each.is_dir()]
        caches = [each for each in caches if (each / "level").read_text().strip() == unit[1]]
        files = [cache / "shared_cpu_list" for cache in caches]
    else:
        files = list(folder.glob(f"topology/{unit.replace('socket', 'package')}_cpus_list"))
    return numbers(files[0].read_text().strip()) & CPUS if files else None


@both_users
def test_a_job_gets_the_cpus_and_memory_nodes_that_it_was_promised(rmgr, user):
    by_cpuset = "pinning" not in unenforced(rmgr)
    for unit in ("thread", "core", "l2", "l3", "die", "numa", "socket"):
        if siblings(min(CPUS), unit) is None:
            continue
        job, pid, promise = sleeping(rmgr, unit, "--bind", unit)
        cpus, nodes = numbers(promise["pinned_cpus"]), numbers(promise["memory_nodes"])
        assert allowed(pid) == cpus == siblings(min(cpus), unit), unit
        local = Path(f"/sys/devices/system/cpu/cpu{min(cpus)}").glob("node[0-9]*")
        assert {int(node.name[4:]) for node in local} <= (nodes or allowed(pid, "Mems"))
        if by_cpuset:
            assert allowed(pid, "Mems") == (nodes or allowed("self", "Mems"))
            os.sched_setaffinity(pid, CPUS)
            assert allowed(pid) == cpus
        elif nodes:
            policy = Path(f"/proc/{pid}/numa_maps").read_text().split()[1]
            assert policy in (f"bind:{promise['memory_nodes']}", "default")  # if forbidden
        end(rmgr, job)
    _, pid, _ = sleeping(rmgr, "ordinary")
    assert (allowed(pid), allowed(pid, "Mems")) == (CPUS, allowed("self", "Mems"))


@both_users
@needs_two_cpus
def test_running_jobs_leave_pinned_cpus_first_and_are_let_back(rmgr, user):
    rmgr.submit("python3", "-c", THREADED)
    child, first = written_pid(rmgr, "child"), written_pid(rmgr, "first")
    threads = [child, *os.listdir(f"/proc/{first}/task")]
    assert len(threads) == 3 and "cpuset" not in cgroup_folders(first)
    for _ in range(2):
        files = [f"/proc/{thread}/status" for thread in ["self", *threads]]
        lines = rmgr("run", "--bind", "thread", "grep", "-h", "Cpus_allowed_list", *files).out
        pinned, *others = [numbers(line.split()[1]) for line in lines.splitlines()]
        assert len(pinned) == 1 and others == [CPUS - pinned] * 3
        wait_until(lambda: all(allowed(thread) == CPUS for thread in threads))


@both_users
@needs_two_cpus
def test_a_later_job_is_kept_off_pinned_cpus_across_a_restart(rmgr, user):
    job, pinned, _ = sleeping(rmgr, "pinned", "--bind", "thread")
    taken = allowed(pinned)
    _, pid, _ = sleeping(rmgr, "later")
    assert allowed(pid) == CPUS - taken
    rmgr("restart")
    assert allowed(pinned) == taken
    end(rmgr, job)
    wait_until(lambda: allowed(pid) == CPUS)


@both_users
@needs_two_cpus
def test_jobs_stay_within_the_broker_s_affinity(rmgr, user):
    one = {max(CPUS)}
    rmgr("start", preexec_fn=lambda: os.sched_setaffinity(0, one))
    for name, options in (("first", []), ("pinned", ["--exclusive"]), ("last", [])):
        job, pid, _ = sleeping(rmgr, name, *options)
        assert allowed(pid) == one
        end(rmgr, job)
    kill(rmgr.broker_pid())
    assert allowed(sleeping(rmgr, "after-a-crash")[1]) == one


def test_another_machine_s_topology_is_booked_but_not_pinned(rmgr):
    rmgr("start", env={"HWLOC_SYNTHETIC": "pack:2 numa:1 core:512 pu:2"})
    status = rmgr.status()
    assert status["workers"][0]["cpus"] == 2048
    assert any("not pinned" in each["problem"] for each in status["not_enforced"])
    _, pid, promise = sleeping(rmgr, "first", "--bind", "socket")
    assert len(numbers(promise["pinned_cpus"])) == 1024 and allowed(pid) == CPUS

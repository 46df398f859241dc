"""Weights, quotas, CPU time, warnings and the cap on processes. tests/vm repeats some on v2."""

import os

import pytest

from harness import alive, wait_until
from job_probes import both_users, cgroup_folders, require, until_exists, written_pid

SPIN = "(while :; do :; done) & "


def spinning(rmgr, name, processes, *options):
    job = rmgr.submit(*options, "--shell", f"{SPIN * processes} echo $$ > {name}; wait")
    return job, written_pid(rmgr, name)


def cpu_time(rmgr, job):
    return rmgr.show(job)["usage"]["cpu_s"]


def quota_of(pid):
    """In CPUs, or None."""
    for folder in cgroup_folders(pid).values():
        for file in (folder / "cpu.max", folder / "cpu.cfs_quota_us"):
            if file.exists():
                quota = file.read_text().split()[0]
                return None if quota in ("max", "-1") else int(quota) / 100_000
    raise AssertionError(f"{pid} is in no cgroup with the cpu controller")


def test_soft_limits_share_a_cpu_by_what_was_asked_not_by_processes(rmgr):
    rmgr.write_config("[resources]\ncpus = 4\n")
    one = {min(os.sched_getaffinity(0))}
    rmgr("start", preexec_fn=lambda: os.sched_setaffinity(0, one))
    require(rmgr, "cpu_limit")
    greedy, _ = spinning(rmgr, "greedy", 4, "--cpus", 1)
    large, _ = spinning(rmgr, "large", 1, "--cpus", 3)
    before = cpu_time(rmgr, greedy), cpu_time(rmgr, large)
    wait_until(lambda: cpu_time(rmgr, large) > before[1] + 1.5)
    # 3 is right; with no weights it would be 1/4, or 1 where each session has a share.
    assert 2 < (cpu_time(rmgr, large) - before[1]) / (cpu_time(rmgr, greedy) - before[0]) < 4.5


def test_a_hard_limit_leaves_idle_cpus_idle(rmgr):
    require(rmgr, "cpu_limit")
    job, pid = spinning(rmgr, "first", 4, "--cpu-limit", "hard")
    assert quota_of(pid) == 1
    wait_until(lambda: cpu_time(rmgr, job) > 1.5)
    usage = rmgr.show(job)["usage"]
    assert usage["cpu_s"] < usage["run_s"] + 0.3


def test_a_quota_is_not_left_to_the_next_job(rmgr):
    require(rmgr, "cpu_limit")
    rmgr("run", "--cpu-limit", "hard", "true")
    assert quota_of(spinning(rmgr, "first", 1)[1]) is None


@both_users
def test_cpu_time_counts_every_process_and_not_sleep(rmgr, user):
    rmgr.write_config("[resources]\ncpus = 2\n")
    sleeper = rmgr.submit("--cpu-time", "1s", "sleep", "1000")
    # No one process lasts, and each is reaped by its parent.
    brief = "sh -c 'i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done'"
    script = f"trap 'echo warned; exit 0' TERM; while :; do {brief}; done"
    job = rmgr.wait_for(rmgr.submit("--cpu-time", "2s", "--shell", script))
    assert (job["state"], job["reason"], job["exit_code"]) == ("failed", "cpu_time", 0)
    assert job["usage"]["cpu_s"] >= 2 and "warned" in rmgr.logs(job["id"])
    assert rmgr.show(sleeper)["state"] == "running"


def test_the_cpu_budget_is_the_time_limit_times_the_cpus(rmgr):
    rmgr.write_config("[resources]\ncpus = 2\n[limits]\ncpu_budget = true\n")
    job = rmgr.submit("--cpus", 2, "--time", "1h", "sleep", "1000")
    assert rmgr.wait_for(job, "running")["limits"]["cpu_time_s"] == 7200


WARNED = """
trap 'echo first >> warnings' USR1
sh -c 'trap "echo child >> warnings" USR1; while :; do sleep 0.02; done' &
echo $$ > first
while :; do sleep 0.02; done
"""


@both_users
def test_the_warning_comes_once_and_again_after_an_extension(rmgr, user):
    warnings = rmgr.work / "warnings"
    warnings.touch()
    job = rmgr.submit("--time", "3h", "--warn", "USR1@1h", "--shell", WARNED)
    written_pid(rmgr, "first")
    for count in (1, 2):
        assert warnings.read_text() == "first\n" * (count - 1)
        soon = int(rmgr.show(job)["usage"]["run_s"]) + 3600 + 2
        rmgr("edit", job, "--time", f"{soon}s")
        wait_until(lambda: warnings.read_text() == "first\n" * count, "the warning")
        assert rmgr.show(job)["usage"]["run_s"] >= soon - 3600
        rmgr("edit", job, "--time", "3h")
    assert rmgr.show(job)["state"] == "running"


def test_edit_moves_the_time_limit_of_a_running_job_both_ways(rmgr):
    rmgr.write_config("[resources]\ncpus = 2\n")
    job = rmgr.submit("--time", "4s", "sleep", "1000")
    rmgr.wait_for(job, "running")
    rmgr("edit", job, "--time", "1h")
    rmgr("restart")
    # A later job with the first limit serves as the clock.
    assert rmgr.wait_for(rmgr.submit("--time", "4s", "sleep", "1000"))["reason"] == "timeout"
    assert rmgr.show(job)["state"] == "running"
    rmgr("edit", job, "--time", "1s")
    assert rmgr.wait_for(job)["reason"] == "timeout"


def test_a_fork_loop_is_contained_and_cancel_ends_it(rmgr):
    rmgr.write_config('[resources]\ncpus = 2\n[limits]\nprocesses = 40\ngrace = "200ms"\n')
    require(rmgr, "processes")
    # It stops at 256 processes by itself, so that a missing cap harms nothing.
    loop = """import os, time
for _ in range(8):
    try: os.fork()
    except OSError: open("refused", "w")
time.sleep(1000)"""
    script = 'echo $$ > first; trap "" TERM; exec python3 -c "$0"'
    job = rmgr.submit("sh", "-c", script, loop)
    folder = next(iter(cgroup_folders(written_pid(rmgr, "first")).values()))
    wait_until((rmgr.work / "refused").exists)
    pids = (folder / "cgroup.procs").read_text().split()
    assert 20 < len(pids) <= 40
    rmgr("run", "true")
    rmgr("cancel", job)
    assert rmgr.wait_for(job)["state"] == "cancelled"
    assert not any(map(alive, pids))


def test_only_the_job_that_reached_the_cap_on_processes_is_told_so(rmgr):
    rmgr.write_config("[limits]\nprocesses = 5\n")
    require(rmgr, "processes")
    job = rmgr.wait_for(rmgr.submit("sh", "-c", "true | sleep 9 | cat | cat | cat | cat | cat"))
    assert job["state"] == "failed" and "limit of 5 processes" in job["detail"]
    assert rmgr.wait_for(rmgr.submit("false"))["detail"] is None


@both_users
@pytest.mark.parametrize("size", ["1", "30M"])
def test_the_peak_of_a_brief_job_is_its_own(rmgr, user, size):
    job = rmgr.submit("dd", "if=/dev/zero", "of=/dev/null", f"bs={size}", "count=1")
    peak = rmgr.wait_for(job)["usage"]["peak_memory_bytes"] / (1 << 20)
    assert 0 < peak < 2 if size == "1" else 30 <= peak < 36


@both_users
def test_the_peak_leaves_out_a_mapped_file(rmgr, user):
    with open(rmgr.work / "large", "wb") as large:
        large.truncate(200 << 20)
    read = f"""import mmap, os
data = mmap.mmap(os.open("large", os.O_RDONLY), 0, prot=mmap.PROT_READ)
sum(data[::4096])
os.system("echo $$ > first; {until_exists('go')}")"""
    job = rmgr.submit("python3", "-c", read)
    written_pid(rmgr, "first")
    rmgr.show(job)  # takes a sample
    (rmgr.work / "go").touch()
    assert rmgr.wait_for(job)["usage"]["peak_memory_bytes"] < 50 << 20

"""Limits, measurement and cgroups. tests/vm runs this file again under pure cgroup v2."""

import os
import signal
from pathlib import Path

import pytest

from harness import alive, kill, stat_of, wait_until
from job_probes import (
    both_users,
    cgroup_folders,
    parent_of,
    require,
    unenforced,
    until_exists,
    written_pid,
)

MIB = 1 << 20
TAKE_100M = "dd if=/dev/zero of=/dev/null bs=100M count=1"
# Each process leaves its pid in a file, and escapes in another way.
SCATTER = """
sh -c 'echo $$ > child; exec sleep 1000' &
setsid sh -c 'echo $$ > session; exec sleep 1000' &
(setsid env -i sh -c 'trap "" TERM HUP; echo $$ > daemon; exec sleep 1000' &)
echo $$ > first
"""


def scattered(rmgr):
    return [written_pid(rmgr, name) for name in ("first", "child", "session", "daemon")]


def outcome(job):
    return job["state"], job["reason"], job["exit_code"], job["signal"]


def test_a_job_over_its_memory_is_killed(rmgr):
    require(rmgr, "memory")
    job = rmgr.wait_for(rmgr.submit("--mem", "32M", *TAKE_100M.split()))
    assert outcome(job) == ("failed", "out_of_memory", None, 9)
    assert job["usage"]["peak_memory_bytes"] == 32 * MIB
    # Neither the kill nor the limit is left for the next job.
    assert rmgr.wait_for(rmgr.submit("--shell", TAKE_100M))["state"] == "succeeded"


@pytest.mark.parametrize("afterwards", ["exit 0", "sleep 1000"])
def test_a_child_over_the_limit_ends_the_whole_job(rmgr, afterwards):
    require(rmgr, "memory")
    job = rmgr.wait_for(rmgr.submit("--mem", "32M", "--shell", f"{TAKE_100M}; {afterwards}"))
    assert (job["state"], job["reason"]) == ("failed", "out_of_memory")


def test_each_job_gets_its_own_limit_in_a_reused_executor(rmgr):
    require(rmgr, "memory")
    for limit, reason in [("200M", None), ("32M", "out_of_memory"), ("200M", None)]:
        assert rmgr.wait_for(rmgr.submit("--mem", limit, "--shell", TAKE_100M))["reason"] == reason


def test_file_cache_neither_kills_nor_counts(rmgr):
    require(rmgr, "memory")
    # Reading a hole fills the cache, and needs no disk.
    with open(rmgr.work / "large", "wb") as large:
        large.truncate(300 * MIB)
    job = rmgr.wait_for(rmgr.submit("--mem", "64M", "--shell", "cat large > /dev/null"))
    assert job["state"] == "succeeded"
    assert job["usage"]["peak_memory_bytes"] < 32 * MIB


def test_the_peak_adds_up_the_processes(rmgr):
    require(rmgr, "memory")
    hold = "dd if=/dev/zero bs=40M count=1 | (head -c1 > {}; sleep 1000) &"
    job = rmgr.submit("--shell", f"{hold.format('a')} {hold.format('b')} wait")
    files = [rmgr.work / "a", rmgr.work / "b"]
    wait_until(lambda: all(file.exists() and file.stat().st_size for file in files))
    rmgr("cancel", job)
    assert 75 * MIB < rmgr.wait_for(job)["usage"]["peak_memory_bytes"] < 120 * MIB


def test_shared_memory_left_behind_is_not_charged_to_the_next_job(rmgr):
    require(rmgr, "memory")
    left = Path("/dev/shm", rmgr.folder.name)
    try:
        for command in (f"head -c 40M /dev/zero > {left}", TAKE_100M.replace("100M", "40M")):
            job = rmgr.wait_for(rmgr.submit("--mem", "64M", "--shell", command))
            assert job["state"] == "succeeded"
    finally:
        left.unlink(missing_ok=True)


@both_users
def test_usage_is_each_job_s_own(rmgr, user):
    unenforced(rmgr)
    # A second by the kernel's exact clock. `ulimit -t` goes by ticks, which a busy machine skews.
    spin = "python3 -c 'import time\nwhile time.process_time() < 1: pass'"
    busy = rmgr.wait_for(rmgr.submit("--shell", f"{TAKE_100M}; {spin}"))["usage"]
    idle = rmgr.wait_for(rmgr.submit("true"))["usage"]
    assert busy["cpu_s"] > 0.9 and busy["peak_memory_bytes"] >= 100 * MIB
    assert idle["cpu_s"] < busy["cpu_s"] / 2 and idle["peak_memory_bytes"] < 64 * MIB


@both_users
def test_the_time_limit_sends_term_and_then_kill(rmgr, user):
    rmgr.write_config('[limits]\ngrace = "1s"\n')
    script = "trap 'echo warned' TERM; while :; do sleep 1000 & wait; done"
    job = rmgr.wait_for(rmgr.submit("--time", "2s", "--shell", script))
    assert outcome(job) == ("failed", "timeout", None, 9)
    assert "warned" in rmgr.logs(job["id"])


@both_users
def test_cancel_ends_the_whole_tree(rmgr, user):
    rmgr.write_config('[limits]\ngrace = "200ms"\n')
    job = rmgr.submit("--shell", SCATTER + "wait")
    pids = scattered(rmgr)
    rmgr("cancel", job)
    assert rmgr.wait_for(job)["state"] == "cancelled"
    assert not any(map(alive, pids))


@both_users
def test_what_a_job_leaves_behind_is_gone_before_its_result(rmgr, user):
    rmgr.write_config('[limits]\ngrace = "200ms"\n')
    job = rmgr.submit("--shell", SCATTER + "sleep 0.4; " + until_exists("go"))
    pids = scattered(rmgr)
    (rmgr.work / "go").touch()
    assert outcome(rmgr.wait_for(job)) == ("succeeded", None, 0, None)
    assert not any(map(alive, pids))


def is_held(pid):
    for folder in cgroup_folders(pid).values():
        for name, sign in (("cgroup.events", "frozen 1"), ("freezer.state", "FROZEN")):
            if (folder / name).exists() and sign in (folder / name).read_text():
                return True
    return stat_of(pid)[0] == "T"


@both_users
def test_pause_holds_every_process_and_cancel_still_reaches_them(rmgr, user):
    rmgr.write_config('[limits]\ngrace = "1h"\n')
    script = "trap 'exit 7' TERM; setsid sh -c 'echo $$ > child; exec sleep 1000' & "
    job = rmgr.submit("--shell", script + "echo $$ > first; wait")
    pids = [written_pid(rmgr, "first"), written_pid(rmgr, "child")]
    for action, held in (("pause", True), ("resume", False), ("pause", True)):
        rmgr(action, job)
        wait_until(lambda: all(is_held(pid) == held for pid in pids), action)
    rmgr("cancel", job)
    assert outcome(rmgr.wait_for(job)) == ("cancelled", None, 7, None)


@both_users
def test_a_killed_executor_s_job_is_ended_and_lost(rmgr, user):
    script = "setsid sh -c 'echo $$ > child; exec sleep 1000' & echo $$ > first; wait"
    job = rmgr.submit("--shell", script)
    pids = [written_pid(rmgr, "first"), written_pid(rmgr, "child")]
    folders = cgroup_folders(pids[0]).values()
    rmgr("pause", job)
    wait_until(lambda: is_held(pids[1]))
    kill(parent_of(pids[0]))
    lost = rmgr.wait_for(job)
    assert (lost["state"], lost["reason"]) == ("failed", "lost")
    assert "executor was killed" in lost["detail"]
    assert not any(map(alive, pids))
    assert not any(folder.exists() for folder in folders)


def test_cgroups_stay_in_one_place_across_restarts_and_go_with_stop(rmgr):
    require(rmgr, "cgroup")
    parents = []
    for name in ("before", "after"):
        job = rmgr.submit("--shell", f"echo $$ > {name}; {until_exists(name + '.go')}")
        folders = cgroup_folders(written_pid(rmgr, name))
        parents.append({folder.parent for folder in folders.values()})
        (rmgr.work / f"{name}.go").touch()
        rmgr.wait_for(job)
        kill(rmgr.worker_pid())
    assert parents[0] and parents[0] == parents[1]
    rmgr.wait_for(rmgr.submit("true"))
    rmgr("stop")
    wait_until(lambda: not rmgr.processes())
    assert not any(parent.exists() for parent in parents[0])
    assert os.listdir(rmgr.home / "spool") == ["lock"]


def test_an_instance_inside_a_job_is_confined_by_it(rmgr, new_rmgr):
    require(rmgr, "memory")
    inner = new_rmgr()
    script = f"""
        export RM_HOME={inner.home}
        rmgr start
        rmgr run --mem 32M {TAKE_100M} || echo $$ > survived
        rmgr submit --shell 'echo $$ > inner; exec sleep 1000'
        sleep 1000"""
    job = rmgr.submit("--mem", "1500M", "--shell", script)
    outer = cgroup_folders(written_pid(rmgr, "survived"))
    nested = written_pid(rmgr, "inner")
    assert inner.status()["workers"][0]["memory_bytes"] == 1500 * MIB
    assert inner.show(1)["reason"] == "out_of_memory"
    rmgr("cancel", job)
    assert rmgr.wait_for(job)["state"] == "cancelled"
    assert not alive(nested)
    wait_until(lambda: not any(folder.exists() for folder in outer.values()))
    assert rmgr.wait_for(rmgr.submit("true"))["state"] == "succeeded"


def test_a_shortage_further_up_is_not_put_down_to_the_job_s_own_limit(rmgr):
    require(rmgr, "memory")
    script = f"echo $$ > first; {until_exists('go')}; {TAKE_100M}"
    job = rmgr.submit("--mem", "500M", "--shell", script)
    for folder in cgroup_folders(written_pid(rmgr, "first")).values():
        for name in ("max", "swap.max", "limit_in_bytes", "memsw.limit_in_bytes"):
            if (limit := folder.parent / f"memory.{name}").exists():
                limit.write_text(str(32 * MIB))
    (rmgr.work / "go").touch()
    record = rmgr.wait_for(job)
    assert record["reason"] == "out_of_memory" and "the machine" in record["detail"]
    assert record["usage"]["peak_memory_bytes"] < 100 * MIB


def test_a_process_slow_to_die_holds_only_its_own_job(rmgr):
    rmgr.write_config('[resources]\ncpus = 2\n[limits]\ngrace = "100ms"\n')
    job = rmgr.submit("--shell", "echo $$ > first; exec sleep 1000")
    pid = written_pid(rmgr, "first")
    freezer = cgroup_folders(pid).get("freezer")
    if not freezer:
        pytest.skip("only the v1 freezer can keep a process from dying")
    icebox = freezer.parent.parent / rmgr.folder.name.replace("rmgr", "icebox")
    icebox.mkdir()
    try:
        (icebox / "cgroup.procs").write_text(str(pid))
        (icebox / "freezer.state").write_text("FROZEN")
        rmgr("cancel", job)
        wait_until(lambda: "1 process to die after KILL" in rmgr("show", job).out)
        assert rmgr.wait_for(rmgr.submit("true"))["state"] == "succeeded"
        assert rmgr.show(job)["state"] == "running"
    finally:
        (icebox / "freezer.state").write_text("THAWED")
        kill(pid, signal.SIGKILL)
        wait_until(lambda: not (icebox / "tasks").read_text())
        icebox.rmdir()
    assert rmgr.wait_for(job)["state"] == "cancelled"


@pytest.mark.ordinary_user
def test_without_a_cgroup_jobs_run_and_status_says_what_is_missing(rmgr):
    if "cgroup" not in unenforced(rmgr):
        pytest.skip("this user can have a cgroup")
    status = rmgr.status()
    assert status["confinement"] == "none"
    topics = {"cgroup", "memory", "pause", "cpu_limit", "pinning", "processes"}
    assert topics <= {each["topic"] for each in status["not_enforced"]}
    assert all(each["remedy"] for each in status["not_enforced"])
    job = rmgr.wait_for(rmgr.submit("--mem", "32M", "--shell", TAKE_100M))
    assert job["state"] == "succeeded"
    assert job["usage"]["peak_memory_bytes"] >= 100 * MIB
    assert "--mem is booked but not enforced" in rmgr("show", job["id"]).out
    assert "--mem is booked" in rmgr("submit", "--dry-run", "--mem", "32M", "true").out
    unlimited = rmgr("show", rmgr.submit("true")).out
    assert "--cpus is booked" in unlimited and "--mem is booked" not in unlimited


def test_only_the_cpus_of_our_affinity_are_offered(rmgr):
    one = {min(os.sched_getaffinity(0))}
    rmgr("start", preexec_fn=lambda: os.sched_setaffinity(0, one))
    assert rmgr.status()["workers"][0]["cpus"] == 1

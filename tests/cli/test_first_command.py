"""The command that happens to start the broker leaves no mark on later jobs."""

import os
import stat

import pytest
from everyday import finished_job


def in_shell(rmgr, line, **options):
    return rmgr.execute(["sh", "-c", line], **options)


def test_a_job_has_its_submitter_s_niceness_and_io_priority(rmgr):
    report = "sh -c 'nice; ionice'"
    rmgr("start")
    for prefix in ("nice -n 10 ionice -c 2 -n 6", "", "nice -n 3 ionice -c 3", ""):
        expected = in_shell(rmgr, f"{prefix} {report}").out
        assert in_shell(rmgr, f"{prefix} rmgr run {report}").out == expected


@pytest.mark.parametrize("who", ["ourselves", pytest.param("", marks=pytest.mark.ordinary_user)])
def test_a_nice_start_is_undone_or_else_told(rmgr, who):
    own = os.getpriority(os.PRIO_PROCESS, 0)
    reachable = int(in_shell(rmgr, "nice -n 19 nice -n -39 nice").out)
    in_shell(rmgr, "nice -n 19 ionice -c 3 rmgr start")
    assert "idle" not in rmgr.execute(["ionice", "-p", rmgr.broker_pid()]).out
    assert "idle" not in rmgr("run", "ionice").out

    result = rmgr("run", "nice")
    assert int(result.out) == max(own, reachable)
    assert ("niceness will be" in result.err) == (reachable > own)
    topics = [shortfall["topic"] for shortfall in rmgr.status()["not_enforced"]]
    assert ("niceness" in topics) == (reachable > 0)
    rmgr("restart")
    result = rmgr("run", "nice")
    assert (int(result.out), result.err) == (own, "")


def test_the_starter_s_soft_limits_do_not_bind_the_broker(rmgr):
    in_shell(rmgr, "ulimit -S -f 100; rmgr start")
    for _ in range(10):
        rmgr.submit("--hold", "--env", f"PAD={os.urandom(20_000).hex()}", "true")
    assert rmgr("run", "sh", "-c", "ulimit -f").out == in_shell(rmgr, "ulimit -f").out


@pytest.mark.ordinary_user
def test_a_umask_applies_to_the_job_s_files_and_not_to_ours(rmgr):
    rmgr.home.rmdir()
    in_shell(rmgr, "umask 0622; rmgr submit --wait --shell 'echo hi; touch f' && rmgr backup b.db")
    assert stat.S_IMODE((rmgr.work / "f").stat().st_mode) == 0o044
    assert rmgr.logs(1) == "hi\n"
    for path in [rmgr.home, *rmgr.home.rglob("*"), rmgr.work / "b.db"]:
        assert os.access(path, os.R_OK | os.W_OK) or not path.exists(), path
    rmgr("restart")
    assert rmgr.logs(finished_job(rmgr, "echo", "next")) == "next\n"


@pytest.mark.parametrize("who", ["ourselves", pytest.param("", marks=pytest.mark.ordinary_user)])
@pytest.mark.parametrize("prefix", ["nice -n 19", "ulimit -n 100;", "ulimit -t 1000;"])
def test_the_first_command_s_niceness_and_hard_limits_bind_no_later_job(rmgr, who, prefix):
    in_shell(rmgr, f"{prefix} rmgr submit true")
    report = "nice; ulimit -n; ulimit -t"
    result = rmgr("run", "sh", "-c", report)
    assert (result.out, result.err) == (in_shell(rmgr, report).out, "")


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="there is only one CPU")
def test_only_an_explicit_start_keeps_an_instance_to_some_cpus(rmgr):
    cpus = os.sched_getaffinity(0)
    in_shell(rmgr, f"taskset -c {min(cpus)} rmgr submit true")
    assert rmgr.status()["workers"][0]["cpus"] >= len(cpus)
    assert "taskset" not in rmgr("status").out
    in_shell(rmgr, f"taskset -c {min(cpus)} rmgr restart")
    assert rmgr.status()["workers"][0]["cpus"] == 1
    assert f"only CPUs {min(cpus)} of" in rmgr("status").out

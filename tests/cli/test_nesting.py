"""`rmgr instance`, by itself and inside jobs of ours."""

import json
import os
import signal

import pytest
from harness import alive, kill, wait_until
from job_probes import both_users, cgroup_folders, require, until_exists, written_pid

SLEEPER = "rmgr submit sh -c 'echo $$ > pid; exec sleep 600'"


@pytest.fixture
def tmp(rmgr):
    rmgr.write_config('[resources]\ncpus = 2\ncounted = { licence = 3 }\n[limits]\ngrace = "20s"\n')
    rmgr.env["TMPDIR"] = rmgr.folder / "tmp"
    rmgr.env["TMPDIR"].mkdir()
    return rmgr.env["TMPDIR"]


def tree(rmgr):
    instances = rmgr("status", "--tree", "--json").json()["instances"]
    return {each["instance"]: each["status"] for each in instances if each["status"]}


@both_users
def test_it_waits_for_its_jobs_and_leaves_nothing(rmgr, tmp, user):
    script = "rmgr submit --array 1-3 sh -c 'sleep 0.2; touch done$RM_TASK_ID'; cat"
    result = rmgr("instance", "sh", "-c", script, input="typed\n")
    assert result.out == "1\ntyped\n" and len(list(rmgr.work.glob("done?"))) == 3
    assert list(tmp.iterdir()) == [] and not (rmgr.home / "rmgr.db").exists()


def test_each_failure_is_explained_once_whenever_it_came(rmgr, tmp):
    early = "rmgr wait $(rmgr submit sh -c 'echo no fuel; exit 3') 2>/dev/null"
    late = f"rmgr submit --shell '{until_exists('go')}; echo no air; exit 4'; touch go"
    said = rmgr("instance", "--shell", f"{early}; {late}", code=1).err
    assert (said.count("no fuel"), said.count("no air")) == (1, 1)


@pytest.mark.ordinary_user
def test_it_says_when_it_has_no_cgroup(rmgr, tmp):
    result = rmgr("instance", "rmgr", "status", "--json")
    assert ("by affinity" in result.err) == (result.json()["confinement"] == "none")


def test_its_exit_code(rmgr, tmp):
    rmgr("instance", "--shell", "rmgr submit true; exit 7", code=7)
    failed = rmgr("instance", "rmgr", "submit", "sh", "-c", "echo no fuel >&2; exit 3", code=1)
    assert "no fuel" in failed.err
    rmgr("instance", "--shell", "rmgr cancel $(rmgr submit sleep 600)")
    assert "cannot run nothing" in rmgr("instance", "nothing", code=127).err
    assert "not a policy" in rmgr("instance", "--policy", "best", "true", code=125).err
    assert "cannot read" in rmgr("instance", "--config", "none", "true", code=125).err
    assert list(tmp.iterdir()) == []


def test_keep_leaves_its_history_and_logs(rmgr):
    rmgr("instance", "--keep", "kept", "rmgr", "submit", "echo", "hello")
    assert rmgr("logs", "--instance", "kept", 1).out == "hello\n"
    rmgr("stop", "--instance", "kept")
    assert "not empty" in rmgr("instance", "--keep", "kept", "true", code=125).err


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_a_signal_ends_its_jobs(rmgr, tmp, number):
    instance = rmgr.popen("instance", "--shell", f"{SLEEPER}; echo $$ > command; exec sleep 600")
    pids = [written_pid(rmgr, name) for name in ("pid", "command")]
    kill(instance.pid, number)
    wait_until(lambda: not any(map(alive, pids)) and not list(tmp.iterdir()))
    assert rmgr.finish(instance, None).code in (128 + number, -signal.SIGKILL)


def test_it_owns_what_its_job_holds_under_its_own_config(rmgr, tmp):
    (rmgr.work / "inner.toml").write_text("[resources]\ncpus = 64\n[queues.quick]\npriority = 1\n")
    script = "rmgr resource list --json; rmgr run -q quick --use licence=2 true; rmgr run -c 2 true"
    words = ["--cores", 1, "--mem", "1500M", "--use", "licence=2", "rmgr", "instance"]
    result = rmgr("run", *words, "--config", "inner.toml", "sh", "-c", script, code=None)
    [node] = result.json()["nodes"]
    held = rmgr.show(1)["allocation"][0]
    assert (node["cpus"], node["memory_bytes"]) == (held["cpus"], 1500 << 20)
    assert "licence" not in result.err and (result.code == 0) == (held["cpus"] >= 2)
    assert len(rmgr("history", "--json").json()) == 1


def test_jobs_inside_are_pinned_within_their_parents_cpus(rmgr, tmp):
    show = "grep Cpus_allowed_list /proc/self/status"
    script = f"{show}; rmgr instance rmgr run --cores 1 {show}"
    for _ in os.sched_getaffinity(0):
        outer, inner = rmgr("run", "--cores", 1, "sh", "-c", script).out.splitlines()
        assert outer == inner
        rmgr("resource", "drain", "--cpus", outer.split()[-1])
        if rmgr("resource", "list", "--json").json()["nodes"][0]["cpus_free"] == 0:
            break


def test_the_parents_memory_limit_binds_all_that_is_inside(rmgr, tmp):
    require(rmgr, "memory")
    hog = "rmgr run python3 -c 'bytearray(400 << 20)' && touch fitted"
    record = rmgr.wait_for(rmgr.submit("--mem", "100M", "rmgr", "instance", "--shell", hog))
    assert record["state"] == "failed" and not (rmgr.work / "fitted").exists()
    wait_until(lambda: not list(tmp.iterdir()))


def test_inner_jobs_have_limits_of_their_own_at_any_depth(rmgr, tmp):
    require(rmgr, "memory")
    hog = "rmgr run --mem 50M python3 -c 'bytearray(200 << 20)'; rmgr show --json 1"
    nested = ["rmgr", "instance", "rmgr", "run", "rmgr", "instance", "--shell", hog]
    assert rmgr("run", "--mem", "3G", *nested, code=1).json()["reason"] == "out_of_memory"
    assert rmgr("run", "echo", "fine").out == "fine\n"


@both_users
@pytest.mark.parametrize(
    "ending", [["cancel"], ["signal", "--process-tree", "KILL"]], ids=lambda words: words[0]
)
def test_ending_the_job_leaves_nothing_behind(rmgr, tmp, ending, user):
    job = rmgr.submit("rmgr", "instance", "--shell", SLEEPER)
    pid = written_pid(rmgr, "pid")
    cgroups = cgroup_folders(pid).values()
    rmgr(*ending, job)
    rmgr.wait_for(job)
    assert not alive(pid)
    wait_until(lambda: not list(tmp.iterdir()) and not any(path.exists() for path in cgroups))
    # The process that removed the folder outlives it by a moment.
    wait_until(lambda: not [line for line in rmgr.processes().values() if str(tmp) in line])


def test_three_levels_run_under_different_policies(rmgr, tmp):
    innermost = ["rmgr", "submit", "sh", "-c", f"{until_exists('go')}; touch done"]
    command = innermost
    for policy in ("adaptive", "conservative", "fcfs"):
        command = ["rmgr", "submit", "rmgr", "instance", "--policy", policy, *command]
    rmgr.execute(command)
    wait_until(lambda: tree(rmgr).get("1:1:1", {}).get("running"))
    policies = {path: status["policy"] for path, status in tree(rmgr).items()}
    assert policies == {"1": "fcfs", "1:1": "conservative", "1:1:1": "adaptive"}
    assert "      1:1:1  adaptive" in rmgr("status", "--tree").out
    assert rmgr("--instance", "1:1:1", "queue", "--json").json()[0]["name"] == "sleep"
    (rmgr.work / "go").touch()
    rmgr("wait", 1)
    assert (rmgr.work / "done").exists() and list(tmp.iterdir()) == []


def test_a_client_reaches_a_child_by_its_job_through_crashes_of_both_brokers(rmgr, tmp):
    job = rmgr.submit("--array", "1-2", "rmgr", "instance", "--shell", until_exists("go"))
    wait_until(lambda: len(tree(rmgr)) == 2)
    kill(tree(rmgr)["1.2"]["broker_pid"])
    kill(rmgr.broker_pid())
    rmgr("start")
    wait_until(lambda: len(tree(rmgr)) == 2)
    assert rmgr("run", "--instance", f"{job}.2", "echo", "inside").out == "inside\n"
    assert json.loads(rmgr("history", "--instance", f"{job}.1", "--json").out) == []
    assert "such as 1.1" in rmgr("queue", "--instance", job, code=3).err
    rmgr("pause", job)
    assert "is paused" in rmgr("queue", "--instance", "1.2", code=3).err
    rmgr("resume", job)
    (rmgr.work / "go").touch()
    rmgr("wait", job)
    assert "no instance runs in job 1.1" in rmgr("queue", "--instance", f"{job}.1", code=3).err


def test_signals_that_it_inherits_as_ignored_do_no_harm(rmgr, tmp):
    script = "kill -HUP $PPID; rmgr submit sh -c 'sleep 0.2; touch done'"
    rmgr.execute(["env", "--ignore-signal=HUP,CHLD", "rmgr", "instance", "--shell", script])
    assert (rmgr.work / "done").exists()

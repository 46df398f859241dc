"""cancel, signal, hold, release, pause, resume and prune."""

from pathlib import Path

import pytest
from everyday import assert_refusal, finished_job, ids_in, let_go, start_job
from harness import wait_until


@pytest.mark.parametrize(
    "words",
    [["cancel"], ["hold"], ["release"], ["pause"], ["resume"], ["prune"], ["signal", "INT"]],
)
def test_a_change_needs_ids_or_filters(rmgr, words):
    assert_refusal(rmgr(*words, code=2), "--all")


def test_cancel_may_be_repeated(rmgr):
    job = start_job(rmgr)
    assert rmgr("cancel", job).out == ""
    rmgr.wait_for(job, "cancelled")
    assert rmgr("cancel", "--json", job).json()["unchanged"] == [job]


def test_cancel_says_when_a_job_holds_out(rmgr):
    rmgr.write_config('[limits]\ngrace = "1h"\n')
    job = start_job(rmgr, before="trap '' TERM")
    assert_refusal(rmgr("cancel", job), f"job {job}", "grace period")
    assert rmgr.show(job)["state"] == "running"
    let_go(rmgr)
    rmgr.wait_for(job, "cancelled")


def test_filters_change_only_the_jobs_that_match(rmgr):
    jobs = [rmgr.submit("--hold", "--name", name, "true") for name in ("a-1", "a-2", "b")]
    assert "cancelled 2 jobs" in rmgr("cancel", "--name", "a-*").err
    assert ids_in(rmgr("queue", "--json")) == jobs[2:]


def test_an_unknown_id_changes_nothing(rmgr):
    job = rmgr.submit("--hold", "true")
    assert_refusal(rmgr("cancel", job, 99, code=1), "99")
    assert rmgr.show(job)["state"] == "held"


def test_a_held_job_is_passed_over_until_released(rmgr):
    rmgr.write_config("[resources]\ncpus = 1\n")
    first, second, third = start_job(rmgr), rmgr.submit("true"), rmgr.submit("true")
    assert_refusal(rmgr("hold", first, second, code=1), f"job {first}", "rmgr pause")
    let_go(rmgr)
    rmgr("wait", third)
    assert rmgr.show(second)["state"] == "held"
    rmgr("release", second)
    rmgr("wait", second)


def test_resume_says_when_the_cpus_are_taken(rmgr):
    rmgr.write_config("[resources]\ncpus = 1\n")
    first = start_job(rmgr)
    rmgr("pause", first)
    second = start_job(rmgr)
    assert_refusal(rmgr("resume", first), f"job {first}", "CPUs")
    assert rmgr.show(first)["state"] == "paused"
    let_go(rmgr)
    rmgr("wait", first, second)


@pytest.mark.parametrize("words", [["USR1", 1], ["sigusr1", 1], [10, 1], [1, "SIGUSR1"]])
def test_a_signal_runs_the_trap_once(rmgr, words):
    job = start_job(rmgr, before="trap 'echo caught' USR1")
    rmgr("signal", *words)
    wait_until(lambda: rmgr.logs(job))
    let_go(rmgr)
    rmgr("wait", job)
    assert rmgr.logs(job) == "caught\n"


def test_tree_reaches_the_children(rmgr):
    rmgr.write_script("child.sh", "trap 'echo caught; exit' USR1; echo ready; sleep 600 & wait")
    job = rmgr.submit("--shell", "trap : USR1; ./child.sh; exit 0")
    wait_until(lambda: "ready" in rmgr.logs(job))
    rmgr("signal", "--process-tree", "USR1", job)
    rmgr("wait", job)
    assert "caught" in rmgr.logs(job)


def test_a_bad_signal_or_target_is_refused(rmgr):
    job = rmgr.submit("--hold", "true")
    assert_refusal(rmgr("signal", "TREM", job, code=2), "'TERM'")
    assert_refusal(rmgr("signal", 999, job, code=2), "not a signal")
    assert_refusal(rmgr("signal", job, code=2), "rmgr signal USR1")
    assert_refusal(rmgr("signal", "TERM", job, code=1), "not started")


def test_prune_removes_default_logs_and_nothing_else(rmgr):
    plain, named = finished_job(rmgr, "echo"), finished_job(rmgr, "-o", "mine", "echo")
    held = rmgr.submit("--hold", "true")
    log = Path(rmgr.show(plain)["output"])

    assert_refusal(rmgr("prune", plain, held, code=1), f"job {held} has not ended")
    assert rmgr("prune", "--older-than", "1h", "--json").json()["ids"] == []
    assert rmgr("prune", "--all", "--dry-run").out == f"{plain}\n{named}\n"
    assert log.exists()

    assert "pruned 2 jobs" in rmgr("prune", "--all").err
    assert not log.exists() and (rmgr.work / "mine").exists()
    assert ids_in(rmgr("queue", "--all", "--json")) == [held]

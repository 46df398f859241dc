"""Brief tasks are handed to the worker ahead of time, which must never show."""

import json
from collections import Counter

import pytest
from harness import wait_until

TASKS = 3000


def marks(rmgr):
    file = rmgr.work / "marks"
    return file.read_text().split() if file.exists() else []


def assert_each_ran_once(rmgr, job, count):
    rmgr("wait", job)
    assert Counter(marks(rmgr)) == Counter(str(task) for task in range(1, count + 1))


@pytest.fixture
def array(rmgr):
    """An array in full flow. Its last task waits for the file `go`, so it cannot end too soon."""
    # With no grace, its tasks cannot pass a wider job as backfill.
    rmgr.write_config('[resources]\ncpus = 2\n[scheduler]\npass_grace = "0s"')
    line = (
        f"echo $RM_TASK_ID >> marks; [ $RM_TASK_ID -lt {TASKS} ] ||"
        " until [ -e go ]; do sleep 0.01; done"
    )
    job = rmgr.submit("--array", f"1-{TASKS}", "--shell", line)
    wait_until(lambda: len(marks(rmgr)) > 100)
    return job


def counts(rmgr, job):
    return rmgr.show(job)["tasks"]


def test_cancel_leaves_no_task_unaccounted_for(rmgr, array):
    rmgr("cancel", array)
    tasks = rmgr.wait_for(array)["tasks"]
    ran = marks(rmgr)
    assert tasks["succeeded"] + tasks["cancelled"] == TASKS
    assert len(set(ran)) == len(ran)
    records = rmgr("history", "--tasks", "--json", array).json()
    assert set(ran) <= {str(task["task"]) for task in records if task["started_at"]}


@pytest.mark.parametrize("halt, go_on", [("hold", "release"), ("pause", "resume")])
def test_nothing_starts_after_a_hold_or_a_pause(rmgr, array, halt, go_on):
    rmgr(halt, array)
    before = counts(rmgr, array)
    assert before["pending"] == 0
    rmgr("run", "true")
    after = counts(rmgr, array)
    assert after["held"] == before["held"] and after["paused"] >= before["paused"] - 2
    assert len(marks(rmgr)) <= before["succeeded"] + 2
    rmgr(go_on, array)
    (rmgr.work / "go").touch()
    assert_each_ran_once(rmgr, array, TASKS)


def test_a_higher_priority_goes_before_all_that_has_not_started(rmgr, array):
    urgent = rmgr.submit("--priority", 1, "--cpus", 2, "--shell", "wc -l < marks")
    at_submit = len(marks(rmgr))
    (rmgr.work / "go").touch()
    rmgr("wait", urgent)
    # The recall leaves with the reply, and each slot may finish one task and start another.
    assert int(rmgr.logs(urgent)) <= at_submit + 4
    assert_each_ran_once(rmgr, array, TASKS)


def test_a_stop_leaves_nothing_ahead_to_be_lost_in_a_reboot(rmgr, array):
    rmgr("stop")
    (rmgr.work / "go").touch()
    wait_until(lambda: not rmgr.processes())
    (rmgr.home / "spool/damaged").touch()  # changes the worker's epoch, as a reboot does
    assert_each_ran_once(rmgr, array, TASKS)


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*"))


@pytest.mark.slow
def test_the_state_is_bounded_by_what_is_kept(rmgr):
    count, environment = 10_000, {f"PAD{n}": "x" * 1000 for n in range(50)}
    rmgr("start")
    rmgr("stop")
    empty = size_of(rmgr.home)
    rmgr.submit("--array", f"1-{count}", "true", env=environment)
    lines = (json.dumps({"command": ["true"]}) + "\n") * count
    rmgr("submit", "--stream", input=lines, env=environment)
    rmgr("wait", timeout=600)
    rmgr("stop")
    full = size_of(rmgr.home)
    assert full - empty < 2 * count * 2000  # the environment alone has 50,000 bytes

    assert f"{count + 1}" in rmgr("prune", "--all").err.replace(",", "")
    rmgr("stop")
    reserve = (rmgr.home / "broker.reserve").stat().st_size
    assert size_of(rmgr.home) - reserve < empty + (full - empty) // 20

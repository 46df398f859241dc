"""Many tasks with retries on five hosts, under seeded kills and partitions."""

import collections
import random
import signal
import time

import pytest
from pools import crash_broker

TASKS = 10_000
MOST_ROUNDS = 60  # about ten times what they take
# An overlap is noted instead of failing the attempt, for a retry would hide that.
MARK = """
    exec 9> locks/$RM_TASK_ID; flock --nonblock 9 || echo $RM_TASK_ID >> overlaps
    echo $RM_TASK_ID $RM_ATTEMPT $RM_NODE >> marks; sleep 0.05"""


def strike(fault, head, host, seconds):
    if fault == "broker":
        crash_broker(head)
    elif fault == "cut":
        host.machine.cut()
    elif fault == "worker":
        host.stop(signal.SIGKILL)
    else:
        host.die()
    time.sleep(seconds)  # the length of the fault, on both sides of the lease
    if fault == "cut":
        host.machine.mend()
    elif fault != "broker":
        host.start()


@pytest.mark.slow
def test_each_task_ends_with_one_result(pool):
    head = pool.start(lease="3s")
    hosts = [pool.host(name).join() for name in ("ash", "birch", "cedar", "elm", "fir")]
    (head.work / "locks").mkdir()
    retries = ["--retries", 50, "--retry-delay", "1ms"]
    job = head.submit("--array", f"1-{TASKS}", *retries, "sh", "-c", MARK)
    chance, faults = random.Random(7), ["broker", "cut", "worker", "machine"]
    for _ in range(MOST_ROUNDS):
        if head.show(job)["state"] not in ("pending", "running"):
            break
        for fault in chance.sample(faults, len(faults)):
            strike(fault, head, chance.choice(hosts), chance.uniform(0, 5))

    assert head.show(job)["tasks"]["succeeded"] == TASKS
    assert not (head.work / "overlaps").exists()
    marks = [line.split() for line in (head.work / "marks").read_text().splitlines()]
    assert {node for _, _, node in marks} == {host.name for host in hosts}
    runs = collections.Counter((int(task), int(attempt)) for task, attempt, _ in marks)
    assert max(runs.values()) == 1
    tasks = head("history", "--json", "--tasks", job).json()
    assert sorted(task["task"] for task in tasks) == list(range(1, TASKS + 1))
    # The recorded result is that of the last attempt that ran.
    assert {task["task"]: task["attempt"] for task in tasks} == dict(sorted(runs))
    assert any(task["attempt"] > 1 for task in tasks)

"""Many tasks on five hosts, while processes are killed and links cut."""

import collections
import random
import signal
import time

import pytest
from harness import kill

# A second attempt that finds the first still alive says so.
TASK = 'exec 9> locks/$RM_TASK_ID; flock -n 9 || touch twice; echo $RM_TASK_ID $RM_ATTEMPT >> marks'
SLOW = "; [ $((RM_TASK_ID % 100)) != 0 ] || sleep 1"


def do_harm(dice, head, host):
    fault = dice.choice(["broker", "worker", "executor", "machine", "cut", "cut"])
    if fault == "broker":
        kill(head.broker_pid())
        head("start")
    elif fault == "executor":
        pids = [pid for pid, words in host.processes().items() if "--role=executor" in words]
        for pid in dice.sample(pids, min(len(pids), 1)):
            kill(pid)
    elif fault == "cut":
        host.machine.cut()
        time.sleep(dice.choice([0.1, 1, 5]))
        host.machine.mend()
    else:
        host.die() if fault == "machine" else host.stop(signal.SIGKILL)
        host.start()
    return fault


@pytest.mark.parametrize("tasks", [1000, pytest.param(10_000, marks=pytest.mark.slow)])
def test_each_task_ends_with_exactly_one_result(pool, tasks):
    dice = random.Random(tasks)
    head = pool.start(lease="2s", pool="drain_after = 0")
    hosts = [pool.host(f"host{number}").join() for number in range(5)]
    (head.work / "locks").mkdir()
    options = ["--array", f"1-{tasks}", "--retries", 50, "--retry-delay", "0s"]
    job = head.submit(*options, "sh", "-c", TASK + SLOW)
    faults = collections.Counter()
    while head.show(job)["tasks"]["succeeded"] < tasks * 0.98 and faults.total() < 300:
        faults[do_harm(dice, head, dice.choice(hosts))] += 1
        time.sleep(dice.random() / 4)
    print(faults)

    assert head.wait_for(job)["tasks"]["succeeded"] == tasks
    assert faults and not (head.work / "twice").exists()
    marks = [tuple(map(int, line.split())) for line in (head.work / "marks").open()]
    assert len(marks) == len(set(marks)), "an attempt ran twice"
    results = [(e["task"], e["attempt"]) for e in pool.events("succeeded") if e["task"]]
    assert sorted(task for task, _ in results) == list(range(1, tasks + 1))
    assert sorted(results) == sorted(dict(sorted(marks)).items())
    for host in hosts:
        host.becomes("online")
        assert host.node()["cpus_booked"] == 0

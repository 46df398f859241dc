"""A job that waits for other jobs lends them its CPUs."""

import pytest

from everyday import await_file, let_go, until
from harness import REPOSITORY, kill, wait_until

PYTHON = f"PYTHONPATH={REPOSITORY}/bindings/python python3 -B -c 'import rmgr; %s'"
WAITS = {
    "submit": "rmgr submit --wait true",
    "wait": "rmgr submit true && rmgr wait",
    "wait-id": "rmgr wait $(rmgr submit true)",
    "dependency": "rmgr submit --wait --after $(rmgr submit true) true",
    "grandchild": "rmgr submit --wait rmgr run true",
    "logs": "rmgr logs -f $(rmgr submit --array 1-2 true)",
    "sbatch": "rmgr sbatch --wait --wrap true",
    "qsub": "rmgr qsub -sync y -b y true",
    "condor": "printf 'executable=/bin/true\\nlog=l\\nqueue\\n' > s; rmgr condor_submit s"
    " && rmgr condor_wait l",
    "make": "printf 'all: a b\\na b:;touch $@' | make -j -f - SHELL=rmgr '.SHELLFLAGS=run --shell'",
    "python": PYTHON % 'c = rmgr.Client(); assert c.wait(c.submit(["true"]))',
    "executor": PYTHON % "assert rmgr.Executor().submit(abs, -1).result() == 1",
}


def with_cpus(rmgr, count, more=""):
    rmgr.write_config(f'[resources]\ncpus = {count}\nmemory = "1G"\n{more}')


def states(rmgr):
    return [job["state"] for job in rmgr("show", "--all", "--json").json()]


@pytest.mark.parametrize("way", WAITS)
def test_every_way_to_wait_lends(rmgr, way):
    with_cpus(rmgr, 1)
    rmgr("submit", "--wait", "--shell", WAITS[way])
    assert len(states(rmgr)) > 1 and set(states(rmgr)) == {"succeeded"}


@pytest.mark.parametrize("child_cpus", [1, 2])
def test_an_array_of_parents_ends_and_stays_within_the_machine(rmgr, child_cpus):
    with_cpus(rmgr, 2)
    line = f"rmgr submit --wait -c {child_cpus} true"
    rmgr("submit", "--wait", "--array", "1-12", "--shell", line)
    running = most = 0
    for event in rmgr("events", "--json", 1).json():
        running += {"started": 1, "succeeded": -1}.get(event["event"], 0)
        most = max(most, running)
    assert most == 2


@pytest.mark.parametrize("cap", ["max_running", "max_cpus_per_user"])
def test_a_waiting_job_lends_its_room_under_a_cap(rmgr, cap):
    with_cpus(rmgr, 4, f"[queues.default]\n{cap} = 1\n")
    rmgr("submit", "--wait", "--array", "1-2", "rmgr", "run", "true")


def test_a_child_runs_on_the_cpus_of_its_pinned_parent(rmgr):
    with_cpus(rmgr, 1)
    cpus = "grep Cpus_allowed_list /proc/self/status"
    line = f"{cpus}; rmgr run {cpus}"
    own, lent = rmgr("run", "--bind", "thread", "--shell", line).out.splitlines()
    assert own == lent


def test_a_loan_outlasts_a_restart_and_a_pause_and_lets_no_other_job_in(rmgr):
    with_cpus(rmgr, 1)
    child = f"rmgr submit --wait --shell ': > began; {until('go')}'"
    parent = rmgr.submit("--shell", f"{child} && rmgr run true")
    await_file(rmgr, "began")
    other = rmgr.submit("true")
    rmgr("restart")
    wait_until(lambda: rmgr.status()["workers"][0]["cpus_booked"] == 1)
    rmgr("pause", "--all")
    rmgr("resume", "--all")
    rmgr.wait_for(2, "running")
    assert rmgr.show(other)["state"] == "pending"
    let_go(rmgr)
    rmgr("wait", parent, other)


def test_a_job_whose_waiter_has_died_lends_no_more(rmgr):
    with_cpus(rmgr, 1)
    child = f"rmgr submit --wait --array 1-2 --shell ': > began; {until('go')}'"
    rmgr.submit("--shell", f"{child} & echo $! > pid; {until('end')}")
    await_file(rmgr, "began")
    kill(int((rmgr.work / "pid").read_text()))
    wait_until(lambda: rmgr.status()["workers"][0]["cpus_booked"] == 2)
    let_go(rmgr)
    rmgr("wait", "2.1")
    assert rmgr.show("2.2")["state"] == "pending"


@pytest.mark.parametrize(
    "line, cause",
    [
        ("rmgr submit --wait -m 600M true", "600M of memory"),
        ("rmgr run -m 600M true", "600M of memory"),
        (PYTHON % 'rmgr.Executor(mem="600M").submit(abs, 1).result()', "600M of memory"),
        ("rmgr submit --wait --after $RM_JOB_ID true", "depends on that job"),
    ],
    ids=["submit", "run", "executor", "dependency"],
)
def test_a_wait_that_can_never_end_fails_with_the_cause(rmgr, line, cause):
    with_cpus(rmgr, 2)
    assert rmgr.wait_for(rmgr.submit("-m", "600M", "--shell", line))["state"] == "failed"
    assert "job 2 cannot start while job 1 waits for it" in rmgr.logs(1)
    assert cause in rmgr.logs(1)

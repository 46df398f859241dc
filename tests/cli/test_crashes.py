"""Whichever of our processes is killed, nothing is lost and nothing runs twice."""

import contextlib
import gzip
import json
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import threading
from pathlib import Path

import pytest
from harness import alive, kill, stat_of, wait_until

GATED = "echo start >> marks; echo before; until [ -e go ]; do sleep 0.01; done; echo after; exit 7"
VICTIMS = ["broker", "worker", "both"]
PF_FORKNOEXEC = 0x40


def is_worker(pid):
    """A new executor has the worker's command line until it execs, so the flags are read first."""
    with contextlib.suppress(OSError):
        flags = int(stat_of(pid)[6])
        command = Path(f"/proc/{pid}/cmdline").read_text()
        return not flags & PF_FORKNOEXEC and "--role=worker" in command
    return False


def role_pids(rmgr, role):
    named = [pid for pid, command in rmgr.processes().items() if f"--role={role}" in command]
    return list(filter(is_worker, named)) if role == "worker" else named


def crash(rmgr, victim):
    pids = {"broker": rmgr.broker_pid(), "worker": rmgr.worker_pid()}
    for name, pid in pids.items():
        if victim in (name, "both"):
            kill(pid)


def start_gated(rmgr):
    job = rmgr.submit("--shell", GATED)
    wait_until((rmgr.work / "marks").exists)
    return job


def open_gate(rmgr):
    (rmgr.work / "go").touch()


def assert_ran_once(rmgr, job):
    assert rmgr.wait_for(job)["exit_code"] == 7
    assert rmgr.logs(job) == "before\nafter\n"
    assert (rmgr.work / "marks").read_text() == "start\n"


@contextlib.contextmanager
def random_kills(rmgr, seed):
    """Kills brokers and workers at any moment, their start-up included. Yields the kills."""
    done, kills, chance = threading.Event(), [], random.Random(seed)

    def strike():
        while not done.wait(chance.uniform(0, 0.15)):
            for role in chance.choice([["broker"], ["worker"], ["broker", "worker"]]):
                for pid in role_pids(rmgr, role):
                    kill(pid)
                    kills.append(role)

    thread = threading.Thread(target=strike)
    thread.start()
    try:
        yield kills
    finally:
        done.set()
        thread.join()


@pytest.mark.parametrize("victim", VICTIMS)
def test_a_running_job_and_the_queue_survive(rmgr, victim):
    rmgr.write_config("[resources]\ncpus = 1\n")
    job = start_gated(rmgr)
    waiting, held = rmgr.submit("echo", "next"), rmgr.submit("--hold", "true")
    crash(rmgr, victim)
    states = {entry["id"]: entry["state"] for entry in rmgr("queue", "--json").json()}
    assert states == {job: "running", waiting: "pending", held: "held"}
    open_gate(rmgr)
    assert_ran_once(rmgr, job)
    rmgr("wait", waiting)
    assert rmgr.submit("true") == held + 1


@pytest.mark.parametrize("how", ["crash", "stop"])
def test_a_result_waits_for_the_next_broker(rmgr, how):
    job = start_gated(rmgr)
    crash(rmgr, "both") if how == "crash" else rmgr("stop")
    open_gate(rmgr)
    wait_until(lambda: not rmgr.processes(), "the executor to leave")
    assert_ran_once(rmgr, job)


@pytest.mark.parametrize("victim", VICTIMS)
def test_wait_carries_on(rmgr, victim):
    job = start_gated(rmgr)
    waiter = rmgr.popen("wait", job)
    for _ in range(3):
        crash(rmgr, victim)
        # `status` starts no broker, so it is the waiter that does.
        wait_until(lambda: rmgr("status", code=None).code == 0)
    open_gate(rmgr)
    assert "7" in rmgr.finish(waiter, code=1).err


def test_run_loses_no_byte_in_either_direction(rmgr):
    chance = random.Random(1)
    runner = rmgr.popen("run", "sh", "-c", "cat; exit 5", stdin=subprocess.PIPE)
    with random_kills(rmgr, seed=1) as kills:
        while len(kills) < 20:
            block = chance.randbytes(50_000)
            runner.stdin.write(block)
            runner.stdin.flush()
            assert runner.stdout.read(len(block)) == block
    assert rmgr.finish(runner, code=5).stdout == b""
    assert len(rmgr("history", "--json").json()) == 1


def test_a_job_is_cancelled_if_its_run_died_with_the_broker(rmgr):
    rmgr.write_config("[resources]\ncpus = 1\n")
    runners = [rmgr.popen("run", "sleep", "1000")]
    wait_until(lambda: rmgr("queue", "--json").json())
    runners.append(rmgr.popen("run", "touch", "ran"))
    wait_until(lambda: len(rmgr("queue", "--json").json()) == 2)
    for runner in runners:
        kill(runner.pid, signal.SIGSTOP)
    crash(rmgr, "broker")
    for runner in runners:
        kill(runner.pid)
    assert [rmgr.wait_for(job)["state"] for job in (1, 2)] == ["cancelled", "cancelled"]
    assert not (rmgr.work / "ran").exists()


def test_a_launch_that_the_worker_never_read_happens_once(rmgr):
    rmgr("start")
    worker = rmgr.worker_pid()
    kill(worker, signal.SIGSTOP)
    job = rmgr.submit("--shell", GATED)
    kill(worker)
    open_gate(rmgr)
    assert_ran_once(rmgr, job)


def test_limits_and_cancels_hold_across_a_crash(rmgr):
    rmgr.write_config('[limits]\ngrace = "200ms"\n')
    timed = rmgr.submit("--time", "1s", "sleep", "1000")
    cancelled = start_gated(rmgr)
    worker = rmgr.worker_pid()
    kill(worker, signal.SIGSTOP)
    canceller = rmgr.popen("cancel", cancelled)
    wait_until(lambda: "cancelling" in rmgr("events", cancelled).out)
    kill(canceller.pid)
    kill(rmgr.broker_pid())
    kill(worker)
    assert rmgr.wait_for(cancelled)["state"] == "cancelled"
    assert rmgr.wait_for(timed)["reason"] == "timeout"


@pytest.mark.parametrize("after_crash", [False, True])
def test_twenty_clients_at_once_start_one_broker(rmgr, after_crash):
    if after_crash:
        job = start_gated(rmgr)
        crash(rmgr, "broker")
    clients = [rmgr.popen("submit", "--hold", "true") for _ in range(20)]
    assert len({int(rmgr.finish(client).out) for client in clients}) == 20
    assert role_pids(rmgr, "broker") == [rmgr.broker_pid()]
    assert role_pids(rmgr, "worker") == [rmgr.worker_pid()]
    if after_crash:
        open_gate(rmgr)
        assert_ran_once(rmgr, job)


def test_a_waiting_client_does_not_undo_a_stop_but_outlasts_a_restart(rmgr):
    job = start_gated(rmgr)
    follower = rmgr.popen("events", "-f", job)
    assert follower.stdout.readline()
    old = rmgr.broker_pid()
    rmgr("restart")
    assert not alive(old)
    rmgr("pause", job)
    while b"paused" not in follower.stdout.readline():
        assert follower.poll() is None
    rmgr("stop")
    assert "stopped" in rmgr.finish(follower, code=3).err
    rmgr("status", code=3)


@pytest.mark.parametrize("journals", ["kept", "gone"])
def test_after_a_reboot_running_jobs_are_lost_and_the_queue_goes_on(rmgr, journals):
    rmgr.write_config("[resources]\ncpus = 1\n")
    job = start_gated(rmgr)
    waiting = rmgr.submit("true")
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for pid in rmgr.processes():
            kill(pid, number)
    if journals == "gone":
        # They are not synced. Their cgroups would go too, so a later worker must clear those.
        shutil.move(rmgr.home / "spool", rmgr.folder / "old-spool")
    rmgr("wait", waiting)
    record = rmgr.show(job)
    assert (record["state"], record["reason"]) == ("failed", "lost")
    assert (rmgr.work / "marks").read_text() == "start\n"


def test_a_real_workload_is_right_under_random_kills(rmgr):
    chance = random.Random(2)
    contents = {f"file {n}": chance.randbytes(200).hex().encode() * 200 for n in range(200)}
    script = rmgr.write_script("pack", 'echo "$1" >> marks; gzip -- "$1"; echo "$1"; exit "$2"')
    jobs = {}
    with random_kills(rmgr, seed=2) as kills:
        for index, (name, content) in enumerate(contents.items()):
            (rmgr.work / name).write_bytes(content)
            jobs[rmgr.submit(script, name, index % 3)] = (name, index % 3)
        rmgr("wait")
    assert {"broker", "worker"} <= set(kills)

    assert sorted((rmgr.work / "marks").read_text().splitlines()) == sorted(contents)
    history = rmgr("history", "--json").json()
    assert {job["id"]: job["exit_code"] for job in history} == {j: jobs[j][1] for j in jobs}
    for job in history:
        name = jobs[job["id"]][0]
        assert Path(job["output"]).read_text() == name + "\n"
        assert gzip.decompress((rmgr.work / f"{name}.gz").read_bytes()) == contents[name]


def test_brief_tasks_run_exactly_once_under_random_kills(rmgr):
    """These are handed to the worker ahead of time."""
    rmgr.write_config("[resources]\ncpus = 2\n")
    count = 400
    mark = 'echo "$RM_JOB_ID.$RM_TASK_ID $RM_ATTEMPT" >> marks'
    # Every tenth task fails at its first attempt.
    flaky = mark + "; [ $((RM_TASK_ID % 10)) != 0 ] || [ $RM_ATTEMPT != 1 ]"
    retries = ["--retries", 1, "--retry-delay", "1ms"]
    lines = (json.dumps({"command": ["sh", "-c", 'echo "$RM_JOB_ID" >> streamed']}) + "\n") * count
    expected, streamed = [], []
    with random_kills(rmgr, seed=3) as kills:
        while len(kills) < 20:
            first = rmgr.submit("--array", f"1-{count}", *retries, "--shell", flaky)
            second = rmgr.submit("--after-each", first, "--shell", mark)
            streamed += rmgr("submit", "--stream", "--after", first, input=lines).out.split()
            rmgr("wait")
            for task in range(1, count + 1):
                attempts = [1] if task % 10 else [1, 2]
                expected.append([f"{first}.{task} {n}" for n in attempts] + [f"{second}.{task} 1"])

    marks = (rmgr.work / "marks").read_text().splitlines()
    assert sorted(marks) == sorted(mark for chain in expected for mark in chain)
    place = {mark: index for index, mark in enumerate(marks)}
    assert all(chain == sorted(chain, key=place.get) for chain in expected)
    assert sorted((rmgr.work / "streamed").read_text().split()) == sorted(streamed)
    assert {job["state"] for job in rmgr("history", "--json").json()} == {"succeeded"}


def test_a_restored_backup_runs_nothing_twice(rmgr):
    job = start_gated(rmgr)
    rmgr("backup", "saved.db")
    open_gate(rmgr)
    rmgr.wait_for(job)
    rmgr("stop")
    shutil.copy(rmgr.work / "saved.db", rmgr.home / "rmgr.db")
    assert rmgr.wait_for(job)["reason"] == "lost"
    assert (rmgr.work / "marks").read_text() == "start\n"


@pytest.mark.parametrize("harm", ["newer", "zeroed", "truncated", "emptied"])
def test_a_database_that_cannot_be_used_is_refused_and_never_altered(rmgr, harm):
    rmgr.submit("--hold", "true")
    database = Path(rmgr.status()["database"])
    rmgr("stop")
    if harm == "newer":
        with contextlib.closing(sqlite3.connect(database)) as connection:
            connection.execute("PRAGMA user_version = 99")
    elif harm == "zeroed":
        with database.open("r+b") as file:
            file.seek(database.stat().st_size // 2)
            file.write(bytes(8192))
    else:
        os.truncate(database, 0 if harm == "emptied" else database.stat().st_size // 2)
    before = database.read_bytes()
    for command in (["submit", "true"], ["queue"]):
        result = rmgr(*command, code=1)
        assert ("upgrade rmgr" if harm == "newer" else "backup") in result.err
        assert (result.out, result.err.count("\n")) == ("", 1)
    assert database.read_bytes() == before


def test_a_pid_that_has_passed_to_another_process_is_not_trusted_or_signalled(rmgr):
    bystander = rmgr.spawn(["sleep", "1000"])
    runner = rmgr.popen("run", "--shell", "touch started; exec sleep 1000")
    wait_until((rmgr.work / "started").exists)
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for pid, command in rmgr.processes().items():
            if pid == runner.pid or "--role=" in command:
                kill(pid, number)
    assert (rmgr.home / "socket").exists()
    with rmgr.edit_database() as database:
        assert database.execute("UPDATE jobs SET pid = ?", [bystander.pid]).rowcount == 1
    (rmgr.home / "start.lock").write_text(f"{bystander.pid}\n")
    assert rmgr.wait_for(1)["state"] in ("cancelled", "failed")
    rmgr("stop", "--cancel")
    assert bystander.poll() is None

import concurrent.futures
import os
import signal
import sys
import threading
import time
from pathlib import Path

import pytest
from harness import PATIENCE, REPOSITORY, kill, wait_until
from rmgr import Error, Executor, JobFailed, JobTraceback

SCRIPT_ENV = {"PYTHONPATH": REPOSITORY / "bindings/python"}


@pytest.fixture(autouse=True)
def leaves_no_files(rmgr, here, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    rmgr.env["PYTHONDONTWRITEBYTECODE"] = "1"
    yield
    assert not list(rmgr.user_home.glob(".cache/rmgr/*"))


@pytest.fixture
def executor(rmgr):
    with Executor() as made:
        yield made
        rmgr("cancel", "--all", code=None)


def test_a_function_runs_as_a_job_with_the_executors_options(rmgr):
    with Executor(cpus=2, folder="calls") as executor:
        future = executor.submit(lambda a, fn: (a + fn, dict(os.environ)), 1, fn=2)
    total, environment = future.result(0)
    assert (total, environment["RM_JOB_ID"], environment["RM_CPUS"]) == (3, str(future.id), "2")
    assert [rmgr.show(future.id)[key] for key in ("name", "state")] == ["<lambda>", "succeeded"]
    assert not list((rmgr.work / "calls").iterdir())
    with pytest.raises(RuntimeError, match="after shutdown"):
        executor.submit(print)


def test_an_exception_comes_back_with_its_traceback_and_fails_the_job(rmgr, executor):
    def inner():
        return {}["absent"]

    future = executor.submit(lambda: inner())
    with pytest.raises(KeyError, match="absent") as caught:
        future.result(PATIENCE)
    assert isinstance(caught.value.__cause__, JobTraceback)
    assert 'in inner\n    return {}["absent"]' in str(caught.value.__cause__)
    assert rmgr.show(future.id)["state"] == "failed" and "KeyError" in rmgr.logs(future.id)


def test_what_cannot_be_pickled_is_an_error_and_not_a_hang(rmgr, executor):
    class Odd(Exception):
        def __init__(self, first, second):
            super().__init__(f"{first} and {second}")

    def throw(make):
        raise make()

    with pytest.raises(TypeError, match="pickle"):
        executor.submit(print, threading.Lock())
    result = executor.submit(lambda: threading.Lock())
    outward = executor.submit(throw, lambda: ValueError(threading.Lock()))
    inward = executor.submit(throw, lambda: Odd("this", "that"))
    assert "cannot pickle" in str(result.exception(PATIENCE))
    assert "ValueError: <unlocked" in str(outward.exception(PATIENCE).__cause__)
    assert "Odd: this and that" in str(inward.exception(PATIENCE).__cause__)


def test_a_job_that_is_killed_or_times_out_fails_its_future(executor):
    killed = executor.submit(signal.raise_signal, signal.SIGKILL)
    with Executor(time="0.2s") as hurried:
        late = hurried.submit(time.sleep, 600)
    with pytest.raises(JobFailed, match=rf"job {killed.id} failed \(signal\)"):
        killed.result(PATIENCE)
    assert late.exception().job["reason"] == "timeout"


def test_retries_give_the_last_attempts_outcome():
    with Executor(retries=1, retry_delay="0.01s") as executor:
        future = executor.submit(lambda: 1 / (int(os.environ["RM_ATTEMPT"]) - 1))
    assert future.result(0) == 1


def test_bad_options_are_refused_at_once():
    with pytest.raises(TypeError, match="'array'"):
        Executor(array="1-3")
    with Executor(mem="lots") as executor, pytest.raises(Error, match="'lots'"):
        executor.submit(print)


def test_cancelling_works_from_both_sides(rmgr, executor):
    running, by_command, queued = futures = [executor.submit(time.sleep, 600) for _ in range(3)]
    wait_until(running.running)
    assert not queued.running() and queued.cancel() and running.cancel()
    rmgr("cancel", by_command.id)
    assert not concurrent.futures.wait(futures, PATIENCE).not_done
    assert [future.cancelled() for future in futures] == [True] * 3
    assert [rmgr.wait_for(future.id)["state"] for future in futures] == ["cancelled"] * 3
    done = executor.submit(int)
    assert done.result(PATIENCE) == 0 and not done.cancel()


def test_shutdown_can_drop_what_has_not_started(rmgr):
    def await_file():
        while not os.path.exists("go"):
            time.sleep(0.01)
        return "went"

    executor = Executor(cpus=2)
    running, queued = executor.submit(await_file), executor.submit(await_file)
    wait_until(running.running)
    executor.shutdown(wait=False, cancel_futures=True)
    wait_until(queued.cancelled)
    Path("go").touch()
    executor.shutdown()
    assert running.result(0) == "went"


def test_map_keeps_order_makes_a_job_of_each_chunk_and_cancels_when_late(rmgr, executor):
    assert list(executor.map(pow, range(5), [2] * 9, chunksize=2)) == [0, 1, 4, 9, 16]
    assert [job["name"] for job in rmgr("history", "--json").json()] == ["pow"] * 3
    with pytest.raises(concurrent.futures.TimeoutError):
        list(executor.map(time.sleep, [600] * 3, timeout=0.01))
    assert [rmgr.wait_for(job)["state"] for job in (4, 5, 6)] == ["cancelled"] * 3


def test_a_callback_may_submit_more(executor):
    second = concurrent.futures.Future()
    first = executor.submit(abs, -2)
    first.add_done_callback(lambda done: second.set_result(executor.submit(pow, done.result(), 3)))
    assert second.result(PATIENCE).result(PATIENCE) == 8


def test_futures_outlive_a_crash_and_fail_on_a_stop(rmgr):
    with Executor(hold=True) as executor:
        first, second = executor.submit(abs, -1), executor.submit(abs, -2)
        kill(rmgr.broker_pid())
        rmgr("release", first.id)
        assert first.result(PATIENCE) == 1
        rmgr("stop")
    assert second.exception(0).code == "unreachable"
    rmgr("status", code=3)


def test_a_future_whose_events_were_pruned_is_still_settled(rmgr):
    with Executor(hold=True) as executor:
        first, second = executor.submit(abs, -1), executor.submit(abs, -2)
        reached, go_on = threading.Event(), threading.Event()
        first.add_done_callback(lambda _: (reached.set(), go_on.wait(PATIENCE)))
        rmgr("release", first.id)
        assert reached.wait(PATIENCE)  # the watcher is now held up, and misses what follows
        rmgr("restart")
        rmgr("release", second.id)
        rmgr("wait")
        rmgr("prune", "--all")
        go_on.set()
        assert second.result(PATIENCE) == 2


def test_what_a_script_defines_travels_by_value(rmgr):
    script = rmgr.work / "script.py"
    script.write_text(Path(__file__).with_name("defined_in_main.py").read_text())
    (rmgr.work / "neighbour.py").write_text("VALUE = 5")
    assert rmgr.execute([sys.executable, script], env=SCRIPT_ENV).out == "all came back\n"


def test_python_waits_for_jobs_at_exit_and_ctrl_c_in_a_block_cancels_them(rmgr):
    line = "import rmgr; future = rmgr.Executor().submit(abs, -3)\n"
    line += "future.add_done_callback(lambda done: print(done.result()))"
    assert rmgr.execute([sys.executable, "-c", line], env=SCRIPT_ENV).out == "3\n"

    block = "import rmgr, time\nwith rmgr.Executor() as executor:\n"
    block += "    executor.submit(time.sleep, 600); print(flush=True)"
    child = rmgr.spawn([sys.executable, "-c", block], env=SCRIPT_ENV)
    child.stdout.readline()
    rmgr.wait_for(2, "running")
    child.send_signal(signal.SIGINT)
    assert "KeyboardInterrupt" in rmgr.finish(child, code=-signal.SIGINT).err
    assert rmgr.show(2)["state"] == "cancelled"

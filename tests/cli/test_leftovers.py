"""What becomes of the processes that are still there when a job's command has ended."""

import gzip

import pexpect
import pytest
from harness import PATIENCE, alive, wait_until
from job_probes import both_users, until_exists, written_pid

# It is busy until the test lets it finish.
BUSY = "until [ -e finish ]; do :; done"


def bash(rmgr, line, *options):
    return rmgr.submit(*options, "bash", "-c", line)


def outcome(job):
    return job["state"], job["reason"], job["exit_code"]


def awaits(rmgr, job, command):
    wait_until(lambda: command in (rmgr.show(job)["detail"] or ""), f"a wait for {command}")


@both_users
def test_a_reader_of_the_jobs_pipe_writes_its_whole_file(rmgr, user):
    lines = [f"{number}\n" for number in range(300_000)]
    (rmgr.work / "big").write_text("".join(lines))
    job = rmgr.wait_for(bash(rmgr, "cat big > >(sort | (sleep 1; gzip) > out.gz)"))
    assert (outcome(job), job["detail"]) == (("succeeded", None, 0), None)
    assert gzip.decompress((rmgr.work / "out.gz").read_bytes()).decode() == "".join(sorted(lines))


def test_a_helper_that_holds_the_pipe_is_ended_before_its_reader(rmgr):
    job = bash(rmgr, "exec > >(sort > out); sleep 1000 & echo b; echo a; sleep 1")
    assert rmgr.wait_for(job)["state"] == "succeeded"
    assert (rmgr.work / "out").read_text() == "a\nb\n"


def test_the_reader_of_a_failed_job_still_gets_its_last_lines(rmgr):
    job = bash(rmgr, "exec 2> >(sleep 1; cat > errors); echo why >&2; exit 3")
    assert outcome(rmgr.wait_for(job)) == ("failed", "exit", 3)
    assert (rmgr.work / "errors").read_text() == "why\n"


def test_work_that_was_started_last_finishes(rmgr):
    job = bash(rmgr, "for n in 1 2; do (sleep 1; touch done$n) & done; echo started")
    assert rmgr.wait_for(job)["state"] == "succeeded"
    assert (rmgr.work / "done1").exists() and (rmgr.work / "done2").exists()


def test_so_does_work_that_was_detached(rmgr):
    job = bash(rmgr, "setsid nohup sh -c 'sleep 3; touch done' &>/dev/null </dev/null & echo x")
    assert rmgr.wait_for(job)["state"] == "succeeded"
    assert (rmgr.work / "done").exists()


def test_work_that_was_started_a_moment_before_the_end_finishes(rmgr):
    job = bash(rmgr, "for n in 1 2; do (sleep 1; touch done$n) & sleep 0.4; done")
    assert rmgr.wait_for(job)["state"] == "succeeded"
    assert (rmgr.work / "done1").exists() and (rmgr.work / "done2").exists()


def test_older_work_that_is_about_to_wake_up_finishes(rmgr):
    job = bash(rmgr, "(sleep 7; sleep 0.5; touch done) & sleep 3.5")
    assert rmgr.wait_for(job)["state"] == "succeeded"
    assert (rmgr.work / "done").exists()


@pytest.mark.parametrize("pause, work", [(0.5, 1.5), (2, 1.5), (0.1, 0.5)])
def test_a_monitors_loop_beside_short_work_is_a_helper(rmgr, pause, work):
    job = rmgr.wait_for(bash(rmgr, f"while :; do date; sleep {pause}; done & sleep {work}"))
    assert outcome(job) == ("succeeded", None, 0)
    assert "ended what it left running" in job["detail"]


@pytest.mark.parametrize(
    "line",
    ["sh -c 'sleep 1; exit 7' &", "seq 3 > >(sleep 1; exit 7)", "(sleep 3; exit 7) & sleep 1"],
)
def test_work_that_fails_in_the_background_fails_the_job(rmgr, line):
    job = rmgr.wait_for(bash(rmgr, line))
    assert outcome(job) == ("failed", "incomplete", 0)
    assert "exited with code 7" in job["detail"]


def test_work_that_has_to_be_ended_fails_the_job_and_is_named(rmgr):
    result = rmgr("run", "bash", "-c", "(sleep 1000; date) & echo $! > pid", code=125)
    assert "'sleep 1000'" in result.err and "'wait'" in result.err
    assert outcome(rmgr.show(1)) == ("failed", "incomplete", 0)
    assert not alive(written_pid(rmgr, "pid"))


@pytest.mark.parametrize("start", ["", "setsid"])
def test_older_work_that_is_busy_is_waited_for(rmgr, start):
    job = bash(rmgr, f"{start} sh -c '{BUSY}; touch done' & sleep 1")
    wait_until(lambda: (rmgr.show(job)["usage"]["run_s"] or 0) > 2.5)
    awaits(rmgr, job, "finish")
    (rmgr.work / "finish").touch()
    assert rmgr.wait_for(job)["state"] == "succeeded"
    assert (rmgr.work / "done").exists()


def test_limits_and_cancel_still_apply_to_what_is_waited_for(rmgr):
    job = rmgr.wait_for(bash(rmgr, f"({BUSY}) &", "--time", "1s"))
    assert outcome(job) == ("failed", "timeout", 0)
    job = bash(rmgr, f"({BUSY}) &")
    awaits(rmgr, job, "finish")
    rmgr("cancel", job)
    assert rmgr.wait_for(job)["state"] == "cancelled"


@pytest.mark.parametrize(
    "line",
    [
        "sleep 1000 & echo $! > pid; sleep 1",
        "(while :; do date; sleep 1000; done) | cat & echo $! > pid; sleep 1",
        "setsid -f sh -c 'echo $$ > pid; exec sleep 1000' </dev/null; " + until_exists("pid"),
    ],
)
def test_helpers_and_daemons_are_ended_and_named(rmgr, line):
    job = rmgr.wait_for(bash(rmgr, line))
    assert outcome(job) == ("succeeded", None, 0)
    assert "'sleep 1000'" in rmgr("show", job["id"]).out.partition("Note")[2].splitlines()[0]
    assert not alive(written_pid(rmgr, "pid"))


def test_the_input_of_run_makes_no_helper_a_reader(rmgr):
    program = "import subprocess, time; subprocess.Popen(['sleep', '1000']); time.sleep(1)"
    rmgr("run", "python3", "-c", program, input="unread\n")
    assert "'sleep 1000'" in rmgr.show(1)["detail"]


def test_a_slurm_job_keeps_slurms_result(rmgr):
    job = int(rmgr("sbatch", "--parsable", "--wrap", "sleep 1000 &").out)
    record = rmgr.wait_for(job)
    assert record["state"] == "succeeded" and "'sleep 1000'" in record["detail"]


def test_a_terminal_does_not_hang_up_on_a_reader(rmgr):
    words = ["run", "bash", "-c", "seq 3 > >(sleep 1; cat > out)"]
    with pexpect.spawn(str(rmgr.binary), words, cwd=rmgr.work, env=rmgr.environment()) as run:
        run.expect(pexpect.EOF, timeout=PATIENCE)
    assert (run.exitstatus, (rmgr.work / "out").read_text()) == (0, "1\n2\n3\n")


@pytest.mark.parametrize(
    "line",
    [
        "seq 4 > list; while read n; do sleep 1; touch done$n; done < list & sleep 1.5",
        "for n in 1 2 3 4; do touch done$n; sleep 1; done & sleep 0.3",
        "setsid sh -c 'sleep 3; touch done4'",
        "setsid -f sh -c 'sleep 3; touch done4' &> /dev/null",
    ],
)
def test_work_that_resembles_a_monitor_or_a_daemon_finishes(rmgr, line):
    assert rmgr.wait_for(bash(rmgr, line))["state"] == "succeeded"
    assert (rmgr.work / "done4").exists()


def test_run_and_wait_name_a_daemon_that_was_ended(rmgr):
    daemon = "import os, time; os.fork() or (os.setsid(), time.sleep(1000))"
    assert "ended what it left running" in rmgr("run", "python3", "-c", daemon).err
    assert "ended what it left running" in rmgr("wait", 1).err


def test_a_warning_reaches_the_program_of_a_line(rmgr):
    program = "trap 'echo saved; kill $!; exit 0' USR1; touch ready; sleep 1000 & wait"
    (rmgr.work / "w.sh").write_text(program)
    job = rmgr.submit("--time", "3h", "--warn", "USR1@1h", "--shell", "sh w.sh | cat > out")
    wait_until((rmgr.work / "ready").exists)
    rmgr("edit", job, "--time", "3601s")
    assert rmgr.wait_for(job)["state"] == "succeeded"
    assert (rmgr.work / "out").read_text() == "saved\n"

"""A job starts as its submitter's shell would have started it, whatever the broker was given."""

import os
import resource
import signal
import stat

import pytest

from everyday import GRANT_VARIABLES
from job_probes import both_users, status_of, until_exists, written_pid


def output_of(rmgr, *words, **options):
    job = rmgr.wait_for(rmgr.submit(*words, **options))
    assert job["state"] == "succeeded", job
    return rmgr.logs(job["id"])


def launch_failure(rmgr, *words, sabotage):
    """Breaks something after `submit` has checked it."""
    job = rmgr.submit("--hold", *words)
    sabotage()
    rmgr("release", job)
    record = rmgr.wait_for(job)
    assert (record["state"], record["reason"], record["exit_code"]) == ("failed", "launch", None)
    return record["detail"]


def test_the_environment_is_the_submitter_s_alone(rmgr):
    rmgr("start", env={"BROKER_ONLY": "1"})
    lines = output_of(rmgr, "env", env={"ODD": b"\xff a"}).splitlines()
    variables = dict(line.split("=", 1) for line in lines)
    assert os.fsencode(variables["ODD"]) == b"\xff a"
    foreign = {name for name in variables if not name.startswith("RM_")} - set(rmgr.env)
    assert foreign == {"ODD", "PWD", *GRANT_VARIABLES}
    assert "RM_HOME" not in variables


def test_a_job_submitted_by_a_job_gets_its_own_variables(rmgr):
    rmgr.write_config("[resources]\ncpus = 4\n")
    inner = int(output_of(rmgr, "--mem", "1G", "rmgr", "submit", "-c", "3", "env"))
    rmgr.wait_for(inner)
    lines = rmgr.logs(inner).splitlines()
    own = [line for line in lines if line.startswith(("RM_JOB_ID", "RM_CPUS", "RM_MEM"))]
    assert sorted(own) == ["RM_CPUS=3", f"RM_JOB_ID={inner}", "RM_MEMORY_BYTES=0"]


def test_programs_are_looked_up_on_the_submitter_s_path(rmgr):
    rmgr("start")
    rmgr.write_script("plain/tool", "echo not executable").chmod(0o644)
    rmgr.write_script("new/tool", "echo found")
    path = f"/nowhere:{rmgr.work}/plain:new:{rmgr.env['PATH']}"
    assert output_of(rmgr, "tool", env={"PATH": path}) == "found\n"


def test_a_script_with_no_interpreter_line_runs_in_sh(rmgr):
    rmgr.write_script("bare", "").write_text('echo "$0 got $1"\n')
    assert output_of(rmgr, "./bare", "a b") == "./bare got a b\n"


def test_soft_limits_are_the_submitter_s(rmgr):
    rmgr("start")

    def lower():
        for limit, soft in ((resource.RLIMIT_NOFILE, 123), (resource.RLIMIT_STACK, 4 << 20)):
            resource.setrlimit(limit, (soft, resource.getrlimit(limit)[1]))

    report = ("--shell", "ulimit -Sn; ulimit -Ss")
    assert output_of(rmgr, *report, preexec_fn=lower).split() == ["123", "4096"]
    usual = rmgr.execute(["sh", "-c", report[1]]).out
    assert output_of(rmgr, *report) == usual


def test_a_soft_limit_above_the_broker_s_hard_one_is_clamped_with_a_warning(rmgr):
    rmgr("start", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200)))
    submitted = rmgr("submit", "--shell", "ulimit -Sn")
    assert "nofile limit will be 200" in submitted.err
    rmgr.wait_for(int(submitted.out))
    assert rmgr.logs(int(submitted.out)) == "200\n"


def test_the_umask_is_the_submitter_s_for_files_logs_and_their_folders(rmgr):
    rmgr("start", umask=0o077)
    output_of(rmgr, "-o", "a/b/log", "touch", "made", umask=0o002)
    modes = [stat.S_IMODE((rmgr.work / name).stat().st_mode) for name in ("made", "a/b/log", "a")]
    assert modes == [0o664, 0o664, 0o775]


@both_users
def test_a_job_starts_clean_however_the_broker_was_started(rmgr, user):
    def spoil_signals():
        for number in (signal.SIGINT, signal.SIGHUP, signal.SIGPIPE, signal.SIGRTMIN):
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1, signal.SIGTERM})

    with open(os.devnull) as stray:
        rmgr("start", preexec_fn=spoil_signals, pass_fds=[stray.fileno()])
    lines = output_of(rmgr, "cat", "/proc/self/status").splitlines()
    status = {key: value.split() for key, _, value in (line.partition(":") for line in lines)}
    assert status["SigIgn"] == status["SigBlk"] == ["0" * 16]
    assert status["NSsid"] == status["NSpid"]
    # The fourth is the folder that `ls` is reading.
    assert output_of(rmgr, "ls", "/proc/self/fd").split() == ["0", "1", "2", "3"]
    assert output_of(rmgr, "cat", "/proc/self/oom_score_adj") == "1000\n"


def test_logs_are_emptied_at_launch_and_then_appended_to(rmgr):
    (rmgr.work / "log").write_text("from an earlier run\n")
    script = "echo out; echo error >&2; echo direct >> log; echo out again"
    assert output_of(rmgr, "-o", "log", "--shell", script) == "out\nerror\ndirect\nout again\n"


def test_a_fifo_waits_for_its_other_end_and_holds_up_nothing_else(rmgr):
    rmgr.write_config("[resources]\ncpus = 3\n")
    for name in ("in", "out", "unread"):
        os.mkfifo(rmgr.work / name)
    copier = rmgr.submit("--input", "in", "-o", "out", "cat")
    stuck = rmgr.submit("-o", "unread", "true")
    assert rmgr.wait_for(rmgr.submit("-o", "/dev/null", "echo", "x"))["state"] == "succeeded"
    rmgr("cancel", stuck)
    assert rmgr.wait_for(stuck)["state"] == "cancelled"
    assert rmgr.execute(["sh", "-c", "echo through > in; cat out"]).out == "through\n"
    assert rmgr.wait_for(copier)["state"] == "succeeded"


@pytest.mark.parametrize(
    "sabotage, words",
    [
        (lambda path: path.unlink(), "No such file"),
        (lambda path: path.chmod(0o644), "chmod +x"),
        (lambda path: path.write_text("#!/no/python -u\n"), "interpreter '/no/python'"),
        (lambda path: path.write_bytes(b"#!/bin/sh\r\n"), "Windows line endings"),
    ],
)
def test_a_program_that_cannot_run_is_explained(rmgr, sabotage, words):
    script = rmgr.write_script("tool", "true\n" + "#" * 2**20)  # too large to be copied
    detail = launch_failure(rmgr, "./tool", sabotage=lambda: sabotage(script))
    assert "tool" in detail and words in detail


def test_a_missing_working_directory_is_explained_and_not_made_again(rmgr):
    gone = rmgr.work / "gone"
    gone.mkdir()
    detail = launch_failure(rmgr, "-C", gone, "-o", gone / "log", "true", sabotage=gone.rmdir)
    assert f"working directory {gone}" in detail
    assert not gone.exists()


def test_a_log_that_cannot_be_written_is_explained(rmgr):
    log = rmgr.work / "log"
    detail = launch_failure(rmgr, "-o", log, "true", sabotage=log.mkdir)
    assert f"log {log}: Is a directory" in detail


@both_users
def test_a_signal_reaches_the_first_process_once_and_nobody_else(rmgr, user):
    script = "trap 'echo got it; echo $$ > trapped' USR1; sleep 1000 & echo $! > child; "
    job = rmgr.submit("--shell", script + "sleep 0.1; " + until_exists("go"))
    child = written_pid(rmgr, "child")
    rmgr("signal", "USR1", job)
    written_pid(rmgr, "trapped")
    assert status_of(child)["State"][0] in "RS"
    (rmgr.work / "go").touch()
    assert rmgr.wait_for(job)["state"] == "succeeded"
    assert rmgr.logs(job) == "got it\n"


@both_users
def test_a_signal_can_reach_the_whole_tree(rmgr, user):
    script = "trap : USR1; setsid sh -c 'echo $$ > child; exec sleep 1000'"
    job = rmgr.submit("--shell", script + "; exit $?")
    written_pid(rmgr, "child")
    rmgr("signal", "--process-tree", "USR1", job)
    assert rmgr.wait_for(job)["exit_code"] == 128 + signal.SIGUSR1


def test_input_for_a_job_that_closed_it_is_harmless(rmgr):
    result = rmgr("run", "--shell", "exec <&-; echo fine", input=b"x" * 2_000_000)
    assert result.out == "fine\n"

"""Which version of a script runs after a retry, an edit, or a job that it depends on."""

import pytest
from everyday import assert_refusal
from harness import wait_until
from script_files import output_of, stored_texts, write


def test_retry_takes_the_file_and_automatic_retries_do_not(rmgr):
    script = write(rmgr, "#!/bin/sh\necho old >> ran; echo 'echo new >> ran; false' > $0; false\n")
    job = rmgr.submit("--retries", 1, "--retry-delay", "0.01s", "./job.sh")
    rmgr.wait_for(job)
    assert f"{script} has changed since" in rmgr("show", job).out
    output_of(rmgr, job, "retry", "--retries", 0)
    assert "has changed" not in rmgr("show", job).out
    script.unlink()
    rmgr("retry", "--all")
    rmgr.wait_for(job)
    assert (rmgr.work / "ran").read_text().split() == ["old", "old", "new", "new"]
    assert stored_texts(rmgr) == 1


def test_the_other_tasks_of_an_array_keep_their_text_through_a_retry(rmgr):
    write(rmgr, "#!/bin/sh\necho old; false\n")
    job = rmgr.submit("--hold", "--array", "1-2", "./job.sh")
    assert output_of(rmgr, f"{job}.1") == "old\n"
    write(rmgr, "#!/bin/sh\necho new\n")
    assert output_of(rmgr, f"{job}.1", "retry") == "new\n"
    assert output_of(rmgr, f"{job}.2") == "old\n"
    rmgr("prune", job)
    assert stored_texts(rmgr) == 0


def test_edit_copies_the_script_of_a_new_command(rmgr):
    write(rmgr, "#!/bin/sh\necho first\n")
    copied, plain, kept = (rmgr.submit("--hold", "./job.sh") for _ in range(3))
    write(rmgr, "#!/bin/sh\necho second $1\n")
    rmgr("edit", copied, "--", "sh", "job.sh", "word")
    rmgr("edit", plain, "--", "echo", "plain")
    rmgr("edit", kept, "--priority", -1)
    write(rmgr, "#!/bin/sh\necho third\n")
    outputs = [output_of(rmgr, job) for job in (copied, plain, kept)]
    assert outputs == ["second word\n", "plain\n", "first\n"]


def test_a_script_that_a_parent_writes_is_read_when_the_job_starts(rmgr):
    write(rmgr, "#!/bin/sh\necho stale\n")
    write(rmgr, "#!/bin/sh\necho 'echo fresh' > job.sh\n", "generate.sh")
    gate = rmgr.submit("--hold", "true")
    parent = rmgr.submit("--after", gate, "./generate.sh")
    child = rmgr("submit", "--after", parent, "./job.sh")
    assert f"job {parent} may write" in child.err
    unrelated = rmgr.submit("--hold", "--after", gate, "./job.sh")
    chained = rmgr.submit("--after", unrelated, "./job.sh")
    rmgr("release", gate)
    rmgr.wait_for(int(child.out))
    assert rmgr.logs(int(child.out)) == "fresh\n"
    assert output_of(rmgr, unrelated) == "stale\n"
    rmgr.wait_for(chained)
    assert rmgr.logs(chained) == "stale\n"


def test_retry_takes_the_file_of_a_slurm_job_and_requeue_does_not(rmgr):
    write(rmgr, "#!/bin/sh\necho old >> ran; false\n")
    job = int(rmgr("sbatch", "--parsable", "job.sh").out)
    rmgr.wait_for(job)
    write(rmgr, "#!/bin/sh\necho new >> ran; false\n")
    for words in (["scontrol", "requeue"], ["retry"]):
        rmgr(*words, job)
        rmgr.wait_for(job)
    assert (rmgr.work / "ran").read_text().split() == ["old", "old", "new"]


def test_a_script_that_make_may_write_is_read_when_the_job_starts(rmgr):
    write(rmgr, "echo stale\n")
    write(rmgr, "all:\n\techo 'echo fresh' > job.sh\n", "Makefile")
    parent = rmgr.submit("--hold", "make")
    child = rmgr.submit("--after", parent, "sh", "job.sh")
    rmgr("release", parent)
    rmgr.wait_for(child)
    assert rmgr.logs(child) == "fresh\n"


@pytest.mark.parametrize("directive", ["#RM --time", "#SBATCH --time"])
def test_retry_does_not_run_new_text_under_old_directives(rmgr, directive):
    write(rmgr, f"#!/bin/sh\n{directive} 0:10:00\nfalse\n")
    job = rmgr.submit("./job.sh")
    rmgr.wait_for(job)
    write(rmgr, f"#!/bin/sh\n{directive} 0:20:00\ntrue\n")
    assert_refusal(rmgr("retry", job, code=1), "directives", "submit the script again")
    rmgr("retry", job, "--time", "20m")
    assert rmgr.wait_for(job)["state"] == "succeeded"


@pytest.mark.parametrize("command", ["bash", "awk -f"])
def test_an_edit_while_a_parent_runs_does_not_reach_the_job(rmgr, command):
    text = {"bash": "echo %s", "awk -f": 'BEGIN { print "%s" }'}[command]
    write(rmgr, text % "submitted", "tool")
    parent = rmgr.submit("--shell", "touch started; until [ -e go ]; do sleep 0.01; done")
    child = rmgr.submit("--after", parent, *command.split(), "tool")
    wait_until((rmgr.work / "started").exists)
    write(rmgr, text % "edited", "tool")
    (rmgr.work / "go").touch()
    rmgr.wait_for(child)
    assert rmgr.logs(child) == "submitted\n"


def test_edits_that_are_submitted_while_a_parent_runs_keep_their_texts(rmgr):
    parent = rmgr.submit("--shell", "touch started; until [ -e go ]; do sleep 0.01; done")
    wait_until((rmgr.work / "started").exists)
    jobs = {}
    for version in "123":
        write(rmgr, f"echo {version}\n")
        jobs[rmgr.submit("--after", parent, "bash", "job.sh")] = version
    (rmgr.work / "go").touch()
    rmgr("wait", *jobs)
    assert {job: rmgr.logs(job).strip() for job in jobs} == jobs


def test_a_skipped_job_that_retry_brings_back_takes_the_file(rmgr):
    write(rmgr, "echo old\n")
    parent = rmgr.submit("--hold", "test", "-e", "fixed")
    child = rmgr.submit("--after", parent, "sh", "job.sh")
    output_of(rmgr, parent)
    write(rmgr, "echo new\n")
    (rmgr.work / "fixed").touch()
    rmgr("retry", parent)
    rmgr.wait_for(child)
    assert rmgr.logs(child) == "new\n"


def test_skipped_jobs_with_different_texts_keep_them_through_a_retry(rmgr):
    parent = rmgr.submit("--hold", "test", "-e", "fixed")
    jobs = {}
    for version in "123":
        write(rmgr, f"echo {version}\n")
        jobs[rmgr.submit("--after", parent, "sh", "job.sh")] = version
    output_of(rmgr, parent)
    (rmgr.work / "fixed").touch()
    rmgr("retry", parent)
    rmgr("wait", *jobs)
    assert {job: rmgr.logs(job).strip() for job in jobs} == jobs

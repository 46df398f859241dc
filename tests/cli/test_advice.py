"""What is said about options, scripts and logs that cannot do what the user expects."""

import os

import pytest
from everyday import assert_refusal, finished_job, read_until


def test_an_option_of_submit_that_cannot_be_a_directive_is_called_that(rmgr):
    rmgr.write_script("job.sh", "#RM --wait\ntrue\n")
    assert_refusal(rmgr("submit", "./job.sh", code=2), "job.sh:2", "--wait cannot be a directive")


def test_an_unknown_dialect_is_answered_with_the_known(rmgr):
    result = rmgr("submit", "--dialect", "x", "true", code=2)
    assert_refusal(result, "slurm, gridengine or htcondor")


def test_one_node_and_the_default_queue_can_be_asked_for(rmgr):
    rmgr.write_script("job.sh", "#RM --nodes 1 --queue=default\necho ran\n")
    assert rmgr("run", "-N", "1", "-q", "default", "./job.sh").out == "ran\n"
    assert_refusal(rmgr("submit", "-N2", "true", code=1), "at most --nodes 1")
    assert_refusal(rmgr("submit", "-q", "long", "true", code=1), "there is no queue 'long'")


@pytest.mark.parametrize("marker", ["#SBATCH", "#$"])
def test_directives_that_run_does_not_read_draw_one_note(rmgr, marker):
    rmgr.write_script("job.sh", f"{marker} -a 1\n{marker} -b 2\ntrue\n")
    assert rmgr("run", "./job.sh").err.count(f"{marker} lines") == 1


def test_a_job_paused_before_it_started_is_explained(rmgr):
    rmgr.write_config("[resources]\ncpus = 0\n")
    job = rmgr.submit("true")
    rmgr("pause", job)
    assert "has not started" in rmgr("logs", job).err
    read_until(rmgr.popen("wait", job).stderr.fileno(), f"is paused.*'rmgr resume {job}'")


def test_a_log_that_was_used_again_is_not_quoted(rmgr):
    job = finished_job(rmgr, "-o", "same.log", "--shell", "echo $((6 * 7)) went wrong; exit 1")
    assert "42 went wrong" in rmgr("show", job).out
    log = rmgr.work / "same.log"
    later = log.stat().st_mtime + 60
    finished_job(rmgr, "-o", "same.log", "echo", "another")
    os.utime(log, (later, later))  # file times are too coarse for two jobs this quick
    card = rmgr("show", job).out
    assert "another" not in card and "same.log was changed after the job had ended" in card


def test_a_range_in_a_grid_is_refused(rmgr):
    def warning(values):
        return rmgr("submit", "--dry-run", "--grid", f"x={values}", "echo", "{x}", code=None).err

    assert "--grid x=$(seq -s, 1 8)" in warning("1-8") and "seq -s, 0 4" in warning("0..4")
    assert [warning(values) for values in ("0.5", "1e-3", "2024-01", "-1", "1-2,3-4")] == [""] * 5


def test_a_change_by_values_does_not_claim_the_whole_job(rmgr):
    job = rmgr.submit("--hold", "--grid", "rate=1,2", "true", "{rate}")
    said = rmgr("cancel", job, "--where", "rate=1").err
    assert said == f"rmgr: cancelled the tasks with rate=1 in job {job}\n"


def test_history_points_to_the_failures_of_an_array_that_goes_on(rmgr):
    job = rmgr.submit("--hold", "--array", "1-2", "false")
    assert "--tasks" not in rmgr("history", "--state", "failed").err
    rmgr("release", f"{job}.1")
    rmgr("wait", f"{job}.1", code=1)
    assert "--tasks" in rmgr("history", "--state", "failed").err


def test_an_array_that_was_skipped_in_part_is_not_said_never_to_have_run(rmgr):
    parent = rmgr.submit("--array", "1-2", "test", "{task}", "=", 1)
    child = finished_job(rmgr, "--after-each", parent, "true")
    assert "some tasks never ran" in rmgr("show", child).out


@pytest.mark.parametrize("words, code, advice", [
    (["edit", 1, "./train", "--time", "1h"], 2, "put -- before a new command"),
    (["edit", 1, "--time", "+1h"], 1, "leave out the +"),
    (["submit", "--nodes", "box", "true"], 2, "--require 'name =="),
    (["backup", "missing/"], 1, "there is no folder missing/"),
    (["nodes"], 2, "rmgr resource list"),
    (["reserve"], 2, "rmgr resource reserve"),
    (["resource", "undrain", "--wait"], 2, "rmgr resource drain"),
    (["resource", "reserve", "--time", "1h", "--wait"], 2, "rmgr resource drain"),
    (["resource", "drain", "--timeout", "1h"], 2, "add --wait"),
])
def test_a_natural_guess_is_answered_with_the_way_to_do_it(rmgr, words, code, advice):
    rmgr.submit("--hold", "true")
    assert_refusal(rmgr(*words, code=code), advice)

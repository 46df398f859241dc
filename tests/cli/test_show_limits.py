"""What show and --dry-run say of a job's limits, rules and efficiency."""

import csv
import io

from everyday import finished_job


def test_every_limit_is_stated_before_and_after_the_submit(rmgr):
    rmgr.write_config("[resources]\ncpus = 4\n[limits]\ncpu_budget = true\nprocesses = 77\n")
    options = ["-c", 3, "-m", "1G", "-t", "1h", "--warn", "USR1@5m", "--cpu-limit", "hard", "true"]
    job = rmgr.submit("--hold", *options)
    (preview,) = rmgr("submit", "--dry-run", "--json", *options).json()
    assert preview["limits"] == rmgr.show(job)["limits"]
    assert (preview["limits"]["cpu_time_s"], preview["limits"]["grace_s"]) == (3 * 3600, 10)
    dry_run = rmgr("submit", "--dry-run", *options)
    for card in (rmgr("show", job).out, dry_run.out + dry_run.err):
        for words in ("3 CPUs, hard", "1G of memory", "1h of running", "SIGUSR1", "77 processes"):
            assert words in card
        assert "3h of CPU time" in card and "cpu_budget" in card


def test_show_explains_running_out_of_cpu_time(rmgr):
    job = finished_job(rmgr, "--cpu-time", "200ms", "--shell", "while :; do :; done")
    card = rmgr("show", job).out
    assert "used up its 200ms of CPU time" in card and "--cpu-time 400ms" in card


def test_show_explains_dependencies_and_skipping(rmgr):
    first = rmgr.submit("--hold", "--array", "1-2", "--shell", "[ {task} = 1 ]")
    second = rmgr.submit("--after-each", first, "--array", "1-2", "true")
    report = rmgr.submit("--after", second, "--priority", 5, "true")
    assert rmgr.show(f"{second}.2")["detail"] == f"waits for task {first}.2"
    card = rmgr("show", report).out
    assert f"after job {second} has succeeded" in card and "priority 5" in card
    assert rmgr.show(report)["dependencies"] == [{"condition": "after", "id": second, "task": None}]
    rmgr("release", first)
    rmgr("wait")
    assert f"job {first} did not succeed" in rmgr("show", f"{second}.2").out
    assert f"job {second} did not succeed" in rmgr("show", report).out
    assert rmgr.show(f"{second}.1")["detail"] is None


def test_a_job_that_asked_for_far_too_much_is_flagged_unless_it_was_short(rmgr):
    rmgr.write_config('[resources]\ncpus = 8\nmemory = "8G"\n')
    short, wasteful = (rmgr.submit("-c", 4, "-m", "1G", "sleep", time) for time in ("0", "5.1"))
    rmgr("wait")
    assert rmgr.show(wasteful)["efficiency"]["flags"] == ["cpu_low", "memory_low"]
    card = rmgr("show", wasteful).out
    assert "--cpus 1 would fit" in card and "--mem 64M would fit" in card
    assert rmgr("history", wasteful).out.count("low ") == 2
    (row,) = csv.DictReader(io.StringIO(rmgr("history", "--csv", wasteful).out))
    assert row["flags"] == "cpu_low memory_low" and float(row["cpu_efficiency"]) < 0.1
    assert rmgr.show(short)["efficiency"]["flags"] == []

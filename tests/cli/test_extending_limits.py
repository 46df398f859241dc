"""`--time +…` adds to the limit that each task has."""

from everyday import assert_refusal


def limits(rmgr, *jobs, key="time_limit_s"):
    return [rmgr.show(job)["request"][key] for job in jobs]


def test_each_task_of_an_array_keeps_its_own_extension(rmgr):
    rmgr.submit("--hold", "--array", "1-2", "-t", "4s", "true")
    rmgr.submit("--hold", "-t", "1m", "true")
    rmgr("edit", "1.1", "--time", "+1h")
    rmgr("edit", 1, 2, "--time", "+2s")
    assert limits(rmgr, "1.1", "1.2", 1, 2) == [3606, 6, 6, 62]
    rmgr("edit", "1.1-2", "--time", "+1s", "--mem", "10M")
    assert limits(rmgr, "1.1", "1.2", 1) == [3607, 7, 6]


def test_retry_extends_both_limits_of_each_task(rmgr):
    rmgr.submit("--hold", "--array", "1-2", "-t", "1m", "--cpu-time", "10s", "false")
    rmgr("edit", "1.1", "--time", "1h", "--cpu-time", "+10s")
    rmgr("release", 1)
    rmgr.wait_for(1)
    rmgr("retry", 1, "--time", "+1m", "--cpu-time", "+5s")
    assert limits(rmgr, "1.1", "1.2") == [3660, 120]
    assert limits(rmgr, "1.1", "1.2", key="cpu_time_s") == [25, 15]


def test_a_task_with_no_limit_is_given_none(rmgr):
    rmgr.submit("--hold", "--array", "1-2", "true")
    assert_refusal(rmgr("edit", 1, "--time", "+1m", code=1), "no time limit", "leave out the +")
    rmgr("edit", "1.1", "--time", "1m")
    rmgr("edit", 1, "--time", "+1m")
    assert limits(rmgr, "1.1", "1.2") == [120, None]


def test_scontrol_adds_and_subtracts(rmgr):
    rmgr.submit("--hold", "--array", "1-2", "-t", "10m", "true")
    rmgr("edit", "1.1", "--time", "1h")
    for change, minutes in (("=+5", 15), ("+=1:00:00", 75), ("=-10", 65), ("-=5", 60)):
        rmgr("scontrol", "update", "JobId=1", f"TimeLimit{change}")
        assert limits(rmgr, "1.1", "1.2") == [(minutes + 50) * 60, minutes * 60]
    rmgr("scontrol", "update", "JobId=1", "TimeLimit=-600", code=1)
    assert limits(rmgr, "1.2") == [3600]


def test_none_removes_a_limit_unless_the_queue_has_a_maximum(rmgr):
    rmgr.write_config('[queues.default]\ndefault_time = "1h"\n[queues.short]\nmax_time = "1h"')
    usual, free = rmgr.submit("--hold", "true"), rmgr.submit("--hold", "--time", "none", "true")
    assert [rmgr.show(job)["limits"]["time_s"] for job in (usual, free)] == [3600, None]
    rmgr("edit", usual, "--cpu-time", "1h")
    rmgr("edit", usual, "--time", "none", "--cpu-time", "none")
    limits = rmgr.show(usual)["limits"]
    assert (limits["time_s"], limits["cpu_time_s"]) == (None, None)
    assert "'none'" in rmgr("edit", usual, "--time", "+none", code=2).err
    assert "time limit" in rmgr("submit", "-t", "none", "--warn", "USR1@5m", "true", code=2).err

    capped = rmgr.submit("--hold", "-q", "short", "true")
    assert "allows 1h" in rmgr("edit", capped, "--time", "none", code=1).err
    assert "allows 1h" in rmgr("submit", "-q", "short", "--time", "none", "true", code=1).err


def test_a_running_job_whose_limit_is_removed_outlives_it(rmgr):
    job = rmgr.submit("--time", "3s", "sleep", 4)
    rmgr.wait_for(job, "running")
    rmgr("edit", job, "--time", "none")
    assert rmgr.wait_for(job)["state"] == "succeeded"

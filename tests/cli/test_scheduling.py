"""Policies, fair share and `why`, with real jobs."""

import pytest
from everyday import assert_refusal, finished_job, let_go, start_job
from harness import kill


def configure(rmgr, text="", cpus=4):
    rmgr.write_config(f"[resources]\ncpus = {cpus}\n{text}")


def states(rmgr, *jobs):
    return [rmgr.show(job)["state"] for job in jobs]


def why(rmgr, job):
    return rmgr("why", "--json", job).json()


def order_of_starts(rmgr):
    events = rmgr("events", "--json", "--after", "0").json()
    return [event["id"] for event in events if event["event"] == "started"]


def test_a_short_job_backfills_and_a_long_one_does_not(rmgr):
    configure(rmgr)
    running = start_job(rmgr, "-c", 3, "-t", "1h")
    wide = rmgr.submit("-c", 4, "-t", "1h", "true")
    long = rmgr.submit("-t", "2h", "true")
    short = finished_job(rmgr, "-t", "30m", "true")
    assert states(rmgr, wide, long) == ["pending", "pending"]
    let_go(rmgr)
    rmgr("wait", wide, long)
    assert order_of_starts(rmgr) == [running, short, wide, long]


def test_nothing_passes_under_fcfs_until_the_policy_is_reloaded(rmgr):
    configure(rmgr, '[scheduler]\npolicy = "fcfs"')
    start_job(rmgr, "-c", 3, "-t", "1h")
    wide = rmgr.submit("-c", 4, "true")
    short = rmgr.submit("-t", "1m", "true")
    assert why(rmgr, short)["detail"] == f"waits behind job {wide}"
    broker = rmgr.broker_pid()
    configure(rmgr)
    rmgr("config", "reload")
    rmgr("wait", short)
    assert rmgr.broker_pid() == broker


@pytest.mark.parametrize(
    "policy, passes", [("easy", True), ("hybrid", False), ("conservative", False)]
)
def test_only_easy_lets_a_job_delay_the_second_in_line(rmgr, policy, passes):
    configure(rmgr, f'[scheduler]\npolicy = "{policy}"\npromises = 2')
    start_job(rmgr, "-c", 3, "-t", "1h")
    rmgr.submit("-c", 2, "-t", "1h", "true")
    rmgr.submit("-c", 4, "-t", "1h", "true")
    long = rmgr.submit("-t", "5h", "true")
    assert (rmgr.show(long)["state"] != "pending") == passes


@pytest.mark.parametrize("grace, passes", [("10m", True), ("0s", False)])
def test_a_job_with_no_limit_passes_only_during_the_grace(rmgr, grace, passes):
    configure(rmgr, f'[scheduler]\npass_grace = "{grace}"')
    start_job(rmgr, "-c", 3)
    rmgr.submit("-c", 4, "true")
    job = rmgr.show(rmgr.submit("true"))
    assert (job["state"] != "pending") == passes
    assert passes or "only jobs with a time limit" in job["detail"]


def test_adaptive_learns_from_history_also_across_a_restart(rmgr):
    configure(rmgr, '[scheduler]\npolicy = "adaptive"', cpus=1)
    slow, quick = ("--name", "slow", "sleep", "1"), ("--name", "quick", "true")
    finished_job(rmgr, *slow)
    finished_job(rmgr, *quick)
    rmgr("restart")
    start_job(rmgr)
    jobs = [rmgr.submit("--hold", *words) for words in (slow, quick)]
    rmgr("release", *jobs)
    let_go(rmgr)
    rmgr("wait", *jobs)
    assert order_of_starts(rmgr)[-2:] == jobs[::-1]


def test_a_wrong_prediction_ends_no_job(rmgr):
    configure(rmgr, '[scheduler]\npolicy = "adaptive"', cpus=1)
    finished_job(rmgr, "--name", "x", "true")
    slow = rmgr.submit("--name", "x", "sleep", "0.5")
    rmgr("wait", slow, rmgr.submit("true"))


def test_accounts_get_their_shares(rmgr):
    configure(rmgr, "[accounts.small]\n[accounts.big]\nweight = 3", cpus=1)
    jobs = [
        rmgr.submit("--hold", "--account", account, "--array", "1-24", "sleep", "0.06")
        for account in ("small", "big")
    ]
    rmgr("release", *jobs)
    rmgr("wait", *jobs)
    # The order follows from the recorded run times, whatever the machine's speed made them.
    runs = {
        job: [task["usage"]["run_s"] for task in rmgr("history", "--tasks", "--json", job).json()]
        for job in jobs
    }
    small = order_of_starts(rmgr)[:24].count(jobs[0])
    tasks = {job: rmgr("show", "--json", f"{job}.1-24").json() for job in jobs}
    used = [
        sum(task["usage"]["run_s"] for task in tasks[job][:count])
        for job, count in zip(jobs, (small, 24 - small))
    ]
    assert 0 < small < 24
    assert abs(used[0] - used[1] / 3) <= max(max(times) for times in runs.values()) + 0.05


def test_a_newcomer_goes_before_a_sweep(rmgr):
    configure(rmgr, "[accounts.a]\n[accounts.b]", cpus=1)
    sweep = start_job(rmgr, "--account", "a", "--array", "1-3")
    newcomer = rmgr.submit("--account", "b", "true")
    assert why(rmgr, newcomer)["place"] == 1
    let_go(rmgr)
    rmgr("wait", sweep, newcomer)
    assert order_of_starts(rmgr) == [sweep, newcomer, sweep, sweep]


def test_usage_is_what_was_booked_and_outlives_pruning_and_a_crash(rmgr):
    configure(rmgr, 'memory = "8G"\n[queues.idle]\npreempt = "pause"\ndiscount = 0.75')
    plain = rmgr.show(finished_job(rmgr, "-c", 2, "sleep", "0.2"))["usage"]["run_s"]
    big = rmgr.show(finished_job(rmgr, "-m", "6G", "sleep", "0.1"))["usage"]["run_s"]
    cheap = rmgr.show(finished_job(rmgr, "-q", "idle", "sleep", "0.1"))["usage"]["run_s"]
    rmgr("prune", "--all")
    kill(rmgr.broker_pid())
    [line] = rmgr("usage", "--json").json()["usage"]
    assert line["cpu_s"] == pytest.approx(2 * plain + big + cheap)
    assert line["charged_cpu_s"] == pytest.approx(2 * plain + 3 * big + cheap / 4)
    assert line["recent_cpu_s"] == pytest.approx(line["charged_cpu_s"], rel=0.01)
    assert line["user"] in rmgr("usage").out
    assert rmgr("usage", "--json", "--since", "2100-01-01").json()["usage"][0]["cpu_s"] == 0


def test_why_names_the_jobs_in_the_way_the_start_and_what_would_help(rmgr):
    configure(rmgr)
    running = start_job(rmgr, "-c", 3, "-t", "1h")
    wide = rmgr.submit("-c", 4, "-t", "1h", "true")
    long = rmgr.submit("-t", "2h", "true")

    answer = why(rmgr, wide)
    [blocker] = answer["blockers"]
    assert (answer["cause"], answer["place"]) == ("resources", 1)
    assert (blocker["id"], blocker["cpus"]) == (running, 3)
    assert answer["estimated_start"][:16] == answer["promised_start"][:16]
    assert answer["remedies"][0]["command"] == f"rmgr edit {wide} --cpus 1"
    text = rmgr("why", wide).out
    assert "waits for 4 CPUs (1 free)" in text and f"job {running} of" in text
    assert "starts in about 1h" in rmgr("queue", wide).out

    answer = why(rmgr, long)
    assert (answer["cause"], answer["place"]) == ("order", 2)
    assert [job["id"] for job in answer["blockers"]] == [wide]
    rmgr(*answer["remedies"][0]["command"].split()[1:])
    rmgr("wait", long)


def test_why_answers_for_the_task_that_was_named(rmgr):
    configure(rmgr, cpus=1)
    array = start_job(rmgr, "--array", "1-3")
    rmgr("hold", f"{array}.3")
    answers = [why(rmgr, f"{array}.{task}") for task in (1, 2, 3)]
    assert [(one["task"], one["state"], one["cause"]) for one in answers] == [
        (1, "running", None),
        (2, "pending", "resources"),
        (3, "held", "held"),
    ]


def test_why_explains_jobs_that_are_not_in_line(rmgr):
    held = rmgr.submit("--hold", "true")
    child = rmgr.submit("--after", held, "true")
    later = rmgr.submit("--begin", "2100-01-01", "true")
    running = start_job(rmgr)
    rmgr("resource", "drain", "--reason", "new disk")
    drained = rmgr.submit("true")
    causes = [why(rmgr, job)["cause"] for job in (held, child, later, running, drained)]
    assert causes == ["held", "dependency", "begin", None, "drained"]
    assert f"rmgr release {held}" in rmgr("why", held).out
    assert why(rmgr, child)["blockers"][0]["id"] == held
    assert why(rmgr, later)["estimated_start"].startswith("2100-01-01")
    assert "is running" in rmgr("why", running).out
    assert "new disk" in rmgr("why", drained).out
    rmgr("cancel", held)
    assert "skipped" in rmgr("why", child).out
    assert_refusal(rmgr("why", 99, code=1), "no job 99")

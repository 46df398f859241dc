"""Automatic pruning."""

import json

from everyday import finished_job, ids_in, let_go, start_job, until
from harness import wait_until

DAY_MS = 86_400_000


def limit(rmgr, **keys):
    """Restarts with these keys under [history], which by default let any ending start a pruning."""
    keys = {"min_age": "0s", "prune_every": "0s", **keys}
    lines = [f"{key} = {json.dumps(value)}\n" for key, value in keys.items()]
    rmgr.write_config("[resources]\ncpus = 4\n[history]\n" + "".join(lines))
    rmgr("restart")


def history(rmgr):
    return sorted(ids_in(rmgr("history", "--json")))


def await_history(rmgr, ids):
    wait_until(lambda: history(rmgr) == ids, f"history to be {ids}")


def backdate(rmgr, days, *jobs):
    """Stops the broker, and makes those jobs and the last pruning that much older."""
    rmgr("stop")
    with rmgr.edit_database() as database:
        shift = days * DAY_MS
        database.executemany(
            "UPDATE jobs SET submitted_at = submitted_at - ?1, ended_at = ended_at - ?1"
            " WHERE id = ?2",
            [(shift, job) for job in jobs],
        )
        database.execute("UPDATE counters SET value = value - ? WHERE name = 'pruning'", [shift])


def test_by_default_a_year_is_kept_and_a_start_sees_to_it(rmgr):
    old = finished_job(rmgr, "echo", "old")
    named = finished_job(rmgr, "-o", "mine.log", "echo", "old")
    recent = finished_job(rmgr, "echo", "recent")
    held = rmgr.submit("--hold", "true")
    backdate(rmgr, 366, old, named, held)
    backdate(rmgr, 364, recent)
    await_history(rmgr, [recent])
    assert [log.name for log in (rmgr.home / "logs/0").iterdir()] == [f"{recent}.log"]
    assert (rmgr.work / "mine.log").exists()
    assert rmgr.show(held)["state"] == "held"
    assert rmgr("config", "--json").json()["history"]["max_jobs"] > 1_000_000


def test_the_first_to_end_go_first_and_a_limit_of_zero_is_none(rmgr):
    slow = start_job(rmgr)
    quick = [finished_job(rmgr, "echo", "x") for _ in range(3)]
    backdate(rmgr, 9999, quick[0])
    limit(rmgr, max_jobs=4, max_age=0, max_logs=0, max_database=0)
    let_go(rmgr)
    rmgr.wait_for(slow)
    limit(rmgr, max_jobs=2)
    await_history(rmgr, [slow, quick[-1]])


def test_logs_are_limited_without_taking_jobs_that_have_none(rmgr):
    limit(rmgr, max_logs="250K")
    write = "head -c 102400 /dev/zero"
    start_job(rmgr, before=f"{write}; {write}; {write}")
    silent = finished_job(rmgr, "true")
    array = finished_job(rmgr, "--array", "1-2", "--shell", write)
    later = [finished_job(rmgr, "--shell", write) for _ in range(2)]
    await_history(rmgr, [silent, *later])
    assert not (rmgr.home / f"logs/0/{array}").exists()


def test_the_database_file_shrinks_to_its_limit(rmgr):
    lines = "".join(json.dumps({"command": ["true", f"{n:50000}"]}) + "\n" for n in range(100))
    rmgr("submit", "--hold", "--stream", input=lines)
    rmgr("cancel", "--all")
    limit(rmgr, max_database="2M")
    database = rmgr.home / "rmgr.db"
    wait_until(lambda: len(history(rmgr)) < 50 and database.stat().st_size <= 2 << 20)
    assert len(history(rmgr)) > 20


def test_a_job_that_has_just_ended_or_has_yet_to_notify_stays(rmgr):
    telling = finished_job(rmgr, "--notify", until("go"), "true")
    old = finished_job(rmgr, "true")
    fresh = [finished_job(rmgr, "true") for _ in range(2)]
    backdate(rmgr, 1, telling, old)
    limit(rmgr, max_jobs=1, min_age="1h")
    await_history(rmgr, [telling, *fresh])


def test_it_runs_at_most_so_often(rmgr):
    limit(rmgr, max_jobs=1, prune_every="1d")
    jobs = [finished_job(rmgr, "true") for _ in range(3)]
    assert history(rmgr) == jobs
    backdate(rmgr, 1)
    await_history(rmgr, jobs[-1:])
    jobs += [finished_job(rmgr, "true") for _ in range(3)]
    assert history(rmgr) == jobs[-4:]


def test_dependencies_on_pruned_jobs_come_out_the_same(rmgr):
    good = finished_job(rmgr, "true")
    bad = finished_job(rmgr, "false")
    mixed = finished_job(rmgr, "--array", "1-3", "--shell", "[ {task} != 2 ]")

    def outcomes():
        children = [
            finished_job(rmgr, f"--{condition}", parent, "true")
            for condition in ("after", "after-any", "after-failure", "after-each")
            for parent in (good, bad, mixed)
        ]
        return [rmgr.show(child)["tasks"] for child in children]

    before = outcomes()
    limit(rmgr, max_jobs=1)
    wait_until(lambda: len(history(rmgr)) == 1)
    limit(rmgr)
    assert outcomes() == before

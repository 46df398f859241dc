"""Queues, their caps, `config reload`, preemption and reservations."""

import grp
import os
import pwd

import pytest
from everyday import assert_refusal, await_file, finished_job, ids_in, let_go, start_job, until
from harness import kill, wait_until


def configure(rmgr, text="", cpus=4):
    rmgr.write_config(f"[resources]\ncpus = {cpus}\n{text}")


def me():
    return pwd.getpwuid(os.geteuid()).pw_name


def why(rmgr, job):
    return rmgr("why", "--json", job).json()


def events_of(rmgr, job):
    return [event["event"] for event in rmgr("events", "--json", job).json()]


def test_a_queue_gives_defaults_and_bounds(rmgr):
    configure(rmgr, '[queues.short]\ndefault_time = "10m"\nmax_time = "1h"\nretries = 2')
    job = rmgr.show(rmgr.submit("-q", "short", "--hold", "true"))
    assert (job["queue"], job["request"]["time_limit_s"], job["retries"]) == ("short", 600, 2)
    assert rmgr.show(rmgr.submit("-q", "short", "--retries", 0, "true"))["retries"] == 0
    assert_refusal(rmgr("submit", "-q", "short", "-t", "2h", "true", code=1), "at most --time 1h")
    assert_refusal(rmgr("edit", job["id"], "--time", "+1h", code=1), "allows 1h")
    assert_refusal(rmgr("submit", "-q", "shrot", "true", code=1), "did you mean 'short'")


def test_a_job_moves_to_another_queue_and_filters_find_it(rmgr):
    configure(rmgr, '[queues.short]\nmax_time = "1h"')
    stays, moves = rmgr.submit("--hold", "true"), rmgr.submit("--hold", "true")
    rmgr("edit", moves, "-q", "short")
    assert rmgr.show(moves)["request"]["time_limit_s"] == 3600
    assert ids_in(rmgr("queue", "--queue", "short", "--json")) == [moves]
    rmgr("cancel", "--queue", "default")
    assert [rmgr.show(job)["state"] for job in (stays, moves)] == ["cancelled", "held"]


def test_a_queue_s_priority_comes_before_a_job_s(rmgr):
    configure(rmgr, "[queues.urgent]\npriority = 1", cpus=1)
    start_job(rmgr)
    rmgr.submit("--priority", 100, "--shell", "echo plain >> order")
    rmgr.submit("-q", "urgent", "--shell", "echo urgent >> order")
    let_go(rmgr)
    rmgr("wait")
    assert (rmgr.work / "order").read_text().split() == ["urgent", "plain"]


def test_who_may_use_a_queue_or_an_account_and_on_which_nodes(rmgr):
    group = grp.getgrgid(pwd.getpwuid(os.geteuid()).pw_gid).gr_name
    tables = {
        "queues.closed": 'users = ["daemon"]',
        "queues.named": f'users = ["{me()}"]',
        "queues.grouped": f'users = ["@{group}"]',
        "queues.away": 'nodes = ["elsewhere"]',
        "accounts.theirs": 'users = ["daemon"]',
        "accounts.ours": f'users = ["{me()}"]',
    }
    configure(rmgr, "".join(f"[{name}]\n{line}\n" for name, line in tables.items()))
    for queue in ("named", "grouped"):
        assert rmgr.show(rmgr.submit("-q", queue, "true"))["account"] == "ours"
    assert_refusal(rmgr("submit", "-q", "closed", "true", code=1), "may not use queue closed")
    assert_refusal(rmgr("submit", "-q", "away", "true", code=1), "no node of queue away")
    assert_refusal(rmgr("submit", "--account", "theirs", "true", code=1), "may not use account")
    assert_refusal(rmgr("submit", "--account", "our", "true", code=1), "did you mean 'ours'")


@pytest.mark.parametrize(
    "cap", ["max_cpus", "max_running", "max_cpus_per_user", "max_running_per_user"]
)
def test_a_cap_holds_its_own_queue_back_and_no_other(rmgr, cap):
    configure(rmgr, f"[queues.capped]\n{cap} = 2")
    array = start_job(rmgr, "-q", "capped", "--array", "1-3")
    finished_job(rmgr, "true")
    assert rmgr.show(array)["tasks"]["running"] == 2
    answer = why(rmgr, array)
    assert answer["cause"] == "cap" and "in queue capped" in answer["detail"]
    let_go(rmgr)
    rmgr("wait", array)


def test_a_cap_on_gpus_lets_other_jobs_by_and_refuses_what_is_over_it(rmgr):
    cards = "".join(f'[[resources.gpus]]\nid = "{n}"\nmake = "other"\n' for n in range(2))
    configure(rmgr, cards + "[queues.default]\nmax_gpus_per_user = 1")
    start_job(rmgr, "-g", 1)
    second = rmgr.submit("-g", 1, "true")
    finished_job(rmgr, "true")
    assert "would exceed the limit of 1 GPU for each user" in why(rmgr, second)["detail"]
    assert_refusal(rmgr("submit", "-g", 2, "true", code=1), "more than the limit of 1 GPU")


def test_reload_applies_a_good_file_and_nothing_of_a_bad_one(rmgr):
    configure(rmgr, "[queues.old]", cpus=1)
    start_job(rmgr, "-q", "old")
    waiting = rmgr.submit("true")
    configure(rmgr, '[queues.new]\n\nmax_tiem = "1h"', cpus=2)
    assert_refusal(rmgr("config", "reload", code=1), "line 5", "did you mean 'max_time'")
    assert rmgr.status()["workers"][0]["cpus"] == 1
    rmgr("submit", "-q", "new", "true", code=1)

    configure(rmgr, "[queues.new]", cpus=2)
    assert "queue old is no longer in the config" in rmgr("config", "reload").err
    rmgr("wait", waiting, rmgr.submit("-q", "new", "true"))


def test_a_preemptible_job_is_warned_and_queued_again(rmgr):
    configure(rmgr, '[queues.idle]\npreempt = "requeue"\npreempt_grace = "1h"', cpus=1)
    trap = "echo attempt $RM_ATTEMPT; trap 'echo saved; exit 0' TERM"
    guest = start_job(rmgr, "-q", "idle", before=trap)
    rmgr("wait", rmgr.submit("true"))
    let_go(rmgr)
    rmgr("wait", guest)
    assert rmgr("logs", "--attempt", 1, guest).out.split() == ["attempt", "1", "saved"]
    assert rmgr.logs(guest) == "attempt 2\n"
    assert "1: preempted" in rmgr("show", guest).out


def test_one_that_ignores_the_warning_is_ended_though_the_broker_crashes(rmgr):
    queue = '[queues.idle]\npreempt = "requeue"\npreempt_grace = "1s"\npreempt_signal = "USR1"'
    configure(rmgr, queue, cpus=1)
    guest = start_job(rmgr, "-q", "idle", before="trap ': > warned' USR1")
    owner = rmgr.submit("true")
    await_file(rmgr, "warned")
    kill(rmgr.broker_pid())
    rmgr("wait", owner)
    let_go(rmgr)
    rmgr("wait", guest)
    expected = "submitted started preempting preempted retrying started succeeded"
    assert events_of(rmgr, guest) == expected.split()


def test_a_preemptible_job_is_paused_and_goes_on_when_the_room_is_idle(rmgr):
    configure(rmgr, '[queues.idle]\npreempt = "pause"\npreempt_grace = "0s"', cpus=1)
    guest = start_job(rmgr, "-q", "idle")
    owner = rmgr.submit("--array", "1-2", "--shell", until("done"))
    rmgr.wait_for(owner, "running")
    rmgr("restart")
    assert rmgr.show(guest)["state"] == "paused"
    assert why(rmgr, guest)["cause"] == "preemption"
    (rmgr.work / "done").touch()
    let_go(rmgr)
    rmgr("wait", guest, owner)
    expected = "submitted started preempting preempted resumed succeeded"
    assert events_of(rmgr, guest) == expected.split()


def test_a_job_that_resumes_preempts_too(rmgr):
    configure(rmgr, '[queues.idle]\npreempt = "requeue"\npreempt_grace = "0s"', cpus=2)
    owner = start_job(rmgr, "-c", 2)
    rmgr("pause", owner)
    guest = start_job(rmgr, "-q", "idle")
    rmgr("resume", owner)
    rmgr.wait_for(owner, "running")
    assert rmgr.show(guest)["state"] == "pending"


def test_why_says_that_preemptible_jobs_are_making_way_or_could(rmgr):
    configure(rmgr, '[queues.idle]\npreempt = "pause"\npreempt_grace = "10m"', cpus=2)
    start_job(rmgr, "-t", "2h")
    guest = start_job(rmgr, "-q", "idle")
    wide = rmgr.submit("-c", 2, "true")
    assert "preempting" not in events_of(rmgr, guest)
    rmgr(*why(rmgr, wide)["remedies"][0]["command"].split()[1:])
    assert "preempting" in events_of(rmgr, guest)
    assert why(rmgr, wide)["cause"] == "preemption"


def test_a_distant_promise_uses_up_no_cap(rmgr):
    configure(rmgr, "[queues.default]\nmax_running = 1")
    rmgr("resource", "reserve", "--begin", "7d", "--time", "1h")
    rmgr.submit("true")
    finished_job(rmgr, "-t", "1m", "true")


def test_jobs_that_would_overrun_a_maintenance_window_do_not_start(rmgr):
    running = start_job(rmgr)
    made = rmgr("resource", "reserve", "--begin", "1h", "--time", "2h", "--reason", "new disk")
    assert str(running) in made.err
    let_go(rmgr)
    rmgr("wait", running)
    kill(rmgr.broker_pid())
    long, unlimited = rmgr.submit("-t", "2h", "true"), rmgr.submit("true")
    finished_job(rmgr, "-t", "30m", "true")
    for job in (long, unlimited):
        answer = why(rmgr, job)
        assert f"maintenance window {made.out.strip()}" in answer["detail"]
        assert "--time 5" in answer["remedies"][0]["command"]
    assert "new disk" in rmgr("resource", "list").out
    rmgr("resource", "unreserve", made.out.strip())
    rmgr("wait", long, unlimited)
    assert_refusal(rmgr("resource", "unreserve", made.out.strip(), code=1), "no reservation")


def test_a_job_starts_unprompted_when_the_window_ends(rmgr):
    rmgr("resource", "reserve", "--time", "2s")
    [window] = rmgr("resource", "list", "--json").json()["reservations"]
    job = rmgr.submit("touch", "ran")
    wait_until((rmgr.work / "ran").exists)
    assert rmgr.wait_for(job)["started_at"] >= window["end"]


def test_a_reservation_is_for_its_users_and_leaves_the_rest(rmgr):
    configure(rmgr)
    rmgr("resource", "reserve", "--time", "1h", "--cpus", 2, "--user", "daemon")
    rmgr("resource", "reserve", "--time", "1h", "--cpus", 1, "--user", me())
    finished_job(rmgr, "-c", 2, "true")
    start_job(rmgr, "-c", 2, "-t", "1m")
    assert why(rmgr, rmgr.submit("-c", 3, "true"))["cause"] == "reservation"
    more = ("resource", "reserve", "--time", "1h", "--cpus", 2, "--user")
    assert_refusal(rmgr(*more, me(), code=1), "because of reservation 1", "1 CPU")
    assert_refusal(rmgr(*more, "nosuchuser", code=1), "no user")
    assert_refusal(rmgr("resource", "reserve", code=2), "--time or --end")

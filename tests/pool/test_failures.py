import re
import signal

import pytest
from harness import REPOSITORY, alive, kill, wait_until
from job_probes import until_exists, written_pid
from pools import crash_broker

HELD = f"echo $$ > pid$RM_ATTEMPT; {until_exists('go')}; hostname"
# The second attempt fails if the first still holds the lock.
ALONE = ["flock", "--nonblock", "lock", "sh", "-c", HELD]


@pytest.fixture
def head(pool):
    return pool.start(lease="3s")


@pytest.fixture
def ash(pool, head):
    return pool.host("ash").join()


def test_losing_contact_does_not_end_a_job(pool, head, ash):
    job = head.submit("sh", "-c", HELD)
    marker = head.submit("--retries", 1, "sleep", 600)
    pid = written_pid(head, "pid1")
    ash.machine.cut()
    head.wait_for(marker, "pending")  # so the lease has run out
    assert (head.show(job)["state"], ash.node()["state"]) == ("running", "unreachable")
    assert alive(pid) and "unreachable" in head("why", job).out
    assert "rmgr resource give-up ash" in head("why", job).out
    assert "ash is unreachable" in head("doctor", code=None).out
    (head.work / "go").touch()
    wait_until(lambda: not alive(pid))
    ash.machine.mend()
    assert head.wait_for(job)["state"] == "succeeded"


def test_a_broker_that_is_down_for_longer_than_the_lease_ends_no_job(head, ash):
    job = head.submit("sh", "-c", HELD)
    leased = head.submit("--retries", 1, "sh", "-c", "echo $$ > leased; exec sleep 600")
    pid, leased_pid = written_pid(head, "pid1"), written_pid(head, "leased")
    head("stop")
    wait_until(lambda: not alive(leased_pid))
    assert alive(pid)
    (head.work / "go").touch()
    assert head.wait_for(job)["state"] == "succeeded"
    wait_until(lambda: head.show(leased)["attempt"] == 2)


@pytest.mark.parametrize("fault", ["cut", "worker killed", "worker frozen"])
def test_a_leased_job_ends_before_it_starts_elsewhere(pool, head, ash, fault):
    job = head.submit("--retries", 1, *ALONE)
    first = written_pid(head, "pid1")
    pool.host("elm").join()
    if fault == "cut":
        ash.machine.cut()
    else:
        kill(ash.worker.pid, signal.SIGKILL if fault == "worker killed" else signal.SIGSTOP)
    written_pid(head, "pid2")
    assert not alive(first)
    (head.work / "go").touch()
    assert head.wait_for(job)["state"] == "succeeded" and head.logs(job) == "elm\n"
    kill(ash.worker.pid, signal.SIGCONT)


def test_a_restarted_broker_still_waits_out_the_lease(pool, head, ash):
    job = head.submit("--retries", 1, *ALONE)
    written_pid(head, "pid1")
    pool.host("elm").join()
    ash.machine.cut()
    crash_broker(head)
    assert "could still be running" in head("resource", "give-up", "ash").err
    written_pid(head, "pid2")
    (head.work / "go").touch()
    assert head.wait_for(job)["state"] == "succeeded"


def test_a_lease_that_was_shortened_is_still_waited_out(pool):
    head = pool.start(lease="1h")
    ash = pool.host("ash").join()
    head.submit("--retries", 1, *ALONE)
    written_pid(head, "pid1")
    pool.start(lease="2s")
    for _ in range(2):
        head("restart")
        ash.becomes("online")
    ash.machine.cut()
    ash.becomes("unreachable")
    assert head("resource", "give-up", "--json", "ash").json()["lease_left_s"] > 3000
    ash.machine.mend()
    ash.becomes("online")


def test_what_started_without_a_lease_is_not_retried_beside_itself(head, ash):
    job = head.submit(*ALONE)
    written_pid(head, "pid1")
    head("edit", job, "--retries", 1)
    ash.stop()
    ash.becomes("unreachable")
    head("resource", "give-up", "ash")
    assert (head.show(job)["state"], head.show(job)["attempt"]) == ("failed", 1)
    ash.join()


def test_a_late_result_changes_nothing(pool, head, ash):
    job = head.submit("sh", "-c", HELD)
    pid = written_pid(head, "pid1")
    assert "is connected" in head("resource", "give-up", "ash", code=1).err
    ash.machine.cut()
    ash.becomes("unreachable")
    head("resource", "give-up", "ash")
    assert head.show(job)["reason"] == "lost"
    (head.work / "go").touch()
    wait_until(lambda: not alive(pid))
    ash.machine.mend()
    [late] = wait_until(lambda: pool.events("late"))
    assert (late["id"], late["attempt"]) == (job, 1) and "succeeded" in late["detail"]
    assert head.show(job)["state"] == "failed"


def test_what_was_given_up_or_cancelled_is_ended_when_its_machine_returns(head, ash):
    head.submit("sh", "-c", "echo $$ > given-up; exec sleep 600")
    pid = written_pid(head, "given-up")
    ash.stop()
    ash.becomes("unreachable")
    head("resource", "give-up", "ash")
    ash.join()
    wait_until(lambda: not alive(pid))
    job = head.submit("sh", "-c", HELD)
    pid = written_pid(head, "pid1")
    ash.stop()
    head("cancel", job)
    ash.join()
    assert head.wait_for(job)["state"] == "cancelled" and not alive(pid)


def test_a_machine_that_fails_every_job_is_drained(pool):
    head = pool.start()
    pool.host("ash").join()
    pool.host("hole").join()
    script = '[ "$(hostname)" != hole ] || exit 9; sleep 0.1'
    head("submit", "--wait", "--array", "1-60", "--retries", 20, "sh", "-c", script)
    [drained] = pool.events("drained")
    assert re.search(r"hole.* failed in a row .* exited with 9", drained["detail"])
    assert len(pool.events("retrying")) < 40


def test_jobs_that_fail_everywhere_drain_nothing(pool):
    head = pool.start()
    pool.host("ash").join()
    pool.host("elm").join()
    assert head.wait_for(head.submit("--array", "1-200", "false"))["tasks"]["failed"] == 200
    assert pool.events("drained") == []


def test_doctor_names_a_clock_that_differs_and_times_stay_the_brokers(pool, head):
    host = pool.host("ash")
    library, days = host.folder / "clock.so", host.folder / "days"
    source = REPOSITORY / "tests/fake_clock/clock.cpp"
    host.execute(["c++", "-shared", "-fPIC", "-o", library, source])
    days.write_text("..")
    sanitizer = host.env["ASAN_OPTIONS"] + ":verify_asan_link_order=0"
    host.join(env={"LD_PRELOAD": library, "FAKE_CLOCK_FILE": days, "ASAN_OPTIONS": sanitizer})
    assert "ash: its clock is 2d ahead" in head("doctor", code=None).out
    first = head.wait_for(head.submit("true"))
    assert first["ended_at"][:18] <= head.show(head.submit("--hold", "true"))["submitted_at"]

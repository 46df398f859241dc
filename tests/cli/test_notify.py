"""--notify: one command for each ending, whatever happens to our processes."""

import shutil
import signal

import pytest
from everyday import await_file, finished_job, let_go, start_job, until
from harness import kill, wait_until

TELL = ("--notify", 'echo "$RM_JOB_ID $RM_JOB_STATE" >> told')


def notices(rmgr, job, count=1):
    """The job's `notified` events, once there are so many."""

    def found():
        events = [e for e in rmgr("events", "--json", job).json() if e["event"] == "notified"]
        return events if len(events) >= count else None

    return wait_until(found, f"job {job} to notify")


def told(rmgr):
    """What TELL has written, once every command that is due has ended."""
    rmgr("stop", "--cancel")
    return (rmgr.work / "told").read_text().splitlines()


def test_it_runs_in_the_jobs_directory_and_environment_and_values_stay_text(rmgr):
    (rmgr.work / "there").mkdir()
    name = "$(touch oops) a'b"
    line = 'printf "%s\\n" "$RM_JOB_NAME" "$X" "$PWD" > told; rmgr show --json $RM_JOB_ID > record'
    job = rmgr.submit("--name", name, "-C", "there", "--env", "X=1", "--notify", line, "false")
    assert notices(rmgr, job)[0]["detail"] is None
    assert (rmgr.work / "there/told").read_text().splitlines() == [name, "1", f"{rmgr.work}/there"]
    assert '"failed"' in (rmgr.work / "there/record").read_text()
    assert not list(rmgr.work.rglob("oops"))


def test_every_kind_of_ending_tells_once(rmgr):
    finished_job(rmgr, *TELL, "true")
    failed = finished_job(rmgr, *TELL, "--retries", 1, "false")
    rmgr("cancel", rmgr.submit(*TELL, "--hold", "true"))
    rmgr.submit(*TELL, "--after", failed, "true")
    finished_job(rmgr, "true")
    assert sorted(told(rmgr)) == ["1 succeeded", "2 failed", "3 cancelled", "4 skipped"]


def test_an_array_tells_once_with_its_counts_and_again_after_a_retry(rmgr):
    line = "echo $RM_JOB_STATE $RM_TASKS_TOTAL $RM_TASKS_SUCCEEDED $RM_TASKS_FAILED >> told"
    work = "[ {task} -gt 2 ] || [ -e fixed ]"
    job = rmgr.submit("--array", "1-30", "--notify", line, "--shell", work)
    notices(rmgr, job)
    rmgr("restart")
    (rmgr.work / "fixed").touch()
    rmgr("retry", job)
    notices(rmgr, job, 2)
    assert told(rmgr) == ["failed 30 28 2", "succeeded 30 30 0"]


def test_a_burst_runs_a_few_at_a_time_and_takes_no_slot(rmgr):
    rmgr.write_config("[resources]\ncpus = 1\n")
    line = f": > began-$RM_JOB_ID; {until('go')}; {TELL[1]}"
    jobs = [rmgr.submit("--notify", line, "true") for _ in range(12)]
    rmgr("wait", *jobs)
    await_file(rmgr, "began-4")
    assert not (rmgr.work / "began-5").exists()
    let_go(rmgr)
    notices(rmgr, jobs[-1])
    assert sorted(told(rmgr)) == sorted(f"{job} succeeded" for job in jobs)


@pytest.mark.parametrize("victims", [["broker"], ["worker"], ["broker", "worker"]], ids="+".join)
def test_it_runs_once_though_we_are_killed_before_and_during(rmgr, victims):
    def crash():
        for pid in [getattr(rmgr, f"{victim}_pid")() for victim in victims]:
            kill(pid)

    job = start_job(rmgr, "--notify", f"{TELL[1]}; {until('more')}")
    crash()
    let_go(rmgr)
    rmgr.wait_for(job)
    await_file(rmgr, "told")
    crash()
    rmgr("run", "true")
    crash()
    (rmgr.work / "more").touch()
    assert [event["detail"] for event in notices(rmgr, job)] == [None]
    assert told(rmgr) == ["1 succeeded"]


def test_a_command_that_a_reboot_cut_short_runs_again(rmgr):
    job = rmgr.submit("--notify", f": > began; {until('go')}; {TELL[1]}", "true")
    await_file(rmgr, "began")
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for pid in rmgr.processes():
            kill(pid, number)
    shutil.move(rmgr.home / "spool", rmgr.folder / "old-spool")
    let_go(rmgr)
    assert [event["detail"] for event in notices(rmgr, job)] == [None]
    assert told(rmgr) == ["1 succeeded"]


def test_a_job_that_ends_while_the_broker_is_stopped_tells_at_the_next_start(rmgr):
    job = start_job(rmgr, *TELL, after=": > done")
    rmgr("stop")
    let_go(rmgr)
    await_file(rmgr, "done")
    notices(rmgr, job)
    assert told(rmgr) == ["1 succeeded"]


def test_stop_cancel_tells_of_what_it_cancels(rmgr):
    start_job(rmgr, *TELL)
    assert told(rmgr) == ["1 cancelled"]


def test_stop_cancel_ends_commands_that_hang_and_keeps_those_behind_them(rmgr):
    hanging = [finished_job(rmgr, "--notify", "sleep infinity", "true") for _ in range(4)]
    last = finished_job(rmgr, *TELL, "true")
    rmgr("stop", "--cancel")
    wait_until(lambda: not rmgr.processes())
    notices(rmgr, last)
    assert "cancelled" in notices(rmgr, hanging[0])[0]["detail"]
    assert told(rmgr) == [f"{last} succeeded"]


def test_a_failure_is_an_event_with_a_log_that_prune_removes(rmgr):
    job = rmgr.submit("--notify", "echo no mail >&2; exit 3", "true")
    (event,) = notices(rmgr, job)
    log = rmgr.home / "logs/0/1.notify.log"
    assert "exited with 3" in event["detail"] and str(log) in event["detail"]
    assert log.read_text() == "no mail\n"
    assert rmgr.show(job)["state"] == "succeeded"
    rmgr("prune", job)
    assert not log.exists()


def test_a_command_that_hangs_is_ended_with_its_children(rmgr):
    rmgr.write_config('[limits]\nnotify_time = "200ms"\n')
    job = rmgr.submit("--notify", "setsid sleep 98765 & sleep 98765", "true")
    assert "time limit" in notices(rmgr, job)[0]["detail"]
    assert not [line for line in rmgr.processes().values() if "98765" in line]


def test_a_directory_that_is_gone_is_named(rmgr):
    (rmgr.work / "brief").mkdir()
    job = rmgr.submit("-C", "brief", *TELL, "rmdir", "../brief")
    assert "brief" in notices(rmgr, job)[0]["detail"]


def test_a_job_is_not_pruned_before_it_has_told(rmgr):
    job = finished_job(rmgr, "--notify", until("go"), "true")
    assert rmgr("prune", "--json", job).json()["ids"] == []
    let_go(rmgr)
    notices(rmgr, job)
    assert rmgr("prune", "--json", job).json()["ids"] == [job]

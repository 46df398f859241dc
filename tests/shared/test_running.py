"""An admin's days with a shared instance: shares, hooks, reports, upkeep and upgrades."""

import csv
import os
import shutil
from pathlib import Path

import pytest
from harness import alive, kill, wait_until
from job_probes import executors, until_exists, written_pid
from lab import SERVICE


def hooks(lab, **bodies):
    lines = [f'{name} = "{lab.write_public_script(name, body)}"' for name, body in bodies.items()]
    return "\n".join(["[hooks]", *lines])


def drain_of(lab):
    return lab("resource", "list").out


def test_three_users_share_the_machine_whoever_came_first(lab):
    lab.start(resources='cpus = 6\nmemory = "6G"')
    lab("resource", "drain")
    users = (lab.owner, lab.other, lab.admin)
    jobs = [user.submit("--array", "1-20", "sleep", 600) for user in users]
    lab("resource", "undrain")
    wait_until(lambda: sum(lab.show(job)["tasks"]["running"] for job in jobs) == 6)
    assert [lab.show(job)["tasks"]["running"] for job in jobs] == [2, 2, 2]


def test_accounts_share_by_weight_and_admit_only_members(lab):
    accounts = """
        [accounts.big]
        weight = 2
        users = ["@users", "lab-admin"]
        [accounts.small]
        users = ["lab-other"]
    """
    lab.start(accounts, resources='cpus = 6\nmemory = "6G"')
    assert "big" in lab.other("submit", "--account", "big", "true", code=1).err
    lab("resource", "drain")
    jobs = [user.submit("--array", "1-20", "sleep", 600) for user in (lab.other, lab.owner)]
    lab("resource", "undrain")
    wait_until(lambda: sum(lab.show(job)["tasks"]["running"] for job in jobs) == 6)
    assert [(lab.show(job)["account"], lab.show(job)["tasks"]["running"]) for job in jobs] == [
        ("small", 2),
        ("big", 4),
    ]


def test_usage_by_user_account_queue_and_period_outlives_pruning(lab):
    lab.start("""
        [[resources.gpus]]
        id = "0"
        make = "other"
        [queues.short]
        [accounts.vision]
        users = ["lab-owner"]
    """)
    busy = lab.owner.submit("--wait", "--gpus", 1, "--shell", "timeout 0.5 yes >/dev/null; true")
    idle = lab.other.submit("--wait", "-q", "short", "-c", 2, "sleep", 0.3)
    busy, idle = lab.show(busy), lab.show(idle)
    lab("prune", "--all")

    def rows(*options):
        return lab.other("usage", "--json", *options).json()["usage"]

    by_user = {row["user"]: row for row in rows("--by", "user")}
    run_s = {job["user"]: job["usage"]["run_s"] for job in (busy, idle)}
    assert by_user["lab-owner"]["gpu_s"] == pytest.approx(run_s["lab-owner"], abs=0.002)
    assert by_user["lab-other"]["gpu_s"] == 0
    assert by_user["lab-other"]["cpu_s"] == pytest.approx(2 * run_s["lab-other"], abs=0.004)
    efficiency = busy["usage"]["cpu_s"] / run_s["lab-owner"]
    assert by_user["lab-owner"]["cpu_efficiency"] == pytest.approx(efficiency, abs=0.01)
    assert {(row["account"], row["queue"]) for row in rows("--by", "account,queue")} == {
        ("vision", "default"),
        (None, "short"),
    }
    assert [row["user"] for row in rows("--by", "user", "--queue", "short")] == ["lab-other"]
    assert {row["period"] for row in rows("--by", "year")} == {busy["ended_at"][:4]}
    assert rows("--by", "user", "--until", "2d") == []

    sheet = list(csv.DictReader(lab("usage", "--by", "user,account", "--csv").out.splitlines()))
    accounts = {row["user"]: row["account"] for row in sheet}
    assert accounts == {"lab-owner": "vision", "lab-other": ""}
    assert "GPU-H" in lab("usage", "--by", "user").out
    assert "cannot be grouped" in lab("usage", "--by", "day,month", code=2).err


def test_hooks_run_around_each_job_as_the_service_user(lab):
    note = f"echo $(id -un) $RM_JOB_ID $RM_JOB_USER $RM_JOB_STATE $MINE >> {lab.tmp}/trace"
    (lab.tmp / "trace").touch()
    (lab.tmp / "trace").chmod(0o666)
    lab.start(hooks(lab, prolog=note, epilog=note))
    job = lab.owner.submit("--env", "MINE=mine", "--shell", f"{note}; false")
    lab.wait_for(job)
    assert (lab.tmp / "trace").read_text().splitlines() == [
        f"{SERVICE} {job} lab-owner",
        f"lab-owner {job} mine",
        f"{SERVICE} {job} lab-owner failed",
    ]


def test_a_failing_prolog_drains_the_node_and_the_job_waits_again(lab):
    prolog = f"[ -e {lab.tmp}/mounted ] || {{ echo scratch is not mounted; exit 4; }}"
    lab.start(hooks(lab, prolog=prolog))
    job = lab.owner.submit("--array", "1-5", "--shell", "echo {task} >> ran")
    reason = f"the prolog of job {job} exited with 4: scratch is not mounted"
    wait_until(lambda: reason in drain_of(lab) and lab.show(job)["tasks"]["pending"] == 5)
    lab("restart")
    assert reason in drain_of(lab) and reason in lab("events").out
    assert lab.owner("why", "--json", job).json()["cause"] == "drained"
    assert not (lab.owner.work / "ran").exists()

    (lab.tmp / "mounted").touch()
    lab.admin("resource", "undrain")
    lab.owner("wait", job)
    assert sorted((lab.owner.work / "ran").read_text().split()) == list("12345")


def test_a_run_is_told_of_a_failing_prolog_and_does_not_wait(lab):
    lab.start(hooks(lab, prolog="echo no scratch; exit 1"))
    assert "no scratch" in lab.owner("run", "true", code=125).err
    assert "no scratch" in drain_of(lab)


def test_a_hanging_epilog_drains_the_node_and_the_job_keeps_its_result(lab):
    lab.start(hooks(lab, epilog="sleep 600") + '\ntime = "1s"')
    assert lab.wait_for(lab.owner.submit("true"))["state"] == "succeeded"
    assert "the epilog of job 1 exceeded its time limit of 1s" in drain_of(lab)


def test_the_first_real_attempt_after_a_failed_prolog_empties_its_log(lab):
    lab.start(hooks(lab, prolog=f"[ -e {lab.tmp}/mounted ]"))
    lab.owner.execute(["sh", "-c", "echo old > out"])
    job = lab.owner.submit("-o", "out", "echo", "new")
    wait_until(lambda: "exited with 1" in drain_of(lab))
    (lab.tmp / "mounted").touch()
    lab("resource", "undrain")
    lab.owner("wait", job)
    assert (lab.owner.work / "out").read_text() == "new\n"


def test_a_signal_during_the_prolog_reaches_the_job(lab):
    lab.start(hooks(lab, prolog=until_exists(f"{lab.tmp}/go")))
    job = lab.owner.submit("sleep", 600)
    wait_until(lambda: "the prolog is running" in lab("show", job).out)
    lab.owner("signal", "KILL", job)
    lab("show", job)
    (lab.tmp / "go").touch()
    assert lab.wait_for(job)["signal"] == 9


@pytest.mark.parametrize("during, state", [("job", "failed"), ("epilog", "succeeded")])
def test_an_epilog_that_a_killed_executor_owed_drains_the_node(lab, during, state):
    stay = f"sleep 600 & echo $! > {lab.tmp}/pid; wait"
    lab.start(hooks(lab, epilog=stay))
    job = lab.owner.submit("--shell", stay if during == "job" else "true")
    pid = written_pid(lab, lab.tmp / "pid")
    for executor in executors(lab):
        kill(executor)
    assert lab.wait_for(job)["state"] == state
    assert "the epilog of job 1 did not finish" in drain_of(lab)
    wait_until(lambda: not alive(pid))


def test_a_notification_runs_as_the_jobs_owner(lab):
    lab.start()
    for user in (lab.owner, lab.other):
        user.submit("--notify", "id -un > told.new; mv told.new told", "true")
    for user in (lab.owner, lab.other):
        wait_until((user.work / "told").exists)
        assert (user.work / "told").read_text() == f"{user.name}\n"


def test_pruning_removes_each_users_logs_as_that_user(lab):
    lab.start()
    jobs = [user.submit("--wait", "echo", "hi") for user in (lab.owner, lab.other)]
    mine, theirs = (Path(lab.show(job)["output"]) for job in jobs)
    assert (mine.stat().st_uid, theirs.stat().st_uid) == (lab.owner.uid, lab.other.uid)
    lab.owner("prune", "--all")
    assert not mine.exists() and theirs.exists()
    lab.admin("prune", "--user", "lab-other")
    wait_until(lambda: not theirs.exists(), "the log to go")


def test_pruning_unasked_spares_the_user_with_little_history(lab):
    lab.start('[history]\nmax_jobs = 4\nmin_age = "0s"\nprune_every = "1s"')
    spared = lab.other.submit("--wait", "true")
    first = lab.owner.submit("--wait", "echo", "hi")
    log = Path(lab.show(first)["output"])
    # Only an ending starts it.
    wait_until(lambda: lab.owner.submit("--wait", "true") and not log.exists(), "the log to go")
    lab("show", first, code=1)
    lab("show", spared)


def test_root_takes_a_backup_and_a_user_cannot(lab):
    lab.start()
    lab.owner("run", "true")
    lab("backup", "copy.db")
    assert stat_mode(lab.work / "copy.db") == 0o600
    assert "root" in lab.owner("backup", "copy.db", code=1).err
    lab("stop")
    lab("backup", "second.db")
    assert {path.owner() for path in (lab.home / "state").iterdir()} == {SERVICE}


def stat_mode(path):
    return path.stat().st_mode & 0o7777


def test_replacing_the_binary_and_restarting_disturbs_no_job(lab, public_binary):
    program = lab.folder / "program"
    shutil.copy(public_binary, program)
    lab.binary = program
    lab.start()
    job = lab.owner.submit("--shell", f"echo $$ > pid; {until_exists('go')}; exit 7")
    doomed = lab.other.submit("--shell", "echo $$ > pid; exec sleep 600")
    attached = lab.admin.popen("run", "echo", "after")
    pids = [written_pid(user, "pid") for user in (lab.owner, lab.other)]
    old = lab.status()

    shutil.copy(public_binary, lab.folder / "new")
    os.replace(lab.folder / "new", program)
    lab("restart")
    assert not alive(old["launcher_pid"]) and not alive(old["broker_pid"])
    assert os.readlink(f"/proc/{lab.status()['launcher_pid']}/exe") == str(program)
    assert all(map(alive, pids))
    lab.other("cancel", doomed)
    assert lab.admin.finish(attached).out == "after\n"
    (lab.owner.work / "go").touch()
    ended = lab.wait_for(job)
    assert (ended["exit_code"], ended["attempt"]) == (7, 1)
    assert not any(map(alive, pids))


@pytest.mark.parametrize("victim", ["broker", "worker", "launcher"])
def test_a_job_outlives_a_crash(lab, victim):
    lab.start()
    job = lab.owner.submit("--shell", f"echo $$ > pid; {until_exists('go')}; exit 7")
    written_pid(lab.owner, "pid")
    broker = lab.broker_pid()
    kill(lab.worker_pid() if victim == "worker" else lab.status()[f"{victim}_pid"])
    if victim != "worker":
        # It takes root to make a launcher, so the broker leaves it to whatever runs it.
        wait_until(lambda: not alive(broker), "the broker to end")
        assert lab.foreground.wait() != 0
        lab("start")
    (lab.owner.work / "go").touch()
    assert lab.wait_for(job)["exit_code"] == 7
    lab.other("run", "true")


def test_doctor_finds_wrong_permissions_users_and_hooks(lab):
    lab.start()
    lab("doctor")
    lab.owner("doctor")
    lab.configure(f'[accounts.a]\nusers = ["lab-gone"]\n[hooks]\nprolog = "{lab.folder}/none"')
    (lab.home / "state").chmod(0o755)
    report = lab("doctor", code=1).out
    for problem in ("have mode 700", "no user 'lab-gone'", "cannot run the hook"):
        assert problem in report


def test_a_config_that_only_root_can_read_does_not_cost_the_running_broker(lab):
    lab.start()
    broker = lab.broker_pid()
    (lab.home / "config.toml").chmod(0o600)
    assert f"{SERVICE} cannot read" in lab("restart", code=1).err
    assert "chmod a+r" in lab("doctor", code=1).out
    assert lab.broker_pid() == broker


def test_a_log_folder_out_of_reach_does_not_stop_pruning(lab):
    lab.start()
    job = lab.owner.submit("true", env={"HOME": lab.other.work})
    assert "name another file with -o" in lab.wait_for(job)["detail"]
    lab.owner("prune", "--all")
    lab("show", job, code=1)

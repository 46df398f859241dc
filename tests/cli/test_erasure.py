"""A job's environment is erased once it has succeeded, and a week after any other end."""

import json
import random
import re
import time

import pytest
from harness import kill, wait_until

WEEK_MS = 7 * 24 * 3600 * 1000
SECRET = {"TOKEN": "hush-1"}
REPORT = ("sh", "-c", 'echo "$TOKEN" "$SEED" > report; test -e fixed')


def secrets_in(*files):
    found = set()
    for file in files:
        try:
            found.update(re.findall(rb"hush-\d+", file.read_bytes()) if file.is_file() else [])
        except FileNotFoundError:
            pass
    return {secret.decode() for secret in found}


def secrets(rmgr):
    return secrets_in(*rmgr.home.rglob("*"))


def secrets_in_backup(rmgr):
    return secrets_in(rmgr.work / rmgr("backup", ".").out.strip())


def await_only(rmgr, *kept):
    wait_until(lambda: secrets(rmgr) == set(kept), f"all but {kept} to be erased")


def let_time_pass(rmgr, milliseconds):
    rmgr("stop")
    with rmgr.edit_database() as database:
        database.execute("UPDATE jobs SET ended_at = ended_at - ?", [milliseconds])


def report_after(rmgr, job, *words, **options):
    rmgr(*words, job, **options)
    rmgr.wait_for(job)
    return (rmgr.work / "report").read_text(errors="surrogateescape").split()


def test_no_file_holds_the_environment_of_a_job_that_succeeded(rmgr):
    rmgr("start")
    jobs = [
        rmgr.submit("--hold", "true", env=SECRET),
        rmgr.submit("--hold", "--array", "1-3", "--env", "A=hush-2" + "." * 20_000, "true"),
    ]
    line = json.dumps({"command": ["true"], "env": {"A": "hush-3"}})
    jobs.append(rmgr.submit("--hold", "--stream", input=line))
    assert secrets(rmgr) == secrets_in_backup(rmgr) == {"hush-1", "hush-2", "hush-3"}
    rmgr("release", *jobs)
    rmgr("wait", *jobs)
    rmgr("run", "true", env={"TOKEN": "hush-4"})
    assert not secrets_in_backup(rmgr)
    await_only(rmgr)
    rmgr("stop")
    assert not secrets(rmgr)


def test_it_is_gone_after_a_stop_or_a_crash_that_follows_at_once(rmgr):
    rmgr("start")
    for end in (lambda: rmgr("stop"), lambda: (kill(rmgr.broker_pid()), rmgr("start"))):
        for number in range(3):
            rmgr.submit("--wait", "true", env={"TOKEN": f"hush-{number}"})
        end()
        await_only(rmgr)


def test_no_copy_stays_where_the_database_has_moved_rows(rmgr):
    rmgr("start")
    dice = random.Random(1)
    values = [f"hush-{number}" + "." * dice.randrange(1500) for number in range(240)]
    lines = [json.dumps({"command": ["true"], "env": {"A": value}}) for value in values[:200]]
    rmgr("submit", "--hold", "--stream", input="\n".join(lines))
    for value in values[200:]:
        rmgr.submit("--hold", "true", env={"TOKEN": value})
    waiting = dice.sample(range(1, 241), 240)
    while waiting:
        some, waiting = waiting[:80], waiting[80:]
        rmgr("release", *some)
        rmgr("wait", *some)
        rmgr("stop")
        assert secrets(rmgr) == {f"hush-{job - 1}" for job in waiting}


def test_what_dialects_copy_is_erased_too(rmgr):
    rmgr("start")
    rmgr("sbatch", "--hold", "--export=A=hush-2,TOKEN", "--wrap=true", env=SECRET)
    rmgr("qsub", "-h", "-cwd", "-v", "A=hush-3", input="true\n", env={"MAIL": "hush-4"})
    for value, count in (("$ENV(OTHER)", 1), ("hush-6$(Process)", 2)):
        keys = ["executable=/bin/true", "hold=true", "log=events", f"environment=A={value}"]
        rmgr("condor_submit", *keys, input=f"queue {count}\n", env={"OTHER": "hush-5"})
    assert secrets(rmgr) == {f"hush-{number}" for number in (1, 2, 3, 4, 5, 60, 61)}
    rmgr("release", "--all")
    rmgr("wait", 1, 2, 3, 4)
    await_only(rmgr)
    assert len(rmgr("condor_history", "-af", "Cmd").out.splitlines()) >= 3


def test_jobs_that_still_need_a_shared_environment_have_it(rmgr):
    rmgr("start")
    notify = 'until [ -e go ]; do sleep 0.01; done; echo "$TOKEN" >> seen'
    command = ("sh", "-c", 'echo "$TOKEN" >> seen')
    array = rmgr.submit("--hold", "--array", "1-2", "--notify", notify, *command, env=SECRET)
    rmgr.submit("--wait", *command, env=SECRET)
    for task in (1, 2):
        rmgr("release", f"{array}.{task}")
        rmgr("wait", f"{array}.{task}")
        rmgr("restart")
    assert secrets(rmgr) == {"hush-1"}
    (rmgr.work / "go").touch()
    await_only(rmgr)
    assert (rmgr.work / "seen").read_text() == "hush-1\n" * 4


@pytest.mark.parametrize("end", ["failed", "cancelled"])
def test_a_retry_has_the_old_environment_for_a_week_and_then_the_callers(rmgr, end):
    rmgr("start")
    job = rmgr.submit("--hold", *REPORT, env=SECRET)
    child = rmgr.submit("--after", job, "sh", "-c", 'echo "$TOKEN" > child', env=SECRET)
    rmgr("release" if end == "failed" else "cancel", job)
    assert rmgr.wait_for(job)["state"] == end
    let_time_pass(rmgr, WEEK_MS - 3_600_000)
    rmgr("start")
    assert report_after(rmgr, job, "retry", env={"TOKEN": "hush-2"}) == ["hush-1"]
    assert secrets(rmgr) == {"hush-1"}

    let_time_pass(rmgr, WEEK_MS)
    assert not secrets_in_backup(rmgr)
    rmgr("start")
    await_only(rmgr)
    (rmgr.work / "fixed").touch()
    assert report_after(rmgr, job, "retry", env={"TOKEN": "hush-3"}) == ["hush-3"]
    rmgr("wait", child)
    assert (rmgr.work / "child").read_text() == "hush-3\n"
    await_only(rmgr)


def test_an_idle_broker_erases_when_the_week_is_over(rmgr):
    rmgr("start")
    rmgr.wait_for(rmgr.submit("false", env=SECRET))
    rmgr("stop")
    with rmgr.edit_database() as database:
        database.execute("UPDATE jobs SET ended_at = ?", [int(time.time() * 1000) - WEEK_MS + 1500])
    rmgr("start")
    await_only(rmgr)


def test_a_retry_does_not_run_without_a_value_that_an_option_gave(rmgr):
    job = rmgr.submit("--env", "SEED=1", "--env", b"SEED=7\xff", "--env", "TOKEN=", *REPORT)
    rmgr.wait_for(job)
    let_time_pass(rmgr, WEEK_MS)
    rmgr("start")
    assert "SEED" in rmgr("retry", job, code=1).err
    wrong = rmgr("retry", job, env={"SEED": "99"}, code=1)
    assert "your value of SEED differs" in wrong.err
    assert report_after(rmgr, job, "retry", env={"SEED": b"7\xff", **SECRET}) == ["7\udcff"]


CLEAN_SUBMITS = {
    "submit": ["submit", "--clean-env", "--env", "SEED=7", *REPORT],
    "stream": ["submit", "--stream"],
    "sbatch": ["sbatch", "--parsable", "--export=SEED=7", f"--wrap={REPORT[-1]}"],
}


@pytest.mark.parametrize("way", CLEAN_SUBMITS)
def test_a_clean_environment_stays_clean_in_a_retry(rmgr, way):
    line = json.dumps({"command": REPORT, "clean_env": True, "env": ["SEED=7"]})
    job = int(rmgr(*CLEAN_SUBMITS[way], input=line + "\n").out)
    rmgr.wait_for(job)
    let_time_pass(rmgr, WEEK_MS)
    rmgr("start")
    rmgr("retry", job, env={"SEED": "99"}, code=1)
    said = rmgr("retry", job, env={"SEED": "7", **SECRET}).err
    assert "uses a clean one again, with your value of SEED" in said
    rmgr.wait_for(job)
    assert (rmgr.work / "report").read_text().split() == ["7"]


def test_a_slurm_job_that_is_requeued_keeps_its_script_and_its_own_variables(rmgr):
    rmgr("start")
    line = 'echo "$TOKEN" "$SLURM_SUBMIT_DIR" > report'
    job = int(rmgr("sbatch", "--parsable", "--wait", f"--wrap={line}", env=SECRET).out)
    await_only(rmgr)
    report = report_after(rmgr, job, "scontrol", "requeue", env={"TOKEN": "new"}, cwd="/")
    assert report == ["new", str(rmgr.work)]

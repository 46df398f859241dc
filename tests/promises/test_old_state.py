"""Every later version opens what each earlier one left on disk, and finds it whole and usable."""

import json
import os
from pathlib import Path

import pytest
from answers import answers_of, without_additions
from harness import wait_until
from job_life import BULK, ODD
from machine import DATABASES, FIXTURES, Machine, query, schema_of
from pool_life import join, start_worker
from protocol_client import Lines

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="users and namespaces need root")


@pytest.fixture(params=FIXTURES, ids=lambda folder: folder.name)
def fixture(request):
    return request.param


@pytest.fixture
def machine(fixture, built_binary):
    """It has just booted. The personal instance was cut off at work, and the shared one stopped."""
    with Machine(built_binary) as machine:
        machine.unpack(fixture / "state.tar.xz")
        machine.start_shared_instance()
        machine.personal("start")
        yield machine


@pytest.fixture
def old(machine):
    return machine.personal


def ending(rmgr, name):
    job = rmgr.wait_for(rmgr.named(name))
    return job["state"], job["reason"]


def output_once_released(rmgr, name):
    job = rmgr.named(name)
    rmgr("release", job)
    rmgr("wait", job)
    return rmgr("logs", job).stdout


def test_it_says_all_that_its_writer_said(machine, fixture):
    then = dict(map(json.loads, (fixture / "answers.jsonl").read_text().splitlines()))
    assert without_additions(answers_of(machine), then) == then


def test_it_is_brought_to_the_schema_of_a_new_one(machine):
    machine.other("--instance", "personal", "start")
    fresh = machine.other.json("--instance", "personal", "status")["database"]
    for database in DATABASES.values():
        assert schema_of(database) == schema_of(fresh)
        assert query(database, "PRAGMA integrity_check") == [("ok",)]


def test_held_jobs_run_as_they_were_submitted(old):
    context = [ODD, ODD, b"yes", bytes(old.work), b"0027", b"200", b""]
    assert output_once_released(old, "context") == b"|".join(context)
    assert output_once_released(old, "bulk") == b"its own\n"
    rows = ["a,1 007 1", "a,1 007 2", "b\xe9 0.5 1", "b\xe9 0.5 2"]
    assert output_once_released(old, "table").decode().splitlines() == rows
    for dialect, log, text in [
        ("slurm", "slurm-2.out", "slurm 2\n"),
        ("gridengine", "gridengine.out", "gridengine\n"),
        ("htcondor", "htcondor.out", "htcondor\n"),
    ]:
        output_once_released(old, dialect)
        assert (old.work / log).read_text() == text


def test_a_job_runs_its_copy_of_the_script(old, fixture):
    if fixture.name == "format-1":
        pytest.skip("format 1 had no copies")
    task = f"{old.named('copied')}.2"
    old("release", task)
    old.wait_for(task)
    assert old.logs(task) == "submitted\n"


def test_environments_are_erased_by_the_same_rule(old):
    def holds(text):
        files = Path(DATABASES["personal"]).parent.glob("rmgr.db*")
        return old.execute(["grep", "-qaF", text, *files], code=None).code == 0

    for name, text in (("context", "GIVEN=yes"), ("bulk", "OWN=its own")):
        assert holds(text)
        output_once_released(old, name)
        wait_until(lambda: not holds(text), f"{text} to be erased")
    unerased = "SELECT id FROM jobs WHERE state = 'succeeded' AND NOT erased"
    wait_until(lambda: not query(DATABASES["personal"], unerased))


def test_a_slurm_job_keeps_its_script_through_the_erasure(old):
    output_once_released(old, "slurm")
    old("restart")
    assert "had been erased, so it uses" in old("scontrol", "requeue", old.named("slurm")).err
    old("wait", old.named("slurm"))
    assert (old.work / "slurm-2.out").read_text() == "slurm 2\n" * 2


def test_dependencies_and_retries_go_on(old):
    output_once_released(old, "gate")
    assert ending(old, "behind-gate") == ("succeeded", None)
    old("edit", old.named("later"), "--begin", "0s")
    assert ending(old, "later") == ("succeeded", None)

    (old.work / "mended").touch()
    old("retry", old.named("sweep"))
    assert ending(old, "sweep-each") == ("succeeded", None)
    assert old.show(f"{old.named('sweep')}.4")["attempt"] == 2
    old("retry", old.named("doomed"))
    assert old.show(old.named("was-held"))["state"] == "held"

    succeeded, failed, array = (old.work / "pruned.ids").read_text().split()
    for parent, state in [
        (succeeded, "succeeded"),
        (failed, "skipped"),
        (f"{array}.1", "succeeded"),
        (f"{array}.2", "skipped"),
    ]:
        assert old.wait_for(old.submit("--after", parent, "true"))["state"] == state


def test_no_id_is_given_out_again(old):
    last = old.named("unlogged")
    with Lines(old, identity=old.acting) as call:
        assert call("submit", **BULK)["ids"] == [old.named("bulk"), None]
    assert old.submit("true") == last + 1
    assert old.json("resource", "reserve", "--begin", "1000d", "--time", "1h", "head")["id"] == 3


def test_what_was_under_way_comes_to_its_end(old):
    unheard = old.wait_for(old.named("unheard"))
    assert (unheard["reason"], unheard["exit_code"]) == ("exit", 7)
    for name in ("running", "paused", "cancelling"):
        assert ending(old, name) == ("failed", "lost")
    notified, event_log = old.work / "notified", old.work / "unlogged.log"
    wait_until(lambda: notified.exists() and notified.read_text() == "3 1 1 1\n")
    wait_until(lambda: "\n009 " in event_log.read_text())


def test_workers_come_back_and_the_token_lets_more_join(old):
    start_worker(old, "full")
    assert ending(old, "resuming") == ("failed", "lost")
    wait_until(lambda: old.show(old.named("leased"))["attempt"] == 2)
    join(old, "new")
    assert old("run", "--site", "new", "--queue", "anywhere", "printenv", "RM_NODE").out == "new\n"


def test_its_backup_can_be_restored(old):
    sweep = old.show(old.named("sweep"))
    old("stop")
    restore = 'for file in "$1"*; do mv "$file" .; done; cp backup.db "$1"'
    old.execute(["sh", "-c", restore, "sh", DATABASES["personal"]])
    assert old.show(sweep["id"]) == sweep
    assert output_once_released(old, "bulk") == b"its own\n"


def test_a_shared_instance_still_knows_whose_each_job_is(machine):
    job = machine.other.named("restrained")
    assert machine.owner.show(job)["redacted"]
    assert "admin" in machine.other("release", job, code=1).err
    machine.admin("release", job)
    machine.other("wait", job)
    assert machine.other.logs(job) == "lab-other\n"

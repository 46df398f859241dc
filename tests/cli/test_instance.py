"""start, stop, restart, broker, status, doctor, config and backup."""

import shutil
from pathlib import Path

import pytest
from everyday import assert_refusal, finished_job, let_go, start_job
from harness import alive, kill, wait_until


def findings(rmgr, code=0):
    return {found["check"]: found for found in rmgr("doctor", "--json", code=code).json()}


def test_looking_at_an_instance_starts_and_creates_nothing(rmgr):
    assert_refusal(rmgr("status", code=3), "no broker")
    assert_refusal(rmgr("stop"), "no broker")
    assert_refusal(rmgr("stop", "--cancel"), "no broker")
    assert_refusal(rmgr("backup", "copy.db", code=1), "no database")
    rmgr("doctor")
    rmgr("config")
    assert not list(rmgr.home.iterdir()) and not rmgr.processes()


def test_start_may_be_repeated(rmgr):
    assert "has started" in rmgr("start").err
    assert f"already running (pid {rmgr.broker_pid()})" in rmgr("start").err


def test_the_instance_option_wins_over_the_environment(rmgr, new_rmgr):
    other = new_rmgr()
    other("start")
    rmgr("--instance", other.home, "submit", "--hold", "true")
    rmgr("cancel", "--instance", other.home, 1)
    assert other.show(1)["state"] == "cancelled"
    rmgr("status", code=3)


def test_status_shows_the_load_and_all_that_is_not_enforced(rmgr):
    rmgr.write_config("[resources]\ncpus = 3\n")
    start_job(rmgr, "-c", "2")
    card = rmgr("status").out
    assert "2 of 3 CPUs" in card and "1 running" in card
    assert card.count("Not enforced") == len(rmgr.status()["not_enforced"])


def test_a_foreground_broker_serves_until_it_is_stopped(rmgr):
    broker = rmgr.popen("broker")
    wait_until(lambda: rmgr("status", code=None).code == 0)
    assert rmgr.broker_pid() == broker.pid
    rmgr("run", "true")
    rmgr("stop")
    rmgr.finish(broker)


def test_stop_leaves_jobs_running_for_the_next_start(rmgr):
    job = start_job(rmgr, after="exit 4")
    assert "1 job running" in rmgr("stop").err
    let_go(rmgr)
    assert rmgr.wait_for(job)["exit_code"] == 4


@pytest.mark.parametrize("broker", ["running", "stopped", "killed"])
def test_stop_cancel_ends_jobs_whatever_became_of_the_broker(rmgr, broker):
    job = start_job(rmgr, before="echo $$ > pid")
    if broker == "stopped":
        rmgr("stop")
    elif broker == "killed":
        kill(rmgr.broker_pid())
    rmgr("stop", "--cancel")
    assert not alive(int((rmgr.work / "pid").read_text()))
    rmgr("status", code=3)
    assert rmgr.show(job)["state"] == "cancelled"


def test_restart_applies_a_good_config_and_survives_a_bad_one(rmgr):
    rmgr("start")
    first = rmgr.broker_pid()
    rmgr.write_config("[resources]\ncpus = many\n")
    assert_refusal(rmgr("restart", code=1), "config.toml")
    assert rmgr.broker_pid() == first
    rmgr.write_config("[resources]\ncpus = 37\n")
    rmgr("restart")
    assert not alive(first)
    wait_until(lambda: [worker["cpus"] for worker in rmgr.status()["workers"]] == [37])


def test_the_printed_config_reads_back_the_same(rmgr):
    rmgr.write_config('[resources]\nmemory = "1.5G"\n[limits]\ngrace = "90s"\n')
    settings = rmgr("config", "--json").json()
    assert (settings["resources"]["cpus"], settings["resources"]["memory_bytes"]) == (None, 3 << 29)
    rmgr.write_config(rmgr("config").out)
    assert rmgr("config", "--json").json() == settings
    assert "is valid" in rmgr("config", "check").err


@pytest.mark.parametrize(
    "text, said",
    [
        ("[resources]\ncpsu = 2\n", "cpus"),
        ("\n[resource]\n", "resources"),
        ('[resources]\nmemory = "16"\n', "16G"),
        ("[resources]\ncpus = -1\n", "cpus"),
        ('[resources]\ncpus = "two"\n', "cpus"),
        ('[scheduler]\npolicy = "magic"\n', "fcfs"),
        ("\n[resources\n", "config.toml"),
        ("\n[queues.café]\n", "é"),
        ("\n[$queues]\n", "$"),
        ("\n[[ # no name\n", "#"),
    ],
)
def test_a_broken_config_is_refused_with_its_line(rmgr, text, said):
    rmgr.write_config(text)
    for words in (["config", "check"], ["submit", "true"]):
        assert_refusal(rmgr(*words, code=1), "config.toml, line 2", said)
    assert findings(rmgr, code=1)["config"]["verdict"] == "fault"
    assert rmgr("config", "path").out == f"{rmgr.home}/config.toml\n"


def test_doctor_passes_a_sound_instance_with_or_without_a_broker(rmgr):
    finished_job(rmgr, "true")
    assert str(rmgr.broker_pid()) in findings(rmgr)["broker"]["detail"]
    rmgr("stop")
    assert "intact" in findings(rmgr)["database"]["detail"]


def test_doctor_finds_an_open_state_folder_and_a_damaged_database(rmgr):
    finished_job(rmgr, "true")
    rmgr("stop")
    rmgr.home.chmod(0o755)
    database = rmgr.home / "rmgr.db"
    sound = database.read_bytes()
    database.write_bytes(sound[:4096] + bytes(8192) + sound[12288:])
    found = findings(rmgr, code=1)
    assert "chmod 700" in found["state"]["remedy"]
    assert found["database"]["verdict"] == "fault"
    database.write_bytes(sound)


def test_a_backup_restores_the_queue_and_never_overwrites(rmgr, new_rmgr):
    job = rmgr.submit("--hold", "--name", "kept", "true")
    assert rmgr("backup", "copy.db").out == "copy.db\n"
    copy = rmgr.work / "copy.db"
    before = copy.read_bytes()
    rmgr.submit("--hold", "true")
    assert_refusal(rmgr("backup", "copy.db", code=1), "copy.db")
    assert copy.read_bytes() == before

    restored = new_rmgr()
    shutil.copy(copy, restored.home / "rmgr.db")
    assert restored.show(job)["name"] == "kept"


def test_backups_into_a_folder_get_names_of_their_own(rmgr):
    rmgr("start")
    rmgr("stop")
    paths = {Path(rmgr("backup", rmgr.work).out.strip()) for _ in range(3)}
    assert len(paths) == 3 and paths == set(rmgr.work.iterdir())
    rmgr("status", code=3)


@pytest.mark.skipif(Path("/run/systemd/system").exists(), reason="systemd decides at the start")
def test_doctor_foresees_the_confinement_that_a_broker_gets(rmgr):
    def about_confinement():
        found = findings(rmgr)
        return [found.get(check) for check in ("confinement", "cgroup", "memory", "pause")]

    foreseen = about_confinement()
    rmgr("start")
    assert any(foreseen) and foreseen == about_confinement()

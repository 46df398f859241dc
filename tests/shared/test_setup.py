"""`setup system` where systemd does not run. tests/vm/system-manager.sh has it under systemd."""

import contextlib
import pwd
import stat
from pathlib import Path

import pytest
from harness import wait_until
from lab import Lab, scratch_machine

MADE = ["/etc/rmgr", "/var/lib/rmgr", "/run/rmgr", "/usr/local/lib/rmgr"]
UNITS = ["/etc/systemd/system/rmgr.service", "/etc/systemd/system/rmgr-jobs.service"]


@pytest.fixture
def lab(machine, public_binary):
    if Path("/etc/rmgr").exists():
        pytest.skip("this machine has a system instance of its own, whose cgroup ours would share")
    with scratch_machine(), contextlib.closing(Lab(public_binary, at_home=False)) as made:
        Path(UNITS[0]).parent.mkdir(parents=True, exist_ok=True)
        yield made


def snapshot():
    paths = [path for top in map(Path, MADE + UNITS) for path in (top, *top.rglob("*"))]
    return {path: (path.stat().st_mode, path.stat().st_mtime_ns) for path in paths}


def test_it_says_what_it_did_and_then_every_account_can_submit(lab):
    assert "sudo" in lab.owner("setup", "system", code=1).err
    said = lab("setup", "system").err
    assert all(path in said for path in MADE + UNITS) and "service user rmgr" in said
    assert not any(mode & (stat.S_ISUID | stat.S_ISGID) for mode, _ in snapshot().values())
    lab("start")
    assert lab.owner("run", "id", "-un").out == "lab-owner\n"
    status = lab.other.status()
    assert (status["mode"], status["service_user"]) == ("system", "rmgr")
    lab("doctor")


def test_a_second_run_keeps_the_config_and_the_options(lab):
    lab("setup", "system", "--allow", "lab-owner")
    Path("/etc/rmgr/config.toml").write_text("[resources]\ncpus = 1\n")
    before = snapshot()
    assert "nothing needed to change" in lab("setup", "system").err
    assert snapshot() == before
    broker = lab.popen("broker", "--system")
    wait_until(lambda: lab("status", code=None).code == 0)
    assert "may not submit" in lab.other("submit", "true", code=1).err
    lab("restart")
    lab.finish(broker)
    assert "may not submit" in lab.other("submit", "true", code=1).err


def test_every_example_in_the_config_is_valid(lab):
    lab("setup", "system")
    config = Path("/etc/rmgr/config.toml")
    lines = config.read_text().splitlines()
    config.write_text("\n".join(line if line[:2] == "# " else line.lstrip("#") for line in lines))
    assert "vision" in lab("config").out


def test_undo_waits_for_jobs_and_keeps_the_history_until_a_purge(lab):
    lab("setup", "system")
    lab("start")
    job = lab.owner.submit("sleep", 600)
    lab.wait_for(job, "running")
    assert "jobs are running" in lab("setup", "system", "--undo", code=1).err
    lab("stop")
    assert "jobs are running" in lab("setup", "system", "--undo", code=1).err
    lab("stop", "--cancel")
    lab("setup", "system", "--undo")
    assert [path for path in MADE + UNITS if Path(path).exists()] == MADE[:2]
    assert "no system instance" in lab.owner("--instance", "system", "queue", code=3).err

    lab("setup", "system")
    lab("start")
    assert lab.owner.show(job)["state"] == "cancelled"
    lab("setup", "system", "--undo", "--purge")
    assert not [path for path in MADE + UNITS if Path(path).exists()]
    assert "rmgr" not in {account.pw_name for account in pwd.getpwall()}
    assert "nothing needed to change" in lab("setup", "system", "--undo", "--purge").err

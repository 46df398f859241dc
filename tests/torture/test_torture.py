"""The short form of the command, and that it sees real leaks."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from harness import kill, wait_until
from job_probes import require
from protocol_client import Lines

from torture.faults import FAULTS
from torture.leaks import Leaks, lasting
from torture.stage import Stage

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="hosts, users and disks need root")


@pytest.fixture(autouse=True)
def with_cgroups(rmgr):
    require(rmgr, "cgroup")


def test_every_promise_holds_through_every_kind_of_fault(built_binary):
    command = [Path(__file__).with_name("run"), "--seed=1", "--seconds=0"]
    env = {**os.environ, "RMGR_BINARY": built_binary}
    result = subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True)
    assert result.returncode == 0, result.stdout
    counts = {name: int(count) for count, name in re.findall(r"(?m)^ *(\d+)  (.*)", result.stdout)}
    assert all(counts[fault.name] for fault in FAULTS)
    assert any(count for name, count in counts.items() if name.startswith("attempts left marks"))


def test_each_kind_of_leak_is_seen(built_binary):
    with Stage(built_binary) as stage:
        leaks, (head, ash, *_), user = Leaks(stage), stage.nodes, stage.users[0]
        assert not any(leaks.at_rest().values())

        with Lines(stage.lab, path=stage.lab.home / "socket") as connection:
            connection("status")
            assert any("the broker of head" in each for each in leaks.stray_descriptors())

        job = user.submit("--use=licence", "sleep", 600)
        wait_until(lambda: any("'sleep'" in each for each in leaks.stray_processes()))
        wait_until(lambda: any(leaks.stray_folders()))
        bookings = "\n".join(leaks.stray_bookings())
        assert "2 CPUs free" in bookings and "licence" in bookings
        user("cancel", job)

        cgroup = ash.cgroups[0] / "forgotten"
        cgroup.mkdir()
        assert f"ash has {cgroup}" in leaks.stray_cgroups()
        stray = user.spawn(["sleep", 600])
        stage.stop()
        remains = [f"head has {head.processes('sleep')[0]}", f"ash has {cgroup.parent}"]
        wait_until(lambda: list(leaks.remains()) == remains)
        kill(stray.pid)
        cgroup.rmdir()
        cgroup.parent.rmdir()
        assert not lasting(leaks.remains)

import os
import subprocess

import pytest
from bulk import started
from endurance import after_each_wave
from harness import REPOSITORY

PEERS = ("task-spooler", "Slurm", "HTCondor", "xargs", "shell loop")


@pytest.mark.slow
def test_every_row_is_measured_beside_the_real_peers(built_binary, monkeypatch):
    monkeypatch.setenv("RMGR_BINARY", str(built_binary))
    sizes = "--samples 2 --cold-starts 2 --jobs 4 --rounds 1 --idle-seconds 1".split()
    sizes += "--nodes 2 --tasks 20 --chain 5 --crowd 30 --workers 3 --mebibytes 4".split()
    sizes += ["--lifetime", "20"]
    command = [REPOSITORY / "tests/bench/run", *sizes]
    result = subprocess.run(command, capture_output=True, text=True)

    # So few samples say nothing of speed: only that each verdict is reached is checked.
    rows = [line for line in result.stdout.splitlines() if line.endswith((" met", " MISSED"))]
    peers = [next((name for name in PEERS if name in row), None) for row in rows]
    assert [(row.split()[0], peer) for row, peer in zip(rows, peers)] == [
        ("submit", "task-spooler"),
        ("submit", "Slurm"),
        ("sbatch", None),
        ("run", "task-spooler"),
        ("cold", "task-spooler"),
        ("4", "task-spooler"),
        ("4", "Slurm"),
        ("idle", None),
        ("idle", None),
        *[("matching,", None)] * 2,
        *[("pass", None)] * 2,
        ("array", "xargs"),
        ("stream", "xargs"),
        ("chain", "shell loop"),
        ("accepting", "HTCondor"),
        ("accepting:", None),
        ("accepting", None),
        ("accepting:", None),
        ("queue", "Slurm"),
        *[("crowded:", None)] * 4,
        *[("shared:", None)] * (os.geteuid() == 0),
        *[("pool:", None)] * 5,
        ("pilots:", "Slurm"),
        ("nested:", None),
        ("watched:", None),
        *[("bulk", None)] * 2,
        *[("top:", None)] * 2,
        *[("after", None)] * 3,
    ], result.stderr
    assert result.returncode == ("MISSED" in result.stdout)


@pytest.mark.slow
def test_jobs_that_have_ended_leave_the_memory_of_broker_and_worker():
    with started() as rmgr:
        mebibytes = after_each_wave(rmgr, 40_000)
    # The broker's bounded caches fill meanwhile, and take 5 MiB. Keeping the jobs would add 7.
    for role, most in (("broker", 7), ("worker", 1)):
        assert min(mebibytes[role][-3:]) - max(mebibytes[role][3:6]) < most, mebibytes

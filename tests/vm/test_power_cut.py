"""The power of a guest is cut while jobs are submitted and run, and it boots from the same disk.

Killing QEMU loses all that the guest had not yet sent to its disk. A drive that loses writes which
it has acknowledged is not modelled.
"""

import contextlib
import json
import shutil
import sqlite3
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from harness import kill

pytestmark = pytest.mark.slow
HERE = Path(__file__).resolve().parent
SUBMITTERS = ("left", "right", "stream")
IDS_FROM_EACH = 10


def boot(folder, stage):
    options = ["--cwd", folder, "--share", folder, "--topology", "1x2x1", "--memory", "512"]
    options += ["--disk", folder / "disk", "--pid-file", folder / "qemu.pid"]
    command = [HERE / "vm-run", *options, "--", "./power-cut.sh", stage]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def submit_until_the_cut(folder):
    """Returns the name of the job for which each id was printed."""
    ids = defaultdict(list)
    with boot(folder, "before") as guest:
        has_power = True
        for line in guest.stdout:
            if not line.endswith("\n"):
                break
            submitter, job = line.split()
            ids[submitter].append(int(job))
            if has_power and all(len(ids[name]) >= IDS_FROM_EACH for name in SUBMITTERS):
                kill(int((folder / "qemu.pid").read_text()))
                has_power = False
    assert not has_power, "the guest ended before the cut"
    return {job: f"{name}-{n}" for name in ids for n, job in enumerate(ids[name], 1)}


def test_every_printed_id_survives_a_power_cut(built_binary, tmp_path):
    shutil.copy(built_binary, tmp_path / "rmgr")
    shutil.copy(HERE / "power-cut.sh", tmp_path)
    subprocess.run(["/sbin/mkfs.ext4", "-q", tmp_path / "disk", "64M"], check=True)
    printed = submit_until_the_cut(tmp_path)
    with boot(tmp_path, "after") as guest:
        assert guest.wait() == 0

    # Before they printed their ids, two submitters also wrote them to a file, without a sync.
    unsynced = {job for job, name in printed.items() if not name.startswith("stream")}
    assert unsynced - set(map(int, (tmp_path / "canary").read_text().split())), "the cut was soft"

    history = json.loads((tmp_path / "history.json").read_text())
    named = {job["name"]: job for job in history}
    assert printed.items() <= {job["id"]: job["name"] for job in history}.items()
    assert len(named) == len(history) and named["next"] == history[-1]

    def attempts(job):
        return [attempt["reason"] or attempt["state"] for attempt in job["attempts"]]

    assert attempts(named.pop("ended")) == ["exit"]
    assert attempts(named.pop("running")) == ["lost"]
    assert attempts(named.pop("retried")) == ["lost", "succeeded"]
    assert attempts(named["behind"]) == attempts(named["next"]) == ["succeeded"]
    runs = Counter(tuple(mark.name.split(".")[:2]) for mark in (tmp_path / "marks").iterdir())
    assert set(runs.values()) == {1}
    assert {int(job) for job, _ in runs} <= {job["id"] for job in history}
    for job in named.values():
        assert attempts(job) == ["lost"] or job["state"] == "succeeded", job
        assert attempts(job) == ["lost"] or (str(job["id"]), "1") in runs, job

    checks = json.loads((tmp_path / "doctor.json").read_text())
    assert [check["verdict"] for check in checks if check["check"] == "database"] == ["ok"]
    with contextlib.closing(sqlite3.connect(tmp_path / "rmgr.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    print(f"{len(printed)} ids were printed;", Counter(attempts(job)[-1] for job in history))

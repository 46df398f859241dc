"""Looking at a running job's processes from outside."""

import contextlib
import os
import signal
from pathlib import Path

import pytest

from harness import kill, wait_until

# An ordinary user usually gets no cgroup, so this covers both ways of holding a job.
both_users = pytest.mark.parametrize(
    "user", ["own", pytest.param("ordinary", marks=pytest.mark.ordinary_user)]
)


def until_exists(name):
    """A shell command that holds a job until the test creates a file."""
    return f"until [ -e {name} ]; do sleep 0.02; done"


def written_pid(rmgr, name):
    """Waits for the job's `echo $$ > NAME`."""
    path = rmgr.work / name
    wait_until(lambda: path.exists() and path.read_text().endswith("\n"), f"a pid in {name}")
    return int(path.read_text())


def status_of(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}


def parent_of(pid):
    return int(status_of(pid)["PPid"])


@contextlib.contextmanager
def stopped(pid):
    kill(pid, signal.SIGSTOP)
    wait_until(lambda: status_of(pid)["State"][0] == "T")
    try:
        yield
    finally:
        kill(pid, signal.SIGCONT)


def executors(rmgr):
    return [pid for pid, command in rmgr.processes().items() if "--role=executor" in command]


def cgroup_folders(pid):
    """Maps `memory` and the like, or "" on v2, to the cgroup of a process, where it is rmgr's."""
    folders = {}
    for line in Path(f"/proc/{pid}/cgroup").read_text().splitlines():
        _, controllers, name = line.split(":", 2)
        if Path(name).parent.name.startswith("rmgr-") and line not in own_cgroups():
            hierarchy = Path("/sys/fs/cgroup", controllers)
            if not controllers and (hierarchy / "unified").exists():
                hierarchy /= "unified"
            # In a container, the mount may start further down than the name does.
            parts = Path(name).parts[1:]
            places = (hierarchy.joinpath(*parts[start:]) for start in range(len(parts)))
            folders[controllers] = next(place for place in places if place.exists())
    return folders


def own_cgroups():
    return Path("/proc/self/cgroup").read_text().splitlines()


def unenforced(rmgr):
    """Starts the instance, and returns the topics that `status` says are not enforced."""
    rmgr("start")
    status = rmgr.status()
    topics = {shortfall["topic"] for shortfall in status["not_enforced"]}
    # Where the kind and topics are known beforehand, getting less must fail instead of skipping.
    if expected := os.environ.get("RMGR_TEST_CONFINEMENT"):
        assert [status["confinement"], *sorted(topics)] == expected.split()
    return topics


def require(rmgr, topic):
    if topic in unenforced(rmgr):
        pytest.skip(f"`{topic}` is not enforced for this user on this machine")

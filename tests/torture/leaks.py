"""What the kernel says is left of a pool, at rest and once it has been stopped."""

import collections
import contextlib
import os
from pathlib import Path
from typing import Callable, Iterator

from harness import wait_until
from job_probes import cgroup_folders, status_of, until_exists

from torture.evidence import CPUS
from torture.stage import Node, Process, Stage

IDLE_EXECUTORS = 2


def lasting(findings: Callable[[], Iterator[str]]) -> list[str]:
    """Clearing up takes a while, so only what stays is a leak."""
    with contextlib.suppress(AssertionError):
        wait_until(lambda: not any(findings()))
        return []
    return list(findings())


def descriptors_of(process: Process) -> list[str]:
    targets = []
    with contextlib.suppress(OSError):
        for link in Path(f"/proc/{process.pid}/fd").iterdir():
            targets.append(os.readlink(link))
    return sorted(targets)


def zombies_of(process: Process) -> list[str]:
    with contextlib.suppress(OSError):
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        return [pid for pid in children if status_of(pid)["State"][0] == "Z"]
    return []


class Leaks:
    """Made before any fault, it runs a job on each CPU, and notes what the pool then holds."""

    def __init__(self, stage: Stage):
        self.stage = stage
        user = stage.users[0]
        # With a retry, so that executors have the timer of a lease.
        options = [f"--array=1-{CPUS * len(stage.nodes)}", "--retries=100", "-o", os.devnull]
        job = user.submit(*options, "--shell", until_exists("go"))
        for node in stage.nodes:
            wait_until(lambda: len(node.processes("agent")) == CPUS, "a job on each CPU")
            folders = cgroup_folders(node.processes("agent")[0].pid).values()
            node.cgroups = [folder.parent for folder in folders]
            assert node.cgroups, "the jobs have no cgroups"
        (user.work / "go").touch()
        user("wait", job)
        assert not (strays := lasting(self.stray_processes)), strays
        self.usual = wait_until(self._count_descriptors, "the pool to come to rest")

    def _count_descriptors(self) -> dict[tuple[str, str], int] | None:
        """None if any process is still at work."""
        counts: dict[tuple[str, str], int] = {}
        for node, process in self._processes():
            held, key = descriptors_of(process), (node.name, process.role)
            if status_of(process.pid)["State"][0] != "S" or descriptors_of(process) != held:
                return None
            counts[key] = max(counts.get(key, 0), len(held))
        return counts

    def _processes(self) -> list[tuple[Node, Process]]:
        return [(node, process) for node in self.stage.nodes for process in node.processes()]

    def stray_processes(self) -> Iterator[str]:
        for node in self.stage.nodes:
            processes = node.processes()
            executors = min(sum(each.role == "executor" for each in processes), IDLE_EXECUTORS)
            room = collections.Counter(
                broker=node.is_head, worker=1, launcher=1, executor=executors, helper=executors
            )
            for process in processes:
                room[process.role] -= 1
                if room[process.role] < 0:
                    yield f"{node.name} has {process}"
                for pid in zombies_of(process):
                    yield f"on {node.name}, {process} has not reaped {pid}"

    def stray_cgroups(self) -> Iterator[str]:
        for node in self.stage.nodes:
            yield from (f"{node.name} has {folder}" for folder in node.abandoned_cgroups())

    def stray_descriptors(self) -> Iterator[str]:
        for node, process in self._processes():
            held, usual = descriptors_of(process), self.usual.get((node.name, process.role))
            if usual and len(held) > usual:
                yield f"the {process.role} of {node.name} had {usual}, and has {len(held)}: {held}"

    def stray_folders(self) -> Iterator[str]:
        yield from map(str, self.stage.lab.tmp.iterdir())

    def stray_bookings(self) -> Iterator[str]:
        resources = self.stage.ask("resource", "list")
        for node in resources["nodes"]:
            if node["state"] != "online" or node["cpus_free"] != CPUS:
                yield f"{node['name']} is {node['state']}, with {node['cpus_free']} CPUs free"
        for holder in (resources, *resources["nodes"]):
            yield from (f"{each}" for each in holder["counted"] if each["free"] != each["total"])

    def remains(self) -> Iterator[str]:
        yield from (f"{node.name} has {process}" for node, process in self._processes())
        for node in self.stage.nodes:
            yield from (f"{node.name} has {top}" for top in node.cgroups if top.exists())

    def at_rest(self) -> dict[str, list[str]]:
        return {
            "no process leaked": lasting(self.stray_processes),
            "no cgroup leaked": lasting(self.stray_cgroups),
            "no descriptor leaked": lasting(self.stray_descriptors),
            "no job's temporary folder is left": lasting(self.stray_folders),
            "every node is back, with nothing booked": lasting(self.stray_bookings),
        }

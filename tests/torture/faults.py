"""The kinds of fault. Each is over when it returns, and says whether it found a victim."""

import contextlib
import enum
import errno
import os
import random
import signal
import socket
import tempfile
import time
from dataclasses import dataclass
from typing import IO, Callable, Iterator

from harness import kill, wait_until
from protocol_client import line

from torture.evidence import ENDLESS
from torture.stage import LEASE_S, Node, Stage
from torture.workload import Person

PAST_THE_LEASE_S = LEASE_S + 3.5
# Leases allow an executor two seconds of delay.
MOMENT_S = 0.7


@dataclass
class Scene:
    stage: Stage
    nodes: list[Node]  # one, or for what users run, all
    dice: random.Random
    person: Person

    @property
    def node(self) -> Node:
        return self.nodes[0]

    def pick(self, role: str) -> int | None:
        found = {each.pid: each.parent for node in self.nodes for each in node.processes(role)}
        # A child has its parent's name until it becomes something else.
        pids = [pid for pid, parent in found.items() if parent not in found]
        # Not with the dice, whose throws must not depend on what happens to be running.
        return random.choice(pids) if pids else None

    def linger(self, most: float) -> None:
        time.sleep(self.dice.uniform(0.1, most))


Harm = Callable[[Scene], bool]


def killing(*roles: str, number: int = signal.SIGKILL) -> Harm:
    def harm(scene: Scene) -> bool:
        pids = [scene.pick(role) for role in roles]
        if all(pids):
            for pid in pids:
                kill(pid, number)
        return all(pids)

    return harm


def hounding(role: str) -> Harm:
    """Also kills the next two, while they are taking over."""

    def harm(scene: Scene) -> bool:
        for _ in range(3):
            pid = wait_until(lambda: scene.pick(role), f"a new {role}")
            time.sleep(scene.dice.uniform(0, 0.05))
            kill(pid)
        return True

    return harm


@contextlib.contextmanager
def stopped(pid: int) -> Iterator[None]:
    kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        kill(pid, signal.SIGCONT)


def stopping(role: str, most: float = MOMENT_S) -> Harm:
    def harm(scene: Scene) -> bool:
        if pid := scene.pick(role):
            with stopped(pid):
                scene.linger(most)
        return bool(pid)

    return harm


def stop_worker_past_the_lease(scene: Scene) -> bool:
    # With neither executor nor worker, nothing ends a job in time; the manual says so.
    wait_until(lambda: not scene.node.abandoned_cgroups(), "dead executors to be cleared away")
    if pid := scene.pick("worker"):
        with stopped(pid):
            time.sleep(PAST_THE_LEASE_S)
    return bool(pid)


def kill_everything(scene: Scene) -> bool:
    """As in a power cut, nothing gets to say a word."""
    victims: set[int] = set()
    while fresh := {each.pid for each in scene.node.processes()} - victims:
        for pid in fresh:
            kill(pid, signal.SIGSTOP)
        victims |= fresh
    # Without waiting, for what is in a frozen cgroup dies only once a new worker has thawed it.
    for pid in victims:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    return bool(victims)


def cutting(least: float, most: float, meanwhile: Harm = lambda scene: True) -> Harm:
    def harm(scene: Scene) -> bool:
        scene.node.commands.machine.cut()
        try:
            found = meanwhile(scene)
            time.sleep(scene.dice.uniform(least, most))
        finally:
            scene.node.commands.machine.mend()
        return found

    return harm


def filling(meanwhile: Harm = lambda scene: True) -> Harm:
    """Like a runaway job, it also takes each block that is freed, the broker's reserve included."""

    def fill(file: IO[bytes], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while True:
            try:
                file.write(bytes(1 << 16))
            except OSError as error:
                assert error.errno == errno.ENOSPC, error
                if time.monotonic() > deadline:
                    return
                time.sleep(0.05)

    def harm(scene: Scene) -> bool:
        node = scene.node
        with node.little_room(), tempfile.TemporaryFile(buffering=0, dir=node.state) as file:
            fill(file, scene.dice.uniform(0.2, 1))
            found = meanwhile(scene)
            fill(file, scene.dice.uniform(0.2, 1))
        return found

    return harm


def kill_submit(scene: Scene) -> bool:
    """The client has been answered once, and has more jobs on their way."""
    delay, struck = scene.dice.uniform(0, 0.004), []

    def strike(pid: int) -> None:
        time.sleep(delay)
        kill(pid)
        struck.append(pid)

    scene.person.stream(8, strike)
    return bool(struck)


def stall_submit(scene: Scene) -> bool:
    struck = []

    def strike(pid: int) -> None:
        with stopped(pid):
            scene.stage.ask("status")
            scene.linger(2)
        struck.append(pid)

    scene.person.stream(8, strike)
    return bool(struck)


def kill_run(scene: Scene) -> bool:
    """Its job never ends by itself."""
    job = scene.person.plan(manner="forking", ticks=ENDLESS, retries=0)
    node, client = scene.person.type("run", *scene.person.workload.arguments(job))
    scene.linger(2)
    was_running = client.poll() is None
    client.kill()
    node.finish(client)
    return was_running


def stall_reader(scene: Scene) -> bool:
    """It asks for far more than a socket holds, sends half a request, and reads nothing."""
    requests = line(op="events", follow=True) + line(op="list", limit=20) * 50 + b'{"op": "sta'
    node = scene.dice.choice(scene.stage.nodes)
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(str(node.commands.home / "socket"))
            connection.sendall(requests)
        except (ConnectionError, FileNotFoundError):
            return False
        scene.stage.ask("status")
        scene.linger(2)
    return True


class Cost(enum.Flag):
    NONE = 0
    ATTEMPT = enum.auto()  # even one that holds no lease
    DAEMON = enum.auto()  # a broker or a worker, and with it whatever it has leaked
    BOTH = ATTEMPT | DAEMON


@dataclass(frozen=True)
class Fault:
    name: str
    harm: Harm
    where: str  # "head", "hosts", "nodes" for both, or "users"
    weight: int
    cost: Cost = Cost.NONE


FAULTS = [
    Fault("kill the broker", killing("broker"), "head", 8, Cost.DAEMON),
    Fault("kill a worker", killing("worker"), "nodes", 4, Cost.DAEMON),
    Fault("kill brokers as they start", hounding("broker"), "head", 2, Cost.DAEMON),
    Fault("kill workers as they start", hounding("worker"), "nodes", 1, Cost.DAEMON),
    # A new executor may have accepted a job, and be waiting for its helper.
    Fault("kill a launcher", killing("launcher"), "nodes", 2, Cost.BOTH),
    Fault("kill an executor", killing("executor"), "nodes", 4, Cost.ATTEMPT),
    Fault("kill a privileged helper", killing("helper"), "nodes", 2, Cost.ATTEMPT),
    Fault("kill an agent", killing("agent"), "nodes", 2, Cost.ATTEMPT),
    Fault("kill a worker and an executor", killing("worker", "executor"), "nodes", 2, Cost.BOTH),
    Fault("kill everything on a node", kill_everything, "nodes", 1, Cost.BOTH),
    Fault("kill a nested broker", killing("nested broker"), "users", 4),
    Fault("kill a nested worker", killing("nested worker"), "users", 2),
    Fault("kill a nested executor", killing("nested executor"), "users", 2),
    Fault("kill a transfer agent", killing("transfer"), "users", 2),
    Fault("kill a client in mid-submit", kill_submit, "users", 2),
    Fault("kill the client of a run", kill_run, "users", 2),
    Fault("shut down the broker", killing("broker", number=signal.SIGTERM), "head", 2, Cost.DAEMON),
    Fault("shut down a worker", killing("worker", number=signal.SIGTERM), "hosts", 1, Cost.DAEMON),
    Fault("stop the broker", stopping("broker", 2), "head", 2),
    Fault("stop a worker", stopping("worker"), "nodes", 2),
    Fault("stop a worker past its lease", stop_worker_past_the_lease, "hosts", 1),
    Fault("stop a launcher", stopping("launcher"), "nodes", 1),
    Fault("stop an executor", stopping("executor"), "nodes", 2),
    Fault("stop a privileged helper", stopping("helper"), "nodes", 1),
    Fault("stop a nested broker", stopping("nested broker", 2), "users", 1),
    Fault("stall a client in mid-submit", stall_submit, "users", 1),
    Fault("stall a client that reads nothing", stall_reader, "users", 1),
    Fault("fill the broker's disk", filling(), "head", 2),
    Fault("fill a worker's disk", filling(), "hosts", 2),
    Fault("kill the broker on a full disk", filling(killing("broker")), "head", 2, Cost.DAEMON),
    Fault("kill a worker on a full disk", filling(killing("worker")), "nodes", 1, Cost.DAEMON),
    Fault("cut a link", cutting(0.1, 2), "hosts", 4),
    Fault("cut a link past the lease", cutting(PAST_THE_LEASE_S, PAST_THE_LEASE_S + 1), "hosts", 1),
    Fault("kill a cut-off worker", cutting(0.1, 2, killing("worker")), "hosts", 1, Cost.DAEMON),
]

"""The pool under test: four nodes with a disk each, three users, and a stand-in for systemd."""

import contextlib
import os
import pwd
import shutil
import subprocess
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator

from harness import wait_until
from job_probes import status_of
from lab import SERVICE, Lab, add_accounts, scratch_machine, system
from network import Network
from pools import ADDRESS, LabPool

from torture.evidence import CPUS, NODES, PER_NODE, PER_POOL

LEASE_S = 3
# On the scratch machine, where every user and host can reach them.
BINARY, JOB, MARKS = (Path("/run/torture", name) for name in ("rmgr", "job", "marks"))
DISK_SIZE = 1 << 30
MOUNT_DISK = ("mount", "-t", "tmpfs", "-o", f"size={DISK_SIZE},mode=700", "state")


def toml_table(counts: dict[str, int]) -> str:
    return "{ " + ", ".join(f"{name} = {count}" for name, count in counts.items()) + " }"


RESOURCES = f'cpus = {CPUS}\nmemory = "1G"\ncounted = {toml_table(PER_NODE)}'


@dataclass(frozen=True)
class Process:
    pid: int
    role: str  # such as "executor" or "nested broker"; for what is not rmgr's, its name
    words: tuple[str, ...]
    parent: int


class Node:
    """`commands` is the Lab or the LabHost that runs programs there."""

    def __init__(self, name: str, commands: Any, pid_there: int):
        self.name, self.commands = name, commands
        self.is_head = name == NODES[0]
        self._root = f"/proc/{pid_there}/root"
        self.state = self.path(commands.home / "state")
        self.cgroups: list[Path] = []
        self._namespace = os.readlink(f"/proc/{pid_there}/ns/uts")
        self._service = pwd.getpwnam(SERVICE).pw_uid

    def path(self, path: Path | str) -> Path:
        return Path(f"{self._root}{path}")

    def processes(self, role: str | None = None) -> list[Process]:
        """All of rmgr's and of its users', but not root's own tools."""
        found = (self._process(int(name)) for name in os.listdir("/proc") if name.isdigit())
        return [each for each in found if each and role in (None, each.role)]

    def _process(self, pid: int) -> Process | None:
        try:
            if os.readlink(f"/proc/{pid}/ns/uts") != self._namespace:
                return None
            status = status_of(pid)
            words = Path(f"/proc/{pid}/cmdline").read_text().split("\0")[:-1]
        except OSError:
            return None
        name, uid = status["Name"], int(status["Uid"].split()[0])
        if uid == 0 and not name.startswith("rmgr"):
            return None
        role = name.removeprefix("rmgr-")
        if uid not in (0, self._service) and role in ("broker", "worker", "executor"):
            role = f"nested {role}"
        return Process(pid, role, tuple(words), int(status["PPid"]))

    def abandoned_cgroups(self) -> list[Path]:
        """Those of jobs, which go by their executor's name, where that is dead."""
        folders = [path for top in self.cgroups for path in top.glob("*/") if path.is_dir()]
        names = {word for each in self.processes("executor") for word in each.words[-1:]}
        return [folder for folder in folders if folder.name not in names]

    @contextlib.contextmanager
    def little_room(self) -> Iterator[None]:
        """Shrinks the disk, so that filling it is cheap."""
        run = system if self.is_head else self.commands.machine.system
        remount = ("mount", self.commands.home / "state", "--options-mode=ignore", "-o")
        run(*remount, f"remount,size={shutil.disk_usage(self.state).used + (4 << 20)}")
        try:
            yield
        finally:
            run(*remount, f"remount,size={DISK_SIZE}")

    def revive(self) -> None:
        if self.is_head and self.commands.foreground.poll() is not None:
            self.commands.launch()
        elif not self.is_head and self.commands.worker.poll() is not None:
            self.commands.start()

    def popen_as(self, user: Any, *words: object, **options: Any) -> "subprocess.Popen[bytes]":
        if self.is_head:
            return user.popen(*words, **options)  # type: ignore[no-any-return]
        env = {"HOME": user.work, "MARKS": MARKS}
        options.update(identity=self.commands.identity_of(user), cwd=user.work, env=env)
        return self.commands.popen(*words, **options)  # type: ignore[no-any-return]

    def finish(self, child: "subprocess.Popen[bytes]") -> Any:
        return self.commands.finish(child, code=None)

    def log(self) -> str:
        return str(self.commands.broker_log() if self.is_head else self.commands.log())


class Stage(contextlib.ExitStack):
    def __init__(self, binary: Path):
        super().__init__()
        self._binary = binary
        self._closing = threading.Event()
        self._supervisor = threading.Thread(target=self._supervise)
        self.nodes: list[Node] = []

    def __enter__(self) -> "Stage":
        with contextlib.ExitStack() as undo:
            undo.push(self)
            self._build()
            undo.pop_all()
        return self

    def _build(self) -> None:
        self.enter_context(scratch_machine())
        network = self.enter_context(Network())
        add_accounts()
        system("install", "-D", self._binary, BINARY)
        system("install", Path(__file__).with_name("job"), JOB)
        system("install", "--mode=666", os.devnull, MARKS)

        self.lab = self.enter_context(contextlib.closing(Lab(BINARY)))
        self.users = [self.lab.owner, self.lab.other, self.lab.admin]
        for user in self.users:
            user.env["MARKS"] = str(MARKS)
        self.enter_context(self._start_head())
        pool = self.enter_context(LabPool(network, self.lab))
        pool.token = self.lab("token", "create", "--trusted").out
        for name in NODES[1:]:
            self._start_host(pool.host(name))
        self._supervisor.start()
        self.callback(self._stop_supervising)

    @contextlib.contextmanager
    def _start_head(self) -> Iterator[None]:
        node = Node(NODES[0], self.lab, os.getpid())
        node.state.mkdir()
        system(*MOUNT_DISK, self.lab.home / "state")
        try:
            # Jobs fail on purpose, which must not get a node drained.
            pool = f'listen = "{ADDRESS}"\nlease = "{LEASE_S}s"\ndrain_after = 0\n'
            pool += f"counted = {toml_table(PER_POOL)}"
            self.lab.start(f"[pool]\n{pool}", resources=RESOURCES, limits='grace = "300ms"')
            self.nodes.append(node)
            yield
        finally:
            system("umount", "--lazy", self.lab.home / "state")

    def _start_host(self, host: Any) -> None:
        host.write_config(f'[resources]\n{RESOURCES}\n[limits]\ntmp_dir = "{self.lab.tmp}"\n')
        (host.home / "state").mkdir()
        host.machine.system(*MOUNT_DISK, host.home / "state")
        # One user has no shared home, so transfer agents carry that one's logs.
        host.machine.hide(self.users[-1].work)
        self.nodes.append(Node(host.name, host.join(), host.machine.pid))

    def _supervise(self) -> None:
        while not self._closing.wait(0.1):
            for node in self.nodes:
                node.revive()

    def _stop_supervising(self) -> None:
        self._closing.set()
        self._supervisor.join()

    def stop(self) -> None:
        self._stop_supervising()
        self.lab("stop", "--cancel", code=None)
        for node in self.nodes[1:]:
            node.commands.stop()

    def ask(self, *words: object) -> Any:
        """The JSON of root's command, once the broker gives it."""

        def answer() -> Any:
            result = self.lab(*words, "--json", code=None)
            return result if result.code == 0 else None

        return wait_until(answer, f"an answer to {words}").json()

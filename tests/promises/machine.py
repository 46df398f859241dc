"""The one machine on which state is written and read: the same host, users and paths everywhere.

It exists only in namespaces of its own. It has a shared instance, and `owner` has a personal one.
"""

import contextlib
import os
import shutil
import signal
import sqlite3
import subprocess
import uuid
from collections.abc import Container
from pathlib import Path
from typing import Any

from harness import kill, wait_until
from job_probes import status_of
from lab import SERVICE, User, scratch_machine, system
from network import Network

RMGR = "/usr/local/bin/rmgr"
HOMES = Path("/run/home")
LAB = Path("/run/lab")
IDS = {SERVICE: 4000, "lab-owner": 4001, "lab-other": 4002, "lab-admin": 4003}
HARDWARE = "package:2 [numa(memory=17179869184)] die:1 l3:2 l2:4 core:1 pu:2"
DATABASES = {
    "personal": HOMES / "lab-owner/.local/state/rmgr/head/rmgr.db",
    "shared": LAB / "state/rmgr.db",
}
FIXTURES = sorted(Path(__file__).parent.glob("format-*"), key=lambda path: int(path.name[7:]))

Child = subprocess.Popen[bytes]


def query(database: Path | str, sql: str) -> list[Any]:
    with contextlib.closing(sqlite3.connect(f"file:{database}?mode=ro", uri=True)) as connection:
        connection.text_factory = os.fsdecode
        return connection.execute(sql).fetchall()


def schema_of(database: Path | str) -> set[Any]:
    """Without the comments, spacing and order of columns, which a migration cannot reproduce."""
    columns = """SELECT t.name, c.name, c.type, c.[notnull], c.dflt_value, c.pk
        FROM sqlite_schema AS t, pragma_table_info(t.name) AS c"""
    others = "SELECT sql FROM sqlite_schema WHERE type != 'table' AND sql NOTNULL"
    return {
        *query(database, "PRAGMA user_version"),
        *query(database, columns),
        *(" ".join(sql.split()) for (sql,) in query(database, others)),
    }


class Session(User):
    """One account's commands on one instance, typed in its home."""

    def __init__(self, name: str, instance: str | Path, children: list[Child]) -> None:
        self.name, self.uid, self.gid = name, IDS.get(name, 0), IDS.get(name, 0)
        self.binary, self.instance, self._children = RMGR, instance, children
        self.work = HOMES / name
        self.env = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(self.work)}
        self.env["HWLOC_SYNTHETIC"] = HARDWARE

    def spawn(self, argv: list[Any], env: Any = None, **options: Any) -> Any:
        if argv[0] == RMGR and "--instance" not in argv:
            argv = [RMGR, "--instance", self.instance, *argv[1:]]
        return super().spawn(argv, env, umask=0o027, **options)

    def write(self, name: str, text: str) -> None:
        self.execute(["sh", "-c", 'mkdir -p "$(dirname "$1")"; cat >"$1"', "sh", name], input=text)

    def json(self, *words: Any) -> Any:
        return self(*words, "--json").json()

    def named(self, name: str) -> Any:
        jobs = self.json("queue", "--name", name) or self.json("history", "--name", name)
        return jobs[0]["id"]

    def node(self, name: str) -> Any:
        return next((node for node in self.status()["workers"] if node["name"] == name), {})

    def node_becomes(self, name: str, state: str) -> None:
        wait_until(lambda: self.node(name).get("state") == state, f"{name} to be {state}")


class Machine(contextlib.ExitStack):
    """Each is another boot than the last."""

    def __init__(self, binary: Path) -> None:
        super().__init__()
        self._built = binary
        self._children: list[Child] = []

    def __enter__(self) -> "Machine":
        with contextlib.ExitStack() as stack:
            stack.enter_context(scratch_machine())
            stack.enter_context(Network())
            self._network = os.readlink("/proc/self/ns/net")
            self._furnish()
            self.push(stack.pop_all())
        self.personal = Session("lab-owner", "personal", self._children)
        self.owner, self.other, self.admin = (
            Session(f"lab-{role}", LAB, self._children) for role in ("owner", "other", "admin")
        )
        # An instance's cgroups go by its path, and are not private to these namespaces.
        alias = LAB.with_name(uuid.uuid4().hex)
        alias.symlink_to(LAB)
        self.root = Session("root", alias, self._children)
        self.callback(self._shut_down)
        return self

    def _furnish(self) -> None:
        Path(RMGR).unlink(missing_ok=True)
        shutil.copy(self._built, RMGR)
        Path("/run/boot_id").write_text(f"{uuid.uuid4()}\n")
        system("mount", "--bind", "/run/boot_id", "/proc/sys/kernel/random/boot_id")
        system("install", "-d", "-m", "1777", "/run/tmp")
        system("install", "-d", LAB, HOMES, HOMES / "root")
        for name, number in IDS.items():
            system("/usr/sbin/groupadd", "--non-unique", "--gid", number, name)
            account = ["--uid", number, "--gid", number, "--home-dir", HOMES / name]
            system("/usr/sbin/useradd", "--non-unique", *account, name)
            system("install", "-d", "-m", "700", "-o", number, "-g", number, HOMES / name)

    def start_shared_instance(self) -> None:
        broker = self.root.popen("broker", "--system", "--user", SERVICE)

        def answers() -> bool:
            assert broker.poll() is None, broker.stderr.read()
            return bool(self.root("status", code=None).code == 0)

        wait_until(answers, "the shared broker to answer")

    def _processes(self, uids: Container[int]) -> list[int]:
        """All that were started here, and only they, are on its network."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if os.readlink(process / "ns/net") == self._network:
                    if int(status_of(process.name)["Uid"].split()[0]) in uids:
                        found.append(int(process.name))
        return [pid for pid in found if pid != os.getpid()]

    def crash(self, *uids: int) -> None:
        """Ends all of these users' processes, and none gets to say a last word."""
        while self._processes(uids):
            for number in (signal.SIGSTOP, signal.SIGKILL):
                for pid in self._processes(uids):
                    kill(pid, number)

    def _shut_down(self) -> None:
        self.root("stop", "--cancel", code=None)  # which removes its cgroups
        self.crash(0, *IDS.values())
        while self._children:
            with self._children.pop():
                pass

    def forget_other_mounts(self) -> None:
        """A worker tells the broker of every mount that it sees. This also hides the repository."""
        root = Path("/run/root")
        root.mkdir()
        for folder in ("/", "/etc", "/run", "/usr", "/usr/local", "/var/lib"):
            system("mount", "--bind", folder, f"{root}{folder}")
        for folder in ("/dev", "/proc", "/sys"):
            system("mount", "--rbind", folder, f"{root}{folder}")
        os.chroot(root)
        os.chdir("/")

    def pack(self) -> bytes:
        command = ["tar", "--create", "--xz", "--numeric-owner", "--sort=name", LAB, HOMES]
        return bytes(self.root.execute(command).stdout)

    def unpack(self, archive: Path) -> None:
        system("tar", "--extract", "--numeric-owner", "--directory", "/", "--file", archive)

"""Drives the real binary against a private instance."""

import contextlib
import json
import os
import select
import shutil
import signal
import sqlite3
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
# Only bounds a hang: no test passes or fails by how long something takes.
PATIENCE = float(os.environ.get("RMGR_TEST_PATIENCE", "60"))
ENDED = ("succeeded", "failed", "cancelled", "skipped")


def wait_until(condition, what=None, timeout=PATIENCE):
    """Polls `condition` and returns its first true result."""
    deadline = time.monotonic() + timeout
    pause = 0.002
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what or condition.__code__}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return result


def stat_of(pid):
    """The fields of /proc/PID/stat that follow the name, which may hold any bytes."""
    return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].decode().split()


def alive(pid):
    """Whether the process runs; a zombie does not."""
    try:
        return stat_of(pid)[0] not in "ZX"
    except (FileNotFoundError, ProcessLookupError):
        return False


def kill(pid, number=signal.SIGKILL):
    """Signals a process, if it is still there, and after SIGKILL waits for it to be gone."""
    try:
        handle = os.pidfd_open(pid)
    except ProcessLookupError:
        return
    try:
        with contextlib.suppress(ProcessLookupError):
            signal.pidfd_send_signal(handle, number)
        if number == signal.SIGKILL:
            assert select.select([handle], [], [], PATIENCE)[0], f"{pid} outlived SIGKILL"
    finally:
        os.close(handle)


def processes_using(folder):
    """Maps pid to command line, for other processes that name `folder` or hold anything in it."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        pid = int(process.name)
        with contextlib.suppress(OSError):
            command = (process / "cmdline").read_bytes()
            traces = [command, (process / "environ").read_bytes()]
            for link in [process / "cwd", *(process / "fd").iterdir()]:
                with contextlib.suppress(OSError):
                    traces.append(os.readlink(bytes(link)))
            if pid != os.getpid() and any(bytes(folder) in trace for trace in traces):
                found[pid] = os.fsdecode(command).replace("\0", " ").strip()
    return found


def as_word(value):
    return value if isinstance(value, bytes) else str(value)


@dataclass
class Result:
    """`stdout` and `stderr` are bytes; `out` and `err` are the same as text, with nothing lost."""

    code: int
    stdout: bytes
    stderr: bytes

    @property
    def out(self):
        return self.stdout.decode(errors="surrogateescape")

    @property
    def err(self):
        return self.stderr.decode(errors="surrogateescape")

    def json(self):
        return json.loads(self.stdout.decode())


class Rmgr:
    """An instance in `home` (RM_HOME), whose commands run in `work` with only `env` set.

    Wherever `env=` is taken, it is laid over `self.env`, and None removes a variable.
    """

    def __init__(self, binary):
        self.binary = binary
        # Short, because it holds a socket.
        self.folder = Path(tempfile.mkdtemp(prefix="rmgr-", dir="/tmp"))
        self.home = self.folder / "home"
        self.work = self.folder / "work"
        self.user_home = self.folder / "user"
        self.reports = self.folder / "reports"
        for folder in (self.home, self.work, self.user_home, self.reports):
            folder.mkdir(mode=0o700)
        (self.folder / "bin").mkdir()
        (self.folder / "bin/rmgr").symlink_to(binary)
        self.env = {
            "PATH": f"{self.folder}/bin:/usr/bin:/bin",
            "HOME": str(self.user_home),
            "LANG": "C.UTF-8",
            "RM_HOME": str(self.home),
            "ASAN_OPTIONS": f"log_path={self.reports}/asan",
            "UBSAN_OPTIONS": f"log_path={self.reports}/ubsan:print_stacktrace=1",
        }
        self._children = []

    def environment(self, env=None):
        merged = {**self.env, **(env or {})}
        return {name: as_word(value) for name, value in merged.items() if value is not None}

    def spawn(self, argv, env=None, **options):
        """Starts any program, by default with its output piped. It is killed at teardown."""
        defaults = dict(
            cwd=self.work, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
        child = subprocess.Popen(
            [as_word(word) for word in argv], env=self.environment(env), **{**defaults, **options}
        )
        self._children.append(child)
        return child

    def finish(self, child, code=0, input=None, timeout=PATIENCE):
        """Waits for what `spawn` or `popen` started, and checks its code unless that is None."""
        stdout, stderr = child.communicate(input and os.fsencode(input), timeout)
        self._children.remove(child)
        result = Result(child.returncode, stdout or b"", stderr or b"")
        assert code in (None, result.code), f"{child.args} should give {code}, but gave {result}"
        return result

    def execute(self, argv, code=0, input=None, timeout=PATIENCE, **options):
        """Runs any program to its end."""
        if input is not None:
            options["stdin"] = subprocess.PIPE
        return self.finish(self.spawn(argv, **options), code, input, timeout)

    def popen(self, *words, **options):
        return self.spawn([self.binary, *words], **options)

    def __call__(self, *words, **options):
        """Runs `rmgr WORDS`, as in `rmgr("show", 7, code=1).err`."""
        return self.execute([self.binary, *words], **options)

    def submit(self, *words, **options):
        return int(self("submit", *words, **options).out)

    def show(self, job):
        return self("show", "--json", job).json()

    def status(self):
        return self("status", "--json").json()

    def logs(self, job):
        return self("logs", job).out

    def wait_for(self, job, *states):
        """Returns the job once it is in one of `states`, by default once it has ended."""
        states = states or ENDED

        def reached():
            record = self.show(job)
            if record["state"] in states:
                return record
            assert record["state"] not in ENDED, f"never became {states}: {record}"

        return wait_until(reached, f"job {job} to be one of {states}")

    def broker_pid(self):
        return self.status()["broker_pid"]

    def worker_pid(self):
        return wait_until(lambda: next((w["pid"] for w in self.status()["workers"]), None))

    def write_config(self, text):
        (self.home / "config.toml").write_text(text)

    @contextlib.contextmanager
    def edit_database(self):
        """One transaction, while no broker runs."""
        with contextlib.closing(sqlite3.connect(self.home / "rmgr.db")) as database, database:
            yield database

    def write_script(self, name, body):
        """Makes an executable file in `work`; it is for /bin/sh unless `body` says otherwise."""
        path = self.work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(os.fsencode(body if body.startswith("#!") else "#!/bin/sh\n" + body))
        path.chmod(0o755)
        return path

    def processes(self):
        return processes_using(self.folder)

    def broker_log(self):
        log = self.home / "broker.log"
        return log.read_text(errors="replace") if log.is_file() else ""

    def close(self):
        """Stops the instance, and fails if a process survives or a sanitizer reported anything."""
        try:
            for child in self._children:
                with child:
                    child.kill()
            stop = self("stop", "--cancel", code=None, cwd="/")
            with contextlib.suppress(AssertionError):
                wait_until(lambda: not self.processes(), timeout=PATIENCE / 6)
            survivors = self.processes()
            reports = [path.read_text(errors="replace") for path in self.reports.iterdir()]
            print(self.broker_log(), end="")  # pytest shows this only beside a failure
            assert not survivors, f"left running: {survivors}; stop --cancel gave {stop}"
            assert not reports, "\n".join(reports)
        finally:
            for pid in self.processes():
                kill(pid)
            subprocess.run(["chmod", "-R", "u+rwX", self.folder], stderr=subprocess.DEVNULL)
            shutil.rmtree(self.folder)

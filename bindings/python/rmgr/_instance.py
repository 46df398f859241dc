"""Finds an instance through `rmgr uri`, and gets its broker back after a crash."""

import contextlib
import os
import shutil
import stat
import subprocess
import time

from ._connection import Connection, Deadline, Record, pause_for
from ._errors import Error

# Past this many losses with no calm between them, it is our own request that kills the broker.
_MOST_LOSSES_IN_A_ROW = 100
_CALM_S = 0.5


class Instance:
    def __init__(self, name: str | os.PathLike[str] | None) -> None:
        program = shutil.which("rmgr")
        if program is None:
            raise Error("unreachable", "cannot find rmgr", "install it, or add its folder to PATH")
        # As they are now, so that a command means the same instance each time.
        self._command = [os.path.abspath(program)]
        if name is not None:
            self._command += ["--instance", os.fspath(name)]
        self._environment = dict(os.environ)
        self._directory = os.getcwd()

        self.uri = os.fsdecode(self.run("uri", code="unreachable")).removesuffix("\n")
        self._socket = self.uri.removeprefix("unix:")
        job = os.environ.get("RM_JOB_ID", "")
        inside = job.isdecimal() and os.environ.get("RM_URI") == self.uri
        self.enclosing_job = int(job) if inside else None
        # The keys with which a request that waits lends the CPUs of that job.
        self.waiter: Record = {"waiter": self.enclosing_job} if inside else {}
        if inside and (task := os.environ.get("RM_TASK_ID", "")).isdecimal():
            self.waiter["waiter_task"] = int(task)

    def run(self, *words: str, code: str) -> bytes:
        """The output of `rmgr WORDS`, which fails with `code` unless its exit code says more."""
        result = subprocess.run(
            [*self._command, *words],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=self._environment,
            cwd=self._directory if os.path.isdir(self._directory) else "/",
        )
        if result.returncode == 0:
            return result.stdout
        line = result.stderr.decode(errors="replace").strip().removeprefix("rmgr: ")
        message, _, hint = (line or f"'rmgr {words[0]}' gave no answer").partition("; ")
        code = {2: "usage", 3: "unreachable"}.get(result.returncode, code)
        raise Error(code, message, hint or None)

    def connect(self, deadline: Deadline) -> Connection:
        """Restarts a broker that crashed, never one that was stopped."""
        pause = 0.005
        while not (connection := self._try_to_connect()):
            try:
                shared = os.stat(self._socket).st_mode & stat.S_IWOTH
            except OSError:  # only a crash or a restart leaves the socket behind
                hint = "'rmgr start' starts it again"
                raise Error("unreachable", "the broker was stopped", hint) from None
            # Only root starts a shared broker, and one started in a job would end with that job.
            if not shared and self.enclosing_job is None:
                self.run("uri", code="unreachable")
                if connection := self._try_to_connect():
                    break
            pause_for(pause, deadline)
            pause = min(2 * pause, 1)
        return connection

    def _try_to_connect(self) -> Connection | None:
        try:
            with contextlib.suppress(FileNotFoundError, ConnectionRefusedError):
                return Connection(self._socket)
        except OSError as error:
            raise Error("unreachable", f"cannot reach {self._socket}: {error.strerror}") from None
        return None


class Losses:
    """Slows down, and in the end stops, a request whose connection is lost again and again."""

    def __init__(self) -> None:
        self._in_a_row = 0

    def count(self, lost: Connection, deadline: Deadline) -> None:
        calm = time.monotonic() - lost.opened_at > _CALM_S
        self._in_a_row = 0 if calm else self._in_a_row + 1
        if self._in_a_row >= _MOST_LOSSES_IN_A_ROW:
            raise Error("unreachable", "the broker keeps going away", "run 'rmgr doctor'")
        pause_for(0.005 * self._in_a_row, deadline)

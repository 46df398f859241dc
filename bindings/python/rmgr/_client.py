import os
import time
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ._connection import Connection, Deadline, Record, deadline_in, encode, with_grace
from ._errors import Error, SubmitError, error_from
from ._events import Events
from ._instance import Instance, Losses
from ._submission import Job, Word, as_record, new_idempotency_key, own_context, requests_for

# A job such as 12, or tasks such as "12.3" and "12.3-9".
Id = int | str
Ids = Id | Iterable[Id]

_MOST_IDS_IN_REQUEST = 10_000
_ACT_EACH_TIME = ("signal", "retry")


def connect(instance: str | os.PathLike[str] | None = None) -> "Client":
    """Connects to the instance that `rmgr --instance INSTANCE` would use, or to the usual one.

    This starts a personal broker if need be. Later calls restart only one that has crashed.
    """
    return Client(instance)


def _can_repeat(op: str, keys: Record) -> bool:
    """Later, the same state would pick other jobs to wait for. A limit would be extended twice."""
    values = keys.get("set") if op == "edit" else None
    if isinstance(values, dict) and any(str(value).startswith("+") for value in values.values()):
        return False
    return op not in _ACT_EACH_TIME and not (op == "wait" and keys.get("state"))


def _listed(ids: Ids) -> list[Id]:
    return [ids] if isinstance(ids, (int, str)) else list(ids)


def _choices(ids: Ids | None, filters: Record) -> Iterator[Record]:
    """An empty list of ids gives no request, for it must not come to mean every job."""
    if ids is None:
        yield filters
        return
    listed = _listed(ids)
    for first in range(0, len(listed), _MOST_IDS_IN_REQUEST):
        yield {"ids": listed[first:first + _MOST_IDS_IN_REQUEST], **filters}


class Client:
    """Threads may share one. Options are those of the command line, with `_` for `-`."""

    def __init__(self, instance: str | os.PathLike[str] | None = None) -> None:
        # Each call borrows a connection, so none waits for another's reply.
        self._idle: list[Connection] = []
        self._instance = Instance(instance)

    def submit(self, command: Sequence[Word] | None = None, **options: Any) -> int:
        """Returns the job's id once it is on disk. `shell="a | b"` can stand for the command."""
        job = options if command is None else {**as_record(command), **options}
        try:
            return self._submit([job], {})[0]
        except SubmitError as error:
            raise error.errors[0] from None

    def submit_many(self, jobs: Iterable[Job], **defaults: Any) -> list[int]:
        """Each job is a command, or a dict of "command" or "shell" and options of its own.

        If some are refused, the others are still submitted, and then SubmitError is raised.
        """
        return self._submit(jobs, defaults)

    def wait(self, ids: Ids | None = None, *, timeout: float | None = None, **filters: Any) -> bool:
        """Returns whether all succeeded, once they have ended."""
        deadline = deadline_in(timeout)
        succeeded = True
        for choice in _choices(ids, filters):
            # The broker keeps a short timeout, so that even one of 0 tells of jobs that have ended.
            left = deadline and max(deadline - time.monotonic(), 0)
            line = encode({"op": "wait", "timeout_s": left, **self._instance.waiter, **choice})
            reply = self._call(line, with_grace(deadline), _can_repeat("wait", choice))
            succeeded &= reply["succeeded"]
        return succeeded

    def cancel(self, ids: Ids | None = None, **filters: Any) -> list[int]:
        """Returns the jobs in which there was something left to cancel."""
        replies = (self.request("cancel", **choice) for choice in _choices(ids, filters))
        return [job for reply in replies for job in reply["changed"]]

    def show(self, id: Id) -> Record:
        """The object of `rmgr show --json`."""
        return self.request("show", id=id)

    def logs(self, id: Id, *, error: bool = False) -> bytes:
        """What `rmgr logs` prints: the log so far, or each task's in turn."""
        # A command would start a broker that was stopped.
        self.request("list", ids=[id], limit=1)
        return self._instance.run("logs", *["--error"] * error, "--", str(id), code="system")

    def events(
        self,
        ids: Ids | None = None,
        *,
        after: int = 0,
        last: int | None = None,
        follow: bool = False,
        timeout: float | None = None,
    ) -> Events:
        """Those after the cursor `after`, or the `last` so many, and with `follow` all that come.

        `timeout` bounds the wait for each, and the iteration can go on after it has passed.
        """
        request: Record = {"op": "events", "after": after, "last": last, "follow": follow}
        request["ids"] = None if ids is None else _listed(ids)
        return Events(self._instance, request | self._instance.waiter, timeout)

    def resources(self) -> Record:
        """The object of `rmgr resource list --json`."""
        return self.request("resources")

    def request(self, op: str, *, timeout: float | None = None, **keys: Any) -> Record:
        """Sends any request of the protocol that has one reply, and returns its result."""
        if op == "submit" and keys.get("idempotency_key") is None:
            keys["idempotency_key"] = new_idempotency_key()
        if op == "wait" and "waiter" not in keys:
            keys |= self._instance.waiter
        if op == "retry":
            keys.setdefault("environment", dict(os.environ))
        line = encode({"op": op, **keys})
        return self._call(line, deadline_in(timeout), _can_repeat(op, keys))

    @property
    def uri(self) -> str:
        """`unix:PATH`, for a connection of your own."""
        return self._instance.uri

    def close(self) -> None:
        """Closes its idle connections. No job is affected."""
        idle, self._idle = self._idle, []
        for connection in idle:
            connection.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()

    def _submit(self, jobs: Iterable[Job], defaults: Record) -> list[int]:
        common = dict(own_context(), defaults=defaults, submitted_by=self._instance.enclosing_job)
        ids: list[Any] = []
        errors: dict[int, Error] = {}
        for line in requests_for(jobs, common):
            try:
                result = self._call(line, None)
            except Error as error:
                if not ids:
                    raise
                errors[len(ids)] = error
                ids.append(None)
                break
            errors |= {len(ids) + error["index"]: error_from(error) for error in result["errors"]}
            ids += result["ids"]
            for warning in result["warnings"]:
                warnings.warn(warning, stacklevel=3)
        if errors:
            raise SubmitError(ids, errors)
        return ids

    def _borrow(self, deadline: Deadline) -> Connection:
        while True:
            try:
                connection = self._idle.pop()
            except IndexError:
                break
            if not connection.is_stale():
                return connection
            connection.close()
        return self._instance.connect(deadline)

    def _call(self, line: bytes, deadline: Deadline, repeat: bool = True) -> Record:
        losses = Losses()
        while True:
            connection = self._borrow(deadline)
            reply = None
            try:
                connection.send(line, deadline)
                reply = connection.receive(deadline)
            finally:
                if reply and not reply.get("more"):
                    self._idle.append(connection)
                else:  # or a late reply would be taken for that of the next request
                    connection.close()
            if reply:
                break
            if not repeat:
                hint = "look whether the request took effect before you repeat it"
                raise Error("unreachable", "the broker went away before it answered", hint)
            losses.count(connection, deadline)
        if "error" in reply:
            raise error_from(reply["error"])
        if reply.get("more"):
            raise Error("usage", "that request has several replies", "use events(), or a socket")
        result: Record = reply["result"]
        return result

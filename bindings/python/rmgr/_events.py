import collections
from collections.abc import Iterator

from ._connection import Connection, Deadline, Record, deadline_in, encode, with_grace
from ._errors import error_from
from ._instance import Instance, Losses


def _gap_before(page: Record) -> Record:
    sequence = page["events"][0]["sequence"] - 1 if page["events"] else page["cursor"]
    unset = dict.fromkeys(["time", "id", "task", "tasks", "attempt", "state", "detail", "by"])
    return {"sequence": sequence, "event": "gap", **unset}


class Events(Iterator[Record]):
    """Events in order, with none lost or repeated if the broker crashes.

    `cursor` is where it stands: give that as `after` to go on from there.
    """

    cursor: int

    def __init__(self, instance: Instance, request: Record, timeout: float | None) -> None:
        self._connection: Connection | None = None
        self._instance = instance
        self._request = request
        self._timeout = timeout
        self._events: collections.deque[Record] = collections.deque()
        self._more = True
        self._closed = False
        # At once, so that a bad request fails here, and "from now on" means now.
        self._read_page(with_grace(deadline_in(timeout)))
        self.cursor = self._events[0]["sequence"] - 1 if self._events else self._request["after"]

    def __next__(self) -> Record:
        deadline = deadline_in(self._timeout)
        while not self._events and self._more and not self._closed:
            self.cursor = self._request["after"]
            self._read_page(deadline)
        if self._closed or not self._events:
            self._disconnect()
            raise StopIteration
        event = self._events.popleft()
        self.cursor = event["sequence"]
        return event

    def close(self) -> None:
        """Ends the iteration, even if another thread is waiting in it."""
        self._closed = True
        if connection := self._connection:
            connection.interrupt()

    def __enter__(self) -> "Events":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
        self._disconnect()

    def __del__(self) -> None:
        self._disconnect()

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()

    def _read_page(self, deadline: Deadline) -> None:
        losses = Losses()
        while True:
            if not (connection := self._connection):
                connection = self._connection = self._instance.connect(deadline)
                connection.send(encode(self._request), None)
            reply = None if self._closed else connection.receive(deadline)
            if reply or self._closed:
                break
            self._disconnect()
            losses.count(connection, deadline)
        self._more = bool(reply and reply.get("more"))
        if not self._more:
            self._disconnect()
        if reply and "error" in reply:
            raise error_from(reply["error"])
        if reply:
            page = reply["result"]
            self._events += [_gap_before(page)] * page["gap"] + page["events"]
            self._request.update(after=page["cursor"], last=None)

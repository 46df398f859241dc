"""Lines of JSON over one socket."""

import base64
import contextlib
import json
import os
import select
import socket
import struct
import time
from collections.abc import Iterable, Mapping
from typing import Any

from ._errors import Error, timed_out

Record = dict[str, Any]
Deadline = float | None

_LONGEST_ADDRESS = 107
_LONGEST_POLL_S = 3600
_GRACE_S = 5


def deadline_in(timeout: float | None) -> Deadline:
    return None if timeout is None or timeout == float("inf") else time.monotonic() + timeout


def with_grace(deadline: Deadline) -> Deadline:
    """No sooner than a broker needs for an answer that it has ready."""
    return deadline and max(deadline, time.monotonic() + _GRACE_S)


def pause_for(seconds: float, deadline: Deadline) -> None:
    left = seconds if deadline is None else deadline - time.monotonic()
    time.sleep(max(0, min(seconds, left)))
    if left < seconds:
        raise timed_out()


def _plain(value: object) -> object:
    if isinstance(value, (bytes, os.PathLike)):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable):
        return list(value)
    raise TypeError(f"a request cannot hold {value!r}; give text, a number, a list or a dict")


_as_json = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain
).encode


def _base64(value: object) -> object:
    if isinstance(value, dict):
        value = [f"{name}={text}" for name, text in value.items()]
    if isinstance(value, list):
        return [_base64(text) for text in value]
    return base64.b64encode(os.fsencode(str(value))).decode()


def _exact(record: Record) -> Record:
    """Moves what is not UTF-8 to the `_base64` sibling of its key."""
    exact: Record = {}
    for key, value in record.items():
        try:
            _as_json(value).encode()
            exact[key] = value
        except UnicodeEncodeError:
            if key == "jobs":
                exact[key] = [_exact(job) for job in value]
            elif key in ("defaults", "set"):
                exact[key] = _exact(value)
            else:
                exact[f"{key}_base64"] = _base64(value)
    return exact


def encode(request: Record) -> bytes:
    text = _as_json(request)
    try:
        return text.encode() + b"\n"
    except UnicodeEncodeError:
        return _as_json(_exact(json.loads(text))).encode() + b"\n"


def _from_base64(value: Any) -> Any:
    if isinstance(value, list):
        return [_from_base64(text) for text in value]
    return os.fsdecode(base64.b64decode(value))


def _restore_bytes(record: Record) -> Record:
    for key in record:
        if exact := record.get(f"{key}_base64"):
            with contextlib.suppress(TypeError, ValueError):  # a user's own name for a column
                record[key] = _from_base64(exact)
    return record


def _decode(line: bytearray) -> Record:
    reply: Record = json.loads(line, object_hook=_restore_bytes if b'_base64"' in line else None)
    return reply


def _connect(endpoint: socket.socket, path: str) -> None:
    if len(os.fsencode(path)) <= _LONGEST_ADDRESS:
        endpoint.connect(path)
        return
    folder = os.open(os.path.dirname(path), os.O_PATH)
    try:
        endpoint.connect(f"/proc/self/fd/{folder}/{os.path.basename(path)}")
    finally:
        os.close(folder)


class Connection:
    def __init__(self, path: str) -> None:
        """Raises an OSError if nobody listens at `path`."""
        self.opened_at = time.monotonic()
        self._process = os.getpid()
        self._input = bytearray()
        self._socket = socket.socket(socket.AF_UNIX)
        try:
            self._socket.setblocking(True)  # whatever socket.setdefaulttimeout says
            _connect(self._socket, path)
            # Checked before we send anything, because a request carries our environment.
            peer = self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
            if struct.unpack("iII", peer)[1] not in (0, os.geteuid()):
                message = f"the broker at {path} is another user's"
                raise Error("unreachable", message, "only its owner can use an instance")
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._socket.close()

    def interrupt(self) -> None:
        """Makes `receive` return, in whichever thread it waits."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def is_stale(self) -> bool:
        """With no request open: whether the broker has left, or a fork shares the socket."""
        return self._process != os.getpid() or self._await(select.POLLIN, 0)

    def send(self, line: bytes, deadline: Deadline) -> None:
        """A broker that has gone is noticed by `receive`, after any last words of its."""
        rest = memoryview(line)
        while rest:
            try:
                rest = rest[self._socket.send(rest, socket.MSG_NOSIGNAL | socket.MSG_DONTWAIT):]
            except BlockingIOError:
                if not self._await(select.POLLOUT, deadline):
                    raise timed_out() from None
            except ConnectionError:
                return

    def receive(self, deadline: Deadline) -> Record | None:
        """A whole reply, or None if the broker went away."""
        searched = 0
        while (end := self._input.find(b"\n", searched)) < 0:
            searched = len(self._input)
            if not self._await(select.POLLIN, deadline):
                raise timed_out()
            try:
                self._input += self._socket.recv(1 << 16)
            except ConnectionError:
                return None
            if len(self._input) == searched:
                return None
        reply = _decode(self._input[:end])
        del self._input[: end + 1]
        farewell = reply.get("tag") is None and reply.get("error", {}).get("code") == "unreachable"
        return None if farewell else reply

    def _await(self, event: int, deadline: Deadline) -> bool:
        poll = select.poll()
        poll.register(self._socket, event)
        while deadline is not None:
            left = deadline - time.monotonic()
            if poll.poll(1000 * min(max(left, 0), _LONGEST_POLL_S)):
                return True
            if left <= _LONGEST_POLL_S:
                return False
        return bool(poll.poll())

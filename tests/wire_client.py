"""Speaks to a broker without rmgr's own client."""

import contextlib
import json
import select
import socket
import struct

from harness import PATIENCE

HELLO = {"type": "hello", "protocol": 2}


def frame(message):
    body = message if isinstance(message, bytes) else json.dumps(message).encode()
    return struct.pack(">II", len(body), 0) + body


class Connection(contextlib.ExitStack):
    def __init__(self, rmgr, *messages, identity=contextlib.nullcontext):
        super().__init__()
        self.socket = self.enter_context(socket.socket(socket.AF_UNIX))
        self.socket.settimeout(PATIENCE)
        path = rmgr.status()["socket"]
        with identity():
            self.socket.connect(path)
        self.reader = self.enter_context(self.socket.makefile("rb"))
        self.socket.sendall(b"".join(map(frame, messages)))

    def reply(self):
        """The next message that is no greeting."""
        while True:
            size, _ = struct.unpack(">II", self.reader.read(8))
            message = json.loads(self.reader.read(size))
            if message["type"] != "hello":
                return message


def relay_until(listener, rmgr, mark):
    """Passes one client's traffic on, and hangs up on it once it has sent `mark`."""
    with listener.accept()[0] as client, socket.socket(socket.AF_UNIX) as broker:
        broker.connect(rmgr.status()["socket"])
        while True:
            source = select.select([client, broker], [], [], PATIENCE)[0][0]
            data = source.recv(1 << 16)
            assert data
            (broker if source is client else client).sendall(data)
            if source is client and mark in data:
                return


def submission(**job):
    return {"type": "submit", "hold": True, "job": {"command": ["/bin/true"], "cwd": "/", **job}}

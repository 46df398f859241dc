"""Speaks to a broker without rmgr's own client."""

import contextlib
import json
import socket
import struct

from harness import PATIENCE

HELLO = {"type": "hello", "protocol": 1}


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


def submission(**job):
    return {"type": "submit", "hold": True, "job": {"command": ["/bin/true"], "cwd": "/", **job}}

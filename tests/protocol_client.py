"""Speaks the public protocol of docs/reference/protocol.md over a raw socket."""

import contextlib
import json
import socket

from harness import PATIENCE


def line(**request):
    return json.dumps(request).encode() + b"\n"


class Lines(contextlib.ExitStack):
    def __init__(self, rmgr, identity=contextlib.nullcontext, path=None):
        super().__init__()
        self.socket = self.enter_context(socket.socket(socket.AF_UNIX))
        self.socket.settimeout(PATIENCE)
        path = path or rmgr("uri").out.strip().removeprefix("unix:")
        with identity():
            self.socket.connect(str(path))
        self.reader = self.enter_context(self.socket.makefile("rb"))

    def send(self, op, **keys):
        self.socket.sendall(line(op=op, **keys))

    def reply(self):
        return json.loads(self.reader.readline())

    def __call__(self, op, **keys):
        self.send(op, **keys)
        reply = self.reply()
        assert "result" in reply, reply
        return reply["result"]

    def error(self, op, **keys):
        self.send(op, **keys)
        return self.reply()["error"]

    def submit(self, *jobs, **keys):
        result = self("submit", **{"cwd": "/", "jobs": jobs, **keys})
        assert not result["errors"]
        return result["ids"]

    def hold(self, count):
        return self.submit(*[{"command": ["true"], "hold": True}] * count)

    def results_until(self, is_last):
        """Those of the one stream that is open."""
        results = [self.reply()["result"]]
        while not is_last(results[-1]):
            results.append(self.reply()["result"])
        return results

    def events_until(self, is_last):
        pages = self.results_until(lambda page: any(map(is_last, page["events"])))
        assert not any(page["gap"] for page in pages)
        return [event for page in pages for event in page["events"]]

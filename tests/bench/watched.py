"""The row for programs that follow events."""

import select
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from bulk import race, run_array
from measuring import Result, Sizes
from schedulers import Rmgr

SUBSCRIBERS = 100
FOLLOW = b'{"op": "events", "follow": true, "last": 0}\n'
# Only the last event leaves the whole array in this state.
ENDING = b'"state":"succeeded"'
LEAST_BYTES_AN_EVENT = 100
PATIENCE = 60


def read_to_the_end(connections: list[socket.socket]) -> list[int]:
    """How many bytes each has had. Nothing is parsed, for that would measure Python."""
    buffer = bytearray(1 << 20)
    by_number = {connection.fileno(): connection for connection in connections}
    sizes = dict.fromkeys(by_number, 0)
    tails = dict.fromkeys(by_number, b"")
    with select.epoll() as poller:
        for number in by_number:
            poller.register(number, select.EPOLLIN)
        while tails:
            for number, _ in poller.poll(PATIENCE) or [(-1, 0)]:
                size = by_number[number].recv_into(buffer) if number in by_number else 0
                if size == 0:
                    raise RuntimeError("a subscriber was dropped, or never saw the array end")
                sizes[number] += size
                tails[number] = tails[number][-200:] + buffer[max(size - 200, 0):size]
                if ENDING in tails[number]:
                    poller.unregister(number)
                    del tails[number]
    return list(sizes.values())


def subscribers(sizes: Sizes) -> list[Result]:
    def watched(rmgr: Rmgr) -> float:
        with ExitStack() as stack:
            connections = [
                stack.enter_context(socket.socket(socket.AF_UNIX)) for _ in range(SUBSCRIBERS)
            ]
            path = rmgr.json("status")["socket"]
            for connection in connections:
                connection.connect(path)
                connection.sendall(FOLLOW)
                connection.recv(4096)
            reading = stack.enter_context(ThreadPoolExecutor()).submit(read_to_the_end, connections)
            seconds = run_array(rmgr, sizes.tasks)
            if min(reading.result()) < 2 * sizes.tasks * LEAST_BYTES_AN_EVENT:
                raise RuntimeError("a subscriber missed events")
        return seconds

    ours, alone = race(sizes.rounds, watched, lambda rmgr: run_array(rmgr, sizes.tasks))
    what = f"watched: array, {SUBSCRIBERS} subscribers"
    return [Result(what, "s", ours, 1.2, "with none", alone)]

"""Rows for `rmgr top`, on an instance with a long queue."""

import os
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from bulk import distinct_jobs, run_array, started, submit_stream
from measuring import Result, Sizes, medians
from schedulers import RMGR, Rmgr


def discard_all(fd: int) -> None:
    with suppress(OSError):
        while os.read(fd, 1 << 16):
            pass


@contextmanager
def open_top(rmgr: Rmgr) -> Iterator[float]:
    """Gives the seconds until its first list of jobs."""
    ours, theirs = os.openpty()
    began = time.perf_counter()
    environment = {**rmgr.env, "TERM": "xterm"}
    with subprocess.Popen([RMGR, "top"], env=environment, stdin=theirs, stdout=theirs) as child:
        os.close(theirs)
        shown = b""
        while b"STATE" not in shown:
            shown += os.read(ours, 1 << 16)
        seconds = time.perf_counter() - began
        reader = threading.Thread(target=discard_all, args=[ours])
        reader.start()
        try:
            yield seconds
        finally:
            child.terminate()
            reader.join()
            os.close(ours)


def top(sizes: Sizes) -> list[Result]:
    count = sizes.crowd // 10
    with started() as rmgr:
        submit_stream(rmgr, distinct_jobs(count), "--hold")

        def first_list(of_top: bool) -> float:
            if not of_top:
                return rmgr.timed([RMGR, "queue"]) * 1000
            with open_top(rmgr) as seconds:
                return seconds * 1000

        def array(watched: bool) -> float:
            if not watched:
                return run_array(rmgr, sizes.tasks)
            with open_top(rmgr):
                return run_array(rmgr, sizes.tasks)

        lists = medians([True, False], sizes.cold_starts, first_list)
        arrays = medians([True, False], sizes.rounds, array)
    return [
        Result(f"top: opening on {count:,} jobs", "ms", lists[True], 0.5, "queue", lists[False]),
        Result(f"top: array of {sizes.tasks:,}", "s", arrays[True], 1.2, "alone", arrays[False]),
    ]

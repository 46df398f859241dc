"""Turns jobs into `submit` requests."""

import itertools
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ._connection import Record, encode

Word = str | bytes | int | float | os.PathLike[str] | os.PathLike[bytes]
# A command's words, or the keys of a line of `rmgr submit --stream`.
Job = Sequence[Word] | Mapping[str, Any]

_MOST_JOBS_IN_REQUEST = 5000
# With the environment, this stays under the least that an instance may be set to accept.
_MOST_BYTES_OF_JOBS = 1 << 19


def new_idempotency_key() -> str:
    """Makes a `submit` safe to repeat. Tokens rise with time, which keeps their index cheap."""
    return f"{time.time_ns()}-{os.urandom(8).hex()}"


def own_context() -> Record:
    """What a job inherits."""
    # os.umask can only read it by changing it, under the feet of other threads.
    with open("/proc/self/status", "rb") as status:
        umask = next((int(line[6:], 8) for line in status if line.startswith(b"Umask:")), 0o22)
    return {"cwd": os.getcwd(), "environment": dict(os.environ), "umask": umask}


def as_record(job: Job) -> Mapping[str, Any]:
    if type(job) is list:  # the usual case, and much quicker than isinstance
        return {"command": job}
    if isinstance(job, (str, bytes)):
        raise TypeError(f"a command is a list of words; for a shell line, give shell={job!r}")
    return job if isinstance(job, Mapping) else {"command": job}


def requests_for(jobs: Iterable[Job], common: Record) -> Iterator[bytes]:
    """Reads `jobs` only as far as the next request needs."""
    room = len(encode(common)) + _MOST_BYTES_OF_JOBS

    def fitted(batch: list[Mapping[str, Any]]) -> Iterator[bytes]:
        key = new_idempotency_key()
        line = encode({"op": "submit", "idempotency_key": key, **common, "jobs": batch})
        if len(line) <= room or len(batch) == 1:
            yield line
        else:
            yield from fitted(batch[: len(batch) // 2])
            yield from fitted(batch[len(batch) // 2:])

    records = map(as_record, jobs)
    while batch := list(itertools.islice(records, _MOST_JOBS_IN_REQUEST)):
        yield from fitted(batch)

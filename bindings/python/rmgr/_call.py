"""The files through which an Executor hands a call to a job, and the job hands back its outcome."""

import contextlib
import io
import marshal
import os
import pickle
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from . import _pickling

# The caller's sys.path comes first in the file, because this package is found through it.
_START = (
    "import marshal, sys; file = open(sys.argv[1], 'rb'); sys.path[:] = marshal.load(file); "
    "from rmgr._call import run; run(file)"
)


class JobTraceback(Exception):
    """The cause of an exception from a job. Its text is the traceback there."""


class Call:
    """The caller's side."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.command = [sys.executable, "-c", _START, str(path)]

    def write(self, function: Callable[..., object], args: Any, kwargs: Any) -> None:
        with self._path.open("xb") as file:
            marshal.dump([os.path.abspath(entry) for entry in sys.path], file)
            _pickling.dump((function, args, kwargs), file)

    def has_outcome(self) -> bool:
        return _outcome_of(self._path).exists()

    def outcome(self) -> Any:
        """Returns what the function returned, or raises what it raised."""
        with _outcome_of(self._path).open("rb") as file:
            trace = pickle.load(file)
            if trace is None:
                return pickle.load(file)
            try:
                error = pickle.load(file)
            except Exception:  # such as one whose constructor takes other arguments than it keeps
                error = RuntimeError("the job raised an exception that cannot be pickled")
        raise error from JobTraceback(f"in the job:\n{trace.rstrip()}")

    def remove(self) -> None:
        for path in (self._path, _outcome_of(self._path), _draft_of(self._path)):
            path.unlink(missing_ok=True)


def _outcome_of(call: Path) -> Path:
    return call.with_suffix(".outcome")


def _draft_of(call: Path) -> Path:
    return call.with_suffix(".draft")


def _save(call: Path, trace: str | None, write: Callable[[IO[bytes]], object]) -> None:
    """In one step, so that a job killed halfway leaves no outcome."""
    with _draft_of(call).open("wb") as file:
        pickle.dump(trace, file)
        write(file)
    _draft_of(call).replace(_outcome_of(call))


def run(file: IO[bytes]) -> None:
    """The job's side. An exception fails the job, so that `retries` and `rmgr history` see it."""
    call = Path(file.name)
    _outcome_of(call).unlink(missing_ok=True)  # that of an earlier attempt
    try:
        with file:
            function, args, kwargs = pickle.load(file)
        result = function(*args, **kwargs)
        _save(call, None, lambda outcome: _pickling.dump(result, outcome, to_caller=True))
    except BaseException as error:
        trace = traceback.format_exc()
        pickled = io.BytesIO()
        with contextlib.suppress(Exception):  # the caller still gets the traceback
            _pickling.dump(error, pickled, to_caller=True)
        _save(call, trace, lambda outcome: outcome.write(pickled.getvalue()))
        sys.exit(trace.rstrip())

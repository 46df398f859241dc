"""Runs functions as jobs. One thread follows the events while any of them is unfinished."""

import concurrent.futures
import contextlib
import functools
import itertools
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NoReturn, ParamSpec, TypeVar

from ._call import Call
from ._client import Client
from ._connection import Record
from ._errors import Error, JobFailed
from ._events import Events

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_ENDED = ("succeeded", "failed", "cancelled", "skipped")
_NOT_FOR_A_CALL = {"command", "shell", "array", "grid", "after_each"}


class Future(concurrent.futures.Future[Result]):
    """`id` is that of its job."""

    def __init__(self, client: Client, id: int, call: Call) -> None:
        super().__init__()
        self.id = id
        self._client = client
        self._call = call
        self._started = False
        # The watcher and a caller of `cancel` may both come to settle it.
        self._settling = threading.RLock()

    def running(self) -> bool:
        return self._started and not self.done()

    def cancel(self) -> bool:
        """Cancels the job, even if it is running."""
        if not self.done():
            # Executor.map cancels as it unwinds, and this must not hide its error.
            with contextlib.suppress(Error):
                if self._client.cancel(self.id):
                    self._settle_as_cancelled()
        return self.cancelled()

    def _settle_as_cancelled(self) -> None:
        with self._settling:
            if not self.done():
                super().cancel()
                self.set_running_or_notify_cancel()

    def _settle(self, outcome: Callable[[], Result]) -> None:
        with self._settling:
            if self.done():
                return
            try:
                result = outcome()
            except BaseException as error:
                self.set_exception(error)
            else:
                self.set_result(result)

    def _outcome(self) -> Any:
        if not self._call.has_outcome():
            raise JobFailed(self._client.show(self.id))
        return self._call.outcome()


def _raise(error: BaseException) -> NoReturn:
    raise error


def _name_of(function: object) -> str:
    while isinstance(function, functools.partial) and not hasattr(function, "__name__"):
        function = function.func
    return str(getattr(function, "__name__", type(function).__name__))


def _call_each(function: Callable[..., Result], chunk: list[tuple[Any, ...]]) -> list[Result]:
    return [function(*arguments) for arguments in chunk]


class Executor(concurrent.futures.Executor):
    """Runs each call as a job with these `options`, such as `cpus=4` or `mem="2G"`.

    Calls and results pass through files below `folder`, which every node must see. By default that
    is `rmgr` in the user's cache folder.
    """

    def __init__(
        self,
        *,
        instance: str | os.PathLike[str] | None = None,
        folder: str | os.PathLike[str] | None = None,
        **options: Any,
    ) -> None:
        for key in options.keys() & _NOT_FOR_A_CALL:
            raise TypeError(f"an Executor makes one job of each call, so it cannot take {key!r}")
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        self._parent_folder = Path(folder or cache / "rmgr").absolute()
        self._options = options
        self._client = Client(instance)
        self._numbers = itertools.count(1)
        self._lock = threading.RLock()
        self._shut_down = False
        # A cancelled future stays here until its job has ended, and can write no more.
        self._unfinished: dict[int, Future[Any]] = {}
        # The folder and the watcher go whenever it is idle, so nothing is left to clear up at exit.
        self._idle = threading.Event()
        self._idle.set()
        self._folder = Path()
        self._watcher: threading.Thread | None = None

    def submit(
        self, fn: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Future[Result]:
        with self._lock, contextlib.ExitStack() as undo:
            if self._shut_down:
                raise RuntimeError("cannot schedule new futures after shutdown")
            watcher = self._new_watcher(undo) if self._idle.is_set() else None
            call = Call(self._folder / f"{next(self._numbers)}.call")
            undo.callback(call.remove)
            call.write(fn, args, kwargs)
            id = self._client.submit(call.command, **{"name": _name_of(fn), **self._options})
            future = self._unfinished[id] = Future[Result](self._client, id, call)
            undo.pop_all()
            if watcher:
                self._idle.clear()
                self._watcher = watcher
                watcher.start()
        return future

    def map(
        self,
        fn: Callable[..., Result],
        *iterables: Iterable[Any],
        timeout: float | None = None,
        chunksize: int = 1,
    ) -> Iterator[Result]:
        """Each job makes `chunksize` calls."""
        if chunksize < 1:
            raise ValueError("chunksize must be at least 1")
        each = functools.partial(_call_each, fn)
        setattr(each, "__name__", _name_of(fn))
        calls = zip(*iterables)
        chunks = iter(lambda: list(itertools.islice(calls, chunksize)), [])
        results = super().map(each, chunks, timeout=timeout)
        return (result for chunk in results for result in chunk)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """`cancel_futures` cancels the jobs that have not started."""
        with self._lock:
            self._shut_down = True
            watcher, ids = self._watcher, list(self._unfinished)
        if cancel_futures:
            self._cancel(ids, state=["held", "pending"])
        if wait and watcher and watcher is not threading.current_thread():
            self._idle.wait()  # Ctrl-C in a join makes Python take the thread for ended
            watcher.join()
        self._client.close()

    def __enter__(self) -> "Executor":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            if not isinstance(error, KeyboardInterrupt):
                self.shutdown()
        finally:
            # Anything left means Ctrl-C, which ends a process pool's workers but not our jobs.
            with self._lock:
                ids = list(self._unfinished)
            self._cancel(ids)
            self.shutdown()

    def _cancel(self, ids: list[int], **filters: Any) -> None:
        with contextlib.suppress(Error):  # the watcher tells each future that the broker is gone
            self._client.cancel(ids, **filters)

    def _new_watcher(self, undo: contextlib.ExitStack) -> threading.Thread:
        events = undo.enter_context(self._client.events(last=0, follow=True))
        self._parent_folder.mkdir(parents=True, exist_ok=True)
        self._folder = Path(tempfile.mkdtemp(prefix="executor-", dir=self._parent_folder))
        undo.callback(shutil.rmtree, self._folder)
        # Not a daemon: like the standard executors, Python waits for the jobs before it exits.
        return threading.Thread(target=self._watch, args=[events], name="rmgr", daemon=False)

    def _watch(self, events: Events) -> None:
        try:
            with events:
                for event in events:
                    if event["event"] == "gap":
                        self._catch_up()
                    self._apply(event)
                    with self._lock:
                        if not self._unfinished:
                            self._retire()
                            return
        except Exception as error:
            with self._lock:
                lost = self._retire()
            for future in lost:
                future._settle(functools.partial(_raise, error))

    def _retire(self) -> list[Future[Any]]:
        shutil.rmtree(self._folder, ignore_errors=True)
        self._idle.set()
        lost, self._unfinished = self._unfinished, {}
        return list(lost.values())

    def _apply(self, news: Record) -> None:
        with self._lock:  # which `submit` holds until it has noted the id
            future = self._unfinished.get(news["id"])
        if not future or not news["state"]:
            return
        future._started = news["state"] in ("running", "paused")
        if news["state"] not in _ENDED:
            return
        if news["state"] == "cancelled":
            future._settle_as_cancelled()
        else:
            future._settle(future._outcome)
        future._call.remove()
        with self._lock:
            del self._unfinished[future.id]

    def _catch_up(self) -> None:
        """Asks after each job, since the event of its end may have been pruned."""
        with self._lock:
            ids = list(self._unfinished)
        for id in ids:
            try:
                self._apply(self._client.show(id))
            except Error as error:
                if error.code != "not_found":
                    raise
                self._apply({"id": id, "state": "failed"})  # unless its outcome says otherwise

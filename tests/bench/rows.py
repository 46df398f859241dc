"""The rows of the speed table. To add one, write a function and list it in ROWS."""

import re
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from schedulers import Rmgr, Scheduler, Slurm, TaskSpooler

Kind = type[Scheduler]
# task-spooler forgets all but this many ended jobs.
MOST_REMEMBERED = 1000


@dataclass
class Sizes:
    samples: int = 200
    cold_starts: int = 30
    jobs: int = 2000
    rounds: int = 3
    idle_seconds: int = 30


@dataclass
class Result:
    """With a peer, `target` bounds the ratio to the peer's figure; without, our own figure."""

    what: str
    unit: str
    ours: float
    target: float
    peer: str = ""
    theirs: float = 1
    at_least: bool = False

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs

    @property
    def met(self) -> bool:
        return self.ratio >= self.target if self.at_least else self.ratio <= self.target


@contextmanager
def warm(kind: Kind, jobs: int) -> Iterator[Scheduler]:
    """An instance that has run one job, and must have run `jobs` more by the end."""
    with closing(kind()) as scheduler:
        scheduler.start()
        scheduler.timed(scheduler.submit)
        scheduler.drain()
        yield scheduler
        outcomes = scheduler.outcomes()
        if not all(outcomes) or len(outcomes) < min(jobs + 1, MOST_REMEMBERED):
            raise RuntimeError(f"{kind.name} ran {sum(outcomes)} of {jobs + 1} jobs to success")


def medians(kinds: list[Kind], count: int, sample: Callable[[Kind], float]) -> dict[Kind, float]:
    """Takes turns, in both directions, so that a slow spell of the machine falls on all alike."""
    samples: dict[Kind, list[float]] = {kind: [] for kind in kinds}
    for turn in range(count):
        for kind in kinds if turn % 2 == 0 else kinds[::-1]:
            samples[kind].append(sample(kind))
    return {kind: statistics.median(values) for kind, values in samples.items()}


def compare(
    what: str,
    unit: str,
    figures: dict[Kind, float],
    targets: dict[Kind, float],
    at_least: bool = False,
) -> list[Result]:
    return [
        Result(what, unit, figures[Rmgr], target, peer.name, figures[peer], at_least)
        for peer, target in targets.items()
    ]


def latency(what: str, targets: dict[Kind, float], count: int, command: str) -> list[Result]:
    kinds: list[Kind] = [Rmgr, *targets]
    with ExitStack() as stack:
        running = {kind: stack.enter_context(warm(kind, count)) for kind in kinds}

        def sample(kind: Kind) -> float:
            seconds = running[kind].timed(getattr(running[kind], command))
            running[kind].drain()  # or this job would run during the next sample
            return seconds * 1000

        figures = medians(kinds, count, sample)
    return compare(what, "ms", figures, targets)


def submit(sizes: Sizes) -> list[Result]:
    return latency("submit true", {TaskSpooler: 2.5, Slurm: 0.4}, sizes.samples, "submit")


def run(sizes: Sizes) -> list[Result]:
    return latency("run true", {TaskSpooler: 3}, sizes.samples, "run")


def cold(sizes: Sizes) -> list[Result]:
    def sample(kind: Kind) -> float:
        with closing(kind()) as scheduler:
            return scheduler.timed(scheduler.run) * 1000

    figures = medians([Rmgr, TaskSpooler], sizes.cold_starts, sample)
    return compare("cold start to first result", "ms", figures, {TaskSpooler: 3})


def many(sizes: Sizes) -> list[Result]:
    def sample(kind: Kind) -> float:
        with warm(kind, sizes.jobs) as scheduler:
            began = time.perf_counter()
            for _ in range(sizes.jobs):
                scheduler.timed(scheduler.submit)
            scheduler.drain()
            return sizes.jobs / (time.perf_counter() - began)

    figures = medians([Rmgr, TaskSpooler, Slurm], sizes.rounds, sample)
    what = f"{sizes.jobs:,} jobs, a command each"
    return compare(what, "jobs/s", figures, {TaskSpooler: 0.5, Slurm: 10}, at_least=True)


def total(file: Path, pattern: str) -> int:
    return sum(int(number) for number in re.findall(pattern, file.read_text(), re.MULTILINE))


def context_switches(scheduler: Scheduler) -> dict[str, int]:
    return {
        thread.name: total(thread / "status", r"ctxt_switches:\s+(\d+)")
        for pid in scheduler.processes()
        for thread in Path(f"/proc/{pid}/task").iterdir()
    }


def idle(sizes: Sizes) -> list[Result]:
    """After a job, and as long again as the measurement for what that job set going to end."""
    with warm(Rmgr, 0) as scheduler:
        time.sleep(sizes.idle_seconds)
        before = context_switches(scheduler)
        time.sleep(sizes.idle_seconds)
        after = context_switches(scheduler)
        kilobytes = sum(
            total(Path(f"/proc/{pid}/smaps_rollup"), r"^Pss:\s+(\d+)")
            for pid in scheduler.processes()
        )
    if not after:
        raise RuntimeError("found no process of rmgr to measure")
    # A thread that has gone woke at least once, to exit.
    gone = len(before.keys() - after.keys())
    wake_ups = gone + sum(count - before.get(thread, 0) for thread, count in after.items())
    return [
        Result("idle memory (PSS)", "MiB", kilobytes / 1024, 10),
        Result(f"idle for {sizes.idle_seconds} s", "wake-ups", wake_ups, 0),
    ]


ROWS = {row.__name__: row for row in (submit, run, cold, many, idle)}

"""What every row of the speed table is made of."""

import re
import statistics
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from schedulers import Rmgr, Scheduler

Kind = type[Scheduler]
Contender = TypeVar("Contender")
# task-spooler forgets all but this many ended jobs.
MOST_REMEMBERED = 1000


@dataclass
class Sizes:
    samples: int = 200
    cold_starts: int = 30
    jobs: int = 2000
    rounds: int = 3
    idle_seconds: int = 30
    nodes: int = 1000
    tasks: int = 10_000
    chain: int = 1000
    crowd: int = 1_000_000
    workers: int = 500
    mebibytes: int = 2048
    lifetime: int = 1_000_000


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
        scheduler.start_warm()
        yield scheduler
        outcomes = scheduler.outcomes()
        if not all(outcomes) or len(outcomes) < min(jobs + 1, MOST_REMEMBERED):
            raise RuntimeError(f"{kind.name} ran {sum(outcomes)} of {jobs + 1} jobs to success")


def medians(
    kinds: list[Contender], count: int, sample: Callable[[Contender], float]
) -> dict[Contender, float]:
    """Takes turns, in both directions, so that a slow spell of the machine falls on all alike."""
    samples: dict[Contender, list[float]] = {kind: [] for kind in kinds}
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


def total(file: Path, pattern: str) -> int:
    return sum(int(number) for number in re.findall(pattern, file.read_text(), re.MULTILINE))

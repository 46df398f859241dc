"""What was asked for, and what the jobs' marks say happened.

All marks are appended to one file, so a line's number orders it among those of every host.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Iterable, Iterator

FAILURE = 7  # the code with which `job` fails on purpose
ENDLESS = -1
ALWAYS = 1000
PLENTY = 100  # retries, which no run of faults uses up

NODES = ("head", "ash", "elm", "fir")
CPUS = 3
PER_NODE = {"dongle": 1}
PER_POOL = {"licence": 2}


@dataclass
class Job:
    """One submit. Its label goes into its marks, so they are known even if its id is not."""

    label: str
    user: str
    manner: str = "plain"
    ticks: int = 0
    failures: int = 0  # how many of each task's first attempts fail
    tasks: int = 0  # of an array
    inner_tasks: int = 0
    retries: int = PLENTY
    cpus: int = 1
    use: str | None = None
    max_running: int | None = None
    sheltered: bool = False  # kept to the nodes where no fault may cost an attempt
    after: tuple[str, str] | None = None  # the option, and the parent's label
    id: int | None = None  # as printed, which is the acknowledgement

    @property
    def task_numbers(self) -> Iterable[int]:
        return range(1, max(self.tasks, 1) + 1)

    @property
    def final_code(self) -> int:
        return FAILURE if self.failures > self.retries else 0


@dataclass
class Attempt:
    """It lived at least from line `first` to line `last`."""

    label: str
    id: int
    task: int
    number: int
    first: int
    last: int
    spans: dict[str, tuple[int, int]] = field(default_factory=dict)  # the same for each node
    starts: int = 0
    user: str | None = None
    descriptors: int | None = None
    code: int | None = None

    def __str__(self) -> str:
        return (
            f"attempt {self.number} of {self.id}.{self.task} ({self.label}, "
            f"on {'+'.join(self.spans)}, marks {self.first}-{self.last})"
        )


def read_marks(lines: Iterable[str]) -> list[Attempt]:
    attempts: dict[tuple[str, int, int, int], Attempt] = {}
    for place, line in enumerate(lines, 1):
        label, job_id, task, number, node, what, *details = line.split()
        key = (label, int(job_id), int(task), int(number))
        attempt = attempts.setdefault(key, Attempt(*key, first=place, last=place))
        attempt.last = place
        attempt.spans[node] = (attempt.spans.get(node, (place, place))[0], place)
        if what == "start":
            attempt.starts += 1
            attempt.user, attempt.descriptors = details[0], int(details[1])
        elif what == "end":
            attempt.code = int(details[0])
    return list(attempts.values())


class Evidence:
    """`records` are rmgr's own, of each task: they are judged, and prove nothing. Each also has
    `delivered`, the texts of its log and of what it fetched."""

    def __init__(self, jobs: list[Job], marks: Iterable[str], records: list[dict[str, Any]]):
        self.submitted = jobs
        self.attempts = read_marks(marks)
        self.records = {(record["id"], record["task"] or 1): record for record in records}
        self.jobs = {job.label: job for job in jobs}
        self.jobs.update({job.label: job for job in self._inner_jobs()})
        self._by_task: dict[tuple[str, int], list[Attempt]] = {}
        for attempt in self.attempts:
            self._by_task.setdefault((attempt.label, attempt.task), []).append(attempt)

    def attempts_of(self, job: Job, task: int) -> list[Attempt]:
        return self._by_task.get((job.label, task), [])

    def tasks(self) -> Iterator[tuple[Job, int, list[Attempt]]]:
        for job in self.jobs.values():
            for task in job.task_numbers:
                yield job, task, self.attempts_of(job, task)

    def _inner_jobs(self) -> list[Job]:
        """A nested instance has one array, which it acknowledges by exiting with 0."""
        return [
            replace(
                outer,
                label=f"{outer.label}/{attempt.number}",
                manner="plain",
                tasks=outer.inner_tasks,
                retries=PLENTY,
                cpus=0,
                max_running=outer.cpus,
                sheltered=False,
                id=1 if attempt.code == 0 else None,
            )
            for attempt in self.attempts
            if (outer := self.jobs.get(attempt.label)) and outer.manner == "nesting"
        ]

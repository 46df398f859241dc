"""Users who submit a piece of work, wait for it, and submit the next."""

import itertools
import json
import random
import select
import subprocess
import threading
from typing import Any, Callable, Sequence

from harness import PATIENCE, wait_until

from torture.evidence import ALWAYS, ENDLESS, Job
from torture.stage import JOB, Node, Stage


class Workload:
    """`jobs` has every submit that was tried, whether or not it was acknowledged."""

    def __init__(self, stage: Stage, shelter: list[str]):
        self.stage, self.shelter = stage, shelter
        self.jobs: dict[str, Job] = {}
        self.ending = threading.Event()

    def options(self, job: Job) -> dict[str, object]:
        """As a line of `submit --stream` has them."""
        words = [JOB, job.label, job.manner, job.ticks, job.failures, job.inner_tasks]
        options = {
            "command": [str(word) for word in words],
            "name": job.label,
            "cpus": job.cpus,
            "nodes": 2 if job.manner == "spanning" else None,
            "fetch": job.manner == "fetched" and f"{job.label}.{{task}}",
            "array": job.tasks and f"1-{job.tasks}",
            "max_running": job.max_running,
            "retries": job.retries,
            "retry_delay": job.retries and "0s",
            "use": job.use,
            "require": job.sheltered and f"name in {json.dumps(self.shelter)}",
        }
        if job.after:
            options[job.after[0]] = self.jobs[job.after[1]].id
        return {name: value for name, value in options.items() if value}

    def arguments(self, job: Job) -> list[str]:
        options: dict[str, Any] = self.options(job)
        command = options.pop("command")
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        return [*flags, *command]


class Person:
    """One user's terminal, on whichever node the dice choose for each command."""

    def __init__(self, workload: Workload, name: str, user: Any, dice: random.Random):
        self.workload, self.name, self.user, self.dice = workload, name, user, dice
        self._numbers = itertools.count(1)

    def plan(self, **traits: Any) -> Job:
        job = Job(f"{self.name}-{next(self._numbers)}", self.user.name, **traits)
        self.workload.jobs[job.label] = job
        return job

    def type(self, *words: object, **options: Any) -> tuple[Node, "subprocess.Popen[bytes]"]:
        node = self.dice.choice(self.workload.stage.nodes)
        return node, node.popen_as(self.user, *words, **options)

    def submit(self, *flags: object, **traits: Any) -> Job:
        job = self.plan(**traits)
        if job.after and not self.workload.jobs[job.after[1]].id:
            return job
        node, client = self.type("submit", *flags, *self.workload.arguments(job))
        result = node.finish(client)
        assert result.code != 2, result.err
        job.id = int(result.out) if result.out else None
        return job

    def stream(self, count: int, interrupt: Callable[[int], None] = lambda pid: None) -> list[Job]:
        """`interrupt` gets the client once it has printed its first id."""
        jobs = [self.plan(retries=0, sheltered=True) for _ in range(count)]
        lines = "".join(json.dumps(self.workload.options(job)) + "\n" for job in jobs)
        node, client = self.type("submit", "--stream", "--json", stdin=subprocess.PIPE, bufsize=0)
        assert client.stdin and client.stdout
        first, _, rest = lines.encode().partition(b"\n")
        printed = b""
        try:
            client.stdin.write(first + b"\n")
            assert select.select([client.stdout], [], [], PATIENCE)[0], "a stream got no answer"
            printed = client.stdout.readline()
            client.stdin.write(rest)
            if printed:
                interrupt(client.pid)
        except BrokenPipeError:
            pass
        for line in (printed + node.finish(client).stdout).split(b"\n")[:-1]:
            answer = json.loads(line)
            jobs[answer["line"] - 1].id = answer["id"]
        return jobs

    def insist(self, verb: str, job_id: int) -> None:
        def is_done() -> bool:
            result = self.user(verb, "--json", job_id, code=None)
            return result.code == 0 or '"refusals"' in result.out

        wait_until(is_done, f"{verb} {job_id} to be answered")

    def wait_for(self, jobs: list[Job]) -> None:
        ids = [job.id for job in jobs if job.id]
        while ids and self.user("wait", "--timeout=3s", *ids, code=None).code not in (0, 1):
            if self.workload.ending.wait(0.3):
                return

    def work(self, pieces: Sequence[Callable[["Person"], list[Job]]]) -> None:
        while True:
            for piece in self.dice.sample(pieces, len(pieces)):
                self.wait_for(piece(self))
                if self.workload.ending.wait(self.dice.random()):
                    return


def brief_tasks(person: Person) -> list[Job]:
    """These are handed to workers ahead of their turn."""
    return [person.submit(tasks=40, retries=0, sheltered=True), person.submit(tasks=40)]


def unprotected_tasks(person: Person) -> list[Job]:
    return [person.submit(tasks=8, ticks=person.dice.randrange(6), retries=0)]


def long_tasks(person: Person) -> list[Job]:
    """They outlast several faults."""
    ticks = person.dice.randrange(10, 40)
    return [
        person.submit(ticks=ticks, retries=0, sheltered=True, failures=person.dice.randrange(2)),
        person.submit(ticks=ticks, manner="forking", cpus=person.dice.randint(1, 2)),
    ]


def pipeline(person: Person) -> list[Job]:
    first = person.submit(tasks=6, ticks=2, failures=1, max_running=3)
    second = person.submit(tasks=6, ticks=1, after=("after-each", first.label))
    return [first, second, person.submit(cpus=2, ticks=1, after=("after", second.label))]


def failure(person: Person) -> list[Job]:
    parent = person.submit(ticks=3, failures=ALWAYS, retries=0, sheltered=True)
    options = ("after", "after-any", "after-failure")
    return [parent, *(person.submit(after=(option, parent.label)) for option in options)]


def counted_resources(person: Person) -> list[Job]:
    return [
        person.submit(tasks=5, ticks=2, use="licence", manner="forking"),
        person.submit(tasks=6, ticks=2, use="dongle"),
    ]


def stream(person: Person) -> list[Job]:
    return person.stream(12)


def two_nodes(person: Person) -> list[Job]:
    return [person.submit(manner="spanning", ticks=4)]


def fetched_files(person: Person) -> list[Job]:
    return [person.submit(manner="fetched", tasks=4, ticks=1)]


def overrun(person: Person) -> list[Job]:
    return [person.submit("--time=1s", manner="forking", ticks=ENDLESS, retries=0)]


def change_of_mind(person: Person) -> list[Job]:
    """It is held until its id is known, for a submit that printed none may have made a job."""
    job = person.submit("--hold", manner="forking", ticks=ENDLESS, tasks=2)
    if job.id:
        person.insist("release", job.id)
        person.workload.ending.wait(person.dice.random())
        person.insist("cancel", job.id)
    return [job]


def nested_instance(person: Person) -> list[Job]:
    return [person.submit(manner="nesting", cpus=2, inner_tasks=12, ticks=4)]


EVERYDAY = [
    brief_tasks,
    unprotected_tasks,
    long_tasks,
    pipeline,
    failure,
    counted_resources,
    stream,
    two_nodes,
    fetched_files,
    overrun,
    change_of_mind,
]

"""Runs a mixed workload on a private pool of four nodes while it kills and stops rmgr's processes,
fills disks, cuts links and stalls clients. Then it checks rmgr's promises against the marks that
the jobs left, and asks the kernel for leaks. It needs root, and exits 1 if a promise was broken."""

import argparse
import contextlib
import dataclasses
import json
import math
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Iterator

from harness import PATIENCE, REPOSITORY

from torture.campaign import Campaign
from torture.checks import CHECKS
from torture.evidence import NODES, Evidence
from torture.faults import FAULTS, Cost
from torture.leaks import Leaks, lasting
from torture.stage import MARKS, Stage
from torture.workload import EVERYDAY, Person, Workload, nested_instance

Findings = dict[str, list[str]]
MOST_SHOWN = 10


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "tests/torture/run",
        description=__doc__,
        epilog="Each kind of fault comes at least once, which takes about half a minute whatever "
        "the bounds. A seed fixes the choice of jobs and faults, but not what they hit. "
        "RMGR_BINARY names a build to test.",
    )
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="default: any")
    parser.add_argument("--seconds", type=int, help="end the faults after this long (default: 60)")
    parser.add_argument("--faults", type=int, help="or after this many")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="always save the evidence")
    arguments = parser.parse_args()
    if arguments.seconds is None:
        arguments.seconds = 60 if arguments.faults is None else math.inf
    if arguments.faults is None:
        arguments.faults = math.inf
    return arguments


@contextlib.contextmanager
def users_at_work(workload: Workload, seed: int) -> Iterator[None]:
    users = workload.stage.users
    habits = [*((user, EVERYDAY) for user in users * 2), (users[0], [nested_instance])]
    with ThreadPoolExecutor(len(habits)) as threads:
        runs = []
        for number, (user, pieces) in enumerate(habits):
            person = Person(workload, f"p{number}", user, random.Random(f"{seed} person {number}"))
            runs.append(threads.submit(person.work, pieces))
        try:
            yield
        finally:
            workload.ending.set()
            for run in runs:
                run.result()


def inject_faults(campaign: Campaign, seconds: float, faults: float) -> None:
    """The last quarter spares the brokers and workers, so that what they leak adds up."""
    began = time.monotonic()

    def has_used(share: float) -> bool:
        elapsed = time.monotonic() - began
        return elapsed >= seconds * share or campaign.counts.total() >= faults * share

    fatal = [fault for fault in FAULTS if Cost.DAEMON in fault.cost]
    milder = [fault for fault in FAULTS if Cost.DAEMON not in fault.cost]
    campaign.wage(fatal, milder, lambda: has_used(0.75))
    campaign.wage(milder, [], lambda: has_used(1))


def unfinished_jobs(workload: Workload) -> list[str]:
    """Waits for as long as the queue gets shorter."""
    stage = workload.stage
    for job in stage.ask("queue", "--state=held"):
        if workload.jobs[job["name"]].id is None:
            stage.ask("cancel", job["id"])
    fewest, deadline = math.inf, 0.0
    while queue := stage.ask("queue", "--tasks"):
        if len(queue) < fewest:
            fewest, deadline = len(queue), time.monotonic() + PATIENCE
        if time.monotonic() > deadline:
            ids = sorted({task["id"] for task in queue})
            return [stage.lab("why", job, code=None).out for job in ids]
        time.sleep(0.3)
    return []


def gather_evidence(workload: Workload) -> Evidence:
    stage = workload.stage
    nodes = {node.name: node for node in stage.nodes}
    records = stage.ask("history", "--tasks")
    for record in records:
        paths = [record["output"]]
        if record["fetch"]:
            paths.append(f"{record['cwd']}/{record['name']}.{record['task']}")
        files = (nodes[record["submitted_on"] or NODES[0]].path(path) for path in paths)
        record["delivered"] = [file.read_text() if file.is_file() else "" for file in files]
    return Evidence(list(workload.jobs.values()), MARKS.read_text().splitlines(), records)


def save(folder: Path, stage: Stage, campaign: Campaign, evidence: Evidence) -> None:
    files = {
        "marks": MARKS.read_text(),
        "faults": "\n".join(sorted(campaign.diary)) + "\n",
        "jobs": "".join(json.dumps(dataclasses.asdict(job)) + "\n" for job in evidence.submitted),
        "history": "".join(json.dumps(record) + "\n" for record in evidence.records.values()),
        "events": stage.lab("events", "--json").out,
        **{f"{node.name}.log": node.log() for node in stage.nodes},
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)


def report(campaign: Campaign, evidence: Evidence, findings: Findings, seconds: float) -> None:
    for name, count in campaign.counts.items():
        print(f"{count:7}  {name}")
    acknowledged = [job for job in evidence.submitted if job.id]
    cut_short = sum(attempt.code is None for attempt in evidence.attempts)
    print(f"{campaign.counts.total():7}  faults in {seconds:.0f} s\n")
    print(f"{len(acknowledged):7}  jobs acknowledged, of {len(evidence.submitted)} tried")
    print(f"{sum(job.tasks or 1 for job in acknowledged):7}  tasks in those")
    print(f"{len(evidence.attempts):7}  attempts left marks, {cut_short} of them cut short\n")
    for promise, breaches in findings.items():
        print(f"{'BROKEN' if breaches else 'ok':>7}  {promise}")
        for breach in breaches[:MOST_SHOWN]:
            print(f"{'':9}- {breach}")
        if len(breaches) > MOST_SHOWN:
            print(f"{'':9}and {len(breaches) - MOST_SHOWN} more")


def main() -> int:
    arguments = parse_arguments()
    # So that the cgroups are cleared away.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    binary = Path(os.environ.get("RMGR_BINARY", REPOSITORY / "build/rmgr"))
    shelter = random.Random(arguments.seed).sample(NODES, 2)
    print(f"Seed {arguments.seed}; executors are spared on {' and '.join(shelter)}\n")
    # The fixtures print their logs as they close.
    with contextlib.ExitStack() as quiet, Stage(binary) as stage:
        leaks, workload = Leaks(stage), Workload(stage, shelter)
        campaign, began = Campaign(workload, arguments.seed), time.monotonic()
        hangs = []
        try:
            with users_at_work(workload, arguments.seed):
                inject_faults(campaign, arguments.seconds, arguments.faults)
        except (AssertionError, subprocess.TimeoutExpired) as hang:
            hangs.append(str(hang))
        seconds = time.monotonic() - began

        findings = {"nothing hung": hangs, "every job ended": unfinished_jobs(workload)}
        findings.update(leaks.at_rest())
        evidence = gather_evidence(workload)
        findings.update({promise: list(check(evidence)) for promise, check in CHECKS.items()})
        folder = arguments.keep
        if any(findings.values()):
            folder = folder or Path(tempfile.mkdtemp(prefix="rmgr-torture-"))
        if folder:
            save(folder, stage, campaign, evidence)
        stage.stop()
        findings["no process or cgroup outlived the stop"] = lasting(leaks.remains)

        report(campaign, evidence, findings, seconds)
        if folder:
            print(f"\nThe marks, faults, jobs, history and logs are in {folder}")
        quiet.enter_context(contextlib.redirect_stdout(None))
    return int(any(findings.values()))


if __name__ == "__main__":
    sys.exit(main())

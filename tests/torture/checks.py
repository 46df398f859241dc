"""The promises that marks can break. Each check yields what it finds wrong."""

import collections
import itertools
from typing import Callable, Iterator

from torture.evidence import CPUS, ENDLESS, PER_NODE, PER_POOL, Attempt, Evidence, Job


def must_be_skipped(evidence: Evidence, job: Job) -> bool:
    if not job.after or job.after[0] == "after-any":
        return False
    parent_fails = evidence.jobs[job.after[1]].final_code != 0
    return parent_fails != (job.after[0] == "after-failure")


def lost_jobs(evidence: Evidence) -> Iterator[str]:
    for job, task, attempts in evidence.tasks():
        if job.id is None or job.ticks == ENDLESS or must_be_skipped(evidence, job):
            continue
        if any(attempt.code == job.final_code for attempt in attempts):
            continue
        # With no retry, the death of its executor or agent ends it. Its owner must be told.
        told = evidence.records.get((job.id, task), {}).get("reason") in ("lost", "launch")
        if job.retries or job.sheltered or not told:
            yield f"{job.id}.{task} ({job.label}) never ran to its end"


def refused_kinds(evidence: Evidence) -> Iterator[str]:
    """A fault may cost a submit, but not every one of a kind: the other checks would pass it by."""
    kinds = collections.defaultdict(list)
    for job in evidence.jobs.values():
        kinds[job.after[0] if job.after else job.manner].append(job.id)
    for kind, ids in kinds.items():
        if len(ids) >= 10 and not any(ids):
            yield f"none of {len(ids)} '{kind}' submits was taken"


def doubled_submits(evidence: Evidence) -> Iterator[str]:
    ids = collections.defaultdict(set)
    for attempt in evidence.attempts:
        ids[attempt.label].add(attempt.id)
    owners: dict[int, str] = {}
    for job in evidence.submitted:
        found = ids[job.label] | ({job.id} if job.id else set())
        if len(found) > 1:
            yield f"{job.label} became the jobs {sorted(found)}"
        for job_id in found:
            if owners.setdefault(job_id, job.label) != job.label:
                yield f"{owners[job_id]} and {job.label} both have the id {job_id}"


def repeated_attempts(evidence: Evidence) -> Iterator[str]:
    for attempt in evidence.attempts:
        if attempt.starts != 1:
            yield f"{attempt} started {attempt.starts} times"
        if attempt.number > evidence.jobs[attempt.label].retries + 1:
            yield f"{attempt} had no retry left"


def overlapping_attempts(evidence: Evidence) -> Iterator[str]:
    for _, _, attempts in evidence.tasks():
        for earlier, later in itertools.pairwise(sorted(attempts, key=lambda each: each.number)):
            if later.first < earlier.last:
                yield f"{later} began before the end of {earlier}"


def broken_dependencies(evidence: Evidence) -> Iterator[str]:
    for job, task, attempts in evidence.tasks():
        if not job.after or not attempts:
            continue
        child, parent = attempts[0], evidence.jobs[job.after[1]]
        if must_be_skipped(evidence, job):
            yield f"{child} should have been skipped"
        for awaited in [task] if job.after[0] == "after-each" else parent.task_numbers:
            before = evidence.attempts_of(parent, awaited)
            ended = any(attempt.code == parent.final_code for attempt in before)
            if not ended or any(attempt.last > child.first for attempt in before):
                yield f"{child} did not wait for {parent.id}.{awaited}"


def holdings(job: Job, attempt: Attempt) -> Iterator[tuple[str, int, int, tuple[int, int]]]:
    """What it held, how much, of how much, and from which mark to which."""
    for node, span in attempt.spans.items():
        yield f"the CPUs of {node}", job.cpus, CPUS, span
        if job.use in PER_NODE:
            yield f"the {job.use} of {node}", 1, PER_NODE[job.use], span
    life = (attempt.first, attempt.last)
    if job.use in PER_POOL:
        yield f"the pool's {job.use}", 1, PER_POOL[job.use], life
    if job.max_running:
        yield f"the places of {job.label}", 1, job.max_running, life


def double_bookings(evidence: Evidence) -> Iterator[str]:
    claims = collections.defaultdict(list)
    for attempt in evidence.attempts:
        for what, amount, total, span in holdings(evidence.jobs[attempt.label], attempt):
            claims[what, total].append((span, amount, attempt))
    for (what, total), all_claims in claims.items():
        held: list[tuple[int, int, Attempt]] = []
        for (first, last), amount, attempt in sorted(all_claims, key=lambda claim: claim[0]):
            held = [claim for claim in held if claim[0] > first] + [(last, amount, attempt)]
            if amount and sum(claim[1] for claim in held) > total:
                yield f"{what} ({total}) went to " + " and ".join(str(claim[2]) for claim in held)


def false_results(evidence: Evidence) -> Iterator[str]:
    for job in evidence.submitted:
        for task in job.task_numbers if job.id else ():
            name, record = f"{job.id}.{task} ({job.label})", evidence.records.get((job.id, task))
            if not record:
                yield f"{name} is not in the history"
                continue
            said = f"{name} is recorded as {record['state']} with code {record['exit_code']}"
            codes = {each.number: each.code for each in evidence.attempts_of(job, task)}
            if max(codes, default=0) > (record["attempt"] or 0):
                yield f"{said}, but ran again after that"
            elif must_be_skipped(evidence, job):
                if record["state"] != "skipped":
                    yield f"{said}, and not as skipped"
            elif record["state"] == "succeeded" or record["reason"] == "exit":
                if codes.get(record["attempt"]) != record["exit_code"]:
                    yield f"{said}, but its code was {codes.get(record['attempt'])}"
            elif job.ticks != ENDLESS and (job.retries or job.sheltered):
                yield f"{said} for the reason {record['reason']}, which no fault excuses"


def missing_output(evidence: Evidence) -> Iterator[str]:
    for (job_id, task), record in evidence.records.items():
        job = evidence.jobs.get(record["name"])
        if job and record["state"] == "succeeded":
            written = f"{job.label} {task} {record['attempt']}\n"
            # A nested instance adds words of its own.
            if not all(text.startswith(written) for text in record["delivered"]):
                yield f"{job_id}.{task} wrote {written!r}, but {record['delivered']} arrived"


def wrong_inheritances(evidence: Evidence) -> Iterator[str]:
    for attempt in evidence.attempts:
        if attempt.starts and attempt.user != evidence.jobs[attempt.label].user:
            yield f"{attempt} ran as {attempt.user}"
        if attempt.starts and attempt.descriptors != 3:
            yield f"{attempt} was given {attempt.descriptors} descriptors"


def failed_nests(evidence: Evidence) -> Iterator[str]:
    """Retries would hide that a nested instance did not survive a fault."""
    for attempt in evidence.attempts:
        if evidence.jobs[attempt.label].manner == "nesting" and attempt.code:
            yield f"the instance in {attempt} exited with {attempt.code}"


CHECKS: dict[str, Callable[[Evidence], Iterator[str]]] = {
    "no acknowledged job was lost": lost_jobs,
    "each kind of job was taken": refused_kinds,
    "no submit made two jobs, and no id was given twice": doubled_submits,
    "no attempt ran twice, or without a retry": repeated_attempts,
    "no task ran twice at once": overlapping_attempts,
    "dependencies held": broken_dependencies,
    "no CPU, counted resource or place in an array was booked twice": double_bookings,
    "the history has each task's true result": false_results,
    "logs and fetched files arrived": missing_output,
    "each job ran as its owner, with only its three streams": wrong_inheritances,
    "nested instances survived their crashes": failed_nests,
}

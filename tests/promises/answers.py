"""What an instance says of its records. A later version may say more, but nothing else."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

from harness import ENDED
from machine import Machine, Session

# A reboot ends or starts the other jobs, which changes the rest of their objects.
AT_REST = (*ENDED, "held")
LASTING = ("id", "name", "user", "queue", "command", "cwd", "request", "submitted_at")

Answers = Iterator[tuple[str, Any]]


def only(record: Any, keys: Iterable[str]) -> dict[str, Any]:
    return {key: record[key] for key in keys}


def job_answers(rmgr: Session) -> Answers:
    for job in rmgr.json("queue") + rmgr.json("history", "--all"):
        if job["state"] not in AT_REST:
            yield f"job {job['id']}", only(job, LASTING)
            continue
        records = [rmgr.show(job["id"])]
        if job["array"]:
            records += rmgr.json("history", "--tasks", job["id"])
        for record in records:
            name = f"job {job['id']}" + ("" if record["task"] is None else f".{record['task']}")
            del record["retry_at"]  # null once that time has passed
            if not record["started_at"]:
                del record["allocation"]  # a forecast, from the pool as it is now
            yield name, record
        if job["started_at"] and job["user"] == rmgr.name:
            yield f"log of {job['id']}", os.fsdecode(rmgr("logs", job["id"], code=None).stdout)


def instance_answers(rmgr: Session) -> Answers:
    for event in rmgr.json("events"):
        yield f"event {event['sequence']}", event
    for token in rmgr.json("token", "list"):
        yield f"token {token['id']}", token
    resources = rmgr.json("resource", "list")
    for node in resources["nodes"]:
        if node["site"] in (node["name"], "local"):  # a pilot's node goes with the pilot
            yield f"node {node['name']}", only(node, ("site", "labels", "cpus", "drain"))
    for reservation in resources["reservations"]:
        yield f"reservation {reservation['id']}", reservation
    for pilot in rmgr.json("pilot", "list", "--all"):
        over = pilot["state"] in ("ended", "failed")
        yield f"pilot {pilot['id']}", pilot if over else only(pilot, ("site", "submitted_at"))
    for site in rmgr.json("pilot", "sites"):
        if site["state"] == "paused":
            yield f"site {site['name']}", only(site, ("state", "failures", "error"))
    # No job of these two accounts is left to run.
    for account in ("books", "physics"):
        for row in rmgr.json("usage", "--by", "user,queue", "--account", account)["usage"]:
            yield f"usage of {account}", row


def answers_of(machine: Machine) -> dict[str, Any]:
    return {
        f"{kind}: {question}": answer
        for kind, rmgr in (("personal", machine.personal), ("shared", machine.other))
        for question, answer in (*job_answers(rmgr), *instance_answers(rmgr))
    }


def without_additions(now: Any, then: Any) -> Any:
    """`now`, less the keys that `then` did not have."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: without_additions(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(without_additions, now, then))
    return now

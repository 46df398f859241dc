"""The personal instance as a pool: its machines, its pilots, and all that is under way there."""

import signal
from typing import Any

from harness import kill, wait_until
from job_life import FAR_OFF, condor_submit, has_event, hold
from job_probes import until_exists
from machine import DATABASES, LAB, Child, Session, query

ADDRESS = "127.0.0.1:7600"
WORKERS = DATABASES["personal"].with_name("workers")
CONFIG_FILE = ".config/rmgr/config.toml"
CONFIG = f"""
[resources]
cpus = 32
memory = "32G"
counted = {{ licence = 2 }}
gpus = [{{ id = "0", make = "amd", model = "MI250", memory = "64G" }}, {{ id = "1", make = "amd" }}]

[limits]
grace = "1h"
cpu_budget = true
memory_per_cpu = "64M"
tmp_dir = "/run/tmp"

[pool]
listen = "{ADDRESS}"
lease = "30d"

[history]
max_age = "0s"

[accounts.books]

[queues.default]
nodes = ["head"]

[queues.short]
max_time = "1h"

[queues.anywhere]

[queues.brief]
preempt = "requeue"
preempt_signal = "CONT"
preempt_grace = "0.01s"

[queues.idle]
preempt = "pause"
preempt_grace = "1h"

[queues.spare]
preempt = "requeue"
preempt_signal = "CONT"
preempt_grace = "1h"
"""
SITE = """
[sites.{name}]
directory = "/run/tmp/pilots"
idle_timeout = "1h"
"""
CENTRAL = f'kind = "rmgr"\ninstance = "{LAB}"\n'
# A stand-in for a cluster's commands. Its queue is a file.
CLUSTER = """kind = "slurm"
pause_after = 1
before_commands = 'squeue() {{ cat queue || :; }}; sbatch() {{ {}; }}'
"""
SITES = {
    "lab": CENTRAL,
    "busy": CLUSTER.format('for script; do :; done; echo "${script%.sh} 7 PENDING" >queue'),
    "broken": CLUSTER.format("echo no such partition >&2; return 1"),
    "hung": CLUSTER.format("sleep 600"),
}


def configure(rmgr: Session, **more_sites: Any) -> None:
    sites = [SITE.format(name=name) + keys for name, keys in {**SITES, **more_sites}.items()]
    rmgr.write(CONFIG_FILE, CONFIG + "".join(sites))


def start_worker(rmgr: Session, name: str, *options: Any) -> Child:
    """Without a token, it needs what it has kept since it last joined."""
    words = ["worker", "--join", ADDRESS, "--name", name, "--site", name, "--cpus", 1, *options]
    worker: Child = rmgr.popen(*words, "--label", "rack=3")
    wait_until(lambda: rmgr.node(name).get("pid") == worker.pid, f"{name} to join")
    rmgr.node_becomes(name, "online")
    return worker


def join(rmgr: Session, name: str) -> Child:
    return start_worker(rmgr, name, "--token-file", "token")


def start(rmgr: Session, name: str, site: str, *words: Any, queue: str = "anywhere") -> int:
    job: int = rmgr.submit("--name", name, "--site", site, "--queue", queue, *words)
    rmgr.wait_for(job, "running")
    return job


def start_script(rmgr: Session, name: str, site: str, script: str, *words: Any) -> int:
    """Returns once its first line has run, and not merely once it is dispatched."""
    line = f"{script}\ntouch {name}.ready\n{until_exists(f'{name}.go')}"
    job = start(rmgr, name, site, *words, "--shell", line)
    wait_until((rmgr.work / f"{name}.ready").exists)
    return job


def tokens_and_nodes(rmgr: Session) -> None:
    rmgr.write("token", rmgr("token", "create", "--trusted", "--expires", "never").out)
    spent = rmgr.json("token", "create", "--note", "spent")
    rmgr("token", "revoke", spent["id"])

    worker = join(rmgr, "retired")
    job = start_script(rmgr, "lost", "retired", "true")
    kill(worker.pid)
    rmgr.node_becomes("retired", "unreachable")
    rmgr("resource", "give-up", "retired")
    start_worker(rmgr, "retired")
    wait_until(lambda: has_event(rmgr, "late", job))
    rmgr("resource", "remove", "retired")

    worker = join(rmgr, "away")
    words = ["submit", "--name", "from-afar", "--hold", "true"]
    rmgr.execute(["rmgr", "--instance", WORKERS / "away", *words])
    rmgr.wait_for(rmgr.submit("--name", "two-nodes", "-N", 2, "-q", "anywhere", "true"))
    # Its scratch directory stays to be removed.
    start(rmgr, "left-scratch", "away", "--send", "in.txt", "sleep", 600)
    kill(worker.pid)
    rmgr.node_becomes("away", "unreachable")
    rmgr("resource", "give-up", "away")
    rmgr("resource", "drain", "away", "--reason", "being moved")


def drains_and_reservations(rmgr: Session) -> None:
    rmgr("resource", "drain", "head", "--cpus", "30-31", "--gpus", 1, "--reason", "too hot")
    window = ("resource", "reserve", "--begin", FAR_OFF, "--time", "2h")
    rmgr(*window, "--reason", "new disk", "away")
    rmgr(*window, "--user", "lab-owner", "--cpus", 2, "--mem", "1G", "--gpus", 1, "head")


def pilot_becomes(rmgr: Session, site: str, state: str) -> None:
    def reached() -> bool:
        pilots = rmgr.json("pilot", "list", "--all")
        return any((pilot["site"], pilot["state"]) == (site, state) for pilot in pilots)

    wait_until(reached, f"a pilot at {site} to be {state}")


def pilots(rmgr: Session) -> None:
    rmgr("pilot", "test", "lab")
    pilot_becomes(rmgr, "lab", "ended")
    rmgr("pilot", "test", "broken", code=1)
    for verb in ("pause", "resume"):
        rmgr("pilot", verb, "lab")
    configure(rmgr, dropped=CENTRAL)
    rmgr("config", "reload")
    for site in ("dropped", "lab"):
        start(rmgr, f"at-{site}", site, "sleep", 600)
    configure(rmgr)
    rmgr("config", "reload")
    pilot_becomes(rmgr, "dropped", "leaving")
    rmgr("pilot", "pause", "lab")
    for site, state in (("busy", "queued"), ("hung", "submitting")):
        rmgr.submit("--name", f"for-{site}", "--site", site, "--queue", "anywhere", "true")
        pilot_becomes(rmgr, site, state)
    report = "SELECT 1 FROM borrowers WHERE waiting AND running AND pilots"
    wait_until(lambda: query(DATABASES["shared"], report))


def contention(rmgr: Session) -> None:
    """Each on a machine of one CPU."""
    for queue, kind in (("brief", "preempted"), ("idle", "preempting"), ("spare", "preempting")):
        join(rmgr, queue)
        job = start(rmgr, f"in-{queue}", queue, "sleep", 600, queue=queue)
        rmgr.submit("--name", f"over-{queue}", "--site", queue, "-q", "anywhere", "sleep", 600)
        wait_until(lambda: has_event(rmgr, kind, job), f"the job in {queue} to be {kind}")


def short_tasks(rmgr: Session) -> None:
    """Some wait ahead at a worker that is frozen, and cannot give them back when they are held."""
    worker = join(rmgr, "frozen")
    job = rmgr.submit("--name", "ahead", "--site=frozen", "-qanywhere", "--array=1-99999", "true")

    def some_are_ahead(condition: str = "1") -> bool:
        sql = f"SELECT 1 FROM attempts WHERE state = 'pending' AND {condition}"
        return bool(query(DATABASES["personal"], sql))

    def is_caught() -> bool:
        kill(worker.pid, signal.SIGCONT)
        wait_until(some_are_ahead)
        kill(worker.pid, signal.SIGSTOP)
        rmgr.status()  # by now the broker has heard the worker's last
        return some_are_ahead()

    wait_until(is_caught)
    rmgr.popen("hold", job)
    wait_until(lambda: some_are_ahead("bound_for = 'held'"))


def resumption(rmgr: Session) -> None:
    join(rmgr, "full")
    job = start(rmgr, "resuming", "full", "sleep", 600)
    rmgr("pause", job)
    start(rmgr, "leased", "full", "--retries", 1, "sleep", 600)
    rmgr("resume", job)


def under_way(rmgr: Session) -> None:
    start(rmgr, "running", "local", "sleep", 600)
    start_script(rmgr, "unheard", "local", "trap 'exit 7' EXIT")
    rmgr("pause", start(rmgr, "paused", "local", "sleep", 600))
    stubborn = start_script(rmgr, "cancelling", "local", "trap '' TERM")
    rmgr.popen("cancel", stubborn)
    wait_until(lambda: has_event(rmgr, "cancelling", stubborn))

    mixed = hold(rmgr, "mixed", "--array", "1-8", "--max-running", 1, "sleep", 600)
    rmgr("cancel", f"{mixed}.1")
    rmgr("release", f"{mixed}.2-4")
    rmgr.wait_for(f"{mixed}.2", "running")
    rmgr("pause", f"{mixed}.3")

    # Its tasks end in all four ways, the first of them in the last moments.
    counts = "$RM_TASKS_SUCCEEDED $RM_TASKS_FAILED $RM_TASKS_CANCELLED $RM_TASKS_SKIPPED"
    notify = f"echo {counts} > notified"
    tasks = ("--after-each", rmgr.named("sweep"), "--notify", notify, "test", "{task}", "!=", 2)
    notifying = hold(rmgr, "notifying", *tasks)
    rmgr("release", f"{notifying}.2,6-11")
    rmgr("wait", f"{notifying}.2-11", code=1)


def last_moments(rmgr: Session) -> None:
    """With the worker frozen, notices stay due, and a result stays in its executor's journal."""
    kill(rmgr.node("head")["pid"], signal.SIGSTOP)
    condor_submit(rmgr, "unlogged")
    rmgr("cancel", rmgr.named("unlogged"), rmgr.named("notifying"))
    (rmgr.work / "unheard.go").touch()
    spool = DATABASES["personal"].with_name("spool")
    wait_until(lambda: any(b'"exit_code":7' in j.read_bytes() for j in spool.glob("*.journal")))


def live(rmgr: Session) -> None:
    """In this order, because nothing starts once a job waits to resume."""
    stages = (tokens_and_nodes, short_tasks, pilots, contention, drains_and_reservations)
    for stage in (*stages, under_way, resumption, last_moments):
        stage(rmgr)

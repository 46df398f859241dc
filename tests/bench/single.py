"""Rows for one job at a time."""

import time
from contextlib import ExitStack, closing
from pathlib import Path

from measuring import Kind, Result, Sizes, compare, medians, total, warm
from schedulers import RMGR, Rmgr, Scheduler, Slurm, TaskSpooler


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


def sbatch(sizes: Sizes) -> list[Result]:
    with warm(Rmgr, sizes.samples) as rmgr:
        script = rmgr.folder / "job.sh"
        script.write_text("#!/bin/sh\n#SBATCH -c 1 --time=5 -o /dev/null\ntrue\n")
        script.chmod(0o755)
        commands = {"submit": rmgr.submit, "sbatch": [RMGR, "sbatch", str(script)]}

        def sample(name: str) -> float:
            seconds = rmgr.timed(commands[name])
            rmgr.drain()
            return seconds * 1000

        figures = medians(list(commands), sizes.samples, sample)
    return [Result("sbatch", "ms", figures["sbatch"], 1.1, "our submit", figures["submit"])]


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

"""Rows for many jobs at once."""

import json
import os
import subprocess
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from measuring import Result, Sizes, medians, total
from schedulers import RMGR, SLOTS, HTCondor, Rmgr, Slurm, program

TRUE = "/bin/true"
HELD = ("--hold", TRUE)


@contextmanager
def started() -> Iterator[Rmgr]:
    with closing(Rmgr()) as rmgr:
        rmgr.timed(rmgr.run)
        yield rmgr


def lines_file(rmgr: Rmgr, lines: Iterable[str]) -> Path:
    path = rmgr.folder / "lines"
    with path.open("w") as file:
        file.writelines(line + "\n" for line in lines)
        file.flush()
        os.fsync(file.fileno())  # or the broker's syncs would wait for it
    return path


def distinct_jobs(count: int) -> Iterator[str]:
    return (json.dumps({"command": [TRUE, str(number)]}) for number in range(count))


def submit_stream(rmgr: Rmgr, lines: Iterable[str], *options: str) -> float:
    return rmgr.timed([RMGR, "submit", "--stream", *options], lines_file(rmgr, lines))


def run_array(rmgr: Rmgr, tasks: int) -> float:
    """`--wait` fails, and so stops the benchmark, unless every task succeeds."""
    return rmgr.timed([RMGR, "submit", "--wait", "--array", f"1-{tasks}", TRUE])


def broker_mebibytes(rmgr: Rmgr) -> float:
    """The most that it has ever had resident."""
    status = Path(f"/proc/{rmgr.json('status')['broker_pid']}/status")
    return total(status, r"^VmHWM:\s+(\d+)") / 1024


def require_count(what: str, found: int, wanted: int) -> None:
    if found != wanted:
        raise RuntimeError(f"{what} has {found} jobs, not {wanted}")


def matching(sizes: Sizes) -> list[Result]:
    def sample(nodes: int) -> float:
        binary = Path(RMGR).with_name("rmgr-bench-matching")
        return float(subprocess.check_output([binary, str(nodes)]))

    few, many = sizes.nodes, 10 * sizes.nodes
    rates = medians([few, many], sizes.rounds, sample)
    costs = {nodes: 1e6 / rate for nodes, rate in rates.items()}
    return [
        Result(f"matching, {few:,} nodes", "jobs/s", rates[few], 50_000, at_least=True),
        Result(f"matching, {many:,} nodes", "us", costs[many], 3, f"on {few:,}", costs[few]),
    ]


def scheduling(sizes: Sizes) -> list[Result]:
    command = [str(Path(RMGR).with_name("rmgr-bench-pass")), str(sizes.nodes), "easy"]
    mean, longest = map(float, subprocess.check_output(command).split())
    what = f"pass over {100 * sizes.nodes:,} jobs"
    return [Result(f"{what}, mean", "ms", mean, 10), Result(f"{what}, longest", "ms", longest, 10)]


def race(
    rounds: int, ours: Callable[[Rmgr], float], theirs: Callable[[Rmgr], float]
) -> tuple[float, float]:
    def sample(contender: Callable[[Rmgr], float]) -> float:
        with started() as rmgr:
            return contender(rmgr)

    seconds = medians([ours, theirs], rounds, sample)
    return seconds[ours], seconds[theirs]


def against_xargs(
    what: str, sizes: Sizes, ours: Callable[[Rmgr], float], target: float
) -> list[Result]:
    def xargs(rmgr: Rmgr) -> float:
        numbers = lines_file(rmgr, map(str, range(sizes.tasks)))
        return rmgr.timed([program("xargs"), f"-P{SLOTS}", "-n1", TRUE], numbers)

    our_rate, rate = (sizes.tasks / seconds for seconds in race(sizes.rounds, ours, xargs))
    what = f"{what} of {sizes.tasks:,}"
    return [Result(what, "jobs/s", our_rate, target, f"xargs -P{SLOTS}", rate, at_least=True)]


def array(sizes: Sizes) -> list[Result]:
    return against_xargs("array", sizes, lambda rmgr: run_array(rmgr, sizes.tasks), 1)


def stream(sizes: Sizes) -> list[Result]:
    def ours(rmgr: Rmgr) -> float:
        return submit_stream(rmgr, distinct_jobs(sizes.tasks), "--wait")

    return against_xargs("stream", sizes, ours, 0.8)


def chain(sizes: Sizes) -> list[Result]:
    def ours(rmgr: Rmgr) -> float:
        # Job 1 warmed the instance up, so each line's id is one more than its parent's.
        jobs = ({"command": [TRUE], "after": parent} for parent in range(1, sizes.chain + 1))
        return submit_stream(rmgr, map(json.dumps, jobs), "--wait")

    def loop(rmgr: Rmgr) -> float:
        line = f"for ((i = 0; i < {sizes.chain}; i++)); do {TRUE}; done"
        return rmgr.timed([program("bash"), "-c", line])

    our_seconds, seconds = race(sizes.rounds, ours, loop)
    return [Result(f"chain of {sizes.chain:,}", "s", our_seconds, 3, "shell loop", seconds)]


def accept(sizes: Sizes) -> list[Result]:
    with started() as rmgr:
        our_rate = sizes.crowd / submit_stream(rmgr, distinct_jobs(sizes.crowd), "--hold")
        require_count("rmgr", rmgr.json("status")["held"], sizes.crowd)
        memory = broker_mebibytes(rmgr)
    with closing(HTCondor()) as condor:
        condor.start()
        rate = sizes.tasks / condor.timed(condor.queue(sizes.tasks, "hold=true"))
        require_count(condor.name, len(condor.column("condor_q", "ProcId")), sizes.tasks)
    what = f"accepting {sizes.crowd:,} held jobs"
    return [
        Result(what, "jobs/s", our_rate, 20, condor.name, rate, at_least=True),
        Result("accepting: broker's peak", "MiB", memory, 300),
    ]


def accept_array(sizes: Sizes) -> list[Result]:
    one, many = HELD, ("--array", f"1-{sizes.crowd}", *HELD)
    with started() as rmgr:

        def sample(words: tuple[str, ...]) -> float:
            return rmgr.timed([RMGR, "submit", *words]) * 1000

        before = broker_mebibytes(rmgr)
        sample(many)
        growth = broker_mebibytes(rmgr) - before
        times = medians([one, many], sizes.samples, sample)
    what = f"accepting an array of {sizes.crowd:,}"
    return [
        Result(what, "ms", times[many], 2, "one submit", times[one]),
        Result("accepting: broker's growth", "MiB", growth, 5),
    ]


def listing(sizes: Sizes) -> list[Result]:
    with started() as rmgr, closing(Slurm()) as slurm:
        submit_stream(rmgr, distinct_jobs(sizes.tasks), "--hold")
        slurm.start()
        for _ in range(sizes.tasks):
            slurm.timed([*slurm.submit, "--hold"])
        commands = {rmgr: [RMGR, "queue"], slurm: [program("squeue")]}
        for scheduler, command in commands.items():
            require_count(scheduler.name, scheduler.output(*command).count("\n") - 1, sizes.tasks)
        times = medians(list(commands), sizes.cold_starts, lambda it: it.timed(commands[it]) * 1000)
    return [Result(f"queue of {sizes.tasks:,}", "ms", times[rmgr], 0.3, slurm.name, times[slurm])]


def crowded(sizes: Sizes) -> list[Result]:
    """One crowd is held. The other was cancelled, which is the quick way into the history."""
    with started() as full, started() as empty:
        submit_stream(full, distinct_jobs(sizes.crowd), "--hold")
        full.timed([RMGR, "cancel", "--all"])
        submit_stream(full, distinct_jobs(sizes.crowd), "--hold")
        require_count("rmgr", full.json("status")["held"], sizes.crowd)

        def slowdown(what: str, count: int, sample: Callable[[Rmgr], float]) -> Result:
            times = medians([full, empty], count, lambda rmgr: sample(rmgr) * 1000)
            return Result(f"crowded: {what}", "ms", times[full], 1.25, "when empty", times[empty])

        def restart(rmgr: Rmgr) -> float:
            return rmgr.timed([RMGR, "restart"]) + rmgr.timed([RMGR, "show", "1"])

        return [
            slowdown("submit", sizes.samples, lambda it: it.timed([RMGR, "submit", *HELD])),
            slowdown("show", sizes.samples, lambda it: it.timed([RMGR, "show", "1"])),
            slowdown("array", sizes.rounds, lambda it: run_array(it, sizes.tasks)),
            Result("crowded: restart", "s", medians([full], sizes.rounds, restart)[full], 3),
        ]

"""Rows for pilots and nested instances."""

import time
from contextlib import closing

from bulk import TRUE, started
from measuring import Result, Sizes, medians
from schedulers import RMGR, SLOTS, Rmgr, Slurm, program


def through_pilots(slurm: Slurm, tasks: int) -> float:
    """From a broker that has not started, and a cluster that has no pilot."""
    with closing(Rmgr()) as rmgr:
        rmgr.env["SLURM_CONF"] = slurm.env["SLURM_CONF"]
        (rmgr.folder / "config.toml").write_text(
            '[resources]\ncpus = 0\n[pool]\nlisten = "127.0.0.1:0"\n'
            f'[sites.slurm]\nkind = "slurm"\ncpus = {SLOTS}\n'
        )
        return rmgr.timed([RMGR, "submit", "--wait", "--array", f"1-{tasks}", TRUE])


def as_array(slurm: Slurm, tasks: int) -> float:
    options = [f"--chdir={slurm.folder}", f"--array=1-{tasks}", f"--wrap={TRUE}"]
    began = time.perf_counter()
    slurm.output(program("sbatch"), *options)
    slurm.drain()
    seconds = time.perf_counter() - began
    if sum(slurm.outcomes()) != 1 + tasks:
        raise RuntimeError("not all of Slurm's tasks succeeded")
    return seconds


def pilots(sizes: Sizes) -> list[Result]:
    def sample(is_ours: bool) -> float:
        with closing(Slurm()) as slurm:
            slurm.start_warm()
            return (through_pilots if is_ours else as_array)(slurm, sizes.jobs)

    seconds = medians([True, False], sizes.rounds, sample)
    ours, theirs = (sizes.jobs / seconds[kind] for kind in (True, False))
    what = f"pilots: {sizes.jobs:,} tasks on Slurm"
    return [Result(what, "jobs/s", ours, 10, "Slurm array", theirs, at_least=True)]


def nested(sizes: Sizes) -> list[Result]:
    """All of it: the job, the instance inside, a job in that, and clearing up."""
    with started() as rmgr:
        words = [*rmgr.run[:-1], RMGR, "instance", *rmgr.run]
        seconds = medians([None], sizes.cold_starts, lambda _: rmgr.timed(words))[None]
    return [Result("nested: start, one job, and end", "ms", 1000 * seconds, 100)]

"""The row for memory and pace over a long life: wave after wave of jobs through one broker."""

import json
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bulk import TRUE, lines_file, started
from measuring import Result, Sizes, total
from schedulers import RMGR, Rmgr

# A wave is made of groups: so many separate jobs, and so many tasks of each of two arrays.
SEPARATE, TASKS = 16, 2
GROUP = SEPARATE + 2 * TASKS
GROUPS_IN_A_WAVE = 50
# Two are skipped and two retried, so there are as many runs as jobs.
GROUP_ENDS_AS = Counter(succeeded=16, failed=2, skipped=2)
RETRIED = {"retries": 1, "retry_delay": "0.01s"}

Job = dict[str, Any]


def separate_jobs(first: int) -> Iterator[Job]:
    """A group, whose ids start at `first`. What a cache could be keyed on differs in each."""
    kinds: list[Job] = [
        {"command": ["/bin/false", str(first)], **RETRIED},
        {"after": first},
        {"after_failure": first},
        {"after": first + 2, "after_any": first + 1},
        {"shell": f"echo {first} >&2; test $RM_ATTEMPT = 2", **RETRIED},
        {"env": {"SAMPLE": str(first)}},
        {"time": f"{3600 + first}s"},
        {"require": f"cpus < {1000 + first}"},
    ]
    for number, kind in enumerate(kinds + [{}] * (SEPARATE - len(kinds)), first):
        command = {} if "shell" in kind else {"command": [TRUE, str(number)]}
        yield {"name": f"job-{number:x}", **command, **kind}


def wave(first: int, groups: int) -> Iterator[Job]:
    yield {"shell": "exit $(({task} % 2))", "array": f"1-{TASKS * groups}"}
    yield {"command": [TRUE, "{task}"], "after_each": first}
    for group in range(groups):
        yield from separate_jobs(first + 2 + group * SEPARATE)


@dataclass
class Wave:
    ids: list[str]
    groups: int


def submit_wave(rmgr: Rmgr, first: int, groups: int) -> Wave:
    lines = lines_file(rmgr, map(json.dumps, wave(first, groups)))
    return Wave(rmgr.output(RMGR, "submit", "--stream", stdin=lines).split(), groups)


def await_wave(rmgr: Rmgr, sent: Wave) -> None:
    """Stops the benchmark unless every job ends as it was meant to."""
    ended: Counter[str] = Counter()
    for job in json.loads(rmgr.output(RMGR, "wait", "--json", *sent.ids, code=1)):
        ended.update({state: count for state, count in job["tasks"].items() if state != "total"})
    if ended != Counter({state: count * sent.groups for state, count in GROUP_ENDS_AS.items()}):
        raise RuntimeError(f"jobs {sent.ids[0]} to {sent.ids[-1]} ended as {+ended}")


def run_waves(rmgr: Rmgr, jobs: int) -> Iterator[None]:
    """Yields as each wave ends. The next is queued by then, so the broker never gets to rest."""
    groups = min(GROUPS_IN_A_WAVE, -(-jobs // GROUP))
    ahead = submit_wave(rmgr, 2, groups)  # job 1 warmed the instance up
    for _ in range(1, -(-jobs // (groups * GROUP))):
        current, ahead = ahead, submit_wave(rmgr, int(ahead.ids[-1]) + 1, groups)
        await_wave(rmgr, current)
        yield
    await_wave(rmgr, ahead)
    yield


def resident_mebibytes(pid: int) -> float:
    return total(Path(f"/proc/{pid}/status"), r"^VmRSS:\s+(\d+)") / 1024


def after_each_wave(rmgr: Rmgr, jobs: int) -> dict[str, list[float]]:
    """The MiB of the broker and of the worker, and the seconds that the wave took."""
    status = rmgr.json("status")
    # By their first pids, so that a process which crashed cannot pass for a lean one.
    pids = {"broker": status["broker_pid"], "worker": status["workers"][0]["pid"]}
    samples: dict[str, list[float]] = {name: [] for name in (*pids, "a wave")}
    began = time.perf_counter()
    for _ in run_waves(rmgr, jobs):
        for role, pid in pids.items():
            samples[role].append(resident_mebibytes(pid))
        samples["a wave"].append(time.perf_counter() - began)
        began = time.perf_counter()
    return samples


def endurance(sizes: Sizes) -> list[Result]:
    """The last tenth of the run beside the second. In the first, bounded caches fill."""
    with started() as rmgr:
        samples = after_each_wave(rmgr, sizes.lifetime)
    results = []
    for name, unit, most in (("broker", "MiB", 1.1), ("worker", "MiB", 1.1), ("a wave", "s", 1.25)):
        tenth = len(samples[name]) // 10
        early = statistics.median(samples[name][tenth:][:tenth or 1])
        late = statistics.median(samples[name][-(tenth or 1):])
        what = f"after {sizes.lifetime:,} jobs: {name}"
        results.append(Result(what, unit, late, most, "early on", early))
    return results

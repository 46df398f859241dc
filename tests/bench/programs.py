"""Rows for the libraries."""

import subprocess
import sys
import tempfile
from pathlib import Path

from bulk import TRUE, distinct_jobs, require_count, started, submit_stream
from harness import REPOSITORY
from measuring import Result, Sizes, medians
from schedulers import RMGR, SCRATCH, program

FROM_PYTHON = f"""
import sys, rmgr
rmgr.connect().submit_many(([{TRUE!r}, str(n)] for n in range(int(sys.argv[1]))), hold=True)
"""


def libraries(sizes: Sizes) -> list[Result]:
    """Each is timed as a whole program. Only the stream's jobs are made beforehand."""
    count = 10 * sizes.tasks
    build = Path(RMGR).parent

    def rate(name: str) -> float:
        with started() as rmgr:
            rmgr.env["PATH"] = f"{folder}:{rmgr.env['PATH']}"
            rmgr.env["PYTHONPATH"] = str(REPOSITORY / "bindings/python")
            if name in commands:
                seconds = rmgr.timed([*commands[name], str(count)])
            else:
                seconds = submit_stream(rmgr, distinct_jobs(count), "--hold")
            require_count(name, rmgr.json("status")["held"], count)
        return count / seconds

    with tempfile.TemporaryDirectory(prefix="rmgr-bench-", dir=SCRATCH) as folder:
        Path(folder, "rmgr").symlink_to(RMGR)
        commands = {"C": [f"{folder}/c"], "Python": [sys.executable, "-B", "-c", FROM_PYTHON]}
        source = str(Path(__file__).with_name("submit_many.c"))
        flags = [f"-I{REPOSITORY}/bindings/c/include", f"-L{build}", f"-Wl,-rpath,{build}"]
        subprocess.check_call([program("cc"), "-O2", source, *flags, "-lrmgr", "-o", f"{folder}/c"])
        rates = medians([*commands, "--stream"], sizes.rounds, rate)
    return [
        Result(
            f"bulk of {count:,} from {name}",
            "jobs/s",
            rates[name],
            target,
            "--stream",
            rates["--stream"],
            at_least=True,
        )
        for name, target in (("C", 0.8), ("Python", 0.3))
    ]

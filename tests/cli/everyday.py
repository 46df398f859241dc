"""What the tests of the everyday commands share."""

import fcntl
import os
import re
import select
import struct
import termios

from harness import PATIENCE, wait_until

THREADS = "OMP MKL OPENBLAS BLIS NUMEXPR NUMBA RAYON JULIA R_DATATABLE RCPP_PARALLEL".split()
CORE_COUNTS = {f"{name}_NUM_THREADS" for name in THREADS} | {"TF_NUM_INTRAOP_THREADS"}
CPU_COUNTS = set(
    """GOMAXPROCS PYTHON_CPU_COUNT LOKY_MAX_CPU_COUNT DASK_NUM_WORKERS POLARS_MAX_THREADS MC_CORES
    R_PARALLELLY_AVAILABLECORES_FALLBACK JULIA_CPU_THREADS TOKIO_WORKER_THREADS
    DOTNET_PROCESSOR_COUNT""".split()
)
FIXED_DEFAULTS = {
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "MV2_ENABLE_AFFINITY": "0",
    "PYTHONUNBUFFERED": "1",
    "GFORTRAN_UNBUFFERED_PRECONNECTED": "y",
    "PERL5OPT": "-M5;$|=1if(stat(STDOUT))[1]==(stat(STDERR))[1]",
}
# What every job of one CPU is told, beside RM_*.
GRANT_VARIABLES = {*CORE_COUNTS, *CPU_COUNTS, *FIXED_DEFAULTS, "CUDA_VISIBLE_DEVICES"}
GRANT_VARIABLES.add("PRTE_MCA_hwloc_default_binding_policy")


def until(name):
    """A shell line that ends once the file `name` exists."""
    return f"until [ -e {name} ]; do sleep 0.02; done"


def await_file(rmgr, name):
    wait_until((rmgr.work / name).exists, f"the file {name}")


def start_job(rmgr, *options, before=":", after=":"):
    """Returns a job that has run `before`, and runs `after` once the file `go` exists."""
    line = f"{before}; : > started-$RM_JOB_ID; {until('go')}; {after}"
    job = rmgr.submit(*options, "--shell", line)
    await_file(rmgr, f"started-{job}")
    return job


def let_go(rmgr):
    (rmgr.work / "go").touch()


def finished_job(rmgr, *words, **options):
    job = rmgr.submit(*words, **options)
    rmgr.wait_for(job)
    return job


def ids_in(result):
    return [job["id"] for job in result.json()]


def assert_refusal(result, *words):
    """One line on stderr that holds each of `words`, and nothing on stdout."""
    assert result.out == ""
    assert len(result.err.splitlines()) == 1, result.err
    for word in words:
        assert word in result.err, result.err


def read_until(fd, pattern):
    """Reads from `fd` up to the end of the first match of `pattern`, and returns all of that."""
    seen = b""
    while not re.search(pattern.encode(), seen):
        assert select.select([fd], [], [], PATIENCE)[0], f"no {pattern!r} in {seen!r}"
        byte = os.read(fd, 1)
        assert byte, f"no {pattern!r} in {seen!r}"
        seen += byte
    return seen.decode(errors="replace")


class Terminal:
    """A real pseudo-terminal, with a program in its foreground."""

    def __init__(self, rmgr, *argv, columns=80, env=None):
        self.keyboard, self.device = os.openpty()
        self.resize(24, columns)
        self.first_settings = self.settings()
        self.child = rmgr.spawn(
            ["setsid", "--ctty", *argv],
            env={"TERM": "xterm", **(env or {})},
            stdin=self.device,
            stdout=self.device,
            stderr=self.device,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.keyboard)
        os.close(self.device)

    def settings(self):
        return termios.tcgetattr(self.device)

    def is_raw(self):
        return not self.settings()[3] & termios.ISIG

    def resize(self, rows, columns):
        fcntl.ioctl(self.device, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, text):
        os.write(self.keyboard, text.encode())

    def expect(self, pattern):
        return read_until(self.keyboard, pattern)

    def exit_code(self):
        return self.child.wait(PATIENCE)

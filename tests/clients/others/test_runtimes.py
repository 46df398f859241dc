"""Real runtimes keep to what a job was granted."""

import os
from pathlib import Path

import pytest

PEERS = Path(os.environ.get("PEER_PREFIX", "/var/tmp/rmgr-peers"))
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="there is only one CPU"),
]
PYTHON = """
import os, threading, time, dask, joblib, polars
thread = dask.delayed(lambda _: time.sleep(0.05) or threading.get_ident())
threads = set(dask.compute(*map(thread, range(4))))
print(os.cpu_count(), joblib.cpu_count(), polars.thread_pool_size(), len(threads))
"""
R = """library(parallel)
cat(getOption("mc.cores"), parallelly::availableCores(), data.table::getDTthreads())"""
GO = 'package main\nimport "runtime"\nfunc main() { println(runtime.GOMAXPROCS(0)) }\n'


def use(rmgr, name):
    assert (PEERS / name).is_dir(), f"{name} is not installed; tests/clients/run installs it"
    rmgr.env["PATH"] = f"{PEERS / name}/bin:{rmgr.env['PATH']}"


@pytest.mark.parametrize("version", ["openmpi4", "openmpi5"])
@pytest.mark.parametrize("cpus, options", [(1, []), (2, []), (2, ["--map-by", "slot:PE=2"])])
def test_open_mpi_leaves_a_rank_free_to_move(rmgr, version, cpus, options):
    use(rmgr, version)
    report = ["grep", "Cpus_allowed_list", "/proc/self/status"]
    mpirun = ["mpirun", "--allow-run-as-root", "-np", 1, *options]
    bound = rmgr("run", "-c", cpus, *mpirun, *report).out
    assert options or bound == rmgr("run", "-c", cpus, *report).out


def test_pools_have_one_worker_for_one_cpu(rmgr):
    use(rmgr, "runtimes")
    (rmgr.work / "main.go").write_text(GO)
    assert rmgr("run", "python", "-c", PYTHON).out == "1 1 1 1\n"
    assert rmgr("run", "Rscript", "-e", R).out == "1 1 1"
    assert rmgr("run", "go", "run", "main.go").err == "1\n"

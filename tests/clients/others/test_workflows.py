"""Clients that poll too slowly for CI. tests/clients/run runs them."""

import gzip
import re

import pytest
from harness import REPOSITORY, wait_until

pytestmark = pytest.mark.slow

SNAKEFILE = """
rule total:
    input: expand("{n}.square", n=range(1, 4))
    output: "total"
    shell: "awk '{{ s += $1 }} END {{ print s }}' {input} > {output}"
rule square:
    output: "{n}.square"
    threads: 2
    shell: "echo $(({wildcards.n} ** 2 * RM_CPUS)) > {output}"
"""


@pytest.mark.parametrize(
    "way",
    [
        ["--slurm"],
        ["--cluster", "sbatch --parsable -c {threads}", "--cluster-cancel", "scancel"],
        ["--cluster-sync", "qsub -sync y -cwd -V -pe smp {threads}"],
    ],
    ids=["slurm", "sbatch", "qsub"],
)
def test_snakemake(host, way):
    host.write("Snakefile", SNAKEFILE)
    host.run("/usr/bin/snakemake", "--jobs", 4, "--cores", 4, *way, timeout=600)
    assert host.read("total") == "28\n"
    wait_until(lambda: not host("queue", "--json").json())
    assert [job["state"] for job in host("history", "--json").json()] == ["succeeded"] * 4


def test_the_guides_recipe_for_snakemake(host):
    recipe = (REPOSITORY / "docs/guide/recipes.md").read_text().partition("## Snakemake")[2]
    snakefile, command = re.findall(r"^```\w+\n(.*?)^```", recipe, re.M | re.S)
    host.write("Snakefile", snakefile)
    for sample in "ac":
        (host.work / f"{sample}.fastq.gz").write_bytes(gzip.compress(b"one\ntwo\n"))
    host.run("sh", "-c", command, timeout=600)
    assert host.read("a.lines") == host.read("c.lines") == "2\n"
    requests = [job["request"] for job in host("history", "--json").json()]
    assert [(r["cpus"], r["memory_bytes"]) for r in requests] == [(2, 1000 << 20)] * 2


SUBMITIT = """
import os, pathlib, time, submitit

class Resumable(submitit.helpers.Checkpointable):
    def __call__(self):
        if not os.environ.get("SLURM_RESTART_COUNT"):
            pathlib.Path("started").touch()
            time.sleep(600)
        return "resumed"

executor = submitit.AutoExecutor("logs")
executor.update_parameters(cpus_per_task=2, mem_gb=1, slurm_partition="theirs")
print(executor.cluster, sum(job.result() for job in executor.map_array(pow, range(5), [2] * 5)))
failing = executor.submit(int, "x")
print("ValueError" in str(failing.exception()))
job = executor.submit(Resumable())
while not os.path.exists("started"):
    time.sleep(0.1)
job._interrupt()
print(job.result())
executor.update_parameters(cpus_per_task=1, tasks_per_node=2)
print(*executor.submit(lambda: submitit.JobEnvironment().global_rank).results())
"""


def test_submitit(host):
    host.write("main.py", SUBMITIT)
    said = host.run("python", "main.py", timeout=600).out
    assert said.splitlines() == ["slurm 30", "True", "resumed", "0 1"]


PARSL = """
import parsl
from parsl import launchers, providers

@parsl.python_app
def square(x):
    import os
    return x * x * ("RM_JOB_ID" in os.environ)

provider = providers.{}, init_blocks=1, worker_init="export PATH={}")
executor = parsl.HighThroughputExecutor(
    provider=provider, max_workers_per_node=1, address="10.0.0.1"
)
with parsl.load(parsl.Config(executors=[executor])):
    print(sum(future.result() for future in [square(x) for x in range(21)]))
"""


@pytest.mark.parametrize(
    "provider",
    [
        "SlurmProvider(launcher=launchers.SrunLauncher()",
        "GridEngineProvider(queue='theirs'",
        "CondorProvider(cores_per_slot=2",
    ],
    ids=["slurm", "gridengine", "htcondor"],
)
def test_parsl(host, provider):
    host.write("main.py", PARSL.format(provider, host.env["PATH"]))
    assert host.run("python", "main.py", timeout=300).out == "2870\n"
    wait_until(lambda: not host("queue", "--json").json())


BATCHTOOLS = """
library(batchtools)
registry <- makeRegistry("registry")
registry$cluster.functions <- {}
batchMap(function(x) if (x == 4) Sys.sleep(600) else x^2, 1:4)
submitJobs(resources = list(ncpus = 1, walltime = 600, memory = 512, queue = "theirs"))
stopifnot(waitForJobs(1:3, sleep = 1), identical(findOnSystem(4)$job.id, 4L), killJobs(4)$killed)
cat("total", reduceResults(`+`, 1:3))
"""


@pytest.mark.parametrize(
    "functions",
    ['makeClusterFunctionsSlurm("slurm-simple")', 'makeClusterFunctionsSGE("sge-simple")'],
)
def test_batchtools(host, functions):
    host.write("main.R", BATCHTOOLS.format(functions))
    assert host.run("Rscript", "main.R", timeout=300).out.endswith("total 14")
    assert host.wait_for(4)["state"] == "cancelled"

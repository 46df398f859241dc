"""The real clustermq. Its own backends cancel only when a worker is still busy at the end."""

import os

import pytest
from harness import REPOSITORY, wait_until

pytestmark = pytest.mark.slow

WORKER = """CMQ_AUTH={{ auth }} R --no-save -e 'clustermq:::worker("{{ master }}")'\n"""
OCS = """#$ -N {{ job_name }} -j y -o /dev/null -cwd -V -terse
#$ -t 1-{{ n_jobs }}
#$ -pe mytestpe {{ cores }}
#$ -bunit T -bamount 1
#$ -l mem_free=$(( 1024 * 1024 * {{ memory }} )),h_rt=3600,q=all.q
"""
GCS = OCS + "#$ -bstrategy packed -btype slot -binstance set -ac application=clustermq\n"
SIZE = "cores = 2, memory = 2096"


MAIN = """{setup}
Q <- function(f, n, ...) clustermq::Q(f, x = 1:20, ..., rettype = "numeric", {workers})
cat(sum(Q(function(x) x^2 * as.integer(Sys.getenv("RM_CPUS")), {at_once})))
interrupting <- function(x, master) {{ if (x == 1) tools::pskill(master, 2); Sys.sleep(600) }}
tryCatch(Q(interrupting, 20, const = list(master = Sys.getpid())),
         error = invisible, interrupt = invisible) -> stopped
"""


def compute(host, setup, workers, at_once=2, cpus=2):
    host.write("main.R", MAIN.format(setup=setup, workers=workers, at_once=at_once))
    assert host.run("Rscript", "main.R", timeout=200).out == str(cpus * 2870)
    # It does not wait for its own scancel or qdel.
    wait_until(lambda: not host("queue", "--json").json())
    jobs = sorted(host("history", "--json").json(), key=lambda job: job["id"])
    assert len(jobs) == 2 and jobs[1]["tasks"]["cancelled"] > 1
    return jobs[0]


@pytest.mark.parametrize("backend, dialect", [("slurm", "slurm"), ("sge", "gridengine")])
def test_its_own_templates(host, backend, dialect):
    setup = f'options(clustermq.scheduler = "{backend}")'
    assert compute(host, setup, f"n_jobs = n, template = list({SIZE})")["dialect"] == dialect


@pytest.mark.parametrize("template", [OCS, GCS], ids=["ocs", "gcs"])
def test_templates_that_bind(host, template):
    host.write_config('[limits]\ngrace = "1s"\n')
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("two workers need two CPUs to be bound to")
    host.write("bound.tmpl", template + WORKER)
    setup = 'options(clustermq.scheduler = "sge", clustermq.template = "bound.tmpl")'
    job = compute(host, setup, "n_jobs = n, template = list(cores = 1, memory = 512)", cpus=1)
    assert job["request"]["memory_bytes"] == 512 * 2**20 and job["request"]["bind"] == "thread"


def test_our_backend_for_htcondor_always_removes_what_is_queued(host):
    setup = f'source("{REPOSITORY}/bindings/clustermq/htcondor.R", chdir = TRUE)'
    job = compute(host, setup, f"workers = htcondor_workers(n, {SIZE})", at_once=20)
    assert job["dialect"] == "htcondor" and job["tasks"]["cancelled"] > 0

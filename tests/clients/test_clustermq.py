"""The real clustermq, asking for more workers than can run, so that some are still queued."""

import pytest
from harness import REPOSITORY, wait_until

pytestmark = pytest.mark.slow

WORKER = """CMQ_AUTH={{ auth }} R --no-save --no-restore -e 'clustermq:::worker("{{ master }}")'\n"""
OCS = """#$ -N {{ job_name }} -j y -o /dev/null -cwd -V -terse
#$ -t 1-{{ n_jobs }}
#$ -pe mytestpe {{ cores }}
#$ -bunit T -bamount 1
#$ -l mem_free=$(( 1024 * 1024 * {{ memory }} )),h_rt=3600,q=all.q
"""
GCS = OCS + "#$ -bstrategy packed -btype slot -binstance set -ac application=clustermq\n"
SIZE = "cores = 2, memory = 4096"


def compute(host, setup, workers):
    host.write(
        "main.R",
        f"""{setup}
        found <- clustermq::Q(function(x) x^2 * as.integer(Sys.getenv("RM_CPUS")), x = 1:20,
                              rettype = "numeric", timeout = 100, {workers})
        cat(sum(found))""",
    )
    assert host.run("Rscript", "main.R", timeout=200).out == str(2 * 2870)
    assert not [job for job in host("queue", "--json").json() if job["tasks"]["pending"]]
    wait_until(lambda: not host("queue", "--json").json())
    [job] = host("history", "--json").json()
    assert job["tasks"]["total"] == 40 and job["tasks"]["cancelled"] > 0
    return job


@pytest.mark.parametrize("backend, dialect", [("slurm", "slurm"), ("sge", "gridengine")])
def test_its_own_templates(host, backend, dialect):
    setup = f'options(clustermq.scheduler = "{backend}")'
    assert compute(host, setup, f"n_jobs = 40, template = list({SIZE})")["dialect"] == dialect


@pytest.mark.parametrize("template", [OCS, GCS], ids=["ocs", "gcs"])
def test_templates_that_bind(host, template):
    host.write_config("")
    host.write("bound.tmpl", template + WORKER)
    setup = 'options(clustermq.scheduler = "sge", clustermq.template = "bound.tmpl")'
    job = compute(host, setup, "n_jobs = 40, template = list(cores = 2, memory = 256)")
    assert job["request"]["memory_bytes"] == 512 * 2**20 and job["request"]["bind"] == "thread"


def test_our_backend_for_htcondor(host):
    setup = f'source("{REPOSITORY}/bindings/clustermq/htcondor.R", chdir = TRUE)'
    assert compute(host, setup, f"workers = htcondor_workers(40, {SIZE})")["dialect"] == "htcondor"

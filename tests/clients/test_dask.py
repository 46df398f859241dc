import pytest
from harness import wait_until

pytestmark = pytest.mark.slow

MAIN = """
import os, dask_jobqueue, distributed
with dask_jobqueue.{}(cores=2, processes=1, memory="1GiB", {}) as cluster:
    cluster.scale(jobs=1)
    with distributed.Client(cluster) as client:
        print(client.submit(sum, client.map(lambda x: x * x, range(21))).result(timeout=150))
        print(client.submit(lambda: os.environ["RM_CPUS"]).result())
"""


@pytest.mark.parametrize(
    "cluster, options",
    [
        ("SLURMCluster", "queue='theirs'"),
        ("SGECluster", "job_extra_directives=['-pe smp 2'], resource_spec='mem_free=512M'"),
        ("HTCondorCluster", "disk='1GB', log_directory='logs'"),
    ],
)
def test_a_worker_computes_and_is_cancelled(host, cluster, options):
    host.write("main.py", MAIN.format(cluster, options))
    assert host.run("python", "main.py", timeout=200).out.split() == ["2870", "2"]
    wait_until(lambda: not host("queue", "--json").json())
    assert host.show(1)["request"]["memory_bytes"] == 2**30

"""The copy of a job's script travels with the job, so the node needs no sight of the file."""

import pytest


@pytest.mark.parametrize("shares_disk", [True, False])
def test_a_node_runs_the_submitted_text(pool, shares_disk):
    pool.start()
    host = pool.host("ash")
    (host if shares_disk else host.share_nothing()).join()
    head = pool.head
    jobs = []
    for command in (["./job.sh"], ["bash", "job.sh"]):
        script = head.write_script("job.sh", f"echo {len(jobs)} $0 $RM_NODE | tee result")
        options = [] if shares_disk else ["--fetch", "result"]
        jobs.append(head.submit("--hold", *options, *command))
    script.unlink()
    head("release", *jobs)
    head("wait", *jobs)
    assert [head.logs(job) for job in jobs] == ["0 ./job.sh ash\n", "1 job.sh ash\n"]

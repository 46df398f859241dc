"""Through the protocol, a retry brings the environment for a job whose own was erased."""

from protocol_client import Lines


def test_a_retry_needs_an_environment_and_reads_the_script_when_it_starts(rmgr):
    rmgr.write_script("job.sh", "echo old $TOKEN")
    job = rmgr.submit("--wait", "./job.sh", env={"TOKEN": "first"})
    rmgr.write_script("job.sh", "echo new $TOKEN")
    with Lines(rmgr) as call:
        (refusal,) = call("retry", ids=[job], state="succeeded")["refusals"]
        assert "'environment'" in refusal
        call("retry", ids=[job], state="succeeded", environment={"TOKEN": "second"})
    rmgr("wait", job)
    assert rmgr.logs(job) == "new second\n"

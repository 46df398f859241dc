"""On a shared instance the job's own user copies its logs and looks at what it leaves behind."""


def test_logs_are_kept_whole_or_cut_in_the_middle(lab):
    lab.start(limits='log_size = "100K"')
    job = lab.owner.submit("--wait", "sh", "-c", "echo first; echo warn > /dev/stderr; echo last")
    assert lab.owner.logs(job) == "first\nwarn\nlast\n"
    job = lab.owner.submit("--wait", "seq", 500_000)
    log = lab.owner.logs(job)
    assert log.startswith("1\n2\n") and log.endswith("\n500000\n") and len(log) <= 100 << 10
    assert "size limit" in lab.owner.show(job)["detail"]


def test_readers_finish_and_helpers_are_ended(lab):
    lab.start()
    line = "exec > >(cat > /dev/null; sleep 1; echo late >&2); sleep 1000 & sleep 1"
    job = lab.owner.submit("--wait", "bash", "-c", line)
    assert lab.owner.logs(job) == "late\n"
    assert "'sleep 1000'" in lab.owner.show(job)["detail"]
    assert "sleep" not in (lab.other.show(job)["detail"] or "")

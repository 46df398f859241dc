"""A job's output reaches its log whole, or the job's record says that it did not."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from harness import wait_until
from job_probes import until_exists

THREE_LINES = "echo first; echo warn > /dev/stderr; echo more | tee /dev/stdout; echo last"
GAP = re.compile(r"\n\[rmgr: (\d+) bytes of output are left out here.*\]\n")


def numbers(last):
    return "".join(f"{number}\n" for number in range(1, last + 1))


def assert_cut_from(log, whole):
    start, left_out, end = GAP.split(log)
    assert start and end and whole.startswith(start) and whole.endswith("\n" + end)
    assert len(start) + int(left_out) + len(end) == len(whole)


@pytest.fixture
def small_disk(rmgr):
    folder = rmgr.work / "small"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=16m,mode=0700", "none", folder]
    if os.geteuid() != 0 or subprocess.run(mount, capture_output=True).returncode != 0:
        pytest.skip("only root can mount a small disk")
    yield folder
    rmgr("stop", "--cancel", code=None)
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.parametrize("options", [[], ["-o", "out"]])
def test_a_job_cannot_empty_its_log(rmgr, options):
    job = rmgr.submit("--wait", *options, "sh", "-c", THREE_LINES)
    assert rmgr.logs(job) == "first\nwarn\nmore\nmore\nlast\n"


def test_nor_its_log_of_errors(rmgr):
    rmgr.submit("--wait", "-e", "err", "sh", "-c", "echo a >&2; echo b > /dev/stderr")
    assert (rmgr.work / "err").read_text() == "a\nb\n"


def test_a_default_log_keeps_its_start_and_its_end(rmgr):
    rmgr("config", "set", "limits.log_size", "100K")
    job = rmgr.submit("--wait", "seq", 500_000)
    record, printed = rmgr.show(job), rmgr("logs", job)
    assert Path(record["output"]).stat().st_size <= 100 << 10
    assert_cut_from(printed.out, numbers(500_000))
    assert "size limit" in record["detail"] and "limits.log_size" in printed.err
    rmgr.submit("--wait", "-o", "named", "seq", 500_000)
    assert (rmgr.work / "named").stat().st_size == len(numbers(500_000))


def test_a_follower_keeps_its_place_when_the_log_is_cut(rmgr):
    rmgr("config", "set", "limits.log_size", "100K")
    job = rmgr.submit("--shell", f"seq 15000; {until_exists('go')}; seq 15001 20000")
    with open(rmgr.work / "seen", "w") as seen:
        follower = rmgr.popen("logs", "-f", job, stdout=seen)
    wait_until(lambda: (rmgr.work / "seen").read_text().endswith("\n15000\n"))
    (rmgr.work / "go").touch()
    assert rmgr.finish(follower).err == ""
    assert (rmgr.work / "seen").read_text().split() == numbers(20_000).split()
    assert GAP.search(rmgr.logs(job))


def test_endless_output_does_not_fill_a_small_disk(rmgr, small_disk):
    rmgr.env["RM_HOME"] = str(small_disk)
    job = rmgr.submit("--wait", "--shell", "yes | head -c 60M; echo end")
    assert rmgr.logs(job).endswith("y\nend\n")
    assert rmgr.status()["storage_problem"] is None
    assert rmgr.logs(rmgr.submit("--wait", "echo", "next")) == "next\n"


def test_a_job_waits_while_its_default_log_has_no_room(rmgr, small_disk):
    rmgr.env["RM_HOME"] = str(small_disk)
    job = rmgr.submit("--shell", f"touch on; {until_exists('go')}; seq 100000")
    wait_until((rmgr.work / "on").exists)
    rmgr.execute(["sh", "-c", "cat /dev/zero > small/filler"], code=1)
    (rmgr.work / "go").touch()
    wait_until(lambda: "No space left" in (rmgr.show(job)["detail"] or ""))
    (small_disk / "filler").unlink()
    assert rmgr.wait_for(job)["state"] == "succeeded"
    assert rmgr.logs(job).split() == numbers(100_000).split()


def test_a_full_disk_is_named_as_the_cause(rmgr, small_disk):
    job = rmgr.wait_for(rmgr.submit("-C", small_disk, "--shell", "cat /dev/zero > big 2>&-"))
    assert (job["reason"], job["detail"]) == ("exit", f"the disk that holds {small_disk} is full")
    # This one ignores that its output was lost.
    job = rmgr.wait_for(rmgr.submit("-o", small_disk / "out", "sh", "-c", "echo result; true"))
    assert (job["state"], job["reason"]) == ("failed", "incomplete")
    assert "No space left on device" in job["detail"]


@pytest.mark.parametrize("array", [[], ["--array", "1"]])
def test_each_attempt_starts_a_named_log_anew(rmgr, array):
    line = 'echo "row $RM_ATTEMPT"; echo "error $RM_ATTEMPT" >&2; [ $RM_ATTEMPT = 3 ]'
    retries = ("--retries", 1, "--retry-delay", "0s")
    job = rmgr.submit(*array, *retries, "-o", "rows.tsv", "-e", "err", "--shell", line)
    rmgr("wait", job, code=1)
    assert (rmgr.work / "rows.tsv").read_text() == "row 2\n"
    rmgr("retry", job)
    rmgr("wait", job)
    assert (rmgr.work / "rows.tsv").read_text() == "row 3\n"
    assert sorted(path.name for path in rmgr.work.iterdir()) == ["err", "rows.tsv"]
    for number in (1, 2, 3):
        assert rmgr("logs", "--attempt", number, job).out == f"row {number}\n"
        assert rmgr("logs", "--attempt", number, "-e", job).out == f"error {number}\n"
    rmgr("prune", job)
    assert not [path for path in (rmgr.home / "logs").glob("0/**/*") if path.is_file()]


def test_a_follower_goes_on_into_the_next_attempt_of_a_named_log(rmgr):
    line = f'echo "row $RM_ATTEMPT"; {until_exists("go")}; [ $RM_ATTEMPT = 2 ]'
    job = rmgr.submit("--retries", 1, "-o", "rows.tsv", "--shell", line)
    follower = rmgr.popen("logs", "-f", job)
    assert os.read(follower.stdout.fileno(), 100) == b"row 1\n"
    (rmgr.work / "go").touch()
    assert rmgr.finish(follower).out == "row 2\n"


def test_a_script_that_reads_its_own_log_finds_every_line_there(rmgr):
    rmgr.write_script("job.sh", "echo first; read line < rows.txt; echo \"got $line\"\n")
    job = rmgr.submit("--wait", "-o", "rows.txt", "./job.sh")
    assert rmgr.logs(job) == "first\ngot first\n"


@pytest.mark.parametrize("directive", ["#RM -o", "#SBATCH -o"])
def test_a_script_cannot_empty_the_log_that_it_names(rmgr, directive):
    rmgr.write_script("job.sh", f"{directive} p.log\n{THREE_LINES}\n")
    rmgr.submit("--wait", "./job.sh")
    assert (rmgr.work / "p.log").read_text() == "first\nwarn\nmore\nmore\nlast\n"


def test_perls_output_is_in_the_log_as_it_is_printed(rmgr):
    job = rmgr.submit("perl", "-we", r'print "loss\n"; sleep 1000')
    wait_until(lambda: rmgr.logs(job) == "loss\n")


def test_a_slow_reader_gets_lines_in_order_and_is_told_of_each_gap(rmgr):
    rmgr("config", "set", "limits.log_size", "2M")
    line = f"seq 1000000 1200000; {until_exists('go')}; seq 1200001 3000000"
    job = rmgr.submit("--shell", line)
    wait_until(lambda: rmgr("logs", "-n", 1, job).out == "1200000\n")
    follower = rmgr.popen("logs", "-f", job)
    start = os.read(follower.stdout.fileno(), 8).decode()
    (rmgr.work / "go").touch()
    rmgr.wait_for(job)
    result = rmgr.finish(follower)
    before, _, after = GAP.split(start + result.out)
    whole = numbers(3_000_000).removeprefix(numbers(999_999))
    assert len(before) > 1 << 20 and whole.startswith(before) and whole.endswith("\n" + after)
    assert "is missing" in result.err

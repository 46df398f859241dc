"""Jobs on a machine that shares no disk with the one that they came from."""

import hashlib
import os
import random
import signal

import pexpect
import pytest
from harness import PATIENCE, kill, wait_until
from job_probes import executors, until_exists
from pools import crash_broker


@pytest.fixture
def host(pool):
    pool.start()
    return pool.host("ash").share_nothing().join()


@pytest.fixture
def head(pool, host):
    return pool.head


def tree(top):
    def facts(path):
        if path.is_symlink():
            return os.readlink(path)
        return path.stat().st_mode, path.is_file() and path.read_bytes()

    return {path.relative_to(top): facts(path) for path in top.rglob("*")}


def assert_whole(log, last, times=1):
    """By size and digest, because pytest would take minutes over a diff."""
    wanted = "".join(f"{number}\n" for number in range(1, last + 1)) * times
    assert (len(log), hash(log)) == (len(wanted), hash(wanted))


def test_folders_go_and_come_back_with_their_modes(head):
    head.write_script("tools/copy", "pwd; cp -a in out")
    source = head.work / "in"
    (source / "empty").mkdir(parents=True, mode=0o750)
    for name, mode in (("a b\n$(c)", 0o600), ("é", 0o755), (os.fsdecode(b"\xff"), 0o444)):
        (source / name).write_bytes(random.Random(mode).randbytes(300_000))
        (source / name).chmod(mode)
    (source / "link").symlink_to("é")
    scratch = head("run", "--send", "in", "--send", "tools/", "--fetch", "out", "tools/copy").out
    assert tree(head.work / "out") == tree(source)
    assert scratch.strip() != str(head.work) and not os.path.exists(scratch.strip())


def test_files_are_read_when_the_attempt_starts(head):
    (head.work / "in").write_text("early")
    job = head.submit("--hold", "--send", "in", "cat", "in")
    (head.work / "in").write_text("late")
    head("release", job)
    head("wait", job)
    assert head.logs(job) == "late"


def test_each_task_has_its_own_files(head):
    for task in range(1, 7):
        (head.work / f"in{task}").write_text(str(task * task))
    options = ["--array", "1-6", "--send", "in{task}", "--fetch", "out/{task}"]
    head("submit", "--wait", *options, "sh", "-c", "mkdir out; cat in* > out/$RM_TASK_ID")
    assert [(head.work / f"out/{task}").read_text() for task in (1, 3, 6)] == ["1", "9", "36"]


def test_a_job_fails_if_its_files_do_not_travel(head):
    (head.work / "in").touch()
    unsent = head.submit("--hold", "--send", "in", "true")
    (head.work / "in").unlink()
    head("release", unsent)
    unfetched = head.submit("--fetch", "out", "true")
    for job, words in ((unsent, "--send"), (unfetched, "--fetch")):
        record = head.wait_for(job)
        assert (record["state"], record["reason"]) == ("failed", "transfer")
        assert words in record["detail"]


def test_a_failed_job_keeps_its_reason_and_its_files(head):
    record = head.wait_for(head.submit("--fetch", "out", "sh", "-c", "echo half > out; exit 3"))
    assert (record["exit_code"], (head.work / "out").read_text()) == (3, "half\n")


def test_nothing_is_written_outside_the_target(head):
    assert "leads out" in head("submit", "--fetch", "../out", "true", code=2).err
    outside = head.folder / "outside"
    outside.mkdir()
    head("run", "--fetch", "out", "sh", "-c", f"mkdir out; ln -s {outside} out/trap", code=None)
    head("run", "--fetch", "out", "sh", "-c", "mkdir -p out/trap; touch out/trap/x", code=None)
    assert list(outside.iterdir()) == []


@pytest.mark.parametrize("victim", ["res/state", "res/log", "res"])
def test_a_link_cannot_come_back_where_it_would_be_followed(head, victim):
    head.write_script("res/state", "")
    options = ["--send", "res/state", "--fetch", "res", "--output", "res/log"]
    script = f"mkdir res2; ln -s /etc res2/link; mv res old; mv res2 res; mv res/link {victim}"
    if victim == "res":
        options[3], script = ".", "mv res old; ln -s /etc res"
    record = head.wait_for(head.submit(*options, "sh", "-c", script))
    assert record["reason"] == "transfer" and "was fetched as a link" in record["detail"]
    assert not (head.work / victim).is_symlink()


def test_an_old_log_does_not_come_back_over_the_new(head):
    (head.work / "log").write_text("old\n")
    head("submit", "--wait", "--send", ".", "--fetch", ".", "--output", "log", "echo", "new")
    assert (head.work / "log").read_text() == "new\n"


def test_a_log_that_somebody_adds_to_loses_nothing(head, host):
    job = head.submit("--output", "log", "sh", "-c", f"echo one; {until_exists('go')}; echo two")
    log = head.work / "log"
    wait_until(lambda: log.exists() and log.read_text())
    wait_until(lambda: not any("courier" in words for words in head.processes().values()))
    log.write_text("one\nnote\n")
    host.machine.path(head.work / "go").touch()
    head("wait", job)
    assert log.read_text() == "one\nnote\ntwo\n"


def test_a_job_succeeds_only_once_its_files_are_back(head, host):
    script = f"{until_exists(host.folder / 'go')}; echo kept > out; touch {host.folder}/ended"
    job = head.submit("--fetch", "out", "sh", "-c", script)
    wait_until(lambda: any("ended" in words for words in host.processes().values()))
    host.stop()
    (host.folder / "go").touch()
    wait_until((host.folder / "ended").exists)
    assert head.show(job)["state"] == "running"
    host.join()
    assert head.wait_for(job)["state"] == "succeeded"
    assert (head.work / "out").read_text() == "kept\n"


def test_a_large_file_survives_a_crash_of_the_broker(head):
    content = random.Random(1).randbytes(1 << 20) * 200
    (head.work / "in").write_bytes(content)
    job = head.submit("--send", "in", "--fetch", "out", "mv", "in", "out")
    wait_until(lambda: any("courier" in words for words in head.processes().values()))
    crash_broker(head)
    assert head.wait_for(job)["state"] == "succeeded"
    assert hashlib.md5((head.work / "out").read_bytes()).digest() == hashlib.md5(content).digest()


def test_logs_come_home_while_the_job_runs(head, host):
    job = head.submit("sh", "-c", f"echo one; {until_exists('go')}; echo two >&2; exit 3")
    follower = head.popen("logs", "-f", job)
    assert follower.stdout.readline() == b"one\n"
    host.machine.path(head.work / "go").touch()
    assert head.finish(follower, code=None).out == "two\n"
    assert "two" in head("show", job).out
    assert list(host.machine.path(head.home).iterdir()) == []


def test_named_logs_and_input_travel_too(head):
    (head.work / "in").write_text("text\n")
    options = ["--input", "in", "--output", "logs/out", "--error", "err"]
    (head.work / "logs").mkdir()
    head("submit", "--wait", *options, "sh", "-c", "cat; echo oh >&2")
    assert [(head.work / name).read_text() for name in ("logs/out", "err")] == ["text\n", "oh\n"]


def test_a_log_loses_and_repeats_nothing_across_outages(head, host):
    script = "for part in 1 2 3; do seq 300000; touch did$part; %s; done" % until_exists("go$part")
    job = head.submit("sh", "-c", script)
    there = host.machine.path(head.work)
    wait_until((there / "did1").exists)
    host.stop(signal.SIGKILL)
    (there / "go1").touch()
    wait_until((there / "did2").exists)
    host.join()
    (there / "go2").touch()
    crash_broker(head)
    (there / "go3").touch()
    head("wait", job)
    assert_whole(head.logs(job), 300_000, times=3)


def test_a_log_keeps_its_beginning_if_later_bytes_reach_a_new_transfer_agent_first(head, host):
    there, own_worker = host.machine.path(head.work), head.worker_pid()
    kill(own_worker, signal.SIGSTOP)  # so that no transfer agent starts
    job = head.submit("sh", "-c", f"echo a; touch a; {until_exists('go')}; echo b; touch b")
    wait_until((there / "a").exists)
    head.show(job)  # its answer comes behind those bytes
    kill(host.worker.pid, signal.SIGSTOP)
    (there / "go").touch()
    wait_until((there / "b").exists)
    kill(own_worker, signal.SIGCONT)
    wait_until(lambda: any("role=courier" in line for line in head.processes().values()))
    for _ in range(5):
        head.status()
    kill(host.worker.pid, signal.SIGCONT)
    head("wait", job)
    assert head.logs(job) == "a\nb\n"


def test_run_carries_input_output_and_a_terminal(head):
    result = head("run", "sh", "-c", "tac; hostname >&2; exit 4", input="1\n2\n", code=4)
    assert (result.out, result.err) == ("2\n1\n", "ash\n")
    options = dict(env=head.environment(), cwd=head.work, timeout=PATIENCE, encoding="utf-8")
    with pexpect.spawn(str(head.binary), ["run", "bash"], dimensions=(31, 97), **options) as shell:
        shell.sendline("echo $(hostname) $(stty size); exit")
        shell.expect("ash 31 97")
        shell.expect(pexpect.EOF)


def test_a_missing_directory_says_what_to_do(head):
    (head.work / "here").mkdir()
    detail = head.wait_for(head.submit("true", cwd=head.work / "here"))["detail"]
    assert "ash does not share it, so use --send" in detail


def test_a_job_from_a_third_machine_uses_that_machines_files(pool, head):
    token = head("token", "create", "--trusted").out
    desk = pool.host("desk", cpus=0).share_nothing().join(token=token)
    desk.machine.path(head.work / "in").write_text("from the desk\n")
    desk.ask("submit", "--wait", "--send", "in", "--fetch", "out", "sh", "-c", "tee out < in")
    assert desk.machine.path(head.work / "out").read_text() == "from the desk\n"
    assert desk.ask("logs", 1).out == head.logs(1) == "from the desk\n"
    assert list(head.work.iterdir()) == []


def test_where_the_directory_is_shared_nothing_is_copied(pool):
    head = pool.start()
    pool.host("ash").join()
    line = "pwd; readlink /proc/$PPID/fd/* | grep /lo[g]$"  # its executor has the file itself open
    head("submit", "--wait", "--output", "log", "sh", "-c", line)
    assert (head.work / "log").read_text() == f"{head.work}\n{head.work}/log\n"


def test_only_what_the_job_touched_comes_back(head):
    for name in ("mine", "same-size", "moved/inner"):
        (head.work / name).parent.mkdir(exist_ok=True)
        (head.work / name).write_text("old")
    script = "printf new > same-size; mv moved there; echo up; sleep 1"
    job = head.submit("--send", ".", "--fetch", ".", "sh", "-c", script)
    wait_until(lambda: head.logs(job) == "up\n")
    (head.work / "mine").write_text("edited")
    head("wait", job)
    texts = [(head.work / name).read_text() for name in ("mine", "same-size", "there/inner")]
    assert texts == ["edited", "new", "old"] and not (head.work / ".rmgr-sent").exists()


def test_a_fetch_that_cannot_work_is_refused_at_once(head):
    (head.work / "link").symlink_to(head.folder)
    assert "wildcard" in head("submit", "--fetch", "*.txt", "true", code=2).err
    assert "through the link" in head("submit", "--fetch", "link/out", "true", code=2).err


def test_a_log_with_no_room_waits_and_holds_up_no_other(head):
    log = head.work / "log"
    log.symlink_to("/dev/full")
    stuck = head.submit("-o", log, "echo", "kept")
    wait_until(lambda: "or has a full disk" in head("why", stuck).out)
    other = head.submit("echo", "passed")
    head("wait", other)
    assert head.logs(other) == "passed\n"
    log.unlink()
    head("wait", stuck)
    assert log.read_text() == "kept\n"


def test_a_job_whose_log_dies_with_its_executor_has_not_succeeded(head, host):
    log = head.work / "log"
    log.symlink_to("/dev/full")
    job = head.submit("-o", log, "echo", "the result")
    wait_until(lambda: "or has a full disk" in head("why", job).out)
    for pid in executors(host):
        kill(pid)
    record = head.wait_for(job)
    assert (record["state"], record["reason"]) == ("failed", "lost") and "log" in record["detail"]


def test_logs_answers_while_the_node_is_away(head, host):
    job = head.submit("sleep", 600)
    head.wait_for(job, "running")
    host.stop()
    assert head.logs(job) == ""
    host.join()


def test_the_umask_is_the_submitters_on_a_worker_too(pool):
    before = os.umask(0o077)
    try:
        head = pool.start()
        pool.host("ash").join()
    finally:
        os.umask(before)
    head("submit", "--wait", "touch", "made", umask=0o002)
    assert head.show(1)["nodes"] == ["ash"]
    assert (head.work / "made").stat().st_mode & 0o777 == 0o664


def test_a_returned_log_is_held_to_its_size_and_a_named_one_starts_anew(head):
    head("config", "set", "limits.log_size", "100K")
    log = head.logs(head.submit("--wait", "-C", "/", "seq", 500_000))
    assert log.startswith("1\n2\n") and log.endswith("\n500000\n") and len(log) <= 100 << 10
    line = 'echo "row $RM_ATTEMPT"; [ $RM_ATTEMPT = 2 ]'
    rows = head.work / "rows"
    job = head.submit("--wait", "-C", "/", "--retries", 1, "-o", rows, "--shell", line)
    assert (rows.read_text(), head("logs", "--attempt", 1, job).out) == ("row 2\n", "row 1\n")

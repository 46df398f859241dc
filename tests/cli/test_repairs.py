"""--retries, retry, edit and --mem auto."""

import signal
from datetime import datetime
from pathlib import Path

import pytest
from everyday import assert_refusal, finished_job, let_go, start_job
from harness import kill, wait_until
from job_probes import executors, require

MIB = 1 << 20


def take(size):
    return f"dd if=/dev/zero of=/dev/null bs={size} count=1 status=none"


def ran(rmgr):
    return (rmgr.work / "ran").read_text().split()


def memory_of(rmgr, job):
    return rmgr.show(job)["request"]["memory_bytes"]


def seconds(text):
    return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()


def test_retries_back_off_and_keep_each_log(rmgr):
    options = ["--retries", 2, "--retry-delay", "100ms"]
    job = rmgr.wait_for(rmgr.submit(*options, "--shell", "echo try $RM_ATTEMPT; exit 3"))
    assert (job["state"], job["exit_code"], job["attempt"]) == ("failed", 3, 3)
    attempts = job["attempts"]
    assert [Path(a["output"]).read_text() for a in attempts] == ["try 1\n", "try 2\n", "try 3\n"]
    for before, after, least in zip(attempts, attempts[1:], [0.095, 0.195]):
        assert seconds(after["started_at"]) - seconds(before["ended_at"]) >= least


def test_a_child_waits_for_the_last_attempt(rmgr):
    line = "echo $RM_ATTEMPT; [ $RM_ATTEMPT = 2 ]"
    parent = rmgr.submit("--retries", 5, "--retry-delay", "1ms", "-o", "log", "--shell", line)
    rmgr.submit("--wait", "--after", parent, "true")
    assert (rmgr.work / "log").read_text() == "2\n"


def test_a_lost_attempt_is_retried(rmgr):
    job = start_job(rmgr, "--retries", 1, "--retry-delay", "1ms")
    for pid in executors(rmgr):
        kill(pid)
    wait_until(lambda: rmgr.show(job)["attempt"] == 2)
    let_go(rmgr)
    assert [attempt["reason"] for attempt in rmgr.wait_for(job)["attempts"]] == ["lost", None]


def test_retry_runs_only_what_failed_and_brings_back_what_was_skipped(rmgr):
    line = "echo {task} >> ran; [ {task} != 2 -o -e mended ]"
    first = rmgr.submit("--array", "1-3", "--shell", line)
    second = rmgr.submit("--after-each", first, "--shell", "echo next{task} >> ran")
    report = rmgr.submit("--after", second, "--shell", "echo report >> ran")
    rmgr("wait", first, second, report, code=1)
    assert_refusal(rmgr("retry", report, code=1), "which retries this one too")
    (rmgr.work / "ran").unlink()
    (rmgr.work / "mended").touch()
    rmgr("retry", first)
    rmgr("wait", first, second, report)
    assert ran(rmgr) == ["2", "next2", "report"]
    assert_refusal(rmgr("retry", first, code=1), "succeeded")


def test_cancelled_tasks_run_again_if_named_or_if_none_failed(rmgr):
    line = "echo {task} >> ran; [ {task}$RM_ATTEMPT != 11 ]"
    job = rmgr.submit("--hold", "--array", "1-3", "--shell", line)
    rmgr("cancel", f"{job}.2-3")
    rmgr("release", job)
    for target in (job, f"{job}.3", job):
        rmgr.wait_for(job)
        rmgr("retry", target)
    rmgr("wait", job)
    assert ran(rmgr) == ["1", "1", "3", "2"]


def test_retry_changes_the_job_first(rmgr):
    job = finished_job(rmgr, "--time", "1m", "false")
    rmgr("retry", job, "--mem", "80M", "--time", "+1m", "--", "printenv", "RM_MEMORY_BYTES")
    assert rmgr.wait_for(job)["request"]["time_limit_s"] == 120
    assert rmgr.logs(job) == f"{80 * MIB}\n"


def test_a_change_that_would_act_twice_is_not_repeated_blindly(rmgr):
    job = rmgr.submit("sleep", 600)
    rmgr.wait_for(job, "running")
    broker = rmgr.broker_pid()
    kill(broker, signal.SIGSTOP)
    client = rmgr.popen("signal", "TERM", job)
    wait_until(lambda: "poll" in Path(f"/proc/{client.pid}/wchan").read_text())
    kill(broker)
    assert_refusal(rmgr.finish(client, 3), "may or may not")
    assert rmgr.show(job)["state"] == "running"


def test_an_edited_job_keeps_its_place_and_all_else(rmgr):
    rmgr.write_config("[resources]\ncpus = 1\n")
    start_job(rmgr)
    jobs = [rmgr.submit("-t", "1h", "--shell", f"echo {name} >> ran") for name in "abcd"]
    rmgr.write_script("new.sh", 'echo "$1" >> ran')
    rmgr("edit", jobs[1], "--mem", "64M", "--name", "new", "--", "new.sh", "--b")
    rmgr("edit", jobs[3], "--priority", 1, "--shell", "echo D >> ran")
    kill(rmgr.broker_pid())
    job = rmgr.show(jobs[1])
    assert (job["name"], job["request"]["time_limit_s"]) == ("new", 3600)
    let_go(rmgr)
    rmgr("wait")
    assert ran(rmgr) == ["D", "a", "--b", "c"]


def test_time_is_added_to_each_job_s_own_limit(rmgr):
    running = start_job(rmgr, "--name", "x", "--time", "1h")
    held, unlimited = (rmgr.submit("--hold", "--name", "x", *t, "true") for t in (["-t", "2h"], []))
    rmgr("edit", "--name", "x", "--time", "+30m")
    limits = [rmgr.show(job)["request"]["time_limit_s"] for job in (running, held, unlimited)]
    assert limits == [5400, 9000, None]
    assert_refusal(rmgr("edit", unlimited, "--time", "+1m", code=1), "no time limit")
    assert_refusal(rmgr("edit", running, "--cpus", 2, code=1), "it has started")


def test_some_tasks_can_have_a_request_of_their_own(rmgr):
    job = rmgr.submit("--hold", "--array", "1-3", "-m", "auto", "true")
    rmgr("edit", job, "--mem", "70M")
    rmgr("edit", f"{job}.2-3", "--mem", "90M")
    assert [memory_of(rmgr, f"{job}.{task}") // MIB for task in (1, 2, 3)] == [70, 90, 90]
    assert not rmgr.show(job)["request"]["memory_auto"]
    assert_refusal(rmgr("edit", f"{job}.2", "--priority", 1, code=1), "edit the whole job")


def test_a_bad_edit_changes_nothing(rmgr):
    job = rmgr.submit("--hold", "--array", "1-2", "true")
    before = rmgr.show(job)
    assert_refusal(rmgr("edit", job, code=2), "no change")
    assert_refusal(rmgr("edit", "--mem", "1G", code=2), "which jobs")
    assert_refusal(rmgr("edit", job, "--cpus", 99999, "--name", "x", code=1), "99999")
    assert_refusal(rmgr("edit", job, "--", "./missing", code=1), "not found")
    assert_refusal(rmgr("edit", job, "--shell", "echo '{task}'", code=1), "single quotes")
    assert rmgr.show(job) == before


def test_automatic_memory_starts_from_the_cpus_share(new_rmgr):
    for memory, share in [("1G", 512 * MIB), ("64G", 2048 * MIB)]:
        rmgr = new_rmgr()
        rmgr.write_config(f'[resources]\ncpus = 4\nmemory = "{memory}"\n')
        assert memory_of(rmgr, rmgr.submit("--hold", "-c", 2, "-m", "auto", "true")) == share


def for_peak(peak):
    return max(-(-(peak + peak // 4) // (16 * MIB)) * 16 * MIB, 64 * MIB)


def test_automatic_memory_follows_the_last_five_successes(rmgr):
    require(rmgr, "memory")
    command = ["--shell", take("$SIZE")]

    def next_size(*options):
        return memory_of(rmgr, rmgr.submit("--hold", "-m", "auto", *options, *command))

    first_guess = next_size()
    large = rmgr.show(finished_job(rmgr, *command, env={"SIZE": "100M"}))
    for _ in range(5):
        assert next_size() == for_peak(large["usage"]["peak_memory_bytes"])
        finished_job(rmgr, *command, env={"SIZE": "1M"})
    assert next_size() == 64 * MIB
    assert next_size("-C", "/") == first_guess


def test_an_array_learns_from_its_first_success_and_then_only_grows(rmgr):
    require(rmgr, "memory")
    options = ["--grid", "size=70M,80M,1M,1M", "--max-running", 1, "-m", "auto"]
    line = "echo $RM_MEMORY_BYTES >> ran;" + take("{size}")
    job = rmgr.submit("--wait", *options, "--shell", line)
    sizes = [for_peak(rmgr.show(f"{job}.{n}")["usage"]["peak_memory_bytes"]) for n in (1, 2)]
    assert sizes[0] < sizes[1]
    assert [int(size) for size in ran(rmgr)[1:]] == [sizes[0], sizes[1], sizes[1]]


def test_automatic_memory_doubles_up_to_what_fits_without_using_retries(rmgr):
    rmgr.write_config('[resources]\ncpus = 5\nmemory = "160M"\n')
    require(rmgr, "memory")
    line = "echo $((RM_MEMORY_BYTES >> 20)) >> ran; exec " + take("200M")
    job = finished_job(rmgr, "-m", "auto", "--retries", 1, "--retry-delay", "1ms", "--shell", line)
    assert rmgr.show(job)["reason"] == "out_of_memory"
    assert ran(rmgr) == ["32", "64", "128", "160", "160"]


@pytest.mark.parametrize("verb", ["hold", "pause"])
def test_retry_does_not_let_go_what_was_held_when_it_was_skipped(rmgr, verb):
    parent = rmgr.submit("--hold", "test", "-e", "mended")
    child = rmgr.submit("--after", parent, "true")
    rmgr(verb, child)
    rmgr("release", parent)
    assert rmgr.wait_for(child)["state"] == "skipped"
    assert f"job {parent}" in rmgr("retry", child, code=1).err
    (rmgr.work / "mended").touch()
    rmgr("retry", parent)
    rmgr("wait", parent)
    assert rmgr.show(child)["state"] == "held"


def test_tasks_that_have_run_keep_their_command_in_the_history(rmgr):
    job = rmgr.submit("--hold", "--array", "1-2", "echo", "old", "{task}")
    rmgr("release", f"{job}.1")
    rmgr("wait", f"{job}.1")
    rmgr("edit", job, "--", "echo", "new", "{task}")
    rmgr("release", job)
    rmgr("wait", job)
    commands = [task["command"] for task in rmgr.show(f"{job}.1-2")]
    assert commands == [["echo", "old", "1"], ["echo", "new", "2"]]

    plain = finished_job(rmgr, "false")
    rmgr("retry", plain, "--", "true")
    assert [run["command"] for run in rmgr.wait_for(plain)["attempts"]] == [["false"], ["true"]]


def test_a_task_keeps_its_own_request_after_it_has_ended(rmgr):
    job = finished_job(rmgr, "--array", "1-2", "--mem", "64M", "false")
    for words in ([f"{job}.1", "--mem", "300M"], [f"{job}.1"], [job, "--mem", "100M"]):
        rmgr("retry", *words)
        rmgr.wait_for(job)
        assert rmgr.show(f"{job}.1")["request"]["memory_bytes"] != 64 * MIB
    granted = [run["memory_bytes"] // MIB for run in rmgr.show(f"{job}.1")["attempts"]]
    assert granted == [64, 300, 300, 100]


def test_mem_auto_learns_from_earlier_runs_also_those_of_run(rmgr):
    require(rmgr, "memory")
    command = ("--mem", "auto", "python3", "-c", "b'a' * (int(open('n').read()) << 20)")

    def next_size(**where):
        [job] = rmgr("submit", "--dry-run", "--json", *command, **where).json()
        return job["request"]["memory_bytes"] // MIB

    first = next_size()
    (rmgr.work / "n").write_text("1")
    rmgr("run", *command)
    assert (next_size(), next_size(cwd="/")) == (64, first)
    (rmgr.work / "n").write_text("80")
    assert "run it again" in rmgr("run", *command, code=137).err
    assert next_size() == 128
    rmgr("run", *command)


def test_the_logs_of_a_huge_array_are_those_of_its_tasks_that_started(rmgr):
    job = rmgr.submit("--hold", "--array", "1-100000000", "echo", "{task}")
    for task in (7, 99999999):
        rmgr("release", f"{job}.{task}")
        rmgr("wait", f"{job}.{task}")
    assert rmgr.logs(job) == "7\n99999999\n"


def test_after_each_gives_each_task_the_values_of_its_parent(rmgr):
    rows = "".join(f"s{n};a={n} é\n" for n in range(1, 301))
    table = ["--table", "-", "--grid", "size=1,2"]
    first = rmgr.submit("--hold", *table, "true", "{sample_id}", input="Sample ID;Path\n" + rows)
    second = rmgr.submit("--after-each", first, "true")
    third = rmgr("submit", "--after-each", second, "--shell", "echo {sample_id} {path} {size}")
    assert third.err == ""
    rmgr("release", f"{first}.600")
    task = f"{int(third.out)}.600"
    rmgr("wait", task)
    assert rmgr.logs(task) == "s300 a=300 é 2\n"


def test_after_each_passes_on_a_line_only_where_it_is_asked_for(rmgr):
    parent = rmgr.submit("--each", "-", "true", input=b"a b\n\xff\n")
    asks, other = (rmgr.submit("--after-each", parent, "echo", word) for word in ("<{}>", "{task}"))
    rmgr("wait")
    assert (rmgr("logs", asks).stdout, rmgr.logs(other)) == (b"<a b>\n<\xff>\n", "1\n2\n")


def test_after_each_passes_on_a_line_beside_a_grid(rmgr):
    parent = rmgr.submit("--each", "-", "--grid", "seed=1,2", "true", "{}", "{seed}", input="a\n")
    child = rmgr.submit("--after-each", parent, "echo", "{}", "{seed}")
    rmgr("wait", child)
    assert [rmgr.logs(f"{child}.{task}") for task in (1, 2)] == ["a 1\n", "a 2\n"]


def test_after_each_says_when_it_finds_no_such_column(rmgr):
    parent = rmgr.submit("--wait", "--grid", "size=1,2", "true", "{size}")
    child = ["submit", "--after-each", parent, "true"]
    assert "no such column" in rmgr(*child, "{rate}", code=2).err
    rmgr("prune", parent)
    assert "no such column" in rmgr(*child, "{size}", code=2).err

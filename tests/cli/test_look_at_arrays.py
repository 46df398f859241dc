"""Arrays and their tasks in queue, history, show, logs, events and prune."""

import csv
import io

import pytest
from everyday import Terminal, assert_refusal, await_file, finished_job, let_go, read_until, until
from harness import wait_until

ODD_ONES_FAIL = 'echo "task {task}"; [ $(($RM_TASK_ID % 2)) = 0 ] || { echo odd >&2; exit 3; }'


@pytest.fixture(autouse=True)
def two_cpus(rmgr):
    rmgr.write_config("[resources]\ncpus = 2\n")


def ids_listed(result):
    return [line.split()[0] for line in result.out.splitlines()[1:]]


def tasks_in(result):
    return [job["task"] for job in result.json()]


def rows_in(result):
    return list(csv.DictReader(io.StringIO(result.out, newline="")))


def test_an_array_is_one_row_with_its_counts(rmgr):
    job = rmgr.submit("--array", "1-5000000", "--hold", "true")
    rmgr("cancel", f"{job}.11-20")
    assert ids_listed(rmgr("queue")) == [str(job)]
    assert "4999990 held, 10 cancelled" in rmgr("queue").out
    (record,) = rmgr("queue", "--json").json()
    assert (record["task"], record["array"]) == (None, "1-5000000")
    assert record["tasks"]["held"] == 4999990


def test_an_array_sums_up_its_tasks(rmgr):
    job = finished_job(rmgr, "--array", "1-6", "--shell", ODD_ONES_FAIL)
    whole, tasks = rmgr.show(job), rmgr("history", "--tasks", "--json").json()
    assert (whole["state"], whole["reason"]) == ("failed", "exit")
    usage = [task["usage"] for task in tasks]
    assert whole["usage"]["cpu_s"] == pytest.approx(sum(each["cpu_s"] for each in usage))
    assert whole["usage"]["peak_memory_bytes"] == max(each["peak_memory_bytes"] for each in usage)
    assert "3 failed, 3 succeeded" in rmgr("history").out
    failures = rmgr("show", job).out.partition("Failures")[2]
    assert f"task {job}.1 " in failures and "odd" in failures
    assert f"same error in {job}.3, {job}.5" in failures


def test_ranges_and_states_pick_tasks(rmgr):
    job = rmgr.submit("--array", "1-6,10-30:10", "--hold", "--shell", ODD_ONES_FAIL)
    rmgr("release", f"{job}.1-6")
    rmgr("wait", f"{job}.1-6", code=1)
    rmgr("cancel", f"{job}.20")
    plain = finished_job(rmgr, "false")
    assert tasks_in(rmgr("queue", "--tasks", "--json")) == [10, 30]
    assert tasks_in(rmgr("history", "--json", f"{job}.5-25")) == [5, 6, 20]
    assert ids_listed(rmgr("queue", "--all", f"{job}.6-10")) == [f"{job}.6", f"{job}.10"]
    failed = rmgr("history", "--tasks", "--state", "failed")
    assert ids_listed(failed) == [f"{job}.1", f"{job}.3", f"{job}.5", str(plain)]
    assert ids_listed(rmgr("history", "--tasks", "-n", 3)) == [f"{job}.6", f"{job}.20", str(plain)]
    assert ids_listed(rmgr("history")) == [str(plain)]
    assert tasks_in(rmgr("show", "--json", f"{job}.2-3")) == [2, 3]
    assert_refusal(rmgr("show", f"{job}.7-9", code=1), "no task 7-9", "1-6")


def test_tasks_are_paged_in_every_form(rmgr):
    first, second = (rmgr.submit("--array", "2-1400:2", "--hold", "true") for _ in range(2))
    rmgr("cancel", "--all")
    everything = [f"{job}.{task}" for job in (first, second) for task in range(2, 1401, 2)]
    assert ids_listed(rmgr("history", "--tasks", "--all")) == everything
    assert ids_listed(rmgr("history", "--tasks", "-n", 900)) == everything[-900:]
    for jobs in (
        rmgr("history", "--tasks", "--json").json(),
        rows_in(rmgr("history", "--tasks", "--csv")),
    ):
        assert [f"{job['id']}.{job['task']}" for job in jobs] == everything


def test_a_task_shows_a_command_that_can_be_pasted(rmgr):
    (rmgr.work / "rows.csv").write_text("sample,size\nplain,1\nit's $(x),2\n")
    job = rmgr.submit("--table", "rows.csv", "--hold", "echo", "{sample}", "{task}")
    task = rmgr.show(f"{job}.2")
    assert task["command"] == ["echo", "it's $(x)", "2"]
    assert task["values"] == ["sample=it's $(x)", "size=2"]
    job = rmgr.submit("--table", "rows.csv", "--hold", "--shell", "echo {sample}")
    line = rmgr("show", f"{job}.2").out.partition("Command")[2].splitlines()[0]
    assert rmgr.execute(["sh", "-c", line]).out == "it's $(x)\n"


def test_each_attempt_keeps_its_result_and_its_log(rmgr):
    line = "echo try $RM_ATTEMPT; [ $RM_ATTEMPT = 2 ]"
    task = f"{finished_job(rmgr, '--array', '3', '--retries', 1, '--shell', line)}.3"
    assert [each["state"] for each in rmgr.show(task)["attempts"]] == ["failed", "succeeded"]
    assert "1: failed (exit 1)" in rmgr("show", task).out
    assert (rmgr.logs(task), rmgr("logs", "--attempt", 1, task).out) == ("try 2\n", "try 1\n")
    assert_refusal(rmgr("logs", "--attempt", 3, task, code=1), "no attempt 3")


def test_a_task_in_its_back_off_is_pending_and_says_until_when(rmgr):
    job = rmgr.submit("--retries", 1, "--retry-delay", "1h", "false")
    record = wait_until(lambda: (record := rmgr.show(job))["retry_at"] and record)
    assert (record["state"], record["reason"], record["exit_code"]) == ("pending", None, None)
    card = rmgr("show", job).out
    assert "tried again after" in card and "1: failed (exit 1)" in card


@pytest.mark.parametrize("options", [[], ["-o", "log"]])
def test_following_goes_on_into_a_retry(rmgr, options):
    line = f"echo try $RM_ATTEMPT; {until('go')}; [ $RM_ATTEMPT = 3 ]"
    job = rmgr.submit(*options, "--retries", 2, "--retry-delay", "1ms", "--shell", line)
    follower = rmgr.popen("logs", "-f", job)
    assert read_until(follower.stdout.fileno(), "\n") == "try 1\n"
    let_go(rmgr)
    result = rmgr.finish(follower)
    assert result.out == "try 2\ntry 3\n" and "attempt 3" in result.err


def test_logs_of_several_tasks_come_in_order(rmgr):
    job = rmgr.submit("--array", "1-12", "--hold", "--shell", "[ {task} = 2 ] || echo {task}")
    follower = rmgr.popen("logs", "-f", job)
    rmgr("release", job)
    expected = [str(task) for task in range(1, 13) if task != 2]
    assert rmgr.finish(follower).out.split() == rmgr.logs(job).split() == expected
    assert rmgr.logs(f"{job}.1-3") == "1\n3\n"
    empty = rmgr("logs", f"{job}.2")
    assert (empty.out, empty.err) == ("", "")
    with Terminal(rmgr, "rmgr", "logs", f"{job}.1-3", env={"NO_COLOR": "1"}) as terminal:
        assert terminal.expect("\n3\r\n") == f"==> {job}.1 <==\r\n1\r\n==> {job}.3 <==\r\n3\r\n"


def test_a_follower_never_shows_what_another_task_writes_to_a_reused_log(rmgr):
    job = rmgr.submit("--shell", f": > started; {until('go')}")
    await_file(rmgr, "started")
    log = rmgr.folder / rmgr.show(job)["output"]
    follower = rmgr.popen("logs", "-f", job)
    descriptors = rmgr.folder / f"/proc/{follower.pid}/fd"
    wait_until(lambda: log in [link.resolve() for link in descriptors.iterdir()])
    log.rename(rmgr.work / "reused").write_text("another task's\n")
    let_go(rmgr)
    assert rmgr.finish(follower).out == ""


def test_events_name_tasks_and_can_be_narrowed_to_some(rmgr):
    job = rmgr.submit("--array", "10-50:10", "--hold", "true")
    rmgr("cancel", f"{job}.40-50")
    rmgr("release", f"{job}.20")
    rmgr("wait", f"{job}.20")

    def story(task):
        events = rmgr("events", "--json", f"{job}.{task}").json()
        return [(each["event"], each["task"] or each["tasks"]) for each in events]

    assert story(20)[-3:] == [("released", 20), ("started", 20), ("succeeded", 20)]
    assert story(40)[-1] == ("cancelled", "40-50")
    assert {event for event, _ in story(30)} <= {"submitted", "held"}
    assert f"{job}.20  succeeded" in rmgr("events", "-n", 1, f"{job}.20").out


def test_prune_takes_an_arrays_logs_with_their_folders(rmgr):
    job = finished_job(rmgr, "--array", "1,2000,3000000", "echo", "text")
    named = finished_job(rmgr, "--array", "1-2", "-o", "kept/{task}", "echo", "text")
    folder = rmgr.folder / rmgr.show(job)["output"]
    assert len(list(folder.rglob("*.log"))) == 3
    assert_refusal(rmgr("prune", f"{job}.1", code=1), "single tasks cannot")
    rmgr("prune", job, named)
    assert not folder.exists() and (rmgr.work / "kept/2").exists()


@pytest.mark.slow
def test_a_large_array_is_pruned_whole_though_in_steps(rmgr):
    jobs = [rmgr.submit("true"), rmgr.submit("--array", "1-5200", "true"), rmgr.submit("true")]
    rmgr("wait", timeout=600)
    assert rmgr("prune", "--all", "--json").json()["ids"] == jobs
    assert rmgr("history", "--json").json() == rmgr("events", "--json").json() == []


def test_csv_survives_any_text_and_holds_no_formula(rmgr):
    names = ["=1+1", "+x", "-x", "@x", " =x", 'a;"=x', "\t=x", 'say "a, b"', "é\nnext"]
    for name in names:
        rmgr.submit(f"--name={name}", "echo", "a b")
    rmgr("wait")
    result = rmgr("history", "--csv")
    assert result.out.count("\r\n") == result.out.count("\n") == 1 + len(names)
    rows = rows_in(result)
    disarmed = ["'=1+1", "'+x", "'-x", "'@x", "' =x", "a;'\"=x", r"\t=x", 'say "a, b"', r"é\nnext"]
    assert [row["name"] for row in rows] == disarmed
    record = rmgr.show(1)
    assert (rows[0]["command"], rows[0]["ended_at"]) == ("echo 'a b'", record["ended_at"])
    assert int(rows[0]["peak_memory_bytes"]) == record["usage"]["peak_memory_bytes"]
    assert rmgr("queue", "--csv").out == result.out.partition("\n")[0] + "\n"
    assert_refusal(rmgr("history", "--csv", "--json", code=2), "--csv and --json")


def test_where_picks_tasks_by_their_values(rmgr):
    grid = ["--grid", "Learning Rate=0.1,0.10,a=b", "--grid", "seed=1,2"]
    job = rmgr.submit("--hold", *grid, "true", "{learning_rate}", "{seed}")

    def picked(*conditions, jobs=job):
        options = [f"--where={condition}" for condition in conditions]
        return [task["task"] for task in rmgr("queue", "--json", jobs, *options).json()]

    assert picked("learning_rate=0.1") == [1, 2]
    assert picked("seed=2", "learning-rate=0.10", "learning-rate=a=b") == [4, 6]
    assert picked("seed=1", jobs=f"{job}.2-6") == [3, 5]
    assert "no task has seed=3" in rmgr("cancel", job, "--where", "seed=3", code=1).err
    assert "no column 'sed'" in rmgr("cancel", job, "--where", "sed=1", code=1).err
    rmgr("cancel", "--where", "seed=1", code=2)
    rmgr("cancel", job, "--where", "seed", code=2)
    rmgr("cancel", job, "--where", "seed=1")
    assert rmgr.show(job)["tasks"]["cancelled"] == 3

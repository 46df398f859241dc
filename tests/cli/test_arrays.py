"""--array, --each, --table and --grid, and their previews."""

import os
import signal

import pytest
from everyday import Terminal, assert_refusal, await_file, let_go, until
from harness import kill, wait_until

AWKWARD = ["$(touch pwned)", "`touch pwned`", "a'b", 'c"d', "two  words", "x\ny"]
AWKWARD += ["*", "", "\\", "-n"]


def write(rmgr, name, text):
    (rmgr.work / name).write_bytes(os.fsencode(text))
    return name


def preview(rmgr, *words, **options):
    return rmgr("submit", "--dry-run", "--json", *words, **options).json()


def commands(rmgr, *words, **options):
    return [task["command"] for task in preview(rmgr, *words, **options)]


def test_each_task_runs_once_with_its_number(rmgr):
    job = rmgr.submit("--wait", "--array", "0-6:3,10", "sh", "-c", "echo {task} $RM_TASK_ID >> ran")
    assert sorted((rmgr.work / "ran").read_text().splitlines()) == ["0 0", "10 10", "3 3", "6 6"]
    assert rmgr.show(job)["command"][2] == "echo {task} $RM_TASK_ID >> ran"


def test_a_line_is_the_last_argument_unless_it_is_placed(rmgr):
    lines = "\ufeffa b\r\n\r\n-c\r\n"
    assert commands(rmgr, "--each", "-", "echo", input=lines) == [["echo", "a b"], ["echo", "-c"]]
    assert commands(rmgr, "--each", "-", "echo", "{}!", input="a") == [["echo", "a!"]]
    job = rmgr.submit("--wait", "--each", "-", "--shell", 'echo "$1"', input="a  b")
    assert rmgr.logs(f"{job}.1") == "a  b\n"


def test_a_table_and_a_grid_run_as_previewed(rmgr):
    sheet = write(rmgr, "s.csv", '\ufeffSample ID;File\r\ns1;"é; 1"\r\n;\r\ns2;b\r\n')
    words = ["--table", sheet, "--grid", "k=1,2", "echo", "{sample_id}", "{file}", "{k}"]
    expected = [["echo", *row, k] for row in (["s1", "é; 1"], ["s2", "b"]) for k in "12"]
    tasks = preview(rmgr, *words)
    assert [(task["task"], task["command"]) for task in tasks] == list(enumerate(expected, 1))
    assert rmgr("queue", "--all", "--json").json() == []
    job = rmgr.submit("--wait", *words)
    for number, command in enumerate(expected, 1):
        assert rmgr.logs(f"{job}.{number}") == " ".join(command[1:]) + "\n"
        assert rmgr.show(f"{job}.{number}")["values"] == tasks[number - 1]["values"]


@pytest.mark.parametrize(
    "line",
    [
        "printf '[%s]' {v}",
        'printf %s "[{v}]"',
        "x=; printf %s \\[$x{v}']'",
        """printf %s "$(printf '[%s]' {v})" """,
        """printf %s "$( (printf %s "[{v}]") )" """,
        "x=`printf '[%s]' {v}`; printf %s \"$x\"",
        "# it's a comment\nprintf '[%s]' {v} # isn't {v}",
        ": a#b \\' \"'\" ${x:-'}'} $((1 << 2)); printf '[%s]' {v}",
        "cat <<-END | head -c -1\n\t[{v}]\n\tEND",
        ": <<'END'\nit's\nEND\ncase {v} in *) printf '[%s]' {v};; esac",
    ],
)
def test_a_value_stays_one_word_of_text_in_a_shell_line(rmgr, line):
    rows = "".join('0,"{}"\n'.format(value.replace('"', '""')) for value in AWKWARD)
    rmgr.submit("--wait", "--table", "-", "-o", "{task}.out", "--shell", line, input="n,v\n" + rows)
    for number, value in enumerate(AWKWARD, 1):
        assert (rmgr.work / f"{number}.out").read_text() == f"[{value}]"
    assert not (rmgr.work / "pwned").exists()


def test_values_name_inputs_logs_and_programs(rmgr):
    rmgr.write_script("bin/tool", "tr a-z A-Z")
    write(rmgr, "bin/in", "text\n")
    files = ["--input", "{file}", "-o", "logs/{file}.log"]
    rmgr.submit("--wait", "--table", "-", *files, "{tool}", input="tool,file\nbin/tool,bin/in\n")
    assert (rmgr.work / "logs/bin_in.log").read_text() == "TEXT\n"


def test_logs_may_be_shared_only_where_nothing_is_lost(rmgr):
    rmgr.submit("--wait", "--array", "1-2", "-o", "/dev/null", "true")
    result = rmgr("submit", "--each", "-", "-o", "{}.log", "echo", input="a\nb\na\n", code=2)
    assert_refusal(result, "tasks 1 and 3", "a.log", "{task}")
    write(rmgr, "data", "precious")
    result = rmgr("submit", "--each", "-", "-o", "{}", "cat", input="data\n", code=1)
    assert_refusal(result, "would overwrite")


def test_what_only_a_files_name_fills_in_is_refused_elsewhere(rmgr):
    def warning(*words):
        return rmgr("submit", "--dry-run", "--grid", "rate=1,2", *words, "{rate}", code=None).err

    assert warning("-o", "{task:4}-{serial}-{id:3}-{name}-{node}-{restarts}", "echo") == ""
    assert "{tsak} is not a placeholder" in warning("-o", "{task}-{tsak}", "echo")
    assert "{name} is not a placeholder" in warning("echo", "{name}")
    assert "does not use {seed}" in warning("--grid", "seed=1,2", "echo")


def test_what_is_probably_no_task_s_value_is_pointed_out(rmgr):
    def warning(option, text, *words):
        return rmgr("submit", "--dry-run", option, "-", "echo", *words, input=text).err

    sheet = "sample,file,dose\ns1,a,1\nTotal,,1\n"
    assert "line 3: {file} is empty" in warning("--table", sheet, "{file}")
    assert warning("--table", sheet, "{sample}", "x{2}") == ""
    assert "line 2: there is a space" in warning("--each", "a b\nc \n")
    assert "line 1: the text is not UTF-8" in warning("--each", b"caf\xe9\n")


def test_a_pipe_gets_every_command_and_a_terminal_a_few(rmgr):
    words = ["submit", "--dry-run", "--time", "90m", "--array", "1-500", "echo", "n{task}."]
    shown = rmgr(*words).out
    assert "1h30m" in shown and all(f"echo n{n}.\n" in shown for n in range(1, 501))
    with Terminal(rmgr, rmgr.binary, *words) as terminal:
        shown = terminal.expect(r"n500\.")
        assert "n5." in shown and "490 more" in shown and "n6." not in shown
        assert terminal.exit_code() == 0


def test_large_arrays_are_one_job(rmgr):
    for tasks, count in [("1-200000", 200_000), ("5000000", 1), ("1-10000000", 10_000_000)]:
        assert rmgr.show(rmgr.submit("--hold", "--array", tasks, "true"))["tasks"]["held"] == count
    assert len(rmgr("queue", "--json").json()) == 3
    rmgr("release", 2)
    rmgr("wait", "2.5000000")


def test_rows_are_sent_again_to_a_new_broker(rmgr):
    rmgr("start")
    broker = rmgr.broker_pid()
    lines = write(rmgr, "lines", "".join(f"{n:040}\n" for n in range(1, 30_001)))
    kill(broker, signal.SIGSTOP)
    client = rmgr.popen("submit", "--hold", "--each", lines, "echo")
    wait_until(lambda: "poll" in open(f"/proc/{client.pid}/wchan").read())
    kill(broker)
    job = int(rmgr.finish(client).out)
    for number in (1, 6394, 6395, 6396, 30_000):
        assert rmgr.show(f"{job}.{number}")["command"] == ["echo", f"{number:040}"]


def test_queued_tasks_can_be_cancelled_while_running_ones_finish(rmgr):
    rmgr.write_config("[resources]\ncpus = 4\n")
    line = f": > started-{{task}}; {until('go')}"
    job = rmgr.submit("--array", "1-9", "--max-running", 2, "--shell", line)
    await_file(rmgr, "started-2")
    assert rmgr("cancel", f"{job}.1,4-5").err == ""
    await_file(rmgr, "started-3")
    rmgr.wait_for(f"{job}.3", "running")
    rmgr("cancel", job, "--state", "pending")
    let_go(rmgr)
    tasks = rmgr.wait_for(job)["tasks"]
    assert (tasks["succeeded"], tasks["cancelled"]) == (2, 7)
    assert_refusal(rmgr("cancel", f"{job}.10", code=1), "no task 10")
    assert_refusal(rmgr("cancel", f"{job}.9-3", code=2), f"{job}.3-9")


def test_directives_make_arrays_and_flags_win(rmgr):
    rmgr.write_script("job.sh", "#RM --grid a=1,2 --grid b=x\n#RM --retries 2 --priority -3\n")
    tasks = preview(rmgr, "--grid", "a=3", "./job.sh", "{a}{b}")
    assert [(t["command"][1], t["retries"], t["priority"]) for t in tasks] == [("3x", 2, -3)]
    assert [task["task"] for task in preview(rmgr, "--array", "7-8", "./job.sh")] == [7, 8]
    assert_refusal(rmgr("run", "./job.sh", code=125), "submit --wait")


def test_options_reach_the_request_whether_or_not_it_fits(rmgr):
    options = "-g A100:2 --gpu-mem 10G --use a=2,b --use c=3 --bind L3:2 --within socket -m auto"
    limits = "-t 1h --cpu-time 2h --cpu-limit hard --warn usr1@5m"
    (job,) = preview(rmgr, *options.split(), *limits.split(), "true")
    expected = dict(gpus=2, gpu_model="A100", gpu_memory_bytes=10 << 30, use=dict(a=2, b=1, c=3))
    expected.update(bind="l3", bind_count=2, within="socket", memory_auto=True, cpu_limit="hard")
    expected.update(cpu_time_s=7200, warn_signal=10, warn_before_s=300)
    assert expected.items() <= job["request"].items()
    assert job["detail"]


TEN = ",".join("0123456789")


@pytest.mark.parametrize(
    "options, said",
    [
        ("--array 1-99999999999999999999", "100000000 tasks"),
        ("--array 1-100000001", "the limit is 100000000"),
        ("--array 9-1", "contains no task"),
        (" ".join(f"--grid {name}={TEN}" for name in "abcdefghi"), "the limit is 100000000"),
        ("--grid a", "rate=0.1,0.01"),
        ("--grid a=1 --grid A=2", "two values"),
        ("--array 1-2 --each -", "--array and --each"),
        ("--each -", "standard input has no lines"),
        ("--each /dev/zero", "the limit is 512M"),
        ("--array 1-2 -o {id}.log", "put {task}"),
        ("--grid a=1,2 --shell echo'{a}'", "single quotes"),
        ("--max-running 2", "array"),
        ("--array 1-2 --max-running 0", "from 1"),
        ("--retries 1001", "0 to 1000"),
        ("--priority high", "-1000000 to 1000000"),
        ("--after 1.1-20000", "the limit is 10000"),
        ("--after 1,", "not a job id"),
        ("--after-each 1.2", "use --after"),
        ("--begin 10", "18:00"),
        ("--bind sockte", "'socket'"),
        ("--cores 0", "from 1"),
        ("--cores 1 --exclusive", "whole machine"),
        ("--gpus a100", "a100:2"),
        ("--use matlab=0", "from 1"),
        ("--warn USR1", "USR1@5m"),
        ("--warn USR1@5m -t 1m", "--time"),
        ("--cpu-limit firm", "soft, hard"),
    ],
)
def test_bad_input_is_refused_before_a_broker_is_needed(rmgr, options, said):
    command = [] if "--shell" in options else ["true"]
    assert_refusal(rmgr("submit", *options.split(), *command, code=2), said)
    assert not (rmgr.home / "socket").exists()


@pytest.mark.slow
def test_few_descriptors_and_many_slots_slow_launches_without_failing_jobs(rmgr):
    rmgr.write_config("[resources]\ncpus = 400\n")
    rmgr.execute(["sh", "-c", "ulimit -n 256; rmgr start"])
    broker = rmgr.broker_pid()
    job = rmgr.submit("--wait", "--array", "1-5000", "true", timeout=600)
    assert rmgr.show(job)["tasks"]["succeeded"] == 5000
    assert rmgr.broker_pid() == broker

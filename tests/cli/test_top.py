"""`rmgr top`, in real tmux."""

import json
import re
import signal
import time
from pathlib import Path

import pytest
from everyday import assert_refusal, await_file, finished_job, let_go, start_job, until
from harness import alive, kill, wait_until
from tmux import PROMPT, Tmux

COLOUR = r"\x1b\[(3[0-7]|38;[\d;]+)m"


@pytest.fixture
def tmux(rmgr):
    rmgr.write_config('[resources]\ncpus = 4\nmemory = "4G"\n')
    return Tmux(rmgr)


def hold_many(rmgr, count):
    jobs = ({"command": ["true"], "name": f"job-{n + 1}"} for n in range(count))
    rmgr("submit", "--stream", "--hold", input="\n".join(map(json.dumps, jobs)))


def wakings(pid):
    texts = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/status")]
    return sum(int(count) for count in re.findall(r"ctxt_switches:\s+(\d+)", "".join(texts)))


def await_sleep(pid):
    """Until it has not woken for longer than any interval of its own."""

    def slept():
        before = wakings(pid)
        time.sleep(1.2)
        return wakings(pid) == before

    wait_until(slept, "top to stop waking")


def test_jobs_come_and_go_and_the_bars_follow(rmgr, tmux):
    tmux.top().expect("No jobs yet")
    tmux.expect(r"^CPUs +\[-+\] 0/4 booked")
    start_job(rmgr, "--name", "first", "-c", 3, "-m", "1G", after="exit 3")
    rmgr.submit("--name", "second", "-c", 2, "true")
    tmux.expect(r"^> +1  first +running .*\n +2  second +pending +-/2 .*waits for")
    tmux.expect(r"^Jobs +1 running, 1 pending\nCPUs +\[#{30}-{10}\] 3/4 booked")
    tmux.expect(r"^Memory +\[#{10}-{30}\] 1G/4G booked")
    let_go(rmgr)
    tmux.expect(r"second +succeeded.*\n.* first +failed .*exit 3")
    tmux.expect(r"^Jobs +none unfinished\nCPUs +\[-+\] 0/4")
    rmgr("hold", "--all")
    rmgr("prune", "--all")
    tmux.press("r")
    tmux.expect("No jobs yet")


def test_use_is_live_and_beside_the_request(rmgr, tmux):
    script = (
        "import os, time\nheld = b'x' * (100 << 20)\n"
        "while not os.path.exists('go'): pass\ntime.sleep(600)"
    )
    rmgr.submit("-c", 2, "-m", "1G", "-t", "1h", "python3", "-c", script)
    tmux.top().expect(r"running +(0\.[1-9]|1\.\d)/2 +1\d\d(\.\d)?M/1G +\ds/1h")
    let_go(rmgr)  # no event tells of that
    tmux.expect(r"running +0\.0/2 ")


def test_it_sleeps_while_no_job_runs(rmgr, tmux):
    start_job(rmgr)
    rmgr.submit("--hold", "true")
    tmux.top().expect("1 running")
    let_go(rmgr)
    tmux.expect("succeeded")
    await_sleep(tmux.program_pid())
    rmgr("release", 2)
    tmux.expect("none unfinished")


def test_an_array_shows_its_progress_and_opens_to_its_tasks(rmgr, tmux):
    line = "echo I am {task}; case {task} in 2) exit 7;; 1|3) exit;; esac; sleep 600"
    rmgr.submit("--name", "sweep", "--array", "1-10", "--max-running", 2, "--shell", line)
    tmux.resize(120, 30)
    tmux.top().expect(r"sweep +running .*\[#+-+\] +3/10 +1 failed +2 running")
    tmux.press("l")
    tmux.expect(r"Log of task 1\.4 .*\nI am 4$")
    tmux.press("q", "Enter")
    tmux.expect(r"1\.4 .*running.*\n.*1\.5 .*running.*\n.*1\.2 .*failed.*exit 7\n.*1\.6 .*pending")
    tmux.press("Down", "c")
    tmux.expect(r"Cancel task 1\.5 'sweep'\? y/n")
    tmux.press("y")
    rmgr.wait_for("1.5", "cancelled")
    assert rmgr.show("1.4")["state"] == "running"
    tmux.press("Escape")
    tmux.expect(r"^> +1  sweep .* 4/10")
    tmux.press("c")
    tmux.expect("Cancel job 1 'sweep', with its 6 unfinished tasks")


def test_a_log_is_followed_from_before_the_start_and_can_be_scrolled_back(rmgr, tmux):
    line = f"seq 100; echo oops >&2; {until('go')}; echo later; : > wrote; sleep 600"
    rmgr.submit("--hold", "-o", "out", "-e", "err", "--shell", line)
    tmux.top().expect("held")
    tmux.press("l")
    tmux.expect("job 1 has not started")
    rmgr("release", 1)
    tmux.expect(r"^100\n.*following$")
    tmux.press("Home")
    tmux.expect(r"running\n1\n2\n")
    let_go(rmgr)
    await_file(rmgr, "wrote")
    tmux.press("Down")
    tmux.expect(r"running\n2\n3\n")
    tmux.press("End")
    tmux.expect(r"^100\nlater\n.*following$")
    with (rmgr.work / "out").open("a") as log:
        log.write("unasked\n")
    tmux.expect("^unasked$")
    tmux.press("e")
    tmux.expect(r"^Errors of job 1 .*\noops$")


def test_why_show_and_help(rmgr, tmux):
    start_job(rmgr, "-c", 4)
    rmgr.submit("--name", "behind", "echo", "a b")
    tmux.top().expect("behind")
    tmux.press("Down", "w")
    tmux.expect(re.escape(rmgr("why", 2).out.splitlines()[0]))
    tmux.expect(r"Blocked by +job 1 of")
    tmux.press("q", "Enter")
    tmux.expect(r"^Command +echo 'a b'")
    let_go(rmgr)
    tmux.expect(r"^State +succeeded")
    tmux.press("?")
    tmux.expect("Cancel it, after you confirm")
    tmux.press("Left")
    tmux.expect(r"^> +2  behind")


def test_cancel_asks_and_means_the_job_that_it_named(rmgr, tmux):
    hold_many(rmgr, 3)
    tmux.top().expect("job-3")
    tmux.press("c", "n")
    tmux.expect("nothing was cancelled")
    tmux.press("Down", "c")
    tmux.expect(r"Cancel job 2 'job-2'\? y/n")
    start_job(rmgr)  # takes the top row, and moves the others
    tmux.expect("1 running")
    tmux.press("y", "q")
    rmgr.wait_for(2, "cancelled")
    assert [job["id"] for job in rmgr("queue", "--json").json()] == [1, 3, 4]


def test_users_text_stays_text_and_wide_characters_line_up(rmgr, tmux):
    rmgr.submit("--hold", "--name", "日本語-e\u0301", "true")
    rmgr.submit("--hold", "--name", "abcdef-e", "true")
    text = r"\033[2J\033]0;owned\007\377\0\na\tb\r\n" + "語" * 60
    finished_job(rmgr, "--name", "a\x1b[31mb", "printf", text)
    tmux.top(before="LANG=C")
    wide, plain = tmux.expect("日本語-e\u0301( +)held.*\n.*abcdef-e( +)held").groups()
    assert wide == plain
    tmux.expect(re.escape(r"a\x1b[31mb"))
    tmux.press("End", "l")
    escaped = re.escape(r"\x1b[2J\x1b]0;owned\x07\xff\x00")
    tmux.expect(escaped + f"\na {{7}}b\n{'語' * 50}\n{'語' * 10}$")
    assert tmux.get("pane_title") != "owned"


def test_colour_is_left_out_on_request(rmgr, tmux):
    start_job(rmgr)
    finished_job(rmgr, "false")
    tmux.top().expect("failed")
    assert re.search(COLOUR, tmux.screen("-e"))
    tmux.press("q")
    tmux.expect_no("^Jobs")
    tmux.await_prompt()
    tmux.top(before="NO_COLOR=1").expect("failed")
    assert not re.search(COLOUR, tmux.screen("-e"))


def test_a_long_queue_is_scrolled_and_a_burst_is_caught_up_with(rmgr, tmux):
    tmux.top()
    hold_many(rmgr, 20_000)
    tmux.expect(r"^Jobs +20000 held(.|\n)* 1/20000$")
    tmux.press("End", "Up")
    tmux.expect(r"^> +19999  job-19999 +held")
    rmgr("cancel", "--name", "job-1???")
    tmux.expect(r"^> +19999  job-19999 +held(.|\n)* 18999/19100$")
    tmux.press("Home", "PageDown", "PageDown")
    tmux.expect(r"^> +49  job-49 ")


def test_a_filter_narrows_the_list(rmgr, tmux):
    hold_many(rmgr, 12)
    tmux.top("--name 'job-1*'").expect(r"job-1 .*\n.*job-10 (.|\n)* 1/4$")
    rmgr.submit("--hold", "--name", "other", "true")
    rmgr("edit", 2, "--name", "job-100")
    tmux.expect(r"job-1 .*\n.*job-100 (.|\n)* 1/5$")
    assert_refusal(rmgr("top", "--name", "x" * 2000, code=2), "too long")


def test_gpus_have_a_bar_and_a_list(rmgr, tmux):
    card = '[[resources.gpus]]\nid = "{}"\nmake = "other"\nmodel = "Test"\n'
    cards = card.format("a") + card.format("b")
    rmgr.write_config(f"[resources]\ncpus = 4\n{cards}")
    tmux.top().expect(r"^GPUs +\[-+\] 0/2 booked")
    start_job(rmgr, "--gpus", 1)
    tmux.expect(r"^GPUs +\[#{20}-{20}\] 1/2 booked")
    tmux.press("n")
    tmux.expect(r"^GPU 0 +Test, held by 1\nGPU 1 +Test$")


@pytest.mark.parametrize("key, sign", [("r", "語語語語"), ("l", "^語{25}"), ("n", "^NODE")])
def test_any_size_will_do(rmgr, tmux, key, sign):
    start_job(rmgr, "--name", "語" * 40, before=f"echo {'語' * 99}")
    tmux.top().expect("running")
    tmux.press(key)
    pid = tmux.program_pid()
    for columns, rows in [(1, 1), (2, 3), (30, 2), (200, 1), (3, 60), (9, 6), (250, 70)]:
        before = wakings(pid)
        tmux.resize(columns, rows)
        wait_until(lambda: wakings(pid) > before)
        tmux.press("Down", "PageUp")
    tmux.resize(50, 12)
    tmux.until(lambda screen: screen.splitlines()[11].startswith("q "), "the keys on the last line")
    tmux.expect(sign)


def test_it_picks_up_after_a_crash_a_restart_and_a_stop(rmgr, tmux):
    start_job(rmgr)
    tmux.top().expect("1 running")
    for count, replace in enumerate([lambda: kill(rmgr.broker_pid()), lambda: rmgr("restart")], 1):
        replace()
        tmux.expect("a new broker took over")
        rmgr.submit("--hold", "true")
        tmux.expect(f"{count} held")
        tmux.press("Home")
        tmux.expect_no("took over")

    tmux.press("l")
    tmux.expect("has written nothing yet")
    rmgr("stop")
    tmux.expect("Out of date: the broker was stopped; 'rmgr start'")
    tmux.press("q", "r", "c")
    tmux.expect("nothing can be cancelled")
    await_sleep(tmux.program_pid())
    rmgr("status", code=3)
    let_go(rmgr)
    rmgr("start")
    tmux.expect("succeeded")
    tmux.expect_no("Out of date")


def test_keys_work_while_the_broker_is_frozen(rmgr, tmux):
    start_job(rmgr)
    rmgr.submit("--hold", "true")
    tmux.top().expect("held")
    pid, broker = tmux.program_pid(), rmgr.broker_pid()
    kill(broker, signal.SIGSTOP)
    try:
        tmux.expect("Out of date: the broker.* does not answer")
        tmux.press("Down")
        tmux.expect("^> +2 ")
        tmux.press("q")
        wait_until(lambda: not alive(pid))
    finally:
        kill(broker, signal.SIGCONT)


def assert_restored(tmux, code, prompt=PROMPT):
    tmux.expect_no("^Jobs")
    tmux.await_prompt(prompt)
    tmux.run('echo "code $?, $(test "$(stty -g)" = "$saved" && echo same)"')
    tmux.expect(f"code {code}, same")
    modes = {"alternate_on": "0", "cursor_flag": "1", "keypad_cursor_flag": "0"}
    assert {mode: tmux.get(mode) for mode in modes} == modes


@pytest.mark.parametrize("how, code", [("q", 0), ("C-c", 130), (signal.SIGTERM, 143)])
def test_the_terminal_is_put_back(tmux, how, code):
    tmux.run("PS1='dash$ ' exec dash")  # bash would put the settings back itself
    tmux.await_prompt("dash$")
    tmux.top(before="saved=$(stty -g);")
    tmux.press(how) if isinstance(how, str) else kill(tmux.program_pid(), how)
    assert_restored(tmux, code, "dash$")


def test_it_can_be_suspended_and_ends_with_its_terminal(rmgr, tmux):
    tmux.run("set -b")
    tmux.top(before="saved=$(stty -g);")
    pid = tmux.program_pid()
    tmux.press("C-z")
    assert_restored(tmux, 148)
    tmux.run("clear; bg")
    tmux.expect(r"rmgr top &(.|\n)*Stopped")
    hold_many(rmgr, 2)
    tmux.resize(70, 15)
    tmux.run("fg")
    tmux.expect("job-2")
    tmux.press("Down")
    tmux.expect(r"^> +2  job-2(.|\n)* 2/2$")
    tmux("kill-server")
    wait_until(lambda: not alive(pid))


def test_without_a_terminal_it_looks_once(rmgr, tmux):
    assert re.search(r"^CPUs .* 0/4 booked", rmgr("top").out, re.M)
    hold_many(rmgr, 60)
    result = rmgr("top")
    assert re.search(r"^Jobs +60 held\n(.|\n)*job-50 +held.*\nand 10 more\n$", result.out)
    assert "\x1b" not in result.out
    assert "rmgr queue --json" in result.err
    tmux.run("TERM=no-such-kind rmgr top; echo code $?")
    tmux.expect(r"cannot draw on a terminal of type 'no-such-kind'(.|\n)*code 1")


def test_a_drain_shows_while_nothing_runs(rmgr, tmux):
    tmux.top().press("n")
    tmux.expect(rmgr.status()["workers"][0]["name"])
    rmgr("resource", "drain", "--reason", "video call")
    tmux.expect("drained")

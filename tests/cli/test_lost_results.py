"""Output and result files are not lost under default settings."""

import os
import shutil

import pytest
from everyday import assert_refusal
from harness import wait_until

needs_libstdbuf = pytest.mark.skipif(
    not os.path.exists("/usr/libexec/coreutils/libstdbuf.so"), reason="libstdbuf is not installed"
)


def compile_c(rmgr, body, *options):
    headers = "".join(f"#include <{name}.h>\n" for name in ("stdio", "stdlib", "unistd"))
    (rmgr.work / "main.c").write_text(f"{headers}int main() {{ {body} }}\n")
    rmgr.execute(["cc", *options, "-o", "program", "main.c"])


@needs_libstdbuf
def test_the_lines_of_c_and_awk_are_in_the_log_as_they_are_printed(rmgr):
    compile_c(rmgr, 'printf("step %d\\n", 1); pause();')
    for command in (["./program"], ["awk", 'BEGIN { print "step 1"; while (1) {} }']):
        job = rmgr.submit(*command)
        wait_until(lambda: rmgr.logs(job) == "step 1\n")
        rmgr("cancel", job)


@needs_libstdbuf
def test_nothing_is_preloaded_where_it_could_do_harm(rmgr):
    def is_preloaded(*options):
        return rmgr.logs(rmgr.submit("--wait", *options, "./program")) == "yes\n"

    report = 'puts(getenv("LD_PRELOAD") ? "yes" : "no");'
    compile_c(rmgr, report)
    assert is_preloaded() and not is_preloaded("-o", "data")
    compile_c(rmgr, report + 'system("true");')
    assert not is_preloaded()
    compile_c(rmgr, report, "-fsanitize=address")
    assert not is_preloaded("--env", "ASAN_OPTIONS=detect_leaks=0")


def test_a_job_may_not_overwrite_the_log_of_an_unfinished_one(rmgr):
    first = rmgr.submit("--hold", "-o", "log", "true")
    for options in (["-o", "./log"], ["-e", rmgr.work / "log"], ["--after", first, "-o", "log"]):
        assert_refusal(rmgr("submit", *options, "true", code=1), f"job {first}", "{id}")
    fallback = rmgr.submit("--after-failure", first, "-o", "log", "true")
    rmgr("cancel", first, fallback)
    rmgr.submit("--wait", "-o", "log", "echo", "later")
    assert (rmgr.work / "log").read_text() == "later\n"


def test_jobs_may_share_the_name_of_a_log_that_is_not_overwritten(rmgr):
    os.mkfifo(rmgr.work / "fifo")
    for log in ("/dev/null", "fifo", "{id}.log") * 2:
        rmgr.submit("--hold", "-o", log, "true")
    for tasks in ("1-2", "3-4"):
        rmgr.submit("--hold", "--array", tasks, "-o", "{task}.out", "true")
    assert len(rmgr("queue", "--json").json()) == 8


def test_without_fetch_all_that_the_job_wrote_comes_back(rmgr):
    (rmgr.work / "in").write_text("b\na\n")
    shutil.copy(rmgr.work / "in", rmgr.folder / "outside")
    sent = ["--send", "in", "--send", rmgr.folder / "outside"]
    before = {*os.listdir(rmgr.work)}
    rmgr.submit("--wait", *sent, "--shell", "mkdir out; sort in outside > out/sorted")
    assert (rmgr.work / "out/sorted").read_text() == "a\na\nb\nb\n"
    assert {*os.listdir(rmgr.work)} - before == {"out"}


def test_without_fetch_no_file_at_home_is_lost(rmgr):
    for name in ("rows", "other"):
        (rmgr.work / name).write_text("old\n")
    rmgr.submit("--wait", "--send", "rows", "--shell", "echo 1 >> rows")
    assert (rmgr.work / "rows").read_text() == "old\n1\n"
    line = f"echo 2 >> rows; echo 3 >> {rmgr.work}/rows; echo new > other"
    result = rmgr("submit", "--wait", "--send", "rows", "--shell", line, code=1)
    cases = [("rows", "old\n1\n3\n", "old\n1\n2\n"), ("other", "old\n", "new\n")]
    for name, kept, fetched in cases:
        (copy,) = rmgr.work.glob(f"{name}.fetched-*")
        assert ((rmgr.work / name).read_text(), copy.read_text()) == (kept, fetched)
        assert copy.name in result.err


def test_a_log_does_not_empty_the_commands_input(rmgr):
    (rmgr.work / "data").write_text("b\na\n")
    for command in (["sort", "data"], ["--shell", "sort ./data | uniq"]):
        assert "would empty" in rmgr("submit", "-o", "data", *command, code=1).err
    assert (rmgr.work / "data").read_text() == "b\na\n"


def test_lists_and_code_are_not_taken_for_values(rmgr):
    assert "comma" in rmgr("submit", "--grid", "l=[1,2],[3,4]", "echo", "{l}", code=2).err
    for code in ("f<-function(n){n}", "print $h{task}, {n}"):
        assert "like code" in rmgr("submit", "--grid", "n=1,2", "echo", code, code=2).err
    job = rmgr.submit("--wait", "--grid", "n=7", "echo", "function(n){{n}} $h{ {n} }")
    assert rmgr.logs(f"{job}.1") == "function(n){n} $h{ 7 }\n"


def test_wait_tells_what_it_found(rmgr):
    assert "no jobs match" in rmgr("wait", "--state", "succeeded", "--name", "no", code=1).err
    job = rmgr.submit("--hold", "--array", "1-2", "true")
    rmgr("cancel", f"{job}.1")
    rmgr("release", job)
    assert "partly cancelled" in rmgr("wait", job, code=1).err


def test_common_mistakes_get_a_hint(rmgr):
    job = rmgr.submit("true")
    assert "commas" in rmgr("submit", "--after", job, job, "true", code=1).err
    assert "eval {}" in rmgr("submit", "--each", "-", "--shell", "{}", input="echo a\n").err
    assert "no placeholders" in rmgr("submit", "-C", "{//}", "true", code=2).err

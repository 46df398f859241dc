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

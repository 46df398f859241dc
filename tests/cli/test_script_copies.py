"""A job runs the text that its script had at the submit, and the script cannot tell."""

import json
import os
import shutil

import pytest
from harness import kill, wait_until
from script_files import output_of, stored_texts, write

# Each prints VERSION, what it knows of itself, and something from a file beside it.
SH = '. "$(dirname "$0")/lib.sh"; echo VERSION "$0" "$#" "$@" "$LIB"; env | grep -c SCRIPT; true\n'
BASH = """\
set -u
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
where() { echo "${BASH_SOURCE[@]}" "${FUNCNAME[@]}" "$LINENO"; }
where
(return 0 2>/dev/null) && echo sourced
echo VERSION "$0" "$-" "$#" "$@" "$LIB"
env | grep -e ^BASH -e SCRIPT
ls /proc/self/fd
no-such-command
set -x
true
"""
PYTHON = '''\
"""Its text."""
import inspect, os, sys
import lib
def own(): return "VERSION"
print(own(), inspect.getsource(own), __doc__, __name__, __file__, sys.argv, sys.path[0], lib.LIB)
print(sorted(globals()), sys.orig_argv[1:], os.listdir("/proc/self/fd"), "caf\xe9")
raise ValueError("VERSION")
'''
PERL = """\
use FindBin; use lib $FindBin::RealBin; require "lib.pl";
print "VERSION $0 @ARGV $FindBin::Bin $^W $main::LIB ", __FILE__, __LINE__, <DATA>;
die "its end";
__DATA__
data of VERSION
"""
R = """\
own <- sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE))
source(file.path(dirname(own), "lib.R"))
cat("VERSION", own, commandArgs(trailingOnly = TRUE), LIB, "\\n")
"""
AWK = 'BEGIN { print "VERSION", ARGV[1] }\n'
LIBRARIES = {
    "lib.sh": "LIB=beside",
    "lib.py": "LIB = 'beside'",
    "lib.pl": "$main::LIB = 'beside';",
    "lib.R": "LIB <- 'beside'",
}
SCRIPTS = {
    "sh": ("#!/bin/sh\n" + SH, ["./code/job"]),
    "no #! line": (SH, ["env", "./code/job"]),
    "sh operand": (SH, ["sh", "-e", "code/job"]),
    "bash": ("#!/usr/bin/env bash\n" + BASH, ["./code/job"]),
    "bash operand": (BASH, ["bash", "-o", "pipefail", "code/job"]),
    "on PATH": ("#!/bin/bash\n" + BASH, ["job"]),
    "wrapped": (BASH, ["timeout", "60", "env", "A=1", "bash", "code/job"]),
    "login bash": ("#!/bin/bash -l\nshopt login_shell\n" + BASH, ["./code/job"]),
    "login bash operand": (SH, ["bash", "--login", "-e", "code/job"]),
    "login sh": ("#!/bin/sh -l\n" + SH, ["./code/job"]),
    "zsh": ("#!/usr/bin/env zsh\necho ${0:A} $ZSH_EVAL_CONTEXT $LINENO\n" + SH, ["./code/job"]),
    "zsh operand": (SH, ["zsh", "-l", "code/job"]),
    "ksh": ("#!/usr/bin/env ksh\n" + SH, ["./code/job"]),
    "python": ("#!/usr/bin/env -S python3 -uB\n" + PYTHON, ["./code/job"]),
    "python operand": (PYTHON, ["python3", "-uB", "-W", "error", "code/job"]),
    "link": ("#!/usr/bin/python3 -uB\n" + PYTHON, ["./link"]),
    "perl": ("#!/usr/bin/perl -w\n$| = 1;" + PERL, ["./code/job"]),
    "perl operand": ("$| = 1;" + PERL, ["perl", "code/job"]),
    "R": (R, ["Rscript", "--vanilla", "code/job"]),
    "another interpreter": ("#!/usr/bin/awk -f\n" + AWK, ["./code/job"]),
}


@pytest.mark.parametrize("kind", SCRIPTS)
def test_each_job_prints_what_its_text_printed_in_a_shell(rmgr, kind):
    program = {"R": "Rscript", "ksh": "ksh"}.get(kind)
    if program and not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    text, command = SCRIPTS[kind]
    command = [*command, "one", "two words"]
    for name, library in LIBRARIES.items():
        write(rmgr, library, f"code/{name}")
    (rmgr.work / "link").symlink_to("code/job")
    rmgr.env["PATH"] += f":{rmgr.work}/code"
    jobs = {}
    for version in ("first", "the second", "3"):
        write(rmgr, text.replace("VERSION", version), "code/job")
        direct = rmgr.execute(["sh", "-c", 'exec "$@" 2>&1', "sh", *command], code=None)
        assert version in direct.out
        jobs[rmgr.submit("--hold", *command)] = direct
    before = sorted(rmgr.work.rglob("*"))
    for job, direct in jobs.items():
        assert output_of(rmgr, job) == direct.out
        assert (rmgr.show(job)["exit_code"], rmgr.show(job)["command"]) == (direct.code, command)
    assert sorted(rmgr.work.rglob("*")) == before


@pytest.mark.parametrize("kind", ["sh", "bash", "python", "perl", "another interpreter"])
def test_a_script_that_is_deleted_still_runs(rmgr, kind):
    text, command = SCRIPTS[kind]
    for name, library in LIBRARIES.items():
        write(rmgr, library, f"code/{name}")
    script = write(rmgr, text, "code/job")
    direct = rmgr.execute(["sh", "-c", 'exec "$@" 2>&1', "sh", *command], code=None)
    job = rmgr.submit("--hold", *command)
    script.unlink()
    assert f"{script} is gone" in rmgr("show", job).out
    assert output_of(rmgr, job) == direct.out


def test_a_deleted_script_runs_in_a_scratch_directory(rmgr):
    script = write(rmgr, "#!/bin/sh\necho made > result\n")
    job = rmgr.submit("--hold", "--fetch", "result", "./job.sh")
    script.unlink()
    output_of(rmgr, job)
    assert (rmgr.work / "result").read_text() == "made\n"


@pytest.mark.parametrize("shell", ["bash", "sh", "bash -l", "zsh", "env -S bash --posix"])
def test_a_script_that_is_overwritten_while_it_runs_goes_on_as_it_was(rmgr, shell):
    waits = "touch started; until [ -e go ]; do sleep 0.01; done\n"
    write(rmgr, f"#!/bin/{shell}\n{waits}" + "# padding\n" * 30_000 + "echo old\n")
    job = rmgr.submit("./job.sh")
    wait_until((rmgr.work / "started").exists)
    write(rmgr, "echo new\n" * 40_000)
    (rmgr.work / "go").touch()
    assert rmgr.wait_for(job)["state"] == "succeeded"
    assert rmgr.logs(job) == "old\n"


def test_bash_runs_a_script_that_names_no_interpreter(rmgr):
    write(rmgr, 'words=("$0" "$BASH_SOURCE" "$@"); echo "${words[@]}"\n')
    assert rmgr("run", "./job.sh", "word").out == "./job.sh ./job.sh word\n"


def test_a_bash_without_BASH_ARGV0_still_knows_the_name(rmgr):
    write(rmgr, "unset BASH_ARGV0", "before")  # which takes its meaning away
    write(rmgr, '#!/bin/bash -e\necho "$0" "$BASH_SOURCE" "$@" >&2; false; echo on\n')
    job = rmgr.submit("--hold", "--env", "BASH_ENV=./before", "./job.sh", "word")
    assert output_of(rmgr, job) == "./job.sh ./job.sh word\n"


@pytest.mark.parametrize("first_line", ["#!/bin/bash", "#!/bin/bash -l", "#!/bin/bash -le"])
def test_the_files_that_bash_reads_first_know_their_own_names(rmgr, first_line):
    for name in ("before", rmgr.user_home / ".bash_profile"):
        write(rmgr, 'echo "$BASH_SOURCE"; env | grep ^BASH_SOURCE\n', name)
    write(rmgr, first_line + '\necho "$BASH_SOURCE"; printenv BASH_ENV\n')
    rmgr.env["BASH_ENV"] = "$PWD/before"
    assert rmgr("run", "./job.sh").out == rmgr.execute(["./job.sh"]).out


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_the_children_of_multiprocessing_run_the_same_text(rmgr, method):
    text = f"""\
import multiprocessing, os
class Answer(str): pass
def answer(_): return Answer("VERSION " + os.path.basename(__file__))
if __name__ == "__main__":
    with multiprocessing.get_context("{method}").Pool(1) as pool:
        print(*pool.map(answer, [1]))
"""
    write(rmgr, text, "train.py")
    job = rmgr.submit("--hold", "python3", "train.py")
    write(rmgr, text.replace("VERSION", "edited"), "train.py")
    assert output_of(rmgr, job) == "VERSION train.py\n"


def test_another_interpreter_finds_the_files_around_it_and_leaves_nothing(rmgr):
    tmp = rmgr.folder / "tmp"
    tmp.mkdir()
    rmgr.write_config(f'[limits]\ntmp_dir = "{tmp}"\n')
    (rmgr.work / "other").symlink_to(shutil.which("sh"))
    write(rmgr, "above\n", "data")
    text = f'#!{rmgr.work}/other\ncat "$(dirname "$0")/../data"; exec sleep 600\n'
    write(rmgr, text, "code/job")
    job = rmgr.submit("--hold", "./code/job")
    write(rmgr, "exit 1", "code/job")
    rmgr("release", job)
    wait_until(lambda: rmgr.logs(job) == "above\n")
    assert len(os.listdir(rmgr.work / "code")) == 2
    kill(next(pid for pid, line in rmgr.processes().items() if line == "sleep 600"))
    rmgr.wait_for(job)
    wait_until(lambda: not list(tmp.iterdir()))
    assert os.listdir(rmgr.work / "code") == ["job"]
    assert (rmgr.work / "data").exists()


@pytest.mark.parametrize("name", ["code/job", "link"])
@pytest.mark.parametrize("shell", ["bash -l", "zsh", "bash --posix"])
def test_what_an_edited_script_writes_beside_itself_is_kept(rmgr, shell, name):
    text = 'echo one > "$(dirname "$0")/result"; echo two > "$(dirname "$(realpath "$0")")/real"\n'
    write(rmgr, f"#!/bin/{shell}\n{text}", "code/job")
    (rmgr.work / "link").symlink_to("code/job")
    job = rmgr.submit("--hold", f"./{name}")
    write(rmgr, "exit 1", "code/job")
    output_of(rmgr, job)
    assert (rmgr.work / name).with_name("result").read_text() == "one\n"
    assert (rmgr.work / "code/real").read_text() == "two\n"
    assert not list(rmgr.work.rglob(".rmgr-*"))


def test_zsh_finds_the_folder_of_its_script_by_prompt_expansion(rmgr):
    write(rmgr, "#!/bin/zsh\necho ${${(%):-%x}:A:h}\n", "code/job")
    assert rmgr("run", "./code/job").out == f"{rmgr.work}/code\n"


def test_a_script_whose_folder_is_gone_runs_in_a_temporary_one(rmgr):
    write(rmgr, "above\n", "data")
    write(rmgr, '#!/bin/bash --posix\ncat "$(dirname "$0")/../data"\n', "code/job")
    job = rmgr.submit("--hold", "./code/job")
    shutil.rmtree(rmgr.work / "code")
    assert output_of(rmgr, job) == "above\n"


def test_run_keeps_the_text_and_the_standard_input(rmgr):
    write(rmgr, "#!/bin/bash\necho 'echo new' > $0\n" + "# padding\n" * 2000 + "cat\n")
    assert rmgr("run", "./job.sh", input="typed\n").out == "typed\n"


def test_a_stream_copies_each_script_as_its_line_is_read(rmgr):
    stream = rmgr.popen("submit", "--stream", "--hold", stdin=-1)
    jobs = []
    for version in ("1", "2"):
        for name in "ab":
            write(rmgr, f"echo {name}{version}\n", name)
        lines = [json.dumps({"command": ["sh", name]}) + "\n" for name in "aba"]
        stream.stdin.write("".join(lines).encode())
        stream.stdin.flush()
        jobs += [int(stream.stdout.readline()) for _ in lines]
    rmgr.finish(stream)
    assert stored_texts(rmgr) == 4
    assert [output_of(rmgr, job).strip() for job in jobs] == "a1 b1 a1 a2 b2 a2".split()


def test_the_largest_script_is_copied_and_programs_are_not(rmgr):
    def of_size(size):
        return "#!/bin/sh\necho old\n".ljust(size, "#")

    write(rmgr, of_size(2**20))
    largest = rmgr.submit("--hold", "./job.sh")
    write(rmgr, of_size(2**20 + 1))
    shutil.copy("/bin/true", rmgr.work / "program")
    others = [rmgr.submit("--hold", program) for program in ("./job.sh", "./program", "zcat")]
    assert [rmgr.show(job)["script"] for job in others] == [None] * 3
    write(rmgr, "#!/bin/sh\necho new\n")
    assert [output_of(rmgr, job) for job in (largest, others[0])] == ["old\n", "new\n"]


@pytest.mark.parametrize(
    "start, text",
    [
        ("./job", '#!/bin/bash\necho VERSION "${BASH_SOURCE[0]}" "$@"'),
        ("./job", 'echo VERSION "$0" "$@"'),
        ("timeout 60 python3 -u ./job", "import sys; print('VERSION', *sys.argv)"),
        ("source /dev/null; A=1 ./job", '#!/bin/bash\necho VERSION "$0" "$@"'),
        ("cd / && cd WORK && python3 ./job", "import sys; print('VERSION', *sys.argv)"),
    ],
)
def test_a_line_runs_the_copy_of_its_script(rmgr, start, text):
    script = rmgr.work / "job"
    start = start.replace("WORK", str(rmgr.work))
    for version in ("one", "two"):
        script.write_text(text.replace("VERSION", version) + "\n")
        script.chmod(0o755)
        line = f"{start} 'a b' {{task}} | cat > {version}; bash -c 'echo $0' next >> {version}"
        rmgr.submit("--hold", "--array", 7, "--shell", line)
    script.write_text("exit(1)\n")
    rmgr("release", "--all")
    rmgr("wait", 1, 2)
    for version in ("one", "two"):
        assert (rmgr.work / version).read_text() == f"{version} ./job a b 7\nnext\n"


def test_a_line_reads_the_script_that_an_earlier_command_may_write(rmgr):
    write(rmgr, "echo fresh\n", "source")
    write(rmgr, "cp source job.sh\n", "generate")
    for start in ["cat source > job.sh", "sh generate", 'd=.; cd "$d"; sh generate']:
        write(rmgr, "echo stale\n")
        assert rmgr("run", "--shell", f"{start} && sh job.sh").out == "fresh\n"


def test_a_line_fails_if_it_cannot_run_the_copy_of_a_changed_script(rmgr):
    write(rmgr, 'BEGIN { print "old" }', "x.awk")
    line = "cd . && awk -f x.awk | cat"
    assert rmgr("run", "--shell", line).out == "old\n"
    job = rmgr.submit("--hold", "--shell", line)
    write(rmgr, 'BEGIN { print "new" }', "x.awk")
    assert "x.awk has changed" in output_of(rmgr, job)
    assert rmgr.show(job)["state"] == "failed"
    assert output_of(rmgr, job, "retry") == "new\n"


@pytest.mark.parametrize(
    "command",
    [
        "awk -v a=1 -f x.awk",
        "./torchrun --standalone --nproc-per-node 2 x.py",
        "./mpirun -np 2 python3 -u x.py",
        "./uv run x.py",
        "./conda run -n name python3 x.py",
    ],
)
def test_a_script_after_a_launcher_is_copied(rmgr, command):
    for launcher in ("torchrun", "mpirun", "uv", "conda"):
        write(rmgr, '#!/bin/bash\nexec python3 "${@: -1}"\n', launcher)
    jobs = {}
    for version in ("one", "two"):
        write(rmgr, f'BEGIN {{ print "{version}" }}', "x.awk")
        write(rmgr, f'print("{version}")', "x.py")
        jobs[rmgr.submit("--hold", *command.split())] = f"{version}\n"
    assert {job: output_of(rmgr, job) for job in jobs} == jobs


def test_a_file_that_a_launched_tool_works_on_is_not_a_script(rmgr):
    write(rmgr, "", "x.py")
    shutil.copy("/bin/true", rmgr.work / "uv")
    assert rmgr.show(rmgr.submit("--hold", "./uv", "run", "black", "x.py"))["script"] is None


@pytest.mark.parametrize(
    "line",
    [
        'sh q.sh "$(cd a && pwd)"',
        "sh q.sh `cd a`",
        'sh q.sh 2> "$(cd a; pwd)/errors"',
        "cd a && sleep .2 & sh q.sh; wait",
        "{ cd a; } | cat; sh q.sh",
        "cd a | cat; sh q.sh",
        "cd a || cd b; sh q.sh",
        "CDPATH=a; cd b; sh q.sh",
        "for i in 1 2; do sh q.sh; echo 'echo second' > q.sh; done",
        "cd a; cat /dev/null | sh q.sh",
    ],
)
def test_a_line_runs_the_file_that_bash_would_run(rmgr, line):
    outputs = []
    for start in (["bash", "-c"], [rmgr.binary, "run", "--shell"]):
        for folder in (".", "a", "b", "a/b"):
            write(rmgr, f"echo in {folder}\n", f"{folder}/q.sh")
        outputs.append(rmgr.execute([*start, line]).out)
    assert outputs[0] == outputs[1] != ""


def test_a_line_fails_if_its_script_is_not_the_copied_file(rmgr):
    for name, text in {"q.sh": "echo top", "a/q.sh": "echo a", "setup": "cd a"}.items():
        write(rmgr, text, name)
    result = rmgr("run", "--shell", "source ./setup && sh q.sh", code=126)
    assert result.out == "" and "in quotes" in result.err
    assert rmgr("run", "--shell", "source ./setup && sh 'q.sh'").out == "a\n"

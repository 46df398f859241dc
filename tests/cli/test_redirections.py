"""What the user's shell opens for `submit` reaches the job, or is refused."""

import os

import pytest
from everyday import assert_refusal


@pytest.fixture
def bash(rmgr):
    (rmgr.work / "words").write_text("b\na\nc\n")
    # Bash would replace itself with the last command of the line.
    return lambda line, **options: rmgr.execute(["bash", "-c", f"{line}\nexit $?"], **options)


def test_a_redirected_file_is_the_input(rmgr, bash):
    (rmgr.work / "{id} x").write_text("z\ny\n")
    (rmgr.work / "job.sb").write_text("#!/bin/sh\n#SBATCH -o sorted\nsort\n")
    assert rmgr.logs(int(bash("rmgr submit --wait sort < words").out)) == "a\nb\nc\n"
    assert rmgr.logs(int(bash("rmgr submit --wait -C / sort < '{id} x'").out)) == "y\nz\n"
    wrapped = 'q() { timeout 60 rmgr submit "$@"; }; q --wait sort < words'
    assert rmgr.logs(int(bash(wrapped).out)) == "a\nb\nc\n"
    bash("rmgr submit --wait job.sb < words")
    assert (rmgr.work / "sorted").read_text() == "a\nb\nc\n"
    assert_refusal(bash("rmgr submit -o words sort < words", code=1), "own input")


def test_a_pipe_or_a_here_document_is_refused(bash):
    for line in [
        "cat words | rmgr submit sort",
        "(sleep 0.2; cat words) | rmgr submit sort",
        "rmgr submit sort <<< a",
        "rmgr submit python3 - <<END\nprint(1)\nEND",
        "rmgr submit sort <<END\n$(seq 100000)\nEND",
        "rmgr submit sort < <(cat words)",
        'q() { rmgr submit "$@"; }; q python3 - <<END\nprint(1)\nEND',
        "echo date | timeout 60 rmgr submit bash",
    ]:
        assert_refusal(bash(line, code=2), "--input FILE", "rmgr run", "--each -", "</dev/null")


def test_a_job_fails_if_it_reads_a_pipe_that_came_through_a_wrapper(rmgr, bash):
    rmgr.write_script("wrapper", 'rmgr submit "$@"')
    lines = [
        'q() { rmgr submit "$@"; }; cat words | q sort',
        'q() { rmgr submit "$@"; }; q sort <<END\na\nEND',
        "(sleep 1; cat words) | ./wrapper sort",
        "cat words | timeout 60 rmgr submit sort",
    ]
    for job in [int(bash(line).out) for line in lines]:
        record = rmgr.wait_for(job)
        assert record["state"] == "failed" and "--input FILE" in record["detail"]
    assert rmgr.wait_for(int(bash("cat words | ./wrapper true").out))["state"] == "succeeded"


def test_a_pipe_from_a_program_counts_only_if_it_holds_data(rmgr):
    for data, state in [(b"", "succeeded"), (b"a\n", "failed")]:
        reader, writer = os.pipe()
        os.write(writer, data)
        submit = rmgr.popen("submit", "cat", stdin=reader)
        assert rmgr.wait_for(int(rmgr.finish(submit).out))["state"] == state
        os.close(reader)
        os.close(writer)


def test_input_that_is_not_meant_for_the_job_is_left_alone(rmgr, bash):
    submit = "rmgr submit cat"
    bodies = [submit, f"echo $({submit})", f"({submit})", f"{submit} | cat", f"{submit} & wait"]
    bodies.append(f"read id < <({submit}); echo $id")
    body = "; ".join(bodies)
    ids = []
    for line, count in [
        (f"while read f; do {body}; done < words", 3 * len(bodies)),
        (f"cat words | while read f; do {body}; done", 3 * len(bodies)),
        ("cat words | sh -c 'while read f; do rmgr submit true; done'", 3),
        ("while read f; do rmgr submit true; done < <(cat words)", 3),
        ("xargs -n1 rmgr submit true < words", 3),
        ("printf 'rmgr submit true\\n%.0s' 1 2 | bash", 2),
        (f"true | {submit}; {submit} < /dev/null", 2),
        ("cat words | rmgr submit --input /dev/null cat", 1),
        ("cat words | rmgr submit --each - true; rmgr submit --each /dev/stdin true < words", 2),
        ("rmgr submit --table - true {b} < words", 1),
        ("""rmgr submit --stream <<< '{"command": ["cat"]}'""", 1),
    ]:
        made = bash(line).out.split()
        assert len(made) == count, line
        ids += made
    rmgr("wait", *ids)
    assert {rmgr.logs(job) for job in ids} == {""}


def test_a_tilde_that_the_shell_has_left_is_the_home(rmgr, bash):
    bash("rmgr submit --wait --output=~/log echo hello")
    assert (rmgr.user_home / "log").read_text() == "hello\n"


def test_process_substitution_is_refused(rmgr, bash):
    job = rmgr.submit("--hold", "true")
    for verb, code in [("submit", 2), ("run", 125), (f"edit {job} --", 2)]:
        result = bash(f"rmgr {verb} diff <(sort words) words", code=code)
        assert_refusal(result, "/dev/fd/", "--shell")
    assert_refusal(bash("rmgr submit grep --file=<(echo a) words", code=2), "--shell")
    assert bash("rmgr run echo /dev/fd/0 /dev/fd/3 /dev/fd/63").out.endswith("/dev/fd/63\n")

"""What a job gets from `submit`, and what `submit` refuses."""

import base64
import os
import re

import pytest
from everyday import GRANT_VARIABLES, assert_refusal, finished_job

AWKWARD = ["a b", "", "it's", "$HOME", "*", "&&", "--name", "a,b", "[x]", "line\nbreak"]


def output_of(rmgr, *words, **options):
    return rmgr.logs(finished_job(rmgr, *words, **options))


def preview(rmgr, *words, **options):
    (job,) = rmgr("submit", "--dry-run", "--json", *words, **options).json()
    return job


def test_only_a_short_ascii_id_is_printed(rmgr):
    result = rmgr("submit", "true", env={"LANG": "C"})
    assert (result.out, result.err) == ("1\n", "")
    assert rmgr("wait", "1.1").out == ""
    assert rmgr.show(1)["output"].isascii()


def test_arguments_arrive_exactly_and_the_shown_command_can_be_pasted(rmgr):
    job = finished_job(rmgr, "--name", "x", "printf", "<%s>", *AWKWARD)
    expected = "".join(f"<{word}>" for word in AWKWARD)
    assert rmgr.logs(job) == expected
    shown = re.search("^Command +(.*)$", rmgr("show", job).out, re.M)[1]
    assert rmgr.execute(["bash", "-c", shown]).out == expected


def test_bytes_that_are_not_utf8_reach_the_job_and_listings_stay_valid(rmgr):
    os.mkdir(bytes(rmgr.work) + b"/d\xff")
    options = ["--name", b"n\xff\x1b[2J", "--env", b"V=v\xff", "-C", b"d\xff", "-o", b"o\xff"]
    job = finished_job(rmgr, *options, "sh", "-c", 'echo "$0 $V ${PWD##*/}"', b"a\xff")
    assert rmgr("logs", job).stdout == b"a\xff v\xff d\xff\n"
    assert base64.b64decode(rmgr.show(job)["name_base64"]) == b"n\xff\x1b[2J"
    for words in (["history"], ["show", job]):
        assert r"n\xff\x1b[2J" in rmgr(*words, env={"LANG": "C"}).stdout.decode("ascii")


def test_the_environment_is_the_submitters(rmgr):
    rmgr("start", env={"BROKERS": "1"})
    rmgr.write_script("tools/only-here", "env")
    path = f"{rmgr.work}/tools:{rmgr.env['PATH']}"
    lines = output_of(rmgr, "--env", "A=b=c", "only-here", env={"PATH": path, "A": "old"}).split()
    assert "A=b=c" in lines
    assert not [line for line in lines if line.startswith(("BROKERS=", "RM_HOME=", "A=old"))]


def test_a_clean_environment_keeps_only_the_basics(rmgr):
    lines = output_of(rmgr, "--clean-env", "--env", "A=1", "env", env={"SECRET": "x"}).split()
    names = {line.split("=")[0] for line in lines if not line.startswith("RM_")}
    assert names == {"PATH", "HOME", "LANG", "PWD", "A", *GRANT_VARIABLES}


def test_umask_and_soft_limits_are_inherited(rmgr):
    rmgr("start", umask=0o077)
    line = "umask 002; ulimit -Sn 100; rmgr submit --wait --shell 'umask; ulimit -Sn'"
    assert rmgr.logs(int(rmgr.execute(["sh", "-c", line]).out)) == "0002\n100\n"


def test_the_directory_is_named_as_the_shell_names_it(rmgr):
    (rmgr.work / "real").mkdir()
    link = rmgr.work / "link"
    link.symlink_to("real")
    assert preview(rmgr, "true", cwd=link, env={"PWD": link})["cwd"] == str(link)
    assert preview(rmgr, "true", cwd=link, env={"PWD": "/"})["cwd"] == str(link.resolve())


def test_files_are_relative_to_the_jobs_directory_and_folders_are_made(rmgr):
    rmgr.write_script("sub/job.sh", "cat; echo bad >&2")
    (rmgr.work / "sub/in").write_text("good\n")
    options = ["-C", "sub", "--input", "in", "-o", "new/{name}-{id}.out", "-e", "err"]
    job = finished_job(rmgr, *options, "job.sh")
    assert (rmgr.work / f"sub/new/job.sh-{job}.out").read_text() == "good\n"
    assert (rmgr.work / "sub/err").read_text() == "bad\n"


def test_a_shell_line_is_named_after_its_main_program(rmgr):
    job = finished_job(rmgr, "--shell", " /bin/echo a|tr a b > out")
    assert rmgr.show(job)["name"] == "tr"
    assert (rmgr.work / "out").read_text() == "b\n"


def test_wait_gives_the_verdict(rmgr):
    assert rmgr("submit", "--wait", "--json", "true").json()["state"] == "succeeded"
    result = rmgr("submit", "--wait", "--shell", "exit 7", code=1)
    assert result.out == "2\n"
    assert "code 7" in result.err


def test_a_dry_run_queues_nothing_and_need_not_fit(rmgr):
    job = preview(rmgr, "-c", "99999", "-m", "1.5G", "-t", "1:30:00", "true")
    assert job["id"] is None
    request = job["request"]
    assert (request["cpus"], request["memory_bytes"]) == (99999, 3 << 29)
    assert request["time_limit_s"] == 5400
    assert rmgr("queue", "--all", "--json").json() == []


def test_flags_win_over_directives_and_variables_merge(rmgr):
    rmgr.write_script("job.sh", "#RM --name a -t 1h\n#RM --env A=1 --env B=1\necho $A $B")
    job = finished_job(rmgr, "--name", "b", "--env", "B=2", "./job.sh")
    record = rmgr.show(job)
    assert (record["name"], record["request"]["time_limit_s"]) == ("b", 3600)
    assert rmgr.logs(job) == "1 2\n"


def test_a_script_that_moves_itself_is_still_found(rmgr):
    rmgr.write_script("job.sh", "#RM -C ~/\npwd")
    assert output_of(rmgr, "./job.sh") == f"{rmgr.user_home}\n"


def test_a_directive_behind_a_long_preamble_counts_and_a_late_one_warns(rmgr):
    rmgr.write_script("job.sh", "# preamble\n" * 20000 + "#RM --hold\ntrue\n#RM --name late\n")
    result = rmgr("submit", "--json", "./job.sh")
    assert (result.json()["state"], result.json()["name"]) == ("held", "job.sh")
    assert "job.sh:20004:" in result.err


@pytest.mark.parametrize(
    "words, code, said",
    [
        ([], 2, "no command"),
        (["no-such-program"], 1, "not found"),
        (["echo a > b"], 1, "--shell"),
        (["A=1", "true"], 1, "--env"),
        (["--shell", "echo", "a"], 2, "quotes"),
        (["./plain"], 1, "chmod +x"),
        (["/tmp"], 1, "directory"),
        (["-C", "nowhere", "true"], 1, "nowhere"),
        (["-C", "plain", "true"], 1, "Not a directory"),
        (["--input", "nothing", "true"], 1, "nothing"),
        (["--input", "/dev/stdin", "cat"], 1, "rmgr run"),
        (["-o", "plain/log", "true"], 1, "Not a directory"),
        (["-o", ".", "true"], 1, "Is a directory"),
        (["-o", "job.sh", "./job.sh"], 1, "overwrite"),
        (["--input", "plain", "-e", "./plain", "cat"], 1, "overwrite"),
        (["-m", "4", "true"], 2, "4G"),
        (["-m", "lots", "true"], 2, "--mem"),
        (["-m", "1K", "true"], 2, "at least"),
        (["-t", "10", "true"], 2, "10m"),
        (["-t", "10:00", "true"], 2, "hours or minutes"),
        (["-t", "0s", "true"], 2, "zero"),
        (["-c", "0", "true"], 2, "--cpus"),
        (["-c", "1.5", "true"], 2, "whole number"),
        (["--env", "A", "true"], 2, "NAME=VALUE"),
        (["--name", "x" * 256, "true"], 2, "255"),
        (["--tiem", "1h", "true"], 2, "--time"),
    ],
)
def test_bad_input_is_refused_before_a_broker_starts(rmgr, words, code, said):
    (rmgr.work / "plain").write_text("true\n")
    rmgr.write_script("job.sh", "true")
    assert_refusal(rmgr("submit", *words, code=code), said)
    assert not list(rmgr.home.iterdir())


@pytest.mark.parametrize(
    "content, said",
    [
        (b"#!/no/such/shell\n", "/no/such/shell"),
        (b"#!/usr/bin/env no-such-shell\n", "no-such-shell"),
        ("#!/bin/sh\n".encode("utf-16"), "UTF-16"),
        (b"#!/bin/sh\n\n#RM --mem 4\n", "job.sh:3:"),
    ],
)
def test_a_script_that_cannot_start_is_refused(rmgr, content, said):
    rmgr.write_script("job.sh", "").write_bytes(content)
    assert_refusal(rmgr("submit", "./job.sh", code=None), said)
    assert not list(rmgr.home.iterdir())


@pytest.mark.parametrize(
    "content, said",
    [
        (b"#!/bin/sh\r\necho hi\r\n", "CRLF"),
        (b"\xef\xbb\xbf#!/bin/sh\necho hi\n", "BOM"),
        (b"echo hi\r\n", "CRLF"),
        (b"# note\r#RM --cpus 1\recho hi\r", "CRLF"),
        (b"\xef\xbb\xbfecho hi\n", "BOM"),
    ],
)
def test_the_fix_offered_for_a_script_saved_on_windows_works(rmgr, content, said):
    rmgr.write_script("job.sh", "").write_bytes(content)
    result = rmgr("submit", "./job.sh", code=1)
    assert_refusal(result, said)
    rmgr.execute(["sh", "-c", result.err.partition("run: ")[2]])
    assert output_of(rmgr, "./job.sh") == "hi\n"


@pytest.mark.ordinary_user
def test_a_log_in_a_read_only_folder_is_refused(rmgr):
    (rmgr.work / "locked").mkdir(mode=0o500)
    assert_refusal(rmgr("submit", "-o", "locked/new/log", "true", code=1), "Permission denied")


@pytest.mark.parametrize("option, value", [("-c", "3"), ("-m", "2G")])
def test_a_request_larger_than_the_machine_is_refused(rmgr, option, value):
    rmgr.write_config('[resources]\ncpus = 2\nmemory = "1G"\n')
    assert_refusal(rmgr("submit", option, value, "true", code=1), value)
    assert rmgr("queue", "--all", "--json").json() == []


def test_an_id_that_cannot_be_printed_is_an_error_that_names_it(rmgr):
    with open("/dev/full", "wb") as full:
        assert_refusal(rmgr("submit", "true", stdout=full, code=1), "No space", "job 1")

"""Bad input and bad surroundings get a clear error, and cost nothing."""

import re

import pytest
from everyday import assert_refusal, read_until

HOSTILE = ["", "-1", "9" * 30, "x" * 100_000, b"a\x1b[31m\x07\nb\xff"]
NUMERIC = {"N", "SIZE", "DURATION", "WHEN", "CURSOR", "ID,...", "RANGES"}


@pytest.mark.parametrize(
    "command, operands",
    [("submit", ["true"]), ("edit", [1]), ("logs", [1]), ("events", []), ("prune", [1])],
)
def test_no_numeric_option_takes_nonsense_or_echoes_it_raw(rmgr, command, operands):
    job = rmgr.submit("--hold", "true")
    before = rmgr.show(job)
    options = re.findall(r"^  (?:-\w, |    )(--[\w-]+) (\S+)", rmgr(command, "--help").out, re.M)
    numeric = [name for name, value in options if value in NUMERIC and name != "--priority"]
    assert numeric
    for option in numeric:
        for value in HOSTILE:
            result = rmgr(command, option, value, *operands, code=2)
            assert_refusal(result, "; ")
            assert result.err.strip().isprintable() and len(result.err) < 400
    assert rmgr("queue", "--all", "--json").json() == [before]


@pytest.mark.parametrize(
    "words",
    [
        ["scancel", "-t", ""],
        ["scancel", "--me", "--name="],
        ["scancel", "--me", "-p", ","],
        ["scancel", ""],
        ["qdel", "-u", ""],
        ["qdel", "1", "-t", ""],
        ["qdel", "1."],
        ["condor_rm", "1."],
        ["qrls", "-u", "*", ""],
    ],
    ids=" ".join,
)
def test_an_unset_variable_does_not_pick_every_job(rmgr, words):
    job = rmgr.submit("--hold", "--array", "1-3", "true")
    assert_refusal(rmgr(*words, code=1), "not a job" if "condor_rm" in words else "is empty")
    assert rmgr.show(job)["tasks"]["held"] == 3


@pytest.mark.parametrize(
    "words, given, done",
    [
        (["submit", "--json", "true"], "", "job 1 was submitted"),
        (["submit", "--stream"], '{"shell": "true"}\n', "lines up to 1 were sent"),
        (["sbatch", "--wrap", "true"], "", "job 1 was submitted"),
        (["qsub"], "true\n", "job 1 was submitted"),
        (["condor_submit"], "executable = /bin/true\nqueue\n", "job 1 was submitted"),
        (["resource", "reserve", "--time", "1h"], "", "reservation 1 was made"),
        (["backup", "copy.db"], "", "copy.db was written"),
    ],
)
def test_what_was_made_is_named_though_it_cannot_be_printed(rmgr, words, given, done):
    rmgr("start")
    with open("/dev/full", "wb") as full:
        assert done + " anyway" in rmgr(*words, input=given, stdout=full, code=1).err


@pytest.mark.parametrize(
    "line", ["submit true", "--instance ./other queue", "setup links bin", "instance --keep k true"]
)
def test_a_deleted_directory_is_named(rmgr, line):
    result = rmgr.execute(["sh", "-c", f"mkdir d; cd d; rmdir ../d; exec rmgr {line}"], code=None)
    assert result.code != 0
    assert_refusal(result, "cannot find the current directory", "change to one that exists")


def test_a_mistyped_instance_makes_none(rmgr):
    assert_refusal(rmgr("--instance", "persnal", "queue", code=2), "no instance 'persnal'")
    assert not (rmgr.work / "persnal").exists()


@pytest.mark.parametrize(
    "words, ending",
    [
        (["submit", "cd", "/"], "give the whole line to --shell"),
        (["submit", "/dev/zero"], "device; save the script in a file, or give its text to --shell"),
        (["condor_wait", "/dev/zero"], "give the file that 'log' names in the submit file"),
        (["simulate", "."], "Is a directory; name an SWF trace, or give --history"),
        (["sbatch", "-d", "afterok:9", "--wrap", "true"], "on; 'rmgr queue --all' lists the jobs"),
    ],
)
def test_the_remedy_fits_the_cause(rmgr, words, ending):
    assert_refusal(rmgr(*words, code=1), ending + "\n")


def test_a_line_that_never_ends_is_refused_at_once(rmgr):
    with open("/dev/zero", "rb") as zeros:
        stream = rmgr.popen("submit", "--stream", "--dry-run", stdin=zeros)
    assert "line 1: the line is too long" in read_until(stream.stderr.fileno(), "\n")


def test_the_lines_around_one_that_is_too_long_keep_their_numbers(rmgr):
    good = '{"command": ["true"]}\n'
    result = rmgr("submit", "--stream", "--json", input=good + "x" * 10**7 + "\n" + good, code=1)
    assert re.findall(r'"line":(\d),"id":(\w+)', result.out) == [
        ("1", "1"),
        ("2", "null"),
        ("3", "2"),
    ]


def test_a_list_given_as_a_stream_is_told_how_to_become_one(rmgr):
    listed = '[{"command": ["true"]}]\n'
    assert_refusal(rmgr("submit", "--stream", input=listed, code=1), "jq -c '.[]'")

"""Options that are given twice, and the rows that --after-each pairs."""

import shlex

import pytest
from everyday import assert_refusal

FILES = {
    "ab": "in/a.fq\nin/b.fq\n",
    "ba": "in/b.fq\nin/a.fq\n",
    "ba.bams": "out/b.bam\nout/a.bam\n",
    "c": "c",
    "ab.csv": "sample,file\nA,in/a.fq\nB,in/b.fq\n",
    "ba.csv": "File,Sample\nb.bam,B\na.bam,A\n",
    "b.csv": "sample\nB\n",
    "bb.csv": "sample,lane\nB,1\nB,2\n",
    "bc.csv": "sample\nB\nC\n",
    "cd.csv": "sample\nC\nD\n",
    "other.csv": "colour\nred\nblue\n",
}


@pytest.fixture
def submit(rmgr):
    for name, text in FILES.items():
        (rmgr.work / name).write_text(text)
    return lambda line, **options: rmgr("submit", *shlex.split(line), **options)


@pytest.fixture
def tasks(submit):
    """The last argument of each task, by its number."""

    def of(line):
        return {t["task"]: t["command"][-1] for t in submit(f"--dry-run --json {line}").json()}

    return of


def test_repeated_lists_tables_and_ranges_are_joined(rmgr, tasks):
    for options, word, expected in [
        (["--each c", "--each ab"], "{/.}", ["c", "a", "b"]),
        (["--table ab.csv", "--table ba.csv"], "{sample}", ["A", "B", "B", "A"]),
        (["--array 1-2", "--array 2,7"], "{task}", ["1", "2", "7"]),
    ]:
        rmgr.write_script("job.sh", "".join(f"#RM {option}\n" for option in options))
        assert list(tasks(f"{' '.join(options)} echo {word}").values()) == expected
        assert list(tasks(f"./job.sh {word}").values()) == expected
    assert tasks("--each c ./job.sh") == {1: "c"}


def test_repeats_that_cannot_be_joined_are_refused(rmgr, submit):
    for first, second, said in [
        ("--each c", "--table ab.csv", "--each and --table"),
        ("--array 1-2", "--each c", "--array and --each"),
        ("--grid a=1,2", "--array 1-2", "--array and --grid"),
        ("--grid a=1,2", "--grid a=3", "two values"),
        ("--table ab.csv", "--table b.csv", "other columns"),
        ("--input ab", "--input c", "--input is given twice"),
        ("--notify a", "--notify b", "--notify is given twice"),
    ]:
        rmgr.write_script("job.sh", f"#RM {first}\n#RM --cpus 1\n#RM {second}\n")
        assert_refusal(submit(f"{first} {second} true", code=2), said)
        assert_refusal(submit("./job.sh", code=2), said)
    assert_refusal(submit("--shell a --shell b", code=2), "--shell is given twice")
    assert "twice" in submit("--stream", input='{"shell": "a", "shell": "b"}', code=1).err


def test_a_row_follows_the_parents_row_with_its_values(rmgr, submit):
    submit("--table ab.csv test {sample} = A")
    submit("--after-each 1 --table ba.csv touch {file}")
    rmgr.wait_for(2)
    assert [path.name for path in rmgr.work.glob("*.bam")] == ["a.bam"]


def test_lists_grids_and_parts_of_an_array_are_paired(submit, tasks):
    submit("--hold --table ab.csv true {sample}")
    submit("--hold --each ab true")
    submit("--hold --after-each 1 true")
    for parent in (1, 2, 3, "1,2"):
        assert tasks(f"--after-each {parent} --each ba echo {{/.}}") == {1: "a", 2: "b"}
        assert tasks(f"--after-each {parent} --each ba.bams echo {{/.}}") == {1: "a", 2: "b"}
    assert tasks("--after-each 1 --grid sample=B,A echo {sample}") == {1: "A", 2: "B"}
    assert tasks("--after-each 1 --table b.csv echo {sample}") == {2: "B"}
    assert tasks("--after-each 1 --array 2 echo {sample}") == {2: "B"}
    assert tasks("--after-each 1 --table other.csv echo {colour}") == {1: "red", 2: "blue"}


def test_rows_that_cannot_be_paired_are_refused(submit):
    submit("--hold --table ab.csv true {sample}")
    submit("--hold --table ba.csv true {sample}")
    for options, said in [
        ("1 --table bc.csv", "job 1 has no task with 'sample=C'"),
        ("1 --table bb.csv", "this job has several tasks with 'sample=B'"),
        ("1 --table cd.csv", "none of these values"),
        ("1,2 --table ab.csv", "'Sample=B' in job 2"),
        ("1,2", "'sample=A' in job 1"),
    ]:
        assert_refusal(submit(f"--after-each {options} echo {{sample}}", code=1), said)
    line = '{"command": ["echo", "{sample}"], "after_each": 1, "grid": {"sample": ["B", "A"]}}'
    assert "cannot pair" in submit("--stream", input=line, code=1).err

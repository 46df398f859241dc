"""A URL, or a path on another machine, is never taken for a local file or folder."""

import pytest
from everyday import assert_refusal

REMOTE = ["ssh://box", "ssh://me@box/queue", "me@box:queue", "box:/queue", "box:~/queue"]
REMOTE += ["box:a/b", "box:7600", "unix:/run/socket", "unix:socket"]


@pytest.mark.parametrize("place", REMOTE)
def test_it_names_no_instance(rmgr, place):
    (rmgr.work / "ssh:/box").mkdir(parents=True)  # as the first release left it
    before = list(rmgr.work.rglob("*"))
    assert_refusal(rmgr("--instance", place, "submit", "true", code=2), "--instance", place)
    assert_refusal(rmgr("submit", "true", env={"RM_HOME": place}, code=2), "RM_HOME", place)
    assert list(rmgr.work.rglob("*")) == before


@pytest.mark.parametrize(
    "line",
    [
        *(f"submit {option} PLACE true" for option in "-o -e --input --send --fetch -C".split()),
        "run -o PLACE true",
        "sbatch -o PLACE --wrap true",
        "instance --keep PLACE true",
        "backup PLACE",
        "setup links PLACE",
    ],
)
def test_it_names_no_file_of_a_job_or_command(rmgr, line):
    for place in ("s3://bucket/out", "me@box:out"):
        result = rmgr(*line.replace("PLACE", place).split(), code=None)
        assert result.code != 0 and "is a URL or a remote path" in result.err, result
    assert not list(rmgr.work.iterdir())


def test_a_local_name_may_have_a_colon(rmgr):
    for name in ("12:30.log", "run@12:30.log", "run:1/out", "./s3:/out"):
        rmgr("submit", "--wait", "-o", name, "echo", "here")
        assert (rmgr.work / name).read_text() == "here\n"

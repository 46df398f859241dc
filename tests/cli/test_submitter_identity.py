"""A job has its submitter's groups and view of the files, or it is refused."""

import os

import pytest
from everyday import assert_refusal, let_go, start_job

GROUP = 54321


@pytest.fixture(autouse=True)
def as_root(rmgr):
    if os.geteuid() != 0:
        pytest.skip("only root can change groups and mounts")


def in_namespace(rmgr, line, code=0):
    if rmgr.execute(["unshare", "-m", "true"], code=None).code != 0:
        pytest.skip("no mount namespace can be made here")
    return rmgr.execute(["unshare", "-m", "sh", "-c", line], code=code)


def test_a_missing_group_is_refused_until_a_restart(rmgr):
    rmgr("start")
    more = dict(extra_groups=[GROUP])
    assert_refusal(rmgr("submit", "true", code=1, **more), str(GROUP), "rmgr restart")
    line = '{"command": ["true"]}\n'
    assert str(GROUP) in rmgr("submit", "--stream", input=line, code=None, **more).err
    assert rmgr("queue", "--all", "--json", **more).json() == []
    rmgr("restart", **more)
    assert str(GROUP) in rmgr("run", "id", "-G", **more).out
    rmgr("run", "true")


def test_a_broker_that_was_started_by_chance_is_given_the_group(rmgr):
    rmgr.write_config("[resources]\ncpus = 2\n")
    job = start_job(rmgr)
    assert str(GROUP) in rmgr("run", "id", "-G", extra_groups=[*os.getgroups(), GROUP]).out
    let_go(rmgr)
    rmgr("wait", job)


@pytest.mark.parametrize("first, second", [({}, {"group": GROUP}), ({"group": GROUP}, {})])
def test_another_primary_group_is_refused(rmgr, first, second):
    rmgr("queue", **first)
    assert_refusal(rmgr("submit", "true", code=1, **second), str(GROUP), "rmgr restart")


def test_another_view_of_the_files_is_refused_only_where_it_differs(rmgr):
    rmgr("start")
    (rmgr.work / "data").mkdir()
    assert in_namespace(rmgr, "rmgr run echo same").out == "same\n"
    private = "mount -t tmpfs none /var/tmp; rmgr submit"
    if not str(rmgr.binary).startswith("/var/tmp"):
        in_namespace(rmgr, f"{private} true")
        assert_refusal(in_namespace(rmgr, f"{private} touch /var/tmp/new", 1), "/var/tmp")
    refused = in_namespace(rmgr, "mount -t tmpfs none data; rmgr submit true", 1)
    assert_refusal(refused, "/data", "RM_HOME")


def test_a_broker_in_a_namespace_refuses_jobs_that_name_what_it_hides(rmgr):
    (rmgr.work / "data").mkdir()
    in_namespace(rmgr, "mount -t tmpfs none data; rmgr queue")
    assert_refusal(rmgr("submit", "--shell", "date >data/out", code=1), "/data")
    rmgr("run", "true")

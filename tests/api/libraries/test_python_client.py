"""What only the Python client has."""

import os
import pickle
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import PATIENCE, REPOSITORY, wait_until
from rmgr import Error, SubmitError, connect


@pytest.fixture
def client(here):
    with connect() as made:
        yield made


def test_logs_are_those_of_the_command(rmgr, client):
    array = client.submit(shell=r'printf "{task}\377"', array="1-2")
    apart = client.submit(shell="echo out; echo err >&2", error=Path("errors"))
    silent = client.submit(("true",))
    assert client.wait([array, apart, silent])
    assert client.logs(array) == b"1\xff2\xff"
    assert client.logs(f"{array}.2") == b"2\xff"
    assert (client.logs(apart), client.logs(apart, error=True)) == (b"out\n", b"err\n")
    assert client.logs(silent) == b""
    with pytest.raises(Error) as caught:
        client.logs(99)
    assert caught.value.code == "not_found"
    rmgr("stop")
    with pytest.raises(Error, match="was stopped"):
        client.logs(array)


def test_jobs_are_chosen_by_many_ids_or_by_filters_and_no_ids_choose_none(client):
    ids = client.submit_many((["true"] for _ in range(10_001)), hold=True)
    named = client.submit(["true"], hold=True, name="other")
    assert client.cancel([]) == [] and client.wait([])
    with pytest.raises(Error):
        client.cancel()
    assert client.cancel(name="oth*") == [named]
    assert client.cancel(iter(ids)) == ids
    assert not client.wait(ids)


def test_words_may_be_paths_bytes_and_numbers_but_a_command_is_not_a_string(client):
    job = client.submit([Path("/bin/echo"), b"\xff", 7])
    assert client.wait(job) and client.logs(job) == b"\xff 7\n"
    assert client.show(job)["command"] == ["/bin/echo", os.fsdecode(b"\xff"), "7"]
    with pytest.raises(TypeError, match="shell='echo a'"):
        client.submit("echo a")
    with pytest.raises(TypeError, match="cannot hold <object"):
        client.submit(["true"], mem=object())


def test_each_refusal_is_kept_and_a_warning_is_passed_on(client):
    with pytest.raises(SubmitError) as caught:
        client.submit_many([[], ["true"], {"shell": "true", "cpsu": 1}])
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.ids == [None, 1, None]
    assert error.errors.keys() == {0, 2} and error.errors[2].hint == "did you mean 'cpus'?"
    with pytest.warns(UserWarning, match="seed"):
        client.submit(["echo", "{sample}"], grid={"sample": [1, 2], "seed": [1, 2]})
    with pytest.raises(Error, match="smaple"):
        client.submit(["echo", "{smaple}"], grid={"sample": [1, 2]})


def test_events_end_unless_followed_and_another_thread_can_end_those(rmgr, client):
    client.submit_many([["true"]] * 600, hold=True)
    events = client.events()
    assert [event["id"] for event in events] == list(range(1, 601))
    assert [event["id"] for event in client.events(last=2)] == [599, 600]
    with ThreadPoolExecutor() as threads, client.events(after=events.cursor, follow=True) as news:
        following = threads.submit(list, news)
        waiting = threads.submit(client.wait, 1, timeout=PATIENCE)
        assert client.resources()["nodes"][0]["cpus"] == 2
        news.close()
        assert following.result(PATIENCE) == []
        client.cancel(1)
        assert waiting.result() is False


def test_a_forked_child_does_not_share_its_parents_connection(client):
    job = client.submit(["true"], hold=True)
    if (child := os.fork()) == 0:
        try:
            client.request("wait", ids=[job], timeout=PATIENCE)
        finally:
            os._exit(0)
    for _ in range(100):
        assert client.request("show", id=job, timeout=PATIENCE)["id"] == job
    client.cancel(job)
    assert client.show(job)["state"] == "cancelled"
    os.waitpid(child, 0)


def test_the_package_has_the_version_of_the_executable(rmgr):
    project = (REPOSITORY / "bindings/python/pyproject.toml").read_text()
    assert re.search(r'^version = "(.*)"', project, re.M)[1] == rmgr("--version").out.split()[1]


def test_a_wait_by_state_is_not_repeated_for_other_jobs(rmgr, client):
    client.submit(["true"], hold=True)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(client.wait, state="held", timeout=PATIENCE)
        wait_until(lambda: rmgr("restart") and waiting.done())
        assert waiting.exception().code == "unreachable"


def test_a_first_reply_is_never_taken_for_the_answer(client):
    job = client.submit(["true"], array="0-4:2", hold=True)
    with pytest.raises(Error, match="several replies"):
        client.request("wait", ids=[job], follow=True)
    with pytest.raises(Error) as missing:
        client.logs(f"{job}.1")
    assert missing.value.code == "not_found"
    client.cancel(job)
    assert not client.wait(job, timeout=float("inf"))


def test_inside_a_job_a_filter_leaves_that_job_out(rmgr):
    rmgr("submit", "--wait", "--name", "part-1", "false", code=1)
    line = "import rmgr; c = rmgr.connect(); print(c.wait(name='part-*'), c.wait(state='running'))"
    command = ["--name", "part-2", sys.executable, "-B", "-c", line]
    result = rmgr("run", *command, env={"PYTHONPATH": REPOSITORY / "bindings/python"})
    assert result.out == "False True\n"

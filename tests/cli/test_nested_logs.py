"""The default logs of `rmgr instance` outlast it."""

import os
import re
import signal
import time
from pathlib import Path

from everyday import await_file, let_go, until
from harness import kill, wait_until


def folder_named_in(text):
    return Path(re.search("the logs of this instance's jobs are in (.*)", text)[1])


def texts_in(folder):
    return sorted(log.read_text() for log in folder.rglob("*.log") if log.is_file())


def test_the_logs_are_named_at_the_end_and_their_paths_stay_true(rmgr):
    script = "rmgr submit --wait echo one; rmgr submit --array 1-2 echo {task}; rmgr show --json 1"
    result = rmgr("instance", "--shell", script + " > first.json")
    assert texts_in(folder_named_in(result.err)) == ["1\n", "2\n", "one\n"]
    assert rmgr.execute(["sh", "-c", 'cat "$(jq -r .output first.json)"']).out == "one\n"


def test_they_outlast_the_job_that_held_the_instance(rmgr):
    job = rmgr.submit("rmgr", "instance", "rmgr", "submit", "echo", "inner")
    rmgr("wait", job)
    assert texts_in(folder_named_in(rmgr.logs(job))) == ["inner\n"]


def test_they_outlast_an_instance_that_is_killed(rmgr):
    line = "echo begun; touch ready; sleep 1000"
    child = rmgr.popen("instance", "rmgr", "submit", "--shell", line)
    await_file(rmgr, "ready")
    kill(child.pid, signal.SIGKILL)
    wait_until(lambda: not rmgr.processes())
    assert texts_in(rmgr.user_home) == ["begun\n"]


def test_an_instance_without_output_leaves_nothing(rmgr):
    assert "logs" not in rmgr("instance", "rmgr", "submit", "true").err
    assert not list(rmgr.user_home.glob(".local/state/rmgr/*/*"))


def test_old_logs_and_those_over_the_limit_go_but_not_those_in_use(rmgr):
    def run():
        return folder_named_in(rmgr("instance", "rmgr", "submit", "echo", "text").err)

    def age(folder, days):
        os.utime(folder / ".size", (time.time() - days * 86400,) * 2)

    live = rmgr.popen("instance", "--shell", f"rmgr submit echo live; touch ready; {until('go')}")
    await_file(rmgr, "ready")
    (in_use,) = rmgr.user_home.glob(".local/state/rmgr/instance.logs/*")
    old, large, recent = run(), run(), run()
    large = large.rename(large.with_name("2000"))
    (large / ".size").write_text(str(2**40))
    for folder, days in [(in_use, 40), (old, 31), (large, 1), (recent, 29)]:
        age(folder, days)
    assert set(in_use.parent.iterdir()) >= {old, large}
    assert {run(), in_use, recent} == set(in_use.parent.iterdir())
    let_go(rmgr)
    assert texts_in(folder_named_in(rmgr.finish(live).err)) == ["live\n"]

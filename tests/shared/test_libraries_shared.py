"""The libraries in the hands of an ordinary user, whose broker only root can start."""

import shutil
import sys

import pytest
from harness import REPOSITORY, kill

PROGRAM = """
import sys, c_client, rmgr
client = c_client.CClient(sys.argv[2]) if sys.argv[1] == "c" else rmgr.connect()
job = client.submit(["id", "-un"], hold=True)
print(job, flush=True)
assert client.wait(job)
print(open(client.show(job)["output"]).read(), end="")
"""


@pytest.mark.parametrize("language", ["c", "python"])
def test_a_wait_outlasts_a_crash_until_root_starts_the_broker(lab, built_binary, language):
    public = lab.folder / "libraries"
    shutil.copytree(REPOSITORY / "bindings/python/rmgr", public / "rmgr")
    shutil.copy(REPOSITORY / "tests/api/libraries/c_client.py", public)
    library = shutil.copy(built_binary.with_name("librmgr.so"), public)
    lab.start()
    command = [sys.executable, "-c", PROGRAM, language, library]
    program = lab.owner.spawn(command, env={"PYTHONPATH": public})
    assert program.stdout.readline() == b"1\n"
    kill(lab.broker_pid())
    lab.foreground.wait()
    lab("start")
    lab.owner("release", 1)
    assert lab.owner.finish(program).out == "lab-owner\n"

"""One scenario through every public interface of an installed copy.

Each program submits an array that runs a task at a time, follows its events until task 4 starts,
cancels the tasks from there on, follows to the end, and reads the results and the resources.
"""

import sys
from pathlib import Path

import pytest
from libraries import compile_with_pkg_config, pip_install

PROGRAMS = Path(__file__).with_name("scenario")
LINE = "test {task} -lt 4 || exec sleep 600; echo $(({task} * {task}))"
TRANSCRIPT = """\
task 1 started
task 2 started
task 3 started
task 4 started
the job is cancelled
3 succeeded, 3 cancelled
1
4
9
2 of 2 CPUs are free
"""


def raw_socket(rmgr):
    return [sys.executable, "-I", PROGRAMS / "raw_socket.py"]


def c(rmgr):
    return [compile_with_pkg_config(rmgr, PROGRAMS / "library.c")]


def cpp(rmgr):
    build = rmgr.folder / "build"
    rmgr.execute(["cmake", "-S", PROGRAMS, "-B", build])
    rmgr.execute(["cmake", "--build", build])
    del rmgr.env["LD_LIBRARY_PATH"]
    return [build / "scenario"]


def python(rmgr):
    assert (pip_install(rmgr) / "rmgr/py.typed").exists()
    return [sys.executable, PROGRAMS / "package.py"]


def curl(rmgr):
    return [sys.executable, "-I", PROGRAMS / "rest.py"]


@pytest.mark.parametrize("prepare", [raw_socket, c, cpp, python, curl])
def test_the_scenario(rmgr, installed, prepare):
    assert rmgr.execute([*prepare(rmgr), LINE]).out == TRANSCRIPT
    assert rmgr.show("1.4")["state"] == "cancelled"

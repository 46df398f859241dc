"""The programs in bindings/examples, against an installed copy."""

import os
import shutil

import pytest
from harness import REPOSITORY
from libraries import Installed

EXAMPLES = REPOSITORY / "bindings/examples"
# Debian has no Julia, so it comes from conda-forge.
JULIA_FOLDER = os.environ.get("PEER_PREFIX", "/var/tmp/rmgr-peers") + "/julia/bin"


def tool(name):
    path = shutil.which(name, path=f"/usr/bin:{JULIA_FOLDER}")
    return path or pytest.skip(f"{name} is not installed")


def lua(rmgr):
    return [tool("luajit"), EXAMPLES / "run.lua"]


def rust(rmgr):
    search = rmgr.execute(["pkg-config", "--libs-only-L", "rmgr"]).out.split()
    rmgr.execute([tool("rustc"), "-D", "warnings", EXAMPLES / "run.rs", *search])
    return ["./run"]


def go(rmgr):
    rmgr.execute([tool("go"), "build", EXAMPLES / "run.go"], timeout=600)
    return ["./run"]


def julia(rmgr):
    return [tool("julia"), EXAMPLES / "run.jl"]


@pytest.mark.parametrize("prepare", [lua, rust, go, julia])
def test_the_example_runs_a_job(rmgr, built_binary, prepare):
    Installed(built_binary, rmgr.folder / "prefix").use_in(rmgr)
    program = prepare(rmgr)
    assert rmgr.execute([*program, "echo", "a  b", "é"]).out == "job 1 succeeded\na  b é\n"
    assert rmgr.show(1)["request"]["time_limit_s"] == 60
    assert rmgr.execute([*program, "false"], code=1).out == "job 2 failed\n"
    assert "no command" in rmgr.execute(program, code=1).err

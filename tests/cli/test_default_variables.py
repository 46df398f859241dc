"""The variables that a job gets unless its user has set them, and those that no user can set."""

import json
import shutil
import socket

import pytest
from dialects import variables
from everyday import CORE_COUNTS, CPU_COUNTS, FIXED_DEFAULTS, assert_refusal
from harness import wait_until


def environment_of(rmgr, *words, **options):
    return variables(rmgr("run", *words, "env", **options).out)


def test_python_s_output_is_in_the_log_while_it_runs_and_after_a_timeout(rmgr):
    job = rmgr.submit("-t", "1h", "python3", "-c", 'import time; print("loss"); time.sleep(900)')
    wait_until(lambda: rmgr("logs", job, code=None).out == "loss\n")
    rmgr("edit", job, "--time", "1s")
    assert rmgr.wait_for(job)["reason"] == "timeout"
    assert rmgr.logs(job) == "loss\n"


@pytest.mark.skipif(not shutil.which("gfortran"), reason="gfortran is not installed")
def test_fortran_s_output_survives_a_kill(rmgr):
    (rmgr.work / "a.f90").write_text("print '(a)', 'loss'\ncall kill(getpid(), 9)\nend\n")
    rmgr.execute(["gfortran", "a.f90"])
    job = rmgr.submit("-o", "log", "./a.out")
    rmgr.wait_for(job)
    assert rmgr.logs(job) == "loss\n"


def test_pools_are_sized_by_the_grant_and_a_child_gets_its_own(rmgr):
    rmgr.write_config("[resources]\ncpus = 8\n")
    rmgr.env["HWLOC_SYNTHETIC"] = "core:4 pu:2"
    parent = ["-c", 2, "--env", "MC_CORES=2", "--env", "PYTHONUNBUFFERED=", "rmgr", "run"]
    seen = environment_of(rmgr, *parent, "-c", 4)
    assert {seen[name] for name in CORE_COUNTS} == {"2"}
    assert {seen[name] for name in CPU_COUNTS - {"MC_CORES"}} == {"4"}
    expected = {**FIXED_DEFAULTS, "MC_CORES": "2", "PYTHONUNBUFFERED": ""}
    assert {name: seen[name] for name in expected} == expected
    assert "MC_CORES" not in seen["RM_DEFAULTS"] and "GFORTRAN" in seen["RM_DEFAULTS"]


def test_ranks_share_the_counts(rmgr):
    rmgr.write_config("[resources]\ncpus = 8\n")
    rmgr.env["HWLOC_SYNTHETIC"] = "core:4 pu:2"
    line = "echo $OMP_NUM_THREADS $GOMAXPROCS $PYTHONUNBUFFERED"
    result = rmgr("run", "-c", 8, "rmgr", "launch", "--per-node", 2, "sh", "-c", line)
    assert result.out == "2 4 1\n" * 2


def test_a_job_of_an_earlier_version_passes_on_no_counts(rmgr):
    earlier = {"RM_DEFAULTS": "7,OMP_NUM_THREADS", "OMP_NUM_THREADS": "7"}
    assert environment_of(rmgr, env=earlier)["OMP_NUM_THREADS"] == "1"


@pytest.mark.parametrize(
    "entry, hint",
    [
        ("CUDA_VISIBLE_DEVICES=1", "--gpus"),
        ("ROCR_VISIBLE_DEVICES=1", "--gpus"),
        ("HIP_VISIBLE_DEVICES=1", "--gpus"),
        ("CUDA_DEVICE_ORDER=FASTEST_FIRST", "--gpus"),
        ("PWD=/tmp", "-C"),
        ("RM_CPUS=9", "env NAME=VALUE"),
        ("RM_HOME=/tmp", "env NAME=VALUE"),
    ],
)
def test_a_variable_that_would_be_replaced_is_refused(rmgr, entry, hint):
    name, value = entry.split("=")
    rmgr.write_script("job.sh", f"#RM --env {entry}\ntrue")
    for words in (["--env", entry, "true"], ["./job.sh"]):
        assert_refusal(rmgr("submit", *words, code=2), name, hint)
    line = json.dumps({"command": ["true"], "env": {name: value}})
    assert hint in rmgr("submit", "--stream", input=line + "\n", code=None).err
    assert rmgr("queue", "--all", "--json").json() == []


def test_hiding_all_cards_is_refused_only_where_it_would_not_happen(rmgr):
    hidden = ["--env", "CUDA_VISIBLE_DEVICES="]
    assert environment_of(rmgr, *hidden)["CUDA_VISIBLE_DEVICES"] == ""
    assert_refusal(rmgr("submit", *hidden, "-g", 1, "true", code=2), "--gpus")


@pytest.mark.parametrize("words", [["sbatch", "--export"], ["qsub", "-v"]])
def test_other_systems_commands_cannot_choose_cards_either(rmgr, words):
    result = rmgr(*words, "CUDA_VISIBLE_DEVICES=1", input="#!/bin/sh\ntrue\n", code=None)
    assert result.code != 0 and "--gpus" in result.err


def test_the_protocol_refuses_a_choice_of_cards(rmgr):
    rmgr("start")
    job = {"command": ["true"], "env": {"CUDA_VISIBLE_DEVICES": "1"}}
    with socket.socket(socket.AF_UNIX) as link:
        link.connect(rmgr.status()["socket"])
        link.sendall(json.dumps({"op": "submit", "cwd": "/", "jobs": [job]}).encode() + b"\n")
        with link.makefile() as lines:
            assert "--gpus" in lines.readline()

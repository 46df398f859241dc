"""The .deb under the real dpkg, on a scratch machine, and the tarball."""

import os
import subprocess
from pathlib import Path

import pytest
from harness import wait_until
from job_probes import until_exists
from lab import scratch_machine, system

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def packages(built_binary, tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    system("cpack", "--config", built_binary.parent / "CPackConfig.cmake", "-B", folder)
    return folder


@pytest.fixture
def machine():
    if os.geteuid() != 0:
        pytest.skip("dpkg, and a mount namespace for it, need root")
    with scratch_machine(("/etc", "/usr", "/var/lib", "/var/log", "/var/cache")):
        yield


def check_help_for_people(rmgr, prefix):
    """The man pages and completions below `prefix` work, with the program beside them."""
    env = {"PATH": f"{prefix}/bin:/usr/bin:/bin", "MANPATH": prefix / "share/man"}
    assert "--cpus" in rmgr.execute(["man", "rmgr-submit"], env=env).out
    script = prefix / "share/fish/vendor_completions.d/rmgr.fish"
    offered = rmgr.execute(["fish", "-Nc", f"source {script}; complete -C 'rmgr subm'"], env=env)
    assert offered.out.startswith("submit")
    assert (prefix / "share/bash-completion/completions/rmgr").exists()


def test_the_tarball_runs_jobs_wherever_it_is_unpacked(packages, rmgr):
    system("tar", "-xf", *packages.glob("*.tar.gz"), "-C", rmgr.work, "--strip-components=1")
    assert rmgr.execute([rmgr.work / "bin/rmgr", "run", "echo", "unpacked"]).out == "unpacked\n"
    assert [path.name for path in (rmgr.work / "bin").iterdir()] == ["rmgr"]
    check_help_for_people(rmgr, rmgr.work)


def test_jobs_outlive_an_upgrade_and_a_removal(packages, machine, rmgr):
    def dpkg(*words):
        subprocess.run(["dpkg", "--no-triggers", *words], check=True)

    def installed(*words):
        return rmgr.execute(["/usr/bin/rmgr", *words]).out

    [package] = packages.glob("*.deb")
    systems_rm = Path("/usr/bin/rm").read_bytes()
    dpkg("--install", package)
    assert Path("/usr/bin/rm").read_bytes() == systems_rm
    check_help_for_people(rmgr, Path("/usr"))
    assert "_rmgr" in rmgr.execute(["zsh", "-fc", "print $^fpath/_rmgr(N)"]).out
    rmgr.write_config("[resources]\ncpus = 2\n")
    jobs = [installed("submit", "--shell", f"{until_exists(n)}; touch {n}.done") for n in "ab"]
    first, second = map(int, jobs)
    rmgr.wait_for(second, "running")

    dpkg("--install", package)
    installed("restart")
    (rmgr.work / "a").touch()
    installed("wait", first)

    dpkg("--remove", "rmgr")
    assert not os.path.lexists("/usr/bin/rmgr")
    (rmgr.work / "b").touch()
    wait_until((rmgr.work / "b.done").exists)
    dpkg("--install", package)
    installed("wait", second)
    assert [rmgr.show(job)["attempt"] for job in (first, second)] == [1, 1]

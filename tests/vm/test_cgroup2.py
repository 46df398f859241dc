"""Confinement under pure cgroup v2, and under a real systemd user manager, in a QEMU guest."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import REPOSITORY

pytestmark = pytest.mark.slow
HERE = Path(__file__).resolve().parent
DELEGATE_TO_NOBODY = """
    cd /sys/fs/cgroup/vm-run.scope &&
    chown nobody . cgroup.procs cgroup.subtree_control cgroup.threads && cd "$OLDPWD" && "$@"
"""


@pytest.fixture
def guest(built_binary, tmp_path):
    """Runs a command as root in a new guest, which has the tests and `rmgr` in its directory."""
    shutil.copytree(REPOSITORY / "tests", tmp_path / "tests")
    shutil.copy(built_binary, tmp_path / "rmgr")

    def run(*command):
        options = ["--cwd", tmp_path, "--topology", "1x2x1", "--timeout", "1500"]
        for variable in (f"RMGR_BINARY={tmp_path}/rmgr", "RMGR_TEST_CONFINEMENT=cgroup2"):
            options += ["--env", variable]
        subprocess.run([HERE / "vm-run", *options, "--", *command], check=True)

    return run


def confinement_tests(*options):
    # The test of a process that is slow to die needs v1, and one user is enough for each run.
    selection = ["-m", "not ordinary_user", "-k", "not slow_to_die"]
    file = "tests/cli/test_confinement.py"
    return [sys.executable, "-B", "-m", "pytest", "-q", "--tb=short", *selection, *options, file]


def test_as_root(guest):
    guest(*confinement_tests())


def test_as_an_ordinary_user_in_a_delegated_cgroup(guest):
    guest("sh", "-c", DELEGATE_TO_NOBODY, "sh", *confinement_tests("--ordinary-user"))


def test_without_the_memory_controller(guest):
    withdraw = 'echo -memory > /sys/fs/cgroup/cgroup.subtree_control && env "$@"'
    tests = confinement_tests("-k", "usage or pause")
    guest("sh", "-c", withdraw, "sh", "RMGR_TEST_CONFINEMENT=cgroup2 memory", *tests)


def test_where_a_container_denies_clone3(guest):
    tests = confinement_tests("-k", "over_its_memory or whole_tree")
    guest(sys.executable, "tests/vm/without_clone3.py", *tests)


def test_a_delegated_scope_from_a_systemd_user_manager(guest):
    guest("bash", "tests/vm/user-manager.sh")

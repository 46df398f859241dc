"""Confinement under pure cgroup v2, and under a real systemd user manager, in a QEMU guest."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from clusters import PEERS
from harness import REPOSITORY

pytestmark = pytest.mark.slow
HERE = Path(__file__).resolve().parent
# Some kernels refuse an ordinary user the cpuset controller while root's pytest is in the cgroup.
DELEGATE_TO_NOBODY = """
    echo -cpuset > /sys/fs/cgroup/cgroup.subtree_control &&
    export RMGR_TEST_CONFINEMENT="cgroup2 pinning" &&
    cd /sys/fs/cgroup/vm-run.scope &&
    chown nobody . cgroup.procs cgroup.subtree_control cgroup.threads && cd "$OLDPWD" && "$@"
"""


@pytest.fixture
def guest(built_binary, tmp_path):
    """Runs a command as root in a new guest, which has the tests and `rmgr` in its directory."""
    shutil.copytree(REPOSITORY / "tests", tmp_path / "tests")
    shutil.copytree(REPOSITORY / "cmd/web", tmp_path / "cmd/web")  # for its OpenAPI document
    shutil.copy(built_binary, tmp_path / "rmgr")

    def run(*command, topology="1x2x1"):
        options = ["--cwd", tmp_path, "--topology", topology, "--timeout", "600"]
        options += ["--memory", "4096"]
        for variable in (f"RMGR_BINARY={tmp_path}/rmgr", "RMGR_TEST_CONFINEMENT=cgroup2"):
            options += ["--env", variable]
        subprocess.run([HERE / "vm-run", *options, "--", *command], check=True)

    return run


def cli_tests(files, *options):
    # One user is enough for each run.
    flags = ["-q", "--tb=short", "-m", "not ordinary_user", *options]
    return [sys.executable, "-B", "-m", "pytest", *flags, *(f"tests/cli/{file}" for file in files)]


def confinement_tests(*options):
    # The test of a process that is slow to die needs v1.
    return cli_tests(["test_confinement.py"], "-k", "not slow_to_die", *options)


def test_as_root(guest):
    guest(*confinement_tests())


def test_pinning_quotas_and_the_cap_on_processes_on_two_sockets(guest):
    chosen = "test_pinning and not another_machine or hard_limit or quota or fork_loop or the_cap"
    guest(*cli_tests(["test_pinning.py", "test_cpu_limits.py"], "-k", chosen), topology="2x2x2")


def test_as_an_ordinary_user_in_a_delegated_cgroup(guest):
    chosen = "over_its_memory or pause or one_place or inside"
    tests = confinement_tests("--ordinary-user", "-k", chosen)
    guest("sh", "-c", DELEGATE_TO_NOBODY, "sh", *tests)


def test_without_the_memory_and_cpuset_controllers(guest):
    withdraw = 'echo -memory -cpuset > /sys/fs/cgroup/cgroup.subtree_control && env "$@"'
    chosen = "usage or pause or promised"
    tests = cli_tests(["test_confinement.py", "test_pinning.py"], "-k", chosen)
    expected = "RMGR_TEST_CONFINEMENT=cgroup2 memory pinning"
    guest("sh", "-c", withdraw, "sh", expected, *tests, topology="2x1x1")


def test_where_a_container_denies_clone3(guest):
    tests = confinement_tests("-k", "over_its_memory or whole_tree")
    guest(sys.executable, "tests/vm/without_clone3.py", *tests)


def test_nested_instances(guest):
    chosen = "memory_limit_binds or leaves_nothing_behind or pinned_within or inner_jobs"
    guest(*cli_tests(["test_nesting.py"], "-k", chosen))


def test_a_delegated_scope_from_a_systemd_user_manager(guest):
    guest("bash", "tests/vm/user-manager.sh")


def test_a_shared_instance_with_three_users(guest):
    chosen = "test_permissions or test_privilege and not bad_options or three_users or replacing"
    guest(sys.executable, "-B", "-m", "pytest", "-q", "--tb=short", "-k", chosen, "tests/shared")


def test_the_units_of_a_shared_instance_under_systemd(guest):
    guest("bash", "tests/vm/with-systemd.sh", "tests/vm/system-manager.sh")


def test_jobs_survive_a_logout_wherever_nohup_does(guest, tmp_path):
    sshd = PEERS / "servers/usr/sbin/sshd"
    if not sshd.exists():
        pytest.skip("sshd is not unpacked; tests/run --ci does that")
    shutil.copy(sshd, tmp_path)
    guest("bash", "tests/vm/with-systemd.sh", "tests/vm/logout.sh", tmp_path / "sshd")

import contextlib
import os
import pwd
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "lab", "pools", "clusters", "dialects", "protocol_client")
from dialects import Linked  # noqa: E402
from harness import REPOSITORY, Rmgr  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the tests marked slow")
    parser.addoption("--ordinary-user", action="store_true", help="as root, run tests as nobody")


def pytest_configure():
    # A shell starts a background job with these ignored, and all that we run would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--all"):
        slow = [item for item in items if item.get_closest_marker("slow")]
        config.hook.pytest_deselected(items=slow)
        items[:] = [item for item in items if item not in slow]


@pytest.fixture(scope="session")
def built_binary():
    path = Path(os.environ.get("RMGR_BINARY", REPOSITORY / "build/rmgr")).absolute()
    assert path.exists(), f"{path} is missing; build it, or set RMGR_BINARY"
    return path


@pytest.fixture(scope="session")
def public_binary(built_binary):
    """A copy that any user can run, wherever the build is."""
    with tempfile.TemporaryDirectory(prefix="rmgr-bin-", dir="/tmp") as name:
        folder = Path(name)
        shutil.copy(built_binary, folder / "rm")
        (folder / "rmgr").symlink_to("rm")
        for path in (folder, folder / "rm"):
            path.chmod(0o755)
        yield folder / "rmgr"


@contextlib.contextmanager
def as_nobody():
    """Root stays only as the saved id, which no program that we start inherits."""
    nobody = pwd.getpwnam("nobody")
    groups, group_ids = os.getgroups(), os.getresgid()
    os.setgroups([])
    os.setresgid(nobody.pw_gid, nobody.pw_gid, nobody.pw_gid)
    os.setresuid(nobody.pw_uid, nobody.pw_uid, 0)
    try:
        yield
    finally:
        os.setresuid(0, 0, 0)
        os.setresgid(*group_ids)
        os.setgroups(groups)


@pytest.fixture
def binary(request):
    """The path of `rmgr`, with `rm` beside it. From here on, the test is the user it should be."""
    wanted = request.config.getoption("--ordinary-user")
    if os.geteuid() == 0 and (wanted or request.node.get_closest_marker("ordinary_user")):
        copy = request.getfixturevalue("public_binary")
        with as_nobody():
            yield copy
    else:
        yield request.getfixturevalue("built_binary")


@pytest.fixture
def new_rmgr(binary):
    """Makes further private instances."""
    with contextlib.ExitStack() as stack:
        yield lambda: stack.enter_context(contextlib.closing(Rmgr(binary)))


@pytest.fixture
def rmgr(new_rmgr):
    return new_rmgr()


@pytest.fixture
def linked(binary):
    with contextlib.closing(Linked(binary)) as instance:
        yield instance

import os
import sys

import pytest
from harness import REPOSITORY
from libraries import Installed

sys.path.insert(0, str(REPOSITORY / "bindings/python"))


@pytest.fixture
def here(rmgr, monkeypatch):
    """Makes the test's own process a user of its instance."""
    rmgr.write_config("[resources]\ncpus = 2\n")
    for name in list(os.environ):
        if name.startswith(("RM_", "XDG_")):
            monkeypatch.delenv(name)
    for name, value in rmgr.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(rmgr.work)


@pytest.fixture(scope="session")
def installed_once(built_binary, tmp_path_factory):
    return Installed(built_binary, tmp_path_factory.mktemp("installed") / "prefix")


@pytest.fixture
def installed(installed_once, rmgr):
    installed_once.use_in(rmgr)
    rmgr.write_config("[resources]\ncpus = 2\n")
    return installed_once

import contextlib
import os

import pytest

from lab import Lab, add_accounts, scratch_machine


@pytest.fixture(scope="module")
def machine():
    if os.geteuid() != 0:
        pytest.skip("a shared instance and its users need root")
    with scratch_machine():
        add_accounts()
        yield


@pytest.fixture
def lab(machine, public_binary):
    """Not yet started."""
    with contextlib.closing(Lab(public_binary)) as made:
        yield made

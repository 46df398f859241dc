import contextlib
import os

import pytest

from harness import Rmgr
from lab import Lab, add_accounts, scratch_machine
from network import Network
from pools import LabPool, Pool


@pytest.fixture
def root():
    if os.geteuid() != 0:
        pytest.skip("network namespaces need root")


@pytest.fixture
def pool(root, public_binary):
    """Not yet started."""
    with Network() as network, contextlib.closing(Rmgr(public_binary)) as head:
        with Pool(network, head) as made:
            yield made


@pytest.fixture
def lab_pool(root, public_binary):
    """The same for a shared instance."""
    with scratch_machine(), Network() as network:
        add_accounts()
        with contextlib.closing(Lab(public_binary)) as head, LabPool(network, head) as made:
            yield made

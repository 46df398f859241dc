import contextlib
import os

import pytest

pytest.register_assert_rewrite("pools")
from harness import Rmgr  # noqa: E402
from network import Network  # noqa: E402
from pools import Pool  # noqa: E402


@pytest.fixture
def network():
    if os.geteuid() != 0:
        pytest.skip("network namespaces need root")
    with Network() as made:
        yield made


@pytest.fixture
def pool(network, public_binary):
    """Not yet started."""
    with contextlib.closing(Rmgr(public_binary)) as head, Pool(network, head) as made:
        yield made

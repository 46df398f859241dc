import contextlib
import os
from pathlib import Path

import pytest
from dialects import Linked
from lab import scratch_machine
from network import HEAD_ADDRESS, Network

CLIENTS = Path(os.environ.get("PEER_PREFIX", "/var/tmp/rmgr-peers")) / "clients/bin"


@pytest.fixture
def host(binary):
    """An instance with the clients on its PATH. They listen on every address, so it has its own."""
    if os.geteuid() != 0:
        pytest.skip("network namespaces need root")
    assert CLIENTS.is_dir(), "the clients are not installed; tests/clients/run installs them"
    with scratch_machine(), Network(), contextlib.closing(Linked(binary)) as instance:
        Path("/etc/hosts.new").write_text(f"{HEAD_ADDRESS} head\n127.0.0.1 localhost\n")
        os.replace("/etc/hosts.new", "/etc/hosts")
        instance.env["PATH"] = f"{instance.folder}/bin:{CLIENTS}:/usr/bin:/bin"
        instance.env["USER"] = "root"
        yield instance

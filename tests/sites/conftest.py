import contextlib
import os
from pathlib import Path

import pytest

from clusters import CONDOR_USER, Central, GridEngine, HTCondor, Submitter
from lab import scratch_machine
from network import HEAD_ADDRESS, Network


@pytest.fixture
def world(public_binary):
    """Starts clusters, and returns a submitter who can reach them, and then each of them."""
    if os.geteuid() != 0:
        pytest.skip("network namespaces need root")
    with scratch_machine(), Network(), contextlib.ExitStack() as stack:

        def start(*kinds, **variables):
            # Grid Engine refuses a host on loopback, and our Slurm any other.
            address = HEAD_ADDRESS if GridEngine in kinds else "127.0.0.1"
            Path("/etc/hosts.new").write_text(f"{address} head\n127.0.0.1 localhost\n")
            os.replace("/etc/hosts.new", "/etc/hosts")
            submitter = Submitter(public_binary, CONDOR_USER if HTCondor in kinds else "root")
            stack.callback(submitter.close)
            return submitter, *(stack.enter_context(kind(submitter, **variables)) for kind in kinds)

        yield start


@pytest.fixture
def borrowing(world):
    """A submitter with the site `hub`, which is another broker of ours, and that site."""
    submitter, central = world(Central)
    submitter.site("hub", **central.settings)
    return submitter, central

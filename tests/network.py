"""Hosts on one machine: each has its own network, name and mounts, and hangs on one bridge."""

import contextlib
import socket
import subprocess
from pathlib import Path

from harness import wait_until
from lab import NAMESPACES, own_namespace, system

HEAD_ADDRESS = "10.0.0.1"
# Packets vanish without a word, as they do when a cable is pulled.
FIREWALL = """
table bridge hub {
    set cut { type ifname; }
    chain from { type filter hook prerouting priority 0; iifname @cut drop; }
    chain to { type filter hook postrouting priority 0; oifname @cut drop; }
}
"""


def bring_up(enter, device, address):
    steps = f"addr add {address}/24 dev {device}\nlink set lo up\nlink set dev {device} up\n"
    subprocess.run([*enter, "ip", "-batch", "-"], input=steps.encode(), check=True)


class Machine:
    def __init__(self, name, address, holder):
        self.name, self.address, self.pid = name, address, holder.pid
        self.enter = f"/usr/bin/nsenter --target={self.pid} --net --uts --mount --root --wd".split()

    def system(self, *argv):
        system(*self.enter, *argv)

    def path(self, path):
        """How the test reaches what this machine has at `path`."""
        return Path(f"/proc/{self.pid}/root{path}")

    def hide(self, folder):
        """Gives it an empty folder of its own in place of the common one."""
        self.system("mount", "-t", "tmpfs", "-o", "mode=1777", "own", folder)

    def cut(self):
        system("/usr/sbin/nft", "add", "element", "bridge", "hub", "cut", f'{{ "{self.name}" }}')

    def mend(self):
        system("/usr/sbin/nft", "delete", "element", "bridge", "hub", "cut", f'{{ "{self.name}" }}')


class Network(contextlib.ExitStack):
    """While it is open, this process is on the host `head`."""

    def __enter__(self):
        for kind in NAMESPACES:
            self.enter_context(own_namespace(kind))
        system("mount", "--make-rprivate", "/")
        socket.sethostname("head")
        self._count = 1
        system(*"ip link add name hub address 02:00:00:00:00:01 type bridge".split())
        bring_up([], "hub", HEAD_ADDRESS)
        subprocess.run(["/usr/sbin/nft", "-f", "-"], input=FIREWALL.encode(), check=True)
        return self

    def machine(self, name):
        script = f"hostname {name} && exec sleep infinity"
        argv = ["unshare", "--net", "--uts", "--mount", "sh", "-c", script]
        holder = subprocess.Popen(argv, cwd="/")
        self.callback(holder.wait)
        self.callback(holder.kill)
        wait_until(lambda: Path(f"/proc/{holder.pid}/comm").read_text() == "sleep\n")
        self._count += 1
        machine = Machine(name, f"10.0.0.{self._count}", holder)
        system(*f"ip link add name {name} type veth peer name eth0 netns {holder.pid}".split())
        system(*f"ip link set dev {name} master hub up".split())
        bring_up(machine.enter, "eth0", machine.address)
        return machine

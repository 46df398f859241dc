"""The personal state folder follows the machine, whatever it is called."""

import os
import shutil
import subprocess
import uuid
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
from everyday import await_file, let_go, until
from harness import Rmgr

BECOME = """hostname "$1" && mount --bind "$2/id" /etc/machine-id &&
mount --bind "$2/boot" /proc/sys/kernel/random/boot_id && mount --bind "$2/net" /sys/class/net &&
shift 2 && exec "$@" """


@dataclass(frozen=True)
class Machine:
    """Runs rmgr with this host name, machine id, boot and network card. All share one home."""

    rmgr: Rmgr
    name: str = "laptop"
    id: str = "a" * 32
    boot: int = 1
    card: str = "aa:aa"
    container: bool = False

    def __call__(self, *words):
        files = self.rmgr.folder / "machines" / uuid.uuid4().hex
        (files / "net/eth0/device").mkdir(parents=True)
        (files / "net/eth0/addr_assign_type").write_text("0\n")
        (files / "net/eth0/address").write_text(self.card)
        (files / "id").write_text(self.id)
        os.utime(files / "id", (0, 0))
        (files / "boot").write_text(str(uuid.UUID(int=self.boot)))
        unshare = ["unshare", "--uts", "--mount", *["--net"] * self.container]
        command = [*unshare, "sh", "-c", BECOME, "sh", self.name, files, self.rmgr.binary, *words]
        return self.rmgr.execute(command, env={"RM_HOME": None})

    def jobs(self):
        return [job["name"] for job in self("queue", "--json").json()]

    def hold_a_job(self):
        self("submit", "--hold", "--name", self.name, "true")

    def folder(self):
        return Path(self("uri").out.strip().removeprefix("unix:")).parent


@pytest.fixture
def laptop(rmgr):
    if subprocess.run(["unshare", "--uts", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("needs the right to make namespaces")
    if not Path("/etc/machine-id").exists():
        pytest.skip("there is no /etc/machine-id to mount over")
    yield Machine(rmgr)
    for folder in rmgr.user_home.glob(".local/state/rmgr/*"):
        rmgr("stop", "--cancel", "--instance", folder)


@pytest.mark.parametrize("id", ["a" * 32, ""])
def test_a_renamed_machine_has_the_same_queue_and_node(rmgr, laptop, id):
    laptop = replace(laptop, id=id)
    laptop("submit", "--name", "runs", "--shell", f"touch begun; {until('go')}")
    laptop("submit", "--name", "waits", "--after", 1, "--require", 'name == "laptop"', "true")
    await_file(rmgr, "begun")
    renamed = replace(laptop, name="dhcp-17")
    assert renamed.jobs() == ["runs", "waits"]
    renamed("restart")
    let_go(rmgr)
    renamed("wait", 1, 2)
    assert [path.name for path in laptop.folder().parent.iterdir()] == ["laptop"]
    renamed("restart")
    assert [node["name"] for node in renamed("status", "--json").json()["workers"]] == ["dhcp-17"]


@pytest.mark.parametrize(
    "changes",
    [dict(name="dhcp-17"), dict(name="dhcp-17", card="bb:bb"), dict(id="b" * 32)],
    ids=["renamed", "renamed and with another card", "with a new id"],
)
def test_the_queue_is_found_after_a_reboot(laptop, changes):
    laptop.hold_a_job()
    laptop("stop")
    assert replace(laptop, boot=2, **changes).jobs() == ["laptop"]


OTHERS = {
    "another machine": dict(name="other", id="b" * 32, boot=2, card="bb:bb"),
    "one of the same name": dict(id="b" * 32, boot=2, card="bb:bb"),
    "a container of the same image": dict(name="other", container=True),
    "a container of the same name": dict(id="b" * 32, container=True),
}


@pytest.mark.parametrize("other", OTHERS)
def test_machines_that_share_a_home_have_a_queue_each(laptop, other):
    laptop.hold_a_job()
    laptop("stop")
    other = replace(laptop, **OTHERS[other])
    assert other.jobs() == []
    other("submit", "--hold", "--name", "second", "true")
    assert (laptop.jobs(), other.jobs()) == (["laptop"], ["second"])


@pytest.mark.parametrize("name", ["laptop", "clone"])
def test_a_clone_has_its_own_queue(laptop, name):
    laptop.hold_a_job()
    assert replace(laptop, name=name, boot=2, card="bb:bb").jobs() == []
    assert laptop.jobs() == ["laptop"]


def test_a_clone_leaves_a_stopped_queue_on_a_file_server_alone(laptop):
    laptop.hold_a_job()
    mark = laptop.folder() / "machine"
    laptop("stop")
    mark.write_text(mark.read_text().replace("local", "remote"))
    assert replace(laptop, name="clone", boot=2, card="bb:bb").jobs() == []


@pytest.mark.parametrize("running", [True, False])
@pytest.mark.parametrize("name", ["laptop", "dhcp-17"])
def test_a_folder_of_the_first_release_is_kept_by_its_machine(laptop, running, name):
    if not running and name != "laptop" and "4026531836" not in os.readlink("/proc/self/ns/pid"):
        pytest.skip("in a container, a boot id does not tell whose a folder is")
    laptop.hold_a_job()
    folder = laptop.folder()
    if not running:
        laptop("stop")
    (folder / "machine").unlink()
    other = replace(laptop, **OTHERS["another machine"])
    assert other.jobs() == []
    other("stop")
    shutil.rmtree(folder.with_name("other"))
    assert replace(laptop, name=name).jobs() == ["laptop"]
    laptop("stop")
    assert replace(laptop, name="third", boot=3).folder() == folder

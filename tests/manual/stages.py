"""The machines and files that each page's examples take for granted."""

import contextlib
import gzip
import os
import pwd
import shutil
from pathlib import Path

import pytest
from fake_gpus import FakeGpus
from harness import REPOSITORY, Rmgr
from lab import Lab, User, add_accounts, scratch_machine, system
from network import HEAD_ADDRESS, Network
from pages import name_of
from pools import ADDRESS, Pool

MACHINE = '[resources]\ncpus = 8\nmemory = "32G"\n'
SUDO = 'PATH="$PATH:/usr/sbin" exec "$@"'
UNTIL_CANCELLED = "exec sleep 3600"
PROGRAMS = {
    "train.py": f'echo "epoch 1: loss 0.693"; {UNTIL_CANCELLED}',
    "solver": UNTIL_CANCELLED,
    "align": 'gzip -t "$2" && cp "$2" "$1.out.gz"',
    "evaluate": "mkdir results; cat data/* > results/score",
    "report": "echo all samples are done",
    "prepare": "true",
    "simulate": "true",
    "download": "true",
    # It needs about 50M of memory, and about 200M for the sample `skin`.
    "assemble": '[ "$1" = skin ] && n=200 || n=50; dd if=/dev/zero of=/dev/null bs=${n}M count=4',
}
READS = gzip.compress(b"@read\nACGT\n+\nIIII\n")
FILES = {
    "samples.csv": b"sample,reads\nliver,a.fastq.gz\nlung,b.fastq.gz\nskin,c.fastq.gz\n",
    "a.fastq.gz": READS,
    "b.fastq.gz": READS[:12],
    "c.fastq.gz": READS,
    "backup/b.fastq.gz": READS,
    "data/test": b"0.93\n",
}


def furnish(user):
    for name, body in PROGRAMS.items():
        user.write_script(name, body)
    for name, content in FILES.items():
        (user.work / name).parent.mkdir(exist_ok=True)
        (user.work / name).write_bytes(content)


class Stage:
    """`rmgr` is who types at a bare prompt, and `prompts` has the others by name."""

    def __init__(self, rmgr, config=None):
        self.rmgr = rmgr
        self.prompts = {"": rmgr}
        self.config = config or rmgr.home / "config.toml"
        self.settings = ""
        self.names = {"alice": pwd.getpwuid(os.geteuid()).pw_name}
        rmgr.env["CUDA_VISIBLE_DEVICES"] = ""  # no page shows this machine's own cards
        furnish(rmgr)

    def command(self, name, body):
        self.rmgr.write_script(self.rmgr.folder / "bin" / name, body)

    def add_to_config(self, text):
        self.settings += text
        self.config.write_text(self.settings)

    def localised(self, shown):
        for name, here in self.names.items():
            shown = shown.replace(name, here)
        return shown


def laptop(request, stack):
    stage = Stage(request.getfixturevalue("rmgr"))
    stage.add_to_config(MACHINE)
    stage.command("notify-send", "true")
    return stage


def with_a_history(request, stack):
    stage = laptop(request, stack)
    stage.rmgr("run", "true")
    return stage


def two_sockets(request, stack):
    stage = Stage(request.getfixturevalue("rmgr"))
    stage.add_to_config('[resources]\nmemory = "32G"\n')
    stage.rmgr.env["HWLOC_SYNTHETIC"] = "package:2 [numa(memory=17179869184)] l3:2 core:4 pu:2"
    return stage


def install_four_cards(request, rmgr):
    library = request.getfixturevalue("built_binary").parent / "fake-nvml/libnvidia-ml.so.1"
    if not library.exists():
        pytest.skip("the fake NVML is only built with -DRMGR_TESTS=ON")
    rmgr.env.pop("CUDA_VISIBLE_DEVICES", None)
    gpus = FakeGpus(rmgr, library.read_bytes())
    gpus.install(4)
    return gpus


def four_cards(request, stack):
    stage = laptop(request, stack)
    install_four_cards(request, stage.rmgr)
    return stage


def isolate(stack):
    """Puts the test on a host `head` of its own, from which no other can be reached."""
    if os.geteuid() != 0:
        pytest.skip("namespaces need root")
    stack.enter_context(scratch_machine())
    network = stack.enter_context(Network())
    Path("/etc/hosts.new").write_text(f"{HEAD_ADDRESS} head\n127.0.0.1 localhost\n")
    os.replace("/etc/hosts.new", "/etc/hosts")
    return network


def instance(request, stack):
    return stack.enter_context(contextlib.closing(Rmgr(request.getfixturevalue("public_binary"))))


def own_ports(request, stack):
    isolate(stack)
    return Stage(instance(request, stack))


def with_the_python_package(request, stack):
    stage = own_ports(request, stack)
    stage.add_to_config(MACHINE)
    package = shutil.copytree(REPOSITORY / "bindings/python", stage.rmgr.folder / "python")
    stage.rmgr.env["PYTHONPATH"] = str(package)
    return stage


def new_lab(request, stack, **options):
    """Returns a lab that has yet to start, and its users alice and bob by name."""
    add_accounts()
    lab = stack.enter_context(
        contextlib.closing(Lab(request.getfixturevalue("public_binary"), **options))
    )
    users = {}
    for name in ("alice", "bob"):
        if name not in {account.pw_name for account in pwd.getpwall()}:
            system("/usr/sbin/useradd", "--user-group", name)
        users[name] = User(lab, name)
        furnish(users[name])
    return lab, users


def shared_machine(request, stack):
    if Path("/etc/rmgr").exists():
        pytest.skip("this machine has a system instance of its own, whose cgroup ours would share")
    network = isolate(stack)
    lab, users = new_lab(request, stack, at_home=False)
    stage = Stage(lab, Path("/etc/rmgr/config.toml"))
    stage.names, stage.network = {}, network
    stage.prompts.update(users)
    stage.command("sudo", SUDO)
    return stage


def shared_gpu_box(request, stack):
    """The bare prompt is alice's. A process of bob's uses the last card outside the queue."""
    isolate(stack)
    lab, users = new_lab(request, stack)
    gpus = install_four_cards(request, lab)
    lab.start(resources='cpus = 32\nmemory = "256G"', limits='grace = "1s"')
    outsider = users["bob"].spawn([shutil.copy("/bin/sleep", lab.folder / "python"), "3600"])
    gpus.set(clients=[("compute", gpus.cards[3].uuid, outsider.pid, 35840)])
    stage = Stage(users["alice"])
    stage.names = {}
    stage.prompts.update(users)
    fails_once = '[ "$RM_TASK_ID.$RM_ATTEMPT" != 2.1 ] || exit 1'
    stage.rmgr.write_script("train.py", f"{fails_once}; {UNTIL_CANCELLED}")
    return stage


def new_shared_pool(request, stack):
    """The shared instance runs on `head`. The machine `lab1` has yet to join."""
    stage = shared_machine(request, stack)
    host = stack.enter_context(Pool(stage.network, stage.rmgr)).host("lab1")
    system("/usr/sbin/groupadd", "--force", "input")
    stage.rmgr("setup", "system")
    stage.rmgr("start")
    for folder in ("/etc/rmgr", "/var/lib/rmgr", "/run/rmgr"):
        host.machine.hide(folder)
    host.env = stage.rmgr.env
    stage.prompts.update(head=stage.rmgr, lab1=host)
    return stage


def new_pool(request, stack):
    """The machine `lab1` has yet to join."""
    network = isolate(stack)
    stage = Stage(instance(request, stack))
    stage.add_to_config(MACHINE)
    stage.rmgr("start")
    host = stack.enter_context(Pool(network, stage.rmgr)).host("lab1")
    stage.prompts.update(head=stage.rmgr, lab1=host)
    return stage


def pool_of_three(request, stack):
    network = isolate(stack)
    stage = Stage(instance(request, stack))
    pool = stack.enter_context(Pool(network, stage.rmgr))
    pool.head.write_config(f'[resources]\ncpus = 0\nmemory = "8G"\n[pool]\nlisten = "{ADDRESS}"\n')
    pool.token = pool.head("token", "create").out
    for name, memory in (("lab1", "16G"), ("lab2", "128G")):
        pool.host(name).join("--cpus", 8, "--mem", memory)
    return stage


def with_a_cluster(request, stack):
    """The cluster is another instance, whose sbatch is reached through a stand-in for ssh."""
    isolate(stack)
    cluster = instance(request, stack)
    cluster.write_config('[resources]\ncpus = 32\nmemory = "128G"\n')
    cluster("setup", "links", cluster.folder / "bin", "slurm")
    cluster("start")
    stage = Stage(instance(request, stack))
    stage.add_to_config(MACHINE)
    stage.rmgr("start")
    there = " ".join(f"{name}={value}" for name, value in cluster.env.items())
    login = 'while [ "$1" != me@login.example.org ]; do shift; done; shift'
    stage.command("ssh", f'{login}; cd; exec env -i {there} sh -c "$*"')
    return stage


STAGES = {
    "reference/scheduling": with_a_history,
    "reference/resources": two_sockets,
    "reference/gpus": four_cards,
    "reference/web": own_ports,
    "reference/shared": shared_machine,
    "reference/workers": new_pool,
    "reference/pools": pool_of_three,
    "reference/pilots": with_a_cluster,
    "guide/gpus": shared_gpu_box,
    "guide/lab": shared_machine,
    "guide/machines": new_pool,
    "guide/lab-machines": new_shared_pool,
    "guide/cluster": with_a_cluster,
    "guide/programs": with_the_python_package,
}


@contextlib.contextmanager
def stage_for(page, request):
    with contextlib.ExitStack() as stack:
        yield STAGES.get(name_of(page), laptop)(request, stack)

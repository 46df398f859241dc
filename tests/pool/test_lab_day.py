"""A day in a lab of five machines, with GPUs from the fake NVML."""

import csv
import os
import re
import shutil
import uuid

from fake_gpus import FakeGpus
from harness import alive, kill, wait_until
from job_probes import until_exists, written_pid
from lab import User, system

POLICY = '[queues.default]\ndefault_time = "7d"\nmax_gpus_per_user = 2\n'


def give_own_accounts(host, edit):
    copy = host.folder / "passwd"
    with open("/etc/passwd") as accounts:
        copy.write_text(edit(accounts.read()))
    host.machine.system("mount", "--bind", copy, "/etc/passwd")


def reboot(host):
    host.die()
    boot = host.folder / "boot_id"
    boot.write_text(f"{uuid.uuid4()}\n")
    host.machine.system("mount", "--bind", boot, "/proc/sys/kernel/random/boot_id")


def test_a_day_in_a_lab(lab_pool, built_binary):
    # Four machines join. The folder of everybody's homes is the same on each.
    lab = lab_pool.start(POLICY, lease="4s")
    owner, other = lab.owner, lab.other
    homes = f'[worker]\nshared = ["{lab.folder}"]\n'
    keyboard = lab.folder / "tty"
    keyboard.touch()
    os.utime(keyboard, (0, 0))
    box, ash, elm = (lab_pool.host(name, homes, cpus=4) for name in ("box", "ash", "elm"))
    desk = lab_pool.host("desk", f'{homes}[offer]\nidle = "1s"\ndevices = ["{keyboard}"]')
    gpus = FakeGpus(box, (built_binary.parent / "fake-nvml/libnvidia-ml.so.1").read_bytes())
    cards = gpus.install(4)
    give_own_accounts(elm, lambda text: text.replace(f":{other.uid}:{other.gid}:", ":4242:4242:"))
    for host in (box, ash, elm, desk):
        host.join()

    # The self-check finds the one with a wrong id, which is then fixed.
    report = lab("doctor", code=None).out
    assert f"elm: lab-other has the id 4242 instead of {other.uid}" in report
    assert set(re.findall(r"^(\w+) +users ", report, re.M)) == {"warning"}
    assert "must be the same" in elm("queue", identity=elm.identity_of(other), code=1).err
    elm.stop()
    elm.machine.system("umount", "/etc/passwd")
    elm.join()
    lab("doctor")

    # Two cards a person, a default limit, and a desktop that yields.
    sweep = other.submit("--gpus", 1, "--array", "1-9", "sleep", 600)
    wait_until(lambda: lab.show(sweep)["tasks"]["running"] == 2)
    assert "GPUs" in other("why", sweep).out
    assert lab.show(sweep)["request"]["time_limit_s"] == 7 * 86400
    guest = owner.submit("--require", 'name == "desk"', "sleep", 600)
    wait_until(lambda: os.utime(keyboard) or lab.show(guest)["state"] == "paused")
    owner("cancel", guest)

    # A new person needs only an account.
    system("/usr/sbin/useradd", "--user-group", "lab-new")
    newcomer = User(lab, "lab-new")
    assert ash.typed_by(newcomer, "run", "--gpus", 1, "id", "-un").out == "lab-new\n"
    ash.typed_by(newcomer, "cancel", sweep, code=1)

    # A card that is booked but idle, and a machine for Friday.
    lab("config", "set", "resources.gpu_idle_after", "100ms")
    wait_until(lambda: "idle" in lab.admin("resource", "list").out)
    lab.admin("resource", "reserve", "ash", "--begin", "+8d", "--time", "1d", "--user", owner.name)
    other("cancel", sweep)
    lab.wait_for(sweep)

    # The box is drained and rebooted. It has less memory, and its cards in another order.
    lab.admin("resource", "drain", "box", "--reason", "new kernel", "--wait")
    lab.admin("resource", "drain", "box", "--gpus", cards[0])
    reboot(box)
    gpus.set(cards=gpus.cards[::-1])
    box.write_config(f'[resources]\ncpus = 4\nmemory = "1000M"\n{homes}')
    box.join()
    assert box.node()["memory_bytes"] == 1000 << 20
    waiting = owner.submit("--gpus", 2, "printenv", "RM_GPUS")
    assert "new kernel" in owner("why", waiting).out
    lab.admin("resource", "undrain", "box")
    owner("wait", waiting)
    assert set(owner.logs(waiting).strip().split(",")) < set(cards)

    # A machine drops off the network. Its job moves, and never runs twice at once.
    alone = ["flock", "-n", "lock", "sh", "-c", f"echo $$ > at-$RM_NODE; {until_exists('go')}"]
    moving = owner.submit("--retries", 1, "--prefer", 'name == "elm"', *alone)
    written_pid(owner, "at-elm")
    elm.machine.cut()
    elm.becomes("unreachable")
    other("submit", "--wait", "--array", "1-50", "true")
    wait_until(lambda: len(list(owner.work.glob("at-*"))) == 2)
    (owner.work / "go").touch()
    owner("wait", moving)
    elm.machine.mend()
    elm.becomes("online")

    # Each machine gets a new executable while a long job runs on it.
    script = f"echo $$ > on-$RM_NODE; {until_exists('done')}"
    hosts = (box, ash, elm)
    long = [owner.submit("--require", f'name == "{h.name}"', "sh", "-c", script) for h in hosts]
    pids = [written_pid(owner, f"on-{host.name}") for host in hosts]
    for host in hosts:
        host.binary = shutil.copy(lab.binary, host.folder / "rmgr")
        host.stop()
        host.join()
    kill(lab.broker_pid())
    lab.serve()
    assert all(map(alive, pids))
    (owner.work / "done").touch()
    owner("wait", *long)

    # A backup, GPU-hours by person, and pruning.
    lab("backup", lab.folder / "backup.db")
    sheet = csv.DictReader(lab("usage", "--by", "user", "--csv").out.splitlines())
    assert {row["user"] for row in sheet} == {"lab-owner", "lab-other", "lab-new"}
    log = lab.show(waiting)["output"]
    lab("prune", "--older-than", "0s")
    wait_until(lambda: not os.path.exists(log))

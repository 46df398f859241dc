"""A day on a shared four-GPU box, against the fake NVML."""

import os
import re
import signal

import pexpect
import pytest
from fake_gpus import FakeGpus
from harness import PATIENCE, alive, wait_until
from job_probes import until_exists, written_pid

QUEUES = """
    [queues.default]
    max_time = "7d"
    max_gpus = 3
    [queues.short]
    priority = 10
    max_time = "30m"
"""
TRAIN = f"""
printf 'epoch 1\\r'
(sleep 600 & echo $! > child-$RM_TASK_ID)
sleep 0.1
{until_exists("trained")}
[ "$2" != 7 ] || [ -e mended ]
"""
OVERNIGHT = """
if [ -e state ]; then echo resumed; exit; fi
trap 'touch state; echo saved; exit 1' USR1
touch ready
while :; do sleep 0.05; done
"""


@pytest.fixture
def gpus(lab, built_binary):
    library = built_binary.parent / "fake-nvml/libnvidia-ml.so.1"
    if not library.exists():
        pytest.skip("the fake NVML is only built with -DRMGR_TESTS=ON")
    fake = FakeGpus(lab, library.read_bytes())
    fake.install(4)
    lab.start(QUEUES, resources='cpus = 32\nmemory = "32G"', limits='grace = "1s"')
    return fake


def running(lab, job):
    return lab.show(job)["tasks"]["running"]


def test_a_day_on_a_shared_gpu_box(lab, gpus):
    owner, other = lab.owner, lab.other

    # Who holds each card, and who is on one outside the queue.
    sweep = other.submit("--gpus", 1, "--time", "2h", "--array", "1-200", "sleep", 600)
    wait_until(lambda: running(lab, sweep) == 3)
    outsider = lab.admin.spawn(["sleep", 600])
    gpus.set(clients=[("compute", gpus.cards[3].uuid, outsider.pid, 512)])
    wait_until(lambda: "lab-admin" in owner("resource", "list").out)
    assert re.search(r"lab-other .* gpu 0-2", owner("resource", "list").out)
    gpus.set(clients=[])

    # A shell with a card, past the sweep.
    words = f"--reuid={owner.uid} --regid={owner.gid} --init-groups rmgr run -q short -g 1 bash"
    options = dict(env=owner.environment(), cwd=owner.work, timeout=PATIENCE, encoding="utf-8")
    with pexpect.spawn("setpriv", words.split(), **options) as shell:
        shell.sendline("echo $CUDA_VISIBLE_DEVICES $RM_GPUS $(stat -c %U $(tty)) $((6 * 7)); exit")
        shell.expect(r"0 GPU-33\S+ lab-owner 42")
        shell.expect(pexpect.EOF)

    # A wide run waits, is told for whom and how long, and is not passed by the sweep for ever.
    wide = owner.submit("--gpus", 2, "--time", "1h", "true")
    why = owner("why", "--json", wide).json()
    assert {blocker["user"] for blocker in why["blockers"]} == {"lab-other"}
    other("cancel", f"{sweep}.1-2")
    owner("wait", wide)
    other("cancel", sweep)
    lab.wait_for(sweep)

    # Twenty-four runs, several to a card.
    train = owner.write_script("train.sh", TRAIN)
    grid = ["--grid", "lr=0.1,0.01,0.001", "--grid", "seed=" + ",".join("12345678")]
    runs = owner.submit("-q", "short", "--gpu-mem", "10G", *grid, train, "{lr}", "{seed}")
    wait_until(lambda: running(lab, runs) == 16)

    # Ctrl-C ends only the viewer.
    viewer = owner.popen("logs", "-f", f"{runs}.1")
    assert os.read(viewer.stdout.fileno(), 8) == b"epoch 1\r"
    viewer.send_signal(signal.SIGINT)
    owner.finish(viewer, code=None)
    assert lab.show(f"{runs}.1")["state"] == "running"

    # One bad learning rate goes, with its children.
    children = [written_pid(owner, f"child-{task}") for task in range(1, 9)]
    owner("cancel", runs, "--where", "lr=0.1")
    wait_until(lambda: lab.show(runs)["tasks"]["cancelled"] == 8)
    assert not any(map(alive, children))

    # A queued run is corrected in its place, and a running one extended.
    queued = owner.submit("--gpus", 1, "echo", "wrong")
    place = owner("why", "--json", queued).json()["place"]
    owner("edit", queued, "--", "echo", "right")
    assert owner("why", "--json", queued).json()["place"] == place
    night = ["--time", "1h", "--warn", "USR1@59m", "--retries", 1]
    overnight = other.submit(*night, other.write_script("night.sh", OVERNIGHT))
    wait_until((other.work / "ready").exists)
    other("edit", overnight, "--time", "2h")

    # Before its limit it is warned, saves its state, and goes on in a second attempt.
    other("edit", overnight, "--time", "59m1s")
    attempts = lab.wait_for(overnight)["attempts"]
    assert [open(attempt["output"]).read() for attempt in attempts] == ["saved\n", "resumed\n"]

    # The failures run again, and the results come as JSON.
    (owner.work / "trained").touch()
    assert lab.wait_for(runs)["tasks"]["failed"] == 2
    (owner.work / "mended").touch()
    owner("retry", runs, "--state", "failed")
    lab.wait_for(runs)
    states = [task["state"] for task in owner("history", "--json", "--tasks", runs).json()]
    assert sorted(states) == ["cancelled"] * 8 + ["succeeded"] * 16
    assert owner.logs(queued) == "right\n"

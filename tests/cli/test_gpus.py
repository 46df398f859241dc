"""GPUs, against the fake NVML of tests/fake_nvml."""

import re
import signal
from pathlib import Path

import pytest
from everyday import assert_refusal, await_file, finished_job, let_go, start_job, until
from fake_gpus import DRIVER_MISMATCH, GPU_IS_LOST, FakeGpus
from harness import kill, wait_until

TWO_SOCKETS = {"HWLOC_SYNTHETIC": "pack:2 [numa(memory=8GB)] core:2 pu:2"}
NOTE_CARDS = 'echo "$CUDA_VISIBLE_DEVICES" > cards-$RM_JOB_ID; echo $$ > pid-$RM_JOB_ID'


@pytest.fixture(scope="session")
def library(built_binary):
    path = built_binary.parent / "fake-nvml/libnvidia-ml.so.1"
    if not path.exists():
        pytest.skip("the fake NVML is only built with -DRMGR_TESTS=ON")
    return path.read_bytes()


@pytest.fixture
def gpus(rmgr, library):
    rmgr.write_config("[resources]\ncpus = 64\n")
    return FakeGpus(rmgr, library)


def cards_of(rmgr, job):
    await_file(rmgr, f"started-{job}")
    return (rmgr.work / f"cards-{job}").read_text().strip()


def hold_cards(rmgr, *options):
    """Returns a job that runs until `let_go`, and its list of cards."""
    job = start_job(rmgr, *options, before=NOTE_CARDS)
    return job, cards_of(rmgr, job)


def variable(rmgr, name, *options):
    return rmgr("run", *options, "printenv", name).out.strip()


def visible(rmgr, *options):
    return variable(rmgr, "CUDA_VISIBLE_DEVICES", *options)


def listing(rmgr):
    return rmgr("resource", "list").out


def waits(rmgr, job, reason):
    wait_until(lambda: reason in (rmgr.show(job)["detail"] or ""), f"job {job} to say {reason}")
    return rmgr.show(job)["state"] == "pending"


def pinned(rmgr, job):
    return rmgr.show(job)["allocation"][0]["pinned_cpus"]


def probes(rmgr):
    return [pid for pid, line in rmgr.processes().items() if "--role=gpu-probe" in line]


def test_mixed_models_are_given_out_by_uuid(rmgr, gpus):
    large = gpus.install(2)
    small = gpus.install(2, model="NVIDIA GeForce RTX 3090", mebibytes=24576)
    three = visible(rmgr, "--gpus", 3).split(",")
    assert len(set(three)) == 3 and set(three) < set(large + small)
    assert visible(rmgr, "--gpus", "3090:2") == ",".join(small)
    assert variable(rmgr, "ROCR_VISIBLE_DEVICES", "--gpus", "a100:2") == ",".join(large)
    assert_refusal(rmgr("submit", "--gpus", 5, "true", code=1), "at most --gpus 4")
    assert_refusal(rmgr("submit", "--gpus", "h100:1", "true", code=1), "RTX 3090")
    assert_refusal(rmgr("submit", "--gpu-mem", "41G", "true", code=1), "at most --gpu-mem 40G")


def test_a_job_granted_none_sees_none_even_from_inside_one_that_has_a_card(rmgr, gpus):
    gpus.install(1)
    line = 'echo "[${CUDA_VISIBLE_DEVICES-unset}] [${ROCR_VISIBLE_DEVICES-unset}]"'
    assert rmgr("run", "--shell", line).out == "[] []\n"
    assert rmgr("run", "--gpus", 1, "rmgr", "run", "--shell", line).out == "[] []\n"


@pytest.mark.parametrize("allowed", ["2,3", "GPU-33c0,GPU-22", "3,2,-1,0"])
def test_a_restricted_broker_keeps_to_its_cards(rmgr, gpus, allowed):
    cards = gpus.install(4)
    rmgr("start", env={"CUDA_VISIBLE_DEVICES": allowed})
    assert visible(rmgr, "--gpus", 1) in cards[2:]
    assert visible(rmgr, "--gpus", 2) == ",".join(cards[2:])
    assert visible(rmgr) == ""
    assert_refusal(rmgr("submit", "--gpus", 3, "true", code=1), "at most --gpus 2")


@pytest.mark.parametrize("allowed, cause", [("", "has none"), ("GPU-", "names no one card")])
def test_a_broker_that_is_allowed_no_card_has_none(rmgr, gpus, allowed, cause):
    gpus.install(2)
    rmgr("start", env={"CUDA_VISIBLE_DEVICES": allowed})
    assert_refusal(rmgr("submit", "--gpus", 1, "true", code=1), cause)


def test_memory_is_booked_at_dispatch_and_not_counted_again_when_it_is_taken(rmgr, gpus):
    first, second = gpus.install(2)
    line = f"{NOTE_CARDS}; : > started-$RM_JOB_ID; {until('go')}"
    jobs = [rmgr.submit("--gpu-mem", "10G", "--shell", line) for _ in range(20)]
    assert [cards_of(rmgr, job) for job in jobs[:8]] == [first] * 4 + [second] * 4
    assert waits(rmgr, jobs[8], "10G on a GPU")

    pids = [int((rmgr.work / f"pid-{job}").read_text()) for job in jobs[:4]]
    gpus.cards[0].busy = 77
    gpus.set(clients=[("compute", first, pid, 10240) for pid in pids])
    wait_until(lambda: "77%" in listing(rmgr))
    # The driver still lists the cancelled job's process, as it may while it frees the memory.
    rmgr("cancel", jobs[0])
    assert cards_of(rmgr, jobs[8]) == first
    rmgr("cancel", jobs[1])
    gpus.cards[0].busy = 78
    gpus.set()
    wait_until(lambda: "78%" in listing(rmgr))
    assert "pid" not in listing(rmgr)
    let_go(rmgr)
    rmgr("wait", *jobs[2:])


def test_one_card_never_has_two_holders(rmgr, gpus):
    gpus.install(1)
    line = "mkdir held && sleep 0.01 && rmdir held"
    clients = [rmgr.popen("submit", "--gpus", 1, "--shell", line) for _ in range(50)]
    rmgr("wait", *[int(rmgr.finish(client).out) for client in clients])


def test_a_whole_card_is_not_shared_with_slices(rmgr, gpus):
    first, second = gpus.install(2)
    assert hold_cards(rmgr, "--gpu-mem", "1G")[1] == first
    assert hold_cards(rmgr, "--gpus", 1)[1] == second
    assert waits(rmgr, rmgr.submit("--gpu-mem", "40G", "true"), "40G on a GPU")
    assert visible(rmgr) == ""  # a job that wants no card goes past


def test_a_job_keeps_its_turn_while_its_card_is_first_read(rmgr, gpus):
    gpus.install(1)
    rmgr.write_config("[resources]\ncpus = 1\n")
    note = ("--hold", "--shell", "echo $RM_JOB_ID >> order")
    jobs = [rmgr.submit("--gpus", 1, *note), rmgr.submit(*note)]
    rmgr("release", *jobs)
    rmgr("wait", *jobs)
    assert (rmgr.work / "order").read_text() == "1\n2\n"


def test_cards_and_cpus_come_from_one_socket(rmgr, gpus):
    rmgr.write_config("")
    rmgr.env.update(TWO_SOCKETS)
    far = gpus.install(1, cpus=range(4, 8))
    near = gpus.install(2, cpus=range(0, 4))
    pair, cards = hold_cards(rmgr, "--gpus", 2, "--cores", 1)
    assert cards == ",".join(near) and pinned(rmgr, pair) in ("0-1", "2-3")
    single, cards = hold_cards(rmgr, "--gpus", 1, "--cores", 1)
    assert cards == far[0] and pinned(rmgr, single) in ("4-5", "6-7")


@pytest.mark.parametrize("driver", ["", "old"])
def test_an_outsider_is_shown_and_avoided(rmgr, gpus, driver):
    taken, free = gpus.install(2)
    outsider = rmgr.spawn(["sleep", "infinity"])
    gpus.set(driver=driver, clients=[("compute", taken, outsider.pid, 30720)])
    assert f"sleep (pid {outsider.pid}," in listing(rmgr)
    assert hold_cards(rmgr, "--gpus", 1)[1] == free
    assert visible(rmgr, "--gpu-mem", "9G") == taken
    jobs = [rmgr.submit("--gpu-mem", "11G", "true"), rmgr.submit("--gpus", 1, "true")]
    assert waits(rmgr, jobs[0], "11G on a GPU")
    gpus.set(clients=[])
    rmgr("wait", *jobs)


def test_a_job_of_another_instance_is_an_outsider(rmgr, gpus, new_rmgr):
    (card,) = gpus.install(1)
    other = new_rmgr()
    job = start_job(other, before=NOTE_CARDS)
    pid = int((other.work / f"pid-{job}").read_text())
    unseen = range(5_000_000, 5_000_100)  # above any pid, like those of another container
    gpus.set(clients=[("compute", card, each, -1) for each in (pid, *unseen)])
    assert f"sh (pid {pid}," in listing(rmgr)
    assert f"pid {unseen[-1]}" in rmgr("resource", "list", "--json").out
    assert waits(rmgr, rmgr.submit("--gpus", 1, "true"), "1 GPU")


def test_a_display_only_takes_memory(rmgr, gpus):
    (card,) = gpus.install(1)
    desktop = rmgr.spawn(["sleep", "infinity"]).pid
    gpus.set(clients=[("graphics", card, desktop, 512), ("compute", card, desktop, 512)])
    assert visible(rmgr, "--gpus", 1) == card
    assert visible(rmgr, "--gpu-mem", "39.5G") == card
    assert waits(rmgr, rmgr.submit("--gpu-mem", "40G", "true"), "40G on a GPU")


def test_a_booked_card_is_flagged_while_it_does_nothing(rmgr, gpus):
    gpus.install(2)
    gpus.install(1, busy=-1)
    rmgr.write_config('[resources]\ncpus = 4\ngpu_idle_after = "100ms"\n')
    hold_cards(rmgr, "--gpus", 1)
    rmgr("resource", "drain", "--gpus", gpus.cards[1].uuid)
    hold_cards(rmgr, "--gpus", 1)
    wait_until(lambda: listing(rmgr).count("idle") == 1)
    gpus.cards[0].busy = 50
    gpus.set()
    wait_until(lambda: "idle" not in listing(rmgr))


def test_a_drained_card_stays_drained_and_a_held_one_held_when_cards_are_renumbered(rmgr, gpus):
    held, drained, free = gpus.install(3)
    assert hold_cards(rmgr, "--gpus", 1)[1] == held
    rmgr("resource", "drain", "--gpus", drained)
    gpus.set(cards=[gpus.cards[index] for index in (1, 2, 0)])
    rmgr("restart")
    assert hold_cards(rmgr, "--gpus", 1)[1] == free
    job = rmgr.submit("--gpus", 1, "printenv", "CUDA_VISIBLE_DEVICES")
    assert waits(rmgr, job, "1 GPU")
    rmgr("resource", "undrain", "--gpus", drained)
    rmgr("wait", job)
    assert rmgr.logs(job).strip() == drained


@pytest.mark.parametrize(
    "driver, cause", [(f"init {DRIVER_MISMATCH}", "version mismatch"), ("crash", "crashed")]
)
def test_a_broken_driver_is_named_and_other_jobs_run(rmgr, gpus, driver, cause):
    gpus.install(1)
    gpus.set(driver=driver)
    rmgr("run", "true")
    assert cause in rmgr("status").out
    assert_refusal(rmgr("submit", "--gpus", 1, "true", code=1), cause, "nvidia-smi")


def test_cards_are_added_when_a_driver_that_hung_at_the_start_answers(rmgr, gpus):
    (card,) = gpus.install(1)
    gpus.set(driver="hang")
    rmgr("run", "true")
    assert "does not answer" in rmgr("status").out
    gpus.set(driver="")
    wait_until(lambda: "does not answer" not in rmgr("status").out)
    assert visible(rmgr, "--gpus", 1) == card


def test_a_job_says_that_it_waits_for_a_driver_that_hangs(rmgr, gpus):
    gpus.install(1)
    rmgr("start")
    gpus.set(driver="hang")
    job = rmgr.submit("--gpus", 1, "true")
    assert waits(rmgr, job, "does not answer")
    assert "does not answer" in rmgr("status").out
    rmgr("run", "true")
    gpus.set(driver="")
    rmgr("wait", job)


def test_lost_and_partitioned_cards_are_left_out(rmgr, gpus):
    gpus.install(1, status=GPU_IS_LOST)
    gpus.install(1, mig=True)
    sound = gpus.install(2)[1]
    rmgr("start")
    status = rmgr("status").out
    assert "card 0: GPU is lost" in status and "MIG" in status
    gpus.cards[2].status = GPU_IS_LOST
    gpus.set()
    assert waits(rmgr, rmgr.submit("--gpus", 2, "true"), "GPU is lost")
    assert visible(rmgr, "--gpus", 1, "--priority", 1) == sound


def test_readings_go_on_after_the_probe_or_the_worker_is_killed(rmgr, gpus):
    (card,) = gpus.install(1)
    hold_cards(rmgr, "--gpu-mem", "1G")
    for busy, victim in [(41, lambda: probes(rmgr)[0]), (42, rmgr.worker_pid)]:
        kill(victim(), signal.SIGKILL)
        gpus.cards[0].busy = busy
        gpus.set()
        wait_until(lambda: f"{busy}%" in listing(rmgr))
    assert visible(rmgr, "--gpu-mem", "1G") == card


def test_an_idle_instance_lets_go_of_the_driver_and_of_its_readings(rmgr, gpus):
    first, second = gpus.install(2)
    assert visible(rmgr, "--gpus", 1) == first
    wait_until(lambda: not probes(rmgr))
    for pid in (rmgr.broker_pid(), rmgr.worker_pid()):
        assert "libnvidia-ml" not in Path(f"/proc/{pid}/maps").read_text()
    gpus.set(clients=[("compute", first, 1, 100)])
    assert visible(rmgr, "--gpus", 1) == second


def test_declared_cards(rmgr):
    card = '[[resources.gpus]]\nid = "{0}"\nnuma = {0}\n'
    card += 'make = "amd"\nmodel = "MI250"\nmemory = "64G"\n'
    rmgr.write_config(card.format(0) + card.format(1))
    rmgr.env.update(TWO_SOCKETS, CUDA_VISIBLE_DEVICES="")
    rmgr("resource", "drain", "--gpus", 0)
    names = [f"{runtime}_VISIBLE_DEVICES" for runtime in ("ROCR", "HIP", "CUDA")]
    job = finished_job(rmgr, "--gpus", "mi250:1", "--cores", 1, "printenv", *names)
    assert rmgr.logs(job) == "1\n0\n\n"
    assert pinned(rmgr, job) in ("4-5", "6-7")
    assert_refusal(rmgr("submit", "--gpu-mem", "65G", "true", code=1), "64G")


def test_a_card_says_whose_it_is_and_why_counts_a_shared_one_once(rmgr, gpus):
    [card] = gpus.install(1)
    job = rmgr.submit("--gpu-mem", "10G", "--array", "1-3", "sleep", 600)
    wait_until(lambda: rmgr.show(job)["tasks"]["running"] == 3)
    user = rmgr.show(job)["user"]
    assert re.search(rf"gpu 0 .* {job} \(3 tasks\) of {user} for \d", listing(rmgr))

    # The outsider is not what a job that wants the whole card is waiting for, at first.
    gpus.set(clients=[("compute", card, rmgr.spawn(["sleep", "infinity"]).pid, 512)])
    wait_until(lambda: "outside" in listing(rmgr))
    whole = rmgr.submit("--gpus", 1, "true")
    why = rmgr("why", "--json", whole).json()
    assert (why["detail"], why["blockers"][0]["gpus"]) == ("waits for 1 GPU", 1)
    rmgr("cancel", job)
    wait_until(lambda: "outside the queue" in rmgr("why", whole).out)


@pytest.mark.parametrize("brokers, clients, count", [("2,3", None, 2), (None, "", 4)])
def test_the_cards_outlast_a_crash_whoever_comes_next(rmgr, gpus, brokers, clients, count):
    cards = gpus.install(4)
    rmgr("start", env={"CUDA_VISIBLE_DEVICES": brokers})
    for _ in range(2):
        kill(rmgr.broker_pid())
        report = rmgr("resource", "list", "--json", env={"CUDA_VISIBLE_DEVICES": clients}).json()
        assert [card["id"] for card in report["nodes"][0]["gpus"]] == cards[-count:]
    kill(rmgr.broker_pid())
    rmgr("restart", env={"CUDA_VISIBLE_DEVICES": "1"})
    assert visible(rmgr, "--gpus", 1) == cards[1]

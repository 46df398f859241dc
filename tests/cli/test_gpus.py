"""GPUs, against the fake NVML of tests/fake_nvml."""

import re
import signal
from pathlib import Path

import pytest
from everyday import assert_refusal, await_file, finished_job, let_go, start_job, until
from fake_gpus import DRIVER_MISMATCH, GPU_IS_LOST, FakeGpus
from harness import kill, wait_until

TWO_SOCKETS = {"HWLOC_SYNTHETIC": "pack:2 [numa(memory=8GB)] core:2 pu:2"}
NOTE_CARDS = 'echo "$RM_GPUS" > cards-$RM_JOB_ID; echo $$ > pid-$RM_JOB_ID'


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


def visible(rmgr, *options):
    return rmgr("run", *options, "--shell", "echo $RM_GPUS").out.strip()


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
    assert visible(rmgr, "--gpus", "a100:2") == ",".join(large)
    assert_refusal(rmgr("submit", "--gpus", 5, "true", code=1), "at most --gpus 4")
    assert_refusal(rmgr("submit", "--gpus", "h100:1", "true", code=1), "RTX 3090")
    assert_refusal(rmgr("submit", "--gpu-mem", "41G", "true", code=1), "at most --gpu-mem 40G")


def test_a_job_granted_none_sees_none_even_from_inside_one_that_has_a_card(rmgr, gpus):
    gpus.install(1)
    line = 'echo "[${CUDA_VISIBLE_DEVICES-unset}] [${ROCR_VISIBLE_DEVICES-unset}]"'
    assert rmgr("run", "--shell", line).out == "[] [unset]\n"
    assert rmgr("run", "--gpus", 1, "rmgr", "run", "--shell", line).out == "[] [unset]\n"


@pytest.mark.parametrize("allowed", ["2,3", "GPU-33c0,GPU-22", "3,2,-1,0"])
def test_a_restricted_broker_keeps_to_its_cards(rmgr, gpus, allowed):
    cards = gpus.install(4)
    rmgr("start", env={"CUDA_VISIBLE_DEVICES": allowed})
    assert visible(rmgr, "--gpus", 1) in cards[2:]
    assert visible(rmgr, "--gpus", 2) == ",".join(cards[2:])
    assert visible(rmgr) == ""
    assert_refusal(rmgr("submit", "--gpus", 3, "true", code=1), "at most --gpus 2")


@pytest.mark.parametrize("allowed, cause", [("", "has none"), ("GPU-", "exactly one card")])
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
    job = rmgr.submit("--gpus", 1, "printenv", "RM_GPUS")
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
    names = [f"{runtime}_VISIBLE_DEVICES" for runtime in ("HIP", "CUDA")]
    job = finished_job(rmgr, "--gpus", "mi250:1", "--cores", 1, "printenv", *names)
    assert rmgr.logs(job) == "1\n1\n"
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


def gpu_variables(rmgr, *words, **options):
    lines = rmgr("run", *words, "env", **options).out.splitlines()
    pairs = (line.split("=", 1) for line in lines if re.match("(CUDA|HIP|ROCR)_", line))
    return {name.removesuffix("_VISIBLE_DEVICES"): value for name, value in pairs}


def test_a_job_has_the_numbers_of_its_cards_and_none_of_amd_s_variables(rmgr, gpus):
    gpus.install(1, status=GPU_IS_LOST)
    gpus.install(1, mig=True)
    gpus.install(1)
    gpus.install(2, model="H100")
    stale = {"CUDA_DEVICE_ORDER": "FASTEST_FIRST", "ROCR_VISIBLE_DEVICES": "0"}
    expected = {"CUDA": "3,4", "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
    assert gpu_variables(rmgr, "-g", "h100:2", env=stale) == expected
    assert gpu_variables(rmgr, env=stale) == {"CUDA": ""}
    for size in (["-g", "a100:1"], ["-g", "a100:1", "--gpu-mem", "1G"]):
        nested = gpu_variables(rmgr, *size, "rmgr", "instance", "rmgr", "run", *size)
        assert nested["CUDA"] == "2"
    line = "echo $SLURM_JOB_GPUS $SLURM_GPUS_ON_NODE"
    assert rmgr("srun", "--gres=gpu:h100:2", "sh", "-c", line).out == "3,4 2\n"


def test_amd_s_variables_are_those_that_ray_vllm_and_verl_accept(rmgr, gpus):
    card = '[[resources.gpus]]\nid = "{}"\nmake = "amd"\nmodel = "{}"\n'
    rmgr.write_config(card.format(3, "MI250") + card.format("GPU-5f2c", "MI300"))
    assert gpu_variables(rmgr, "-g", "mi250:1") == {"HIP": "3", "CUDA": "3"}
    assert gpu_variables(rmgr, "-g", "mi300:1") == {"ROCR": "GPU-5f2c", "HIP": "0", "CUDA": "0"}
    assert gpu_variables(rmgr) == {"ROCR": "", "HIP": "", "CUDA": ""}
    assert_refusal(rmgr("submit", "--gpu-mem", "1G", "true", code=1), "memory size is not known")
    gpus.install(1)
    rmgr("restart")
    assert gpu_variables(rmgr, "-g", "mi250:1") == {"HIP": "3", "CUDA": ""}


def test_only_an_explicit_start_keeps_an_instance_to_some_cards(rmgr, gpus):
    gpus.install(2)
    one = {"CUDA_VISIBLE_DEVICES": "1"}
    rmgr.submit("true", env=one)
    assert gpu_variables(rmgr, "-g", 2)["CUDA"] == "0,1"
    assert "CUDA_VISIBLE_DEVICES" not in rmgr("status").out
    rmgr("restart", env=one)
    assert gpu_variables(rmgr, "-g", 1)["CUDA"] == "1"
    assert "CUDA_VISIBLE_DEVICES=1" in rmgr("status").out


@pytest.mark.parametrize("around", [{}, {"SLURM_JOB_ID": 7, "SLURM_JOB_CPUS_PER_NODE": 1}])
@pytest.mark.parametrize("given, count", [("2,3", 2), ("1,2", 2), ("MIG-b", 1)])
def test_a_nested_instance_has_the_cards_that_it_was_given(rmgr, gpus, around, given, count):
    gpus.install(4)
    gpus.install(1, mig=True)
    gpus.set(parts=[(f"MIG-{name}", 4864, "A100 MIG 1g.5gb") for name in "ab"])
    line = f"rmgr run -g {count} --gpu-mem 4G printenv CUDA_VISIBLE_DEVICES"
    line += f"; ! rmgr submit -g {count + 1} true"
    result = rmgr("instance", "--shell", line, env={**around, "CUDA_VISIBLE_DEVICES": given})
    assert result.out == given + "\n"


def test_a_job_that_waits_for_gpus_names_both_jobs_and_outside_processes(rmgr, gpus):
    cards = gpus.install(2)
    gpus.set(clients=[("compute", cards[1], rmgr.spawn(["sleep", "infinity"]).pid, 512)])
    holder = rmgr.submit("--gpus", 1, "sleep", 600)
    wait_until(lambda: rmgr.show(holder)["state"] == "running")
    job = rmgr.submit("--gpus", 1, "true")
    assert waits(rmgr, job, "(1 GPU held by jobs, 1 GPU in use outside the queue)")


def test_a_card_with_no_memory_of_its_own_has_the_machine_s(rmgr, gpus):
    (card,) = gpus.install(1, model="NVIDIA GB10", mebibytes=-1)
    assert visible(rmgr, "--gpu-mem", "100M") == card
    assert_refusal(rmgr("submit", "--gpu-mem", "100T", "true", code=1), "at most --gpu-mem")


@pytest.mark.parametrize("driver", ["", "old"])
def test_memory_that_no_process_holds_counts_except_on_a_gh200(rmgr, gpus, driver):
    cards = gpus.install(1, model="NVIDIA GH200 480GB") + gpus.install(1)
    gpus.set(driver=driver, clients=[("unlisted", card, 0, 30720) for card in cards])
    assert visible(rmgr, "--gpu-mem", "39G") == cards[0]
    job = rmgr.submit("--gpus", "a100:1", "--gpu-mem", "39G", "true")
    assert waits(rmgr, job, "in use outside the queue")


@pytest.mark.parametrize("driver", ["", "long"])
def test_processes_are_read_whatever_the_length_of_their_entries(rmgr, gpus, driver):
    (card,) = gpus.install(1)
    pids = [rmgr.spawn(["sleep", "infinity"]).pid for _ in range(3)]
    gpus.set(driver=driver, clients=[("compute", card, pid, 1024) for pid in pids])
    found = re.findall(r"pid (\d+)", rmgr("resource", "list", "--json").out)
    assert sorted(map(int, found)) == sorted(pids)

import platform

import pytest
from fake_gpus import FakeGpus
from harness import wait_until


@pytest.fixture
def head(pool):
    head = pool.start()
    pool.host("ash").join("--site", "north", "--label", "ssd", "--label", "rack=3")
    pool.host("elm", '[worker]\nsite = "south"\nlabels = ["rack=7", "disk=2T"]', cpus=4).join()
    return head


def ruled_out(head, job):
    return {each["node"]: each["reason"] for each in head("why", "--json", job).json()["ruled_out"]}


def test_a_job_goes_where_it_requires_or_prefers(head):
    for options, name in [
        (["--require", f'arch == "{platform.machine()}" && os == "linux" && rack > 5'], "elm"),
        (["--require", '"ssd" in labels'], "ash"),
        (["--require", "cpus >= 4 && memory == 1G"], "elm"),
        (["--require", "disk == 2048G"], "elm"),
        (["--require", "rack > 5", "--require", "cpus >= 1 || false"], "elm"),
        (["--site", "north"], "ash"),
        (["--site", "north", "--site", "west"], "ash"),
        (["--site", "south"], "elm"),
        (["--prefer", "rack"], "elm"),
        (["--prefer", "-rack"], "ash"),
        (["--prefer", '"ssd" in labels', "--cpus", 3], "elm"),
    ]:
        assert head("run", *options, "hostname").out == f"{name}\n", options


def test_why_names_the_clause_that_rules_out_each_machine(head):
    job = head.submit("--require", 'rack > 5 && site == "north"', "true")
    reasons = ruled_out(head, job)
    assert "rack > 5" in reasons["ash"] and "site" not in reasons["ash"]
    assert 'site == "north"' in reasons["elm"] and "rack" not in reasons["elm"]
    assert "rack > 5" in head("why", job).out
    assert head("run", "true").code == 0


def test_a_job_waits_for_a_machine_with_the_card_that_it_needs(pool, head, built_binary):
    job = head.submit("--require", "gpu_memory >= 16G", "hostname")
    assert "gpu_memory" in ruled_out(head, job)["ash"]
    host = pool.host("oak")
    FakeGpus(host, (built_binary.parent / "fake-nvml/libnvidia-ml.so.1").read_bytes()).install(1)
    host.join()
    assert head.wait_for(job)["state"] == "succeeded" and head.logs(job) == "oak\n"
    assert head("run", "--gpus", 1, "sh", "-c", "echo $CUDA_VISIBLE_DEVICES").out == "0\n"


def test_a_machine_says_whose_jobs_it_takes(pool):
    head = pool.start()
    pool.host("ash", "[worker]\naccept = 'user == \"root\" && time <= 1h'").join()
    long = head.submit("--time", "2h", "true")
    assert head("run", "--time", "1m", "hostname").out == "ash\n"
    assert "time <= 1h" in ruled_out(head, long)["ash"]
    head("edit", long, "--time", "30m")
    assert head.wait_for(long)["state"] == "succeeded"


@pytest.mark.parametrize(
    "text, words",
    [("arch = 1", "=="), ("(" * 200 + "1" + ")" * 200, "deep"), ("1+" * 9000 + "1", "long")],
    ids=["assignment", "deep", "long"],
)
def test_a_bad_expression_is_refused(rmgr, text, words):
    assert words in rmgr("submit", "--require", text, "true", code=2).err


def test_an_array_spreads_over_the_pool(head):
    job = head.submit("--array", "1-20", "sh", "-c", "hostname >> where; exec sleep 600")
    where = head.work / "where"
    wait_until(lambda: where.exists() and len(where.read_text().split()) == 6)
    assert sorted(where.read_text().split()) == ["ash"] * 2 + ["elm"] * 4
    head("cancel", job)
    assert head.wait_for(job)["tasks"]["cancelled"] == 20


def test_show_tells_which_limits_the_jobs_own_machine_cannot_enforce(pool):
    head = pool.start()
    pool.host("ash").join()
    bare = pool.host("birch")
    bare.machine.hide("/sys/fs/cgroup")
    bare.join()

    def card(*options):
        job = head.submit(*options, "true")
        head("wait", job)
        return head("show", job).out

    warning = "birch: --mem is booked but not enforced"
    assert warning in card("--mem", "50M", "--require", 'name == "birch"')
    assert warning in card("--mem", "50M", "--nodes", 2)
    assert warning not in card("--require", 'name == "birch"')
    assert "birch:" not in card("--mem", "50M", "--require", 'name == "ash"')


def test_what_the_brokers_machine_cannot_enforce_is_not_said_of_others(pool):
    ash, broker = pool.host("ash"), pool.host("birch", '[pool]\nlisten = ":7600"')
    broker.machine.hide("/sys/fs/cgroup")
    ash.start(token=broker("token", "create").out, address=f"{broker.machine.address}:7600")
    wait_until(lambda: [node["state"] for node in broker.status()["workers"]] == ["online"] * 2)
    submitted = broker("submit", "--mem", "50M", "--require", 'name == "ash"', "true")
    assert "birch: --mem is booked but not enforced" in submitted.err
    broker("wait", 1)
    ash.stop()
    broker("resource", "remove", "ash")
    assert "not enforced" not in broker("show", 1).out
    broker.write_config('[resources]\ncpus = 0\n[pool]\nlisten = ":7600"')
    broker("restart")
    assert "not enforced" not in broker("submit", "--mem", "50M", "true").err


@pytest.mark.parametrize(
    "rest, sure_to_run_here",
    [("cpus = 1", True), ("cpus = 0", False), ('cpus = 1\n[sites.hub]\nkind = "slurm"', False)],
)
def test_a_job_not_yet_placed_is_judged_by_the_broker_only_if_it_must_run_there(
    pool, rest, sure_to_run_here
):
    broker = pool.host("birch")
    broker.write_config(f'[pool]\nlisten = ":7600"\n[resources]\n{rest}')
    broker.machine.hide("/sys/fs/cgroup")
    job = broker.submit("--hold", "--mem", "50M", "true")
    for words in (["show", job], ["submit", "--dry-run", "--mem", "50M", "true"]):
        assert ("--mem is booked but not enforced" in broker(*words).out) == sure_to_run_here

"""Placement as users see it, and the resource command, on machines that hwloc makes up."""

import pytest
from everyday import assert_refusal, finished_job, let_go, start_job
from harness import kill

# 32 threads. Each core has two neighbouring numbers, each L3 eight and each socket sixteen.
TWO_SOCKETS = "package:2 [numa(memory=8GiB)] l3:2 l2:4 core:1 pu:2"
COUNTED = 'counted = { matlab = 2 }\n[pool]\ncounted = { downloads = 1 }\n'
GIB = 1 << 30


@pytest.fixture
def box(rmgr):
    rmgr.env["HWLOC_SYNTHETIC"] = TWO_SOCKETS
    rmgr.write_config(f'[resources]\nmemory = "16G"\n{COUNTED}')
    return rmgr


def hybrid_xml():
    """Four efficiency cores with CPUs 0-3, then two performance cores with CPUs 4-7."""

    def part(kind, index, cpus, inside="", more=""):
        sets = f'cpuset="{cpus:#x}" complete_cpuset="{cpus:#x}"'
        sets += ' nodeset="0x1" complete_nodeset="0x1"'
        return f'<object type="{kind}" os_index="{index}" {sets}{more}>\n{inside}</object>\n'

    def core(*cpus):
        threads = "".join(part("PU", cpu, 1 << cpu) for cpu in cpus)
        return part("Core", cpus[0], sum(1 << cpu for cpu in cpus), threads)

    def kind(cpus, name):
        return f'<cpukind cpuset="{cpus}">\n<info name="CoreType" value="{name}"/>\n</cpukind>\n'

    cores = "".join(core(cpu) for cpu in range(4)) + core(4, 5) + core(6, 7)
    memory = part("NUMANode", 0, 0xFF, more=f' local_memory="{GIB}"')
    allowed = ' allowed_cpuset="0xff" allowed_nodeset="0x1"'
    machine = part("Machine", 0, 0xFF, memory + part("Package", 0, 0xFF, cores), allowed)
    kinds = kind("0x0f", "IntelAtom") + kind("0xf0", "IntelCore")
    return f'<?xml version="1.0"?>\n<topology version="2.0">\n{machine}{kinds}</topology>\n'


def grant(rmgr, job):
    (share,) = rmgr.show(job)["allocation"]
    return share


def pinned(rmgr, *options):
    return grant(rmgr, start_job(rmgr, *options))["pinned_cpus"]


def node(rmgr):
    (only,) = rmgr("resource", "list", "--json").json()["nodes"]
    return only


def line_with(result, words):
    (line,) = [" ".join(line.split()) for line in result.out.splitlines() if words in line]
    return line


def test_small_jobs_are_packed_so_that_large_domains_stay_whole(box):
    assert pinned(box, "--cores", 1) == "0-1"
    assert pinned(box, "--bind", "l3") == "8-15"
    assert pinned(box, "--cores", 2) == "2-5"
    socket = grant(box, start_job(box, "--bind", "socket", "-m", "1G"))
    assert (socket["pinned_cpus"], socket["memory_nodes"], socket["cores"]) == ("16-31", "1", 8)


def test_within_waits_for_one_domain_though_enough_cpus_are_free(box):
    for _ in range(4):
        start_job(box, "--cores", 3)
    job = box.submit("-c", 4, "--within", "l3", "true")
    assert node(box)["cpus_free"] == 8
    assert box.show(job)["detail"] == "waits for 4 CPUs in one L3 cache"
    let_go(box)
    box("wait", job)


def test_a_count_of_cpus_pins_nothing_and_exclusive_waits_for_it(box):
    assert pinned(box, "-c", 4) is None
    job = box.submit("--exclusive", "true")
    assert box.show(job)["detail"] == "waits for the whole machine"
    assert box.show(job)["limits"]["cpus"] == 32
    let_go(box)
    assert box.wait_for(job)["allocation"][0]["pinned_cpus"] == "0-31"


@pytest.mark.parametrize("name, room", [("matlab", 2), ("downloads", 1)])
def test_a_counted_resource_holds_back_only_the_jobs_that_use_it(box, name, room):
    holder = start_job(box, "--use", f"{name}={room}")
    waiting = box.submit("--use", f"{name}=1", "true")
    finished_job(box, "true")
    assert box.show(waiting)["detail"] == f"waits for {name}"
    assert f"{name} {room} 0 {holder}" in line_with(box("resource", "list"), f" {name}  ")
    assert f"0 of {room} free, held by {holder}" in line_with(box("resource", "tree"), name)
    let_go(box)
    box("wait", waiting)


@pytest.mark.parametrize(
    "options, largest",
    [
        (["-c", 33], "--cpus 32"),
        (["--cores", 17], "--cores 16"),
        (["--bind", "socket:3"], "--bind socket:2"),
        (["-c", 9, "--within", "l3"], "--cpus 8"),
        (["--cores", 9, "--within", "numa"], "--cores 8"),
        (["-m", "9G", "--within", "numa"], "--mem 8G"),
        (["--use", "matlab=3"], "matlab=2"),
    ],
)
def test_a_refusal_names_the_largest_request_which_then_fits(box, options, largest):
    assert_refusal(box("submit", *options, "true", code=1), largest)
    smaller = largest.split() if largest.startswith("--") else ["--use", largest]
    box("submit", "--wait", *smaller, *options[2:], "true")


def test_performance_cores_go_first(rmgr):
    (rmgr.work / "hybrid.xml").write_text(hybrid_xml())
    rmgr.env["HWLOC_XMLFILE"] = str(rmgr.work / "hybrid.xml")
    tree = rmgr("resource", "tree")
    assert "4-7 2 performance cores" in line_with(tree, "performance")
    assert "0-3 4 efficiency cores" in line_with(tree, "efficiency")
    assert [pinned(rmgr, "--cores", 1) for _ in range(3)] == ["4-5", "6-7", "0"]


def test_thread_counts_are_physical_cores_unless_the_user_set_them(box):
    line = "echo $OMP_NUM_THREADS $MKL_NUM_THREADS $OPENBLAS_NUM_THREADS"

    def counts(*options, **more):
        return box.logs(finished_job(box, *options, "--shell", line, **more)).split()

    assert counts("--cores", 3) == counts("-c", 6) == ["3", "3", "3"]
    assert counts("--cores", 3, env={"MKL_NUM_THREADS": "7"}) == ["3", "7", "3"]
    inner = ["rmgr", "submit", "--cores", 4, "--shell", line]
    outer = finished_job(box, "--cores", 1, "--env", "MKL_NUM_THREADS=1", *inner)
    box("wait")
    assert box.logs(outer + 1).split() == ["4", "1", "4"]


def test_list_and_tree_say_who_holds_what(box):
    pins = start_job(box, "--name", "solver", "--cores", 2, "-m", "2G")
    shares = start_job(box, "-c", 3)
    report = node(box)
    assert (report["cpus_free"], report["memory_free_bytes"]) == (25, 14 * GIB)
    assert [(each["id"], each["pinned_cpus"]) for each in report["holders"]] == [
        (pins, "0-3"),
        (shares, None),
    ]
    listing = box("resource", "list")
    assert f"cpus 32 25 {pins}, {shares} pinned 0-3" in line_with(listing, " cpus ")
    assert line_with(listing, "solver").endswith("4 2G pinned 0-3")
    tree = box("resource", "tree")
    assert line_with(tree, "core 0-1") == f"core 0-1 0-3 held by {pins}"
    assert line_with(tree, "memory 0") == "memory 0 8G, 2G booked by pinned jobs"
    assert line_with(tree, "shared CPUs") == f"shared CPUs booked by {shares}"
    sockets = box("resource", "tree", "--json").json()["nodes"][0]["tree"]["children"]
    assert {each["cpus"]: each["pinned_cpus"] for each in sockets} == {"0-15": "0-3", "16-31": ""}
    assert sockets[0]["memory"][0]["memory_unpinned_bytes"] == 6 * GIB


def test_the_tree_of_a_large_machine_fits_a_screen(rmgr):
    rmgr.env["HWLOC_SYNTHETIC"] = "package:2 [numa] l3:4 l2:8 core:1 pu:2"
    lines = rmgr("resource", "tree").out.splitlines()
    assert "128 CPUs" in lines[1] and len(lines) < 24
    assert sum("8 cores: free" in line for line in lines) == 8


def test_a_drain_spares_running_jobs_and_outlasts_a_crash(box):
    running = start_job(box, "--cores", 1)
    box("resource", "drain", "--cpus", "0-15", "--reason", "bad fan")
    kill(box.broker_pid())
    assert pinned(box, "--cores", 1) == "16-17"
    assert box.show(running)["state"] == "running"
    assert "CPUs 0-15 (bad fan)" in box("status").out
    assert "drained 0-15 (bad fan)" in box("resource", "list").out
    assert line_with(box("resource", "tree"), "l3 1").endswith("drained")
    wide = box.submit("-c", 20, "true")
    assert "drained" in box.show(wide)["detail"]
    box("resource", "undrain", "--cpus", "0-15")
    box("wait", wide)
    assert node(box)["drain"] is box.status()["workers"][0]["drain"] is None


def test_a_whole_node_can_be_drained_by_name(box):
    name = node(box)["name"]
    assert box("resource", "drain", name, "--json").json()["nodes"][0]["cpus_free"] == 0
    job = box.submit("true")
    box("restart")
    assert box.show(job)["state"] == "pending"
    box("resource", "undrain")
    box("wait", job)


@pytest.mark.parametrize(
    "words, code, said",
    [
        (["drain"], 2, "rmgr resource drain"),
        (["resource", "drian"], 2, "did you mean 'drain'"),
        (["resource", "drain", "--cpus", ""], 2, "not a list of CPUs"),
        (["resource", "drain", "--gpus", ""], 2, "not a list of GPUs"),
        (["resource", "drain", "--cpus", "30-40"], 1, "no CPU 32"),
        (["resource", "drain", "--gpus", "0"], 1, "no GPU"),
        (["resource", "drain", "elsewhere"], 1, "no node"),
        (["resource", "list", "elsewhere"], 1, "no node"),
        (["resource", "list", "--cpus", "1"], 2, "has no option '--cpus'"),
    ],
)
def test_a_bad_drain_changes_nothing(box, words, code, said):
    assert_refusal(box(*words, code=code), said)
    assert node(box)["drain"] is None


def test_a_drain_can_wait_for_the_jobs_that_hold_what_it_takes(box):
    pinned, loose = start_job(box, "--cores", 1), start_job(box)
    box("resource", "drain", "--cpus", "16-31", "--wait")
    for options, last in ((["--cpus", "0-1"], pinned), ([], loose)):
        drain = box.popen("resource", "drain", *options, "--wait")
        assert f"waiting for job {last};" in drain.stderr.readline().decode()
        assert drain.poll() is None
        box("cancel", last)
        box.finish(drain)
        assert box.show(last)["state"] == "cancelled"


def test_a_drain_of_every_cpu_waits_for_jobs_that_are_not_pinned(box):
    loose = start_job(box)
    drain = box.popen("resource", "drain", "--cpus", "0-31", "--wait")
    assert f"waiting for job {loose};" in drain.stderr.readline().decode()


def test_a_wait_for_a_drain_can_time_out_and_the_drain_stays(box):
    job = start_job(box)
    late = box("resource", "drain", "--wait", "--timeout", "100ms", code=124)
    assert f"the time ran out before job {job} ended" in late.err
    assert box("resource", "list", "--json").json()["nodes"][0]["drain"]


def test_a_job_that_drains_its_node_waits_only_for_the_others(box):
    other = start_job(box)
    drain = box.popen("run", "rmgr", "resource", "drain", "--wait")
    assert f"waiting for job {other};" in drain.stderr.readline().decode()
    box("cancel", other)
    box.finish(drain)


def test_a_wait_for_a_drain_fails_if_that_is_lifted(box):
    start_job(box)
    drain = box.popen("resource", "drain", "--wait")
    drain.stderr.readline()
    box("resource", "undrain")
    box.finish(drain, code=1)
    events = [event for event in box("events", "--json").json() if event["id"] is None]
    assert [(e["event"], e["by"]) for e in events] == [("drained", None), ("undrained", None)]


def test_a_restart_with_a_little_less_memory_names_the_cause_and_runs_the_rest(rmgr):
    rmgr.write_config('[resources]\nmemory = "1000M"\n')
    whole = rmgr.submit("--hold", "--mem", "1000M", "true")
    rmgr.write_config('[resources]\nmemory = "999M"\n')
    rmgr("restart")
    rmgr("release", whole)
    rmgr("submit", "--wait", "--mem", "999M", "true")
    answer = rmgr("why", "--json", whole).json()
    assert (answer["state"], answer["cause"]) == ("pending", "never_fits")
    assert "needs 1000M of memory, and this machine has 999M" in answer["detail"]

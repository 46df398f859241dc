from collections import Counter
from pathlib import Path

import pytest
from harness import alive, kill, wait_until
from job_probes import until_exists, written_pid
from pools import crash_broker

SLEEPER = "echo $$ > pid$RM_RANK; exec sleep 600"


@pytest.fixture
def hosts(pool):
    pool.start(lease="4s")
    return [pool.host(name).join() for name in ("ash", "elm")]


@pytest.fixture
def head(pool, hosts):
    return pool.head


def start_ranks(head, script=SLEEPER):
    job = head.submit("--nodes", 2, "rmgr", "launch", "sh", "-c", script)
    return job, [written_pid(head, f"pid{rank}") for rank in range(2)]


def test_ranks_start_on_each_node_with_their_variables(head):
    rank = "echo $RM_RANK $RM_SIZE $RM_LOCAL_RANK $RM_NODE $(hostname) $COLOUR"
    script = f"echo $RM_NODES $(cat $RM_HOSTFILE); COLOUR=red rmgr launch -n 4 sh -c '{rank}'"
    first, *ranks = head("run", "--nodes", 2, "--cpus", 2, "sh", "-c", script).out.splitlines()
    assert first == "ash,elm ash ash elm elm"
    assert sorted(ranks) == [
        "0 4 0 ash ash red",
        "1 4 1 ash ash red",
        "2 4 0 elm elm red",
        "3 4 1 elm elm red",
    ]


def test_the_nodes_are_booked_together(head):
    small = head.submit("--cpus", 2, "sh", "-c", until_exists("go"))
    wide = head.submit("--nodes", 2, "true")
    assert head.show(wide)["state"] == "pending"
    assert sorted(node["cpus_booked"] for node in head.status()["workers"]) == [0, 0, 2]
    assert str(small) in head("why", wide).out
    (head.work / "go").touch()
    assert sorted(head.wait_for(wide)["nodes"]) == ["ash", "elm"]
    assert "at most --nodes 2" in head("submit", "--nodes", 3, "true", code=None).err


def test_a_rank_that_fails_ends_the_others(head):
    job, pids = start_ranks(head, f"echo $$ > pid$RM_RANK; {until_exists('go$RM_RANK')}; exit 5")
    (head.work / "go1").touch()
    assert head.wait_for(job)["exit_code"] == 5
    assert not any(map(alive, pids))


def test_pause_and_cancel_reach_every_node(head):
    script = "echo $$ > pid$RM_RANK; until [ -e go ]; do sleep 0.02; done; touch went; sleep 600"
    job, pids = start_ranks(head, script)
    head("pause", job)
    head.wait_for(job, "paused")
    head("resume", job)
    (head.work / "go").touch()
    wait_until((head.work / "went").exists)
    head("cancel", job)
    assert head.wait_for(job)["state"] == "cancelled"
    assert not any(map(alive, pids))


@pytest.mark.parametrize("victim", [0, 1], ids=["first", "second"])
def test_if_one_machine_dies_the_job_ends_everywhere(head, hosts, victim):
    job, pids = start_ranks(head)
    hosts[victim].die()
    kill(pids[victim])
    record = head.wait_for(job)
    assert (record["state"], record["reason"]) == ("failed", "lost")
    assert hosts[victim].name in record["detail"] and not alive(pids[1 - victim])


def test_a_job_outlives_the_brokers_being_cut_off(head, hosts):
    job, _ = start_ranks(head, f"echo $$ > pid$RM_RANK; {until_exists('go')}")
    markers = [head.submit("--retries", 1, "sleep", 600) for _ in hosts]
    for host in hosts:
        host.machine.cut()
    for marker in markers:
        head.wait_for(marker, "pending")  # so the leases have run out
    for host in hosts:
        host.machine.mend()
        host.becomes("online")
    (head.work / "go").touch()
    assert head.wait_for(job)["state"] == "succeeded"


def test_ranks_outlive_a_crash_of_the_broker(head):
    job, _ = start_ranks(head, f"echo $$ > pid$RM_RANK; {until_exists('go')}; echo $RM_RANK")
    crash_broker(head)
    (head.work / "go").touch()
    assert head.wait_for(job)["state"] == "succeeded"
    assert sorted(head.logs(job).split()) == ["0", "1"]


def test_launch_works_on_one_node_and_only_in_a_job(rmgr):
    ranks = rmgr("run", "rmgr", "launch", "-n", 3, "sh", "-c", "echo $RM_RANK").out
    assert sorted(ranks.split()) == ["0", "1", "2"]
    assert "only inside a job" in rmgr("launch", "true", code=2).err


def test_a_real_mpi_program_runs_across_two_hosts(head):
    source = Path(__file__).with_name("sum_of_ranks.c")
    head.execute(["mpicc.mpich", "-o", "sum", source])
    # The hosts have one kernel, so MPI would take them for one and use shared memory.
    over_tcp = ["--env", "UCX_TLS=tcp,self", "--env", "UCX_NET_DEVICES=eth0"]
    words = ["--nodes", 2, "--cpus", 2, *over_tcp, "rmgr", "launch", "--per-node", 2, "./sum"]
    lines = [line for line in head("run", *words, "abruptly").out.splitlines() if " of " in line]
    places = enumerate(["ash", "ash", "elm", "elm"])
    assert sorted(lines) == [f"{rank} of 4 on {name}: 6" for rank, name in places]
    assert head("run", "rmgr", "launch", "-n", 2, "./sum").out.count(" of 2 on ") == 2


def test_lines_of_two_ranks_do_not_mix(head):
    rank = "yes $RM_RANK$RM_RANK$RM_RANK$RM_RANK | head -n 300000; printf last"
    lines = head("run", "--nodes", 2, "rmgr", "launch", "sh", "-c", rank).out.splitlines()
    assert Counter(lines) == {"0000": 300_000, "1111": 300_000, "last": 2}


def test_ranks_do_not_outlive_launch(head):
    script = f"rmgr launch sh -c '{SLEEPER}' & echo $! > launch; sleep 600"
    job = head.submit("--nodes", 2, "sh", "-c", script)
    pids = [written_pid(head, f"pid{rank}") for rank in range(2)]
    kill(written_pid(head, "launch"))
    wait_until(lambda: not any(map(alive, pids)))
    assert head.show(job)["state"] == "running"


def test_cancelled_ranks_get_one_term_and_their_last_words_arrive(pool):
    head = pool.start(grace="20s")
    pool.host("ash").join()
    pool.host("elm").join()
    wait = "while [ ! $n ]; do sleep 0.05; done 2>/dev/null"
    script = f"trap 'n=$n.' TERM; echo $$ > pid$RM_RANK; {wait}; sleep 1; echo $RM_RANK$n"
    job, _ = start_ranks(head, script)
    head("cancel", job)
    head.wait_for(job, "cancelled")
    assert sorted(head.logs(job).split()) == ["0.", "1."]


def test_listings_name_the_nodes(head):
    job = head.submit("--nodes", 2, "true")
    head("wait", job)
    heading, row = map(str.split, head("history").out.splitlines())
    assert row[heading.index("NODE")] == "ash+1"
    assert head("history", "--csv").out.split(",")[-1].strip() == "ash elm"

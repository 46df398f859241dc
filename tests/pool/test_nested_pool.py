"""Instances inside jobs that run on other machines, and on a shared instance."""

import pytest
from clusters import Submitter
from harness import alive, wait_until
from job_probes import until_exists, written_pid


@pytest.fixture
def head(pool):
    head = pool.start(grace="20s")
    pool.host("ash").join()
    pool.host("elm", '[worker]\nlabels = ["ssd"]').join()
    head.env["TMPDIR"] = head.folder / "tmp"
    head.env["TMPDIR"].mkdir()
    return head


def test_an_instance_has_all_its_jobs_nodes(head):
    script = "rmgr status --json > status; rmgr run --require '\"ssd\" in labels' hostname; "
    script += "rmgr run -N 2 rmgr instance rmgr run -N 2 rmgr launch hostname | sort"
    result = head("run", "-N", 2, "--mem", "500M", "rmgr", "instance", "--shell", script)
    assert result.out.split() == ["elm", "ash", "elm"]
    nodes = head.execute(["cat", "status"]).json()["workers"]
    shares = [(node["name"], node["cpus"], node["memory_bytes"]) for node in nodes]
    assert shares == [("ash", 1, 500 << 20), ("elm", 1, 500 << 20)]
    assert list(head.env["TMPDIR"].iterdir()) == []


def test_a_child_on_another_machine_is_reached_and_cancelled(head):
    sleepers = "rmgr submit --array 1-2 sh -c 'echo $$ > pid$RM_TASK_ID; exec sleep 600'"
    job = head.submit("-N", 2, "rmgr", "instance", "--policy", "fcfs", "--shell", sleepers)
    pids = [written_pid(head, f"pid{task}") for task in (1, 2)]
    [inner] = head("status", "--tree", "--json").json()["instances"]
    assert (inner["node"], inner["status"]["policy"]) == ("ash", "fcfs")
    assert head("queue", "--instance", job, "--json").json()[0]["tasks"]["running"] == 2
    head("cancel", job)
    assert head.wait_for(job)["state"] == "cancelled" and not any(map(alive, pids))
    assert list(head.env["TMPDIR"].iterdir()) == []


def test_the_first_instance_of_a_job_is_reached_again_once_a_second_has_ended(head):
    script = f"rmgr instance --policy fcfs sleep 0.5; touch alone; {until_exists('go')}"
    job = head.submit("rmgr", "instance", "--policy", "hybrid", "--shell", script)
    wait_until((head.work / "alone").exists)
    assert head("status", "--json", "--instance", job).json()["policy"] == "hybrid"
    (head.work / "go").touch()
    head("wait", job)


def test_on_a_shared_instance_a_child_is_its_owners_alone(lab_pool):
    head = lab_pool.head.start()
    script = f"rmgr run touch ran; {until_exists('go')}"
    job = head.owner.submit("rmgr", "instance", "--shell", script)
    wait_until((head.owner.work / "ran").exists)
    assert head.owner("history", "--instance", job, "--json").json()[0]["state"] == "succeeded"
    assert "only its owner" in head.admin("queue", "--instance", job, code=1).err
    assert "is lab-owner's" in head.other("status", "--tree").out
    (head.owner.work / "go").touch()
    head.owner("wait", job)


def test_on_a_shared_instance_each_user_has_pilots_of_their_own(lab_pool):
    head = lab_pool.head
    site = '[sites.own]\nkind = "rmgr"\ninstance = "personal"\nidle_timeout = "1s"'
    head.start(f'[pool]\nlisten = "127.0.0.1:0"\n{site}', resources="cpus = 0")
    users = (head.owner, head.other)
    # A pilot submitter knows nothing of the test's HOME.
    for user in users:
        head.execute(["/usr/sbin/usermod", "--home", user.work, user.name])
        user("start", "--instance", "personal")
    try:
        head.other("pilot", "pause", "own")
        waiting = head.other.submit("id", "-un")
        assert head.owner("run", "id", "-un").out == "lab-owner\n"
        assert "is paused" in head.other("why", waiting).out
        head.other("pilot", "resume", "own")
        head.other("wait", waiting)
        assert [pilot["user"] for pilot in Submitter.pilots(head)] == [u.name for u in users]
        wait_until(lambda: head("pilot", "list", "--json").json() == [])
    finally:
        for user in users:
            user("stop", "--cancel", "--instance", "personal")

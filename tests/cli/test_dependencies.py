"""--after and its kin, --begin and --priority."""

import json
import re

import pytest
from everyday import assert_refusal, await_file, let_go, start_job, until
from harness import REPOSITORY, kill


def truth_table():
    """Maps a parent's ending and an option to the child's ending, as the manual has it."""
    text = (REPOSITORY / "docs/reference/batches.md").read_text()
    table = re.search(r"\| The parent ended as .*?\n\n", text, re.S)[0].strip().splitlines()
    header, _, *rows = [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in table]
    return {
        (row[0], option): {"runs": "succeeded", "skipped": "skipped"}[cell]
        for row in rows
        for option, cell in zip(header[1:], row[1:])
    }


TRUTH = truth_table()


def states(rmgr, job, tasks):
    return [rmgr.wait_for(f"{job}.{task}")["state"] for task in tasks]


@pytest.mark.parametrize("shape", [[], ["--array", "1-2"]], ids=["job", "array"])
@pytest.mark.parametrize("parent_ends", ["afterwards", "before", "and is pruned"])
def test_the_truth_table_of_the_manual(rmgr, parent_ends, shape):
    assert len(TRUTH) == 16
    parents = {
        "succeeded": rmgr.submit("--hold", *shape, "true"),
        "failed": rmgr.submit("--hold", *shape, "false"),
        "cancelled": rmgr.submit("--hold", *shape, "true"),
    }
    parents["skipped"] = rmgr.submit("--after", parents["failed"], *shape, "true")

    def end_parents():
        rmgr("cancel", parents["cancelled"])
        rmgr("release", "--all")
        assert [rmgr.wait_for(job)["state"] for job in parents.values()] == list(parents)

    if parent_ends != "afterwards":
        end_parents()
    if parent_ends == "and is pruned":
        rmgr("prune", "--all")
        rmgr("show", parents["failed"], code=1)
    children = {key: rmgr.submit(key[1], parents[key[0]], "true") for key in TRUTH}
    if parent_ends == "afterwards":
        assert {rmgr.show(job)["state"] for job in children.values()} == {"pending"}
        kill(rmgr.broker_pid())
        end_parents()
    assert {key: rmgr.wait_for(job)["state"] for key, job in children.items()} == TRUTH


@pytest.mark.parametrize("option", ["--after", "--after-each", "--after-any", "--after-failure"])
def test_a_chain_whose_second_job_is_cancelled(rmgr, option):
    chain = [rmgr.submit("--hold", "true")]
    for _ in range(3):
        chain.append(rmgr.submit(option, chain[-1], "true"))
    rmgr("cancel", chain[1])
    third = TRUTH["cancelled", option]
    assert [rmgr.wait_for(job)["state"] for job in chain[2:]] == [third, TRUTH[third, option]]


def test_an_unknown_parent_is_an_error(rmgr):
    array = rmgr.submit("--hold", "--array", "1-3", "true")
    assert_refusal(rmgr("submit", "--after-any", 2, "true", code=1), "no job 2")
    assert_refusal(rmgr("submit", "--after", f"{array}.4", "true", code=1), "no task 4")
    result = rmgr("submit", "--after-each", array, "--array", "1-4", "true", code=1)
    assert_refusal(result, "no task 4")


def test_tasks_follow_their_own_parents_without_waiting_for_the_rest(rmgr):
    parent = rmgr.submit("--hold", "--array", "2-8:2", "test", "{task}", "!=", 4)
    child = rmgr.submit("--after-each", parent, "echo", "{task}")
    conditions = ("--after", f"{parent}.2,{parent}.6", "--after-failure", f"{parent}.4")
    both = rmgr.submit(*conditions, "true")
    last = rmgr.submit("--after", f"{both},{parent}.8", "true")
    rmgr("release", f"{parent}.2-6")
    assert states(rmgr, child, [2, 4, 6]) == ["succeeded", "skipped", "succeeded"]
    assert rmgr.logs(f"{child}.6") == "6\n"
    assert rmgr.wait_for(both)["state"] == "succeeded"
    assert [rmgr.show(job)["state"] for job in (f"{child}.8", last)] == ["pending", "pending"]
    rmgr("release", parent)
    rmgr("wait", f"{child}.8", last)


def test_a_parent_may_make_the_program_and_the_input(rmgr):
    parent = rmgr.submit("--hold", "--shell", "cp /bin/cat tool; echo made > data")
    child = rmgr.submit("--after", parent, "--input", "data", "./tool")
    rmgr("release", parent)
    rmgr("wait", child)
    assert rmgr.logs(child) == "made\n"


def test_a_job_starts_no_sooner_than_it_may_begin(rmgr):
    late = rmgr.submit("--begin", "2999-01-31T14:00+01:00", "true")
    soon = rmgr.wait_for(rmgr.submit("--begin", "300ms", "true"))
    assert soon["started_at"] >= soon["begin"]
    kill(rmgr.broker_pid())
    job = rmgr.show(late)
    assert (job["state"], job["begin"]) == ("pending", "2999-01-31T13:00:00.000Z")
    rmgr("edit", late, "--begin", "now")
    rmgr("wait", late)


def test_higher_priorities_go_first_and_then_the_older(rmgr):
    rmgr.write_config("[resources]\ncpus = 1\n")
    start_job(rmgr)
    for name, priority in [("d", -1), ("b", 0), ("a", 5), ("c", 0)]:
        rmgr.submit("--priority", priority, "--shell", f"printf {name} >> order")
    let_go(rmgr)
    rmgr("wait")
    assert (rmgr.work / "order").read_text() == "abcd"


def test_a_job_behind_ten_thousand_held_ones_can_be_followed(rmgr):
    batch = (json.dumps({"command": ["true"]}) + "\n") * 1000
    for _ in range(10):
        rmgr("submit", "--stream", "--hold", input=batch)
    job = rmgr.submit("--shell", f"echo hello; : > started; {until('go')}")
    await_file(rmgr, "started")
    follower = rmgr.popen("logs", "-f", job)
    let_go(rmgr)
    assert (job, rmgr.finish(follower).out) == (10_001, "hello\n")

"""Lending CPUs on a shared instance."""

from protocol_client import Lines


def test_a_child_runs_within_its_parents_cap(lab):
    lab.start("[queues.default]\nmax_cpus_per_user = 1")
    lab.owner("submit", "--wait", "--array", "1-2", "-m", "100M", "rmgr", "run", "true")


def test_only_its_owner_lends_the_cpus_of_a_job(lab):
    lab.start()
    parent = lab.owner.submit("-c", 2, "-m", "100M", "sleep", 600)
    lab.wait_for(parent, "running")
    child = lab.owner.submit("true")
    with Lines(lab.admin, lab.admin.acting) as other:
        other.send("wait", ids=[child], waiter=parent, follow=True)
        assert other.reply()["more"]
        assert lab.show(child)["state"] == "pending"
    with Lines(lab.owner, lab.owner.acting) as owner:
        assert owner("wait", ids=[child], waiter=parent)["succeeded"]

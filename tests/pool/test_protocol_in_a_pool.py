"""The public protocol on a machine that has joined, and nodes as it shows them."""

from pathlib import Path

from harness import ENDED
from protocol_client import Lines


def test_a_workers_socket_serves_the_protocol(pool):
    head = pool.start()
    host = pool.host("ash").join(token=head("token", "create", "--trusted").out)
    with Lines(host, path=host.socket()) as lines, Lines(host, path=host.socket()) as follower:
        follower("events", follow=True, last=0)
        [job] = lines.submit({"command": ["hostname"]}, environment={"HOME": str(host.user_home)})
        follower.events_until(lambda event: event["state"] in ENDED)
        shown = lines("show", id=job)
        assert (shown["state"], shown["submitted_on"]) == ("succeeded", "ash")
        assert Path(shown["output"]).is_relative_to(host.user_home)
        assert head.logs(job) == "ash\n"
        assert len(lines.hold(10_000)) == 10_000
    head("stop")
    with Lines(host, path=host.socket()) as lines:
        assert lines.error("status")["code"] == "unreachable"
    head("start")


def test_a_subscriber_sees_nodes_come_and_go(pool):
    with Lines(pool.start()) as lines:

        def ash_becomes(state):
            wanted = {"name": "ash", "state": state}.items()
            lines.results_until(lambda it: any(wanted <= node.items() for node in it["nodes"]))

        lines("resources", follow=True)
        host = pool.host("ash").join()
        ash_becomes("online")
        with Lines(host, path=host.socket()) as doubted:
            for op in ("list", "count", "events", "resources"):
                assert "not trusted" in doubted.error(op)["message"]
        host.die()
        ash_becomes("unreachable")

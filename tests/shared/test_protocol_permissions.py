"""The public protocol goes by the socket's credentials, and the command line's permissions."""

import contextlib
from pathlib import Path

from protocol_client import Lines, line

HELD = {"command": ["echo", "secret"], "hold": True}


def connect(user):
    return Lines(user, identity=user.acting)


def test_a_job_runs_as_its_sender_with_its_log_where_the_command_line_has_it(lab):
    owner = lab.start().owner
    typed = owner.submit("--wait", "true")
    with connect(owner) as lines:
        [job] = lines.submit({"command": ["id", "-un"]}, environment={"HOME": str(owner.work)})
        assert lines("wait", ids=[job])["succeeded"]
        log = Path(lines("show", id=job)["output"])
        [homeless] = lines.submit(HELD)
        assert lines("show", id=homeless)["output"].startswith(f"/home/{owner.name}/.local/state/")
    assert log.read_text() == f"{owner.name}\n"
    assert log.parent == Path(owner.show(typed)["output"]).parent


def test_users_see_and_change_what_they_may_on_the_command_line(lab):
    lab.start()
    with connect(lab.owner) as owner, connect(lab.other) as other, connect(lab.admin) as admin:
        [job] = owner.submit(HELD, idempotency_key="same")
        [others] = other.submit(HELD, idempotency_key="same")
        assert job != others
        assert other("show", id=job)["redacted"]
        for op, keys in [("list", {"live": True}), ("events", {}), ("why", {"id": job})]:
            seen = other(op, **keys)
            assert "secret" not in str(seen["jobs"][0] if op == "list" else seen)
        assert admin("show", id=job)["command"] == HELD["command"]

        refusal = other.error("cancel", ids=[job])
        assert refusal["code"] == "refused"
        assert "{message}; {hint}".format(**refusal) in lab.other("cancel", job, code=1).err
        assert other.error("release", user=lab.owner.name)["code"] == "refused"
        assert other("cancel", all=True)["changed"] == [others]
        assert other("wait", all=True)["unsuccessful"] == [others]
        [error] = other("submit", cwd="/", jobs=[{**HELD, "priority": 5}])["errors"]
        assert "only an admin" in error["message"]
        assert admin("edit", ids=[job], set={"shell": "id"})["refusals"]
        assert owner("show", id=job)["command"] == HELD["command"]
        assert admin("cancel", ids=[job])["changed"] == [job]
    with Lines(lab) as root:
        assert "may not submit" in root.error("submit", cwd="/", jobs=[HELD])["message"]


def test_the_limits_on_connections_and_requests_hold(lab):
    lab.start(access='max_connections = 1\nmax_request = "2M"')
    path = lab.status()["socket"]
    with contextlib.ExitStack() as stack:
        first, *spares, turned_away = (
            stack.enter_context(Lines(lab, lab.owner.acting, path)) for _ in range(6)
        )
        assert first.error("list", name="x" * (3 << 20))["hint"] == "the limit is 2M"
        [job] = first.submit(HELD)
        assert "max_connections" in spares[0].error("events")["hint"]
        assert "max_connections" in spares[1].error("submit", jobs=[HELD])["hint"]
        assert spares[2]("cancel", ids=[job])["changed"] == [job]
        turned_away.socket.sendall(line(op="status", tag=1))
        reply = turned_away.reply()
        assert reply["tag"] is None and "max_connections" in reply["error"]["hint"]

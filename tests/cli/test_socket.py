"""The broker's socket: who can reach it, and what nonsense on it does."""

import os
import struct
from pathlib import Path

import pytest
from wire_client import HELLO, Connection, frame, submission


@pytest.mark.parametrize(
    "data, complaint",
    [
        (b"GET / HTTP/1.1\r\n\r\n", "too large"),
        (struct.pack(">II", 2**31, 0), "the limit is 32M"),
        (frame(b"{nonsense"), "malformed JSON"),
        (frame(b""), "malformed JSON"),
        (frame(b"[" * 100_000), "nested too deeply"),
        (frame({}), "no type"),
        (frame({"type": "status"}), "must be hello"),
        (frame({"type": "hello", "protocol": 99}) + frame(submission()), "rmgr restart"),
        (frame(HELLO) + frame({"type": "frobnicate"}), "know the request 'frobnicate'"),
        (frame(HELLO) + frame({"type": "result", "key": {"id": 1}}), "know the request 'result'"),
        (frame(HELLO) + frame(submission(command="true")), "'command' must be a list"),
        (frame(HELLO) + frame(submission(command=[])), "no command"),
        (frame(HELLO) + frame(submission(command=["a\0b"])), "NUL"),
        (frame(HELLO) + frame(submission(name="x" * 256)), "the limit is 255"),
        (frame(HELLO) + frame(submission(cwd="here")), "not absolute"),
        (frame(HELLO) + frame(submission(request={"cpus": -1})), "-1 CPUs"),
        (frame(HELLO) + frame({"type": "change", "action": "signal", "signal": 999}), "no signal"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_nonsense_gets_an_error_and_changes_nothing(rmgr, data, complaint):
    job = rmgr.submit("--hold", "true")
    broker = rmgr.broker_pid()
    with Connection(rmgr) as connection:
        connection.socket.sendall(data)
        reply = connection.reply()
    assert reply["type"] == "error"
    assert complaint in f"{reply['message']}; {reply['hint']}"
    assert rmgr.broker_pid() == broker
    assert [entry["id"] for entry in rmgr("queue", "--json").json()] == [job]


def test_a_repeated_submit_makes_one_job(rmgr):
    rmgr("start")
    ids = []
    for _ in range(2):
        with Connection(rmgr, HELLO, *[{**submission(), "token": "once"}] * 2) as connection:
            ids += [connection.reply()["id"], connection.reply()["id"]]
        rmgr("restart")
    assert ids == [1, 1, 1, 1]
    assert len(rmgr("queue", "--json").json()) == 1


def test_clients_that_stall_hold_up_nobody(rmgr):
    rmgr.submit("--hold", "echo", "x" * 100_000)
    with Connection(rmgr) as half, Connection(rmgr, HELLO, *[{"type": "list"}] * 1000) as deaf:
        half.socket.sendall(frame(HELLO)[:11])
        assert rmgr("run", "echo", "served").out == "served\n"
        assert len(deaf.reader.read()) < 50_000_000, "it should be dropped, not buffered for"


def test_a_client_of_another_version_can_still_stop_the_broker(rmgr):
    rmgr("start")
    with Connection(rmgr, {"type": "hello", "protocol": 99}, {"type": "stop"}) as connection:
        assert connection.reply()["type"] == "goodbye"
    rmgr("status", code=3)


def test_a_client_of_version_1_can_serve_and_cancel_jobs_but_not_describe_them(rmgr):
    job = rmgr.submit("--hold", "true")
    old = {"type": "hello", "protocol": 1}
    change = {"type": "change", "select": {"ids": [job]}}
    for request in (submission(), {"type": "submit_many"}, {**change, "action": "retry"}):
        with Connection(rmgr, old, request) as connection:
            assert "older than the broker" in connection.reply()["hint"]
    for request in ({"type": "serve"}, {**change, "action": "cancel"}):
        with Connection(rmgr, old, request) as connection:
            assert connection.reply()["type"] != "error"
    assert rmgr.show(job)["state"] == "cancelled"


@pytest.mark.parametrize("shared_folder", [False, True])
def test_only_the_owner_can_reach_the_socket_and_the_state(rmgr, shared_folder):
    rmgr.home.chmod(0o755)
    if shared_folder:
        (rmgr.home / "thesis.tex").touch()
    rmgr("submit", "--wait", "echo", "secret", umask=0)
    assert rmgr.home.stat().st_mode & 0o777 == (0o755 if shared_folder else 0o700)
    modes = {path.name: path.stat().st_mode & 0o077 for path in rmgr.home.iterdir()}
    modes.pop("thesis.tex", None)
    assert {"socket", "rmgr.db", "rmgr.db-wal", "logs", "spool"} <= set(modes)
    assert set(modes.values()) == {0}


def test_a_folder_that_anyone_can_write_is_refused(rmgr):
    rmgr.home.chmod(0o1777)
    assert "anyone can write" in rmgr("submit", "true", code=1).err
    assert not list(rmgr.home.iterdir())


def test_a_home_too_long_for_a_socket_address_works(rmgr):
    env = {"RM_HOME": rmgr.home / ("long" * 40)}
    try:
        assert rmgr("run", "sh", "-c", "rmgr submit --hold true", env=env).out == "2\n"
    finally:
        rmgr("stop", "--cancel", env=env)


def test_without_rm_home_the_state_follows_xdg_and_the_host_name(rmgr):
    env = {"RM_HOME": None, "XDG_STATE_HOME": rmgr.home}
    config = rmgr.user_home / ".config/rmgr/config.toml"
    config.parent.mkdir(parents=True)
    config.write_text("[resources]\ncpus = 37\n")
    try:
        rmgr("start", env=env)
        status = rmgr("status", "--json", env=env).json()
    finally:
        rmgr("stop", "--cancel", env=env)
    assert Path(status["database"]).parent == rmgr.home / "rmgr" / os.uname().nodename.split(".")[0]
    assert status["workers"][0]["cpus"] == 37

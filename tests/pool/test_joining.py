import contextlib
import json
import re
import signal
import socket
import ssl
import struct
import sys
from pathlib import Path

import pytest
from harness import PATIENCE, kill, wait_until
from job_probes import until_exists
from network import HEAD_ADDRESS
from pools import ADDRESS
from wire_client import frame


def refusal_of(host, *options, token):
    host.start(*options, token=token)
    assert host.worker.wait(PATIENCE) == 1
    return host.log()


@contextlib.contextmanager
def raw_tls():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    with socket.create_connection((HEAD_ADDRESS, 7600), PATIENCE) as plain:
        with context.wrap_socket(plain) as link:
            yield link


def test_the_printed_command_adds_a_machine(pool):
    head = pool.start()
    on_a_terminal = f"import pty; pty.spawn([{str(head.binary)!r}, 'token', 'create'])"
    command = head.execute([sys.executable, "-c", on_a_terminal]).out.splitlines()[-1]
    host = pool.host("ash")
    script = "shopt -s lastpipe; " + command.replace("| ", "| exec ")
    host.worker = host.spawn(["bash", "-c", script])
    wait_until(lambda: host.node() and host.node()["state"] == "online")
    assert head("run", "hostname").out == "ash\n"
    assert head.show(1)["nodes"] == ["ash"]
    assert re.search(r"ash.*online.*2 CPUs", head("status").out)
    assert host.execute(["ss", "--no-header", "--listening", "--tcp", "--udp"]).out == ""


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_token_that_is_written_to_a_file_stays_secret(rmgr, options):
    path = rmgr.work / "token"
    path.touch()
    path.chmod(0o644)
    command = [rmgr.binary, "token", "create", *options]
    said = rmgr.execute(["sh", "-c", '"$@" > token', "sh", *command])
    token = json.loads(path.read_text())["token"] if options else path.read_text().strip()
    assert token and token not in said.err
    assert said.err.endswith("--token-file FILE\n")
    assert path.stat().st_mode & 0o777 == 0o600


def test_nothing_listens_and_no_tls_is_loaded_unless_asked(pool):
    head = pool.head
    assert "does not accept workers yet" in head("token", "create").err
    assert head.execute(["ss", "--no-header", "--listening", "--tcp", "--udp"]).out == ""
    assert "libssl" not in head.execute(["ldd", head.binary]).out
    head("restart")
    assert "libssl" not in Path(f"/proc/{head.broker_pid()}/maps").read_text()
    head.write_config(f'[pool]\nlisten = "{ADDRESS}"\n')
    head("config", "reload")
    assert head.status()["listen"] == ADDRESS
    with raw_tls() as link:
        assert link.version() == "TLSv1.3"


def test_a_worker_waits_for_its_broker_and_needs_no_token_again(pool):
    head = pool.start()
    head("stop")
    host = pool.host("ash").start(token=pool.token)
    wait_until(lambda: "trying again" in host.log())
    head("start")
    wait_until(host.node)
    host.becomes("online")
    assert head("run", "hostname").out == "ash\n"
    host.stop()
    host.becomes("unreachable")
    host.start()
    host.becomes("online")


@pytest.mark.parametrize("dressing", ["\ufeff{}\r\n", "\n\n  {}  \n\n", "{}"])
def test_a_token_is_read_however_it_was_saved(pool, dressing):
    pool.start()
    assert pool.host("ash").join(token=dressing.format(pool.token.strip())).node()["remote"]


def test_a_wrong_token_is_refused_in_words(pool):
    pool.start()
    kind, key, secret = pool.token.strip().split(".")
    assert "know this token" in refusal_of(pool.host("ash"), token=f"{kind}.{key}.{'0' * 32}")
    assert "token" in pool.host("elm")("worker", "--join", ADDRESS, code=None).err
    assert len(pool.head.status()["workers"]) == 1


def test_a_worker_tells_nothing_to_another_broker(pool, new_rmgr):
    pool.start()
    said = refusal_of(pool.host("ash"), token=new_rmgr()("token", "create").out)
    assert "not the broker" in said


def test_expiry_keeps_new_machines_out_and_lets_old_ones_back(pool):
    head = pool.start()
    token = head("token", "create", "--expires", "3s").out
    early = pool.host("ash").join(token=token)
    wait_until(lambda: "expired" in head("token", "list").out)
    assert "expired" in refusal_of(pool.host("elm"), token=token)
    early.stop()
    early.join(token=token)


def test_revoking_cuts_its_machines_off_and_no_others(pool):
    head = pool.start()
    made = head("token", "create", "--json", "--note", "for ash").json()
    ash, elm = pool.host("ash").join(token=made["token"]), pool.host("elm").join()
    assert re.search(r"ash +for ash", head("token", "list").out)
    head("token", "revoke", made["id"])
    assert ash.worker.wait(PATIENCE) == 1 and "revoked" in ash.log()
    assert "revoked" in refusal_of(ash, token=made["token"])
    assert (ash.node()["state"], elm.node()["state"]) == ("unreachable", "online")
    head("resource", "remove", "ash")
    assert ash.node() is None
    head("restart")
    assert ash.node() is None


def test_a_removed_machine_does_not_come_back_by_itself(pool):
    head = pool.start()
    ash = pool.host("ash").join()
    head("resource", "remove", "ash")
    assert ash.worker.wait(PATIENCE) == 1 and "removed from the pool" in ash.log()
    assert "needs a token" in ash("worker", "--join", ADDRESS, code=2).err
    ash.join()


def test_no_token_is_stored_or_shown_again(pool):
    head = pool.start()
    secret = pool.token.strip().split(".")[-1]
    assert secret not in head("token", "list", "--json").out + head("events", "--json").out
    files = [path for path in head.home.rglob("*") if path.is_file()]
    assert files and not any(secret.encode() in path.read_bytes() for path in files)


def test_a_name_cannot_be_taken_from_its_machine(pool):
    pool.start()
    pool.host("ash").join()
    assert "another machine" in refusal_of(pool.host("elm"), "--name", "ash", token=pool.token)
    assert "broker's own" in refusal_of(pool.host("oak"), "--name", "head", token=pool.token)


def test_only_a_trusted_machine_may_submit_and_look(pool):
    head = pool.start()
    plain = pool.host("ash").join()
    for words in (["submit", "true"], ["queue"], ["token", "create"]):
        assert "not trusted" in plain.ask(*words, code=1).err
    trusted = pool.host("elm").join(token=head("token", "create", "--trusted").out)
    assert trusted.ask("run", "--require", 'name == "ash"', "hostname").out == "ash\n"
    assert [job["id"] for job in trusted.ask("history", "--json").json()] == [1]
    assert "you cannot make tokens from this machine" in trusted.ask("token", "create", code=1).err


@pytest.mark.parametrize("protocol, remedy", [(0, "the worker"), (99, "the broker")])
def test_a_distant_version_is_refused_in_words(pool, protocol, remedy):
    pool.start()
    with raw_tls() as link, link.makefile("rb") as reader:
        versions = {"protocol": protocol, "oldest_protocol": protocol}
        link.sendall(frame({"type": "join", **versions, "introduction": {"version": "7.7"}}))
        answer = json.dumps(json.loads(reader.read(struct.unpack(">II", reader.read(8))[0])))
    assert "rmgr 7.7" in answer and f"upgrade {remedy}" in answer


def test_strangers_get_nothing_and_keep_nobody_out(pool):
    head = pool.start()
    with contextlib.ExitStack() as stack:
        for _ in range(50):
            stack.enter_context(socket.create_connection((HEAD_ADDRESS, 7600)))
        with socket.create_connection((HEAD_ADDRESS, 7600), PATIENCE) as plain:
            plain.sendall(frame({"type": "hello", "protocol": 1}))
            assert b"hello" not in plain.recv(1000)
        stack.enter_context(raw_tls()).sendall(frame({"type": "submit", "job": {"command": ["x"]}}))
        pool.host("ash").join()
    assert head("queue", "--json").json() == []


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_job_outlives_its_worker_and_its_broker(pool, number):
    head = pool.start()
    host = pool.host("ash").join()
    job = head.submit("sh", "-c", f"echo >> began; {until_exists('go')}; exit 7")
    wait_until((head.work / "began").exists)
    host.stop(number)
    kill(head.broker_pid())
    (head.work / "go").touch()
    head("start")
    host.join()
    assert head.wait_for(job)["exit_code"] == 7
    assert (head.work / "began").read_text() == "\n"


def test_a_machine_that_has_not_described_itself_yet_turns_no_job_away(pool):
    head = pool.start()
    settings = {"settings": {"cpus": 2}}
    join = {"type": "join", "protocol": 1, "oldest_protocol": 1, "name": "elm", "secret": "s"}
    with raw_tls() as link, link.makefile("rb") as reader:
        secret = pool.token.strip().rpartition(".")[2]
        link.sendall(frame({**join, "token": secret, "introduction": settings}))
        assert b"welcome" in reader.read(struct.unpack(">II", reader.read(8))[0])
        job = head.submit("--mem", "auto", "true")
    pool.host("ash").join()
    assert head.wait_for(job)["state"] == "succeeded"


def test_advice_in_a_pool_names_the_node(pool):
    head = pool.start()
    pool.host("ash").join()
    assert 'name == "ash"' in head("submit", "--require", "name == ash", "true").err
    head("resource", "drain", "ash", "--reason", "fan")
    assert "'rmgr resource undrain ash'" in head("doctor").out
    job = head.submit("true")
    head.execute(head("why", "--json", job).json()["remedies"][0]["command"].split())
    head("wait", job)

"""Who is let in, and how much a client can make the server hold."""

import contextlib
import os
import pty
import signal

import pytest
from harness import wait_until
from web_client import Web, messages


@pytest.fixture
def web(rmgr):
    return Web(rmgr)


def test_only_the_token_in_its_header_will_do(rmgr, web):
    near = web.token[:-1] + ("0" if web.token[-1] != "0" else "1")
    for value in ("", "Bearer", f"Bearer {near}", f"Bearer {web.token[:-1]}", f"Basic {web.token}"):
        refusal = web.post("/v1/jobs", {"jobs": [{"command": ["true"]}]}, status=401,
                           headers={"Authorization": value, "Cookie": f"token={web.token}"})
        assert refusal.headers["WWW-Authenticate"] == "Bearer"
    web.get(f"/v1/status?token={web.token}", status=401, headers={"Authorization": None})
    web.get("/v1/nothing", status=401, headers={"Authorization": None})
    assert web.get("/v1/count").json()["jobs"]["total"] == 0


def test_the_token_is_private_and_is_shown_only_to_a_terminal(rmgr, new_rmgr):
    web = Web(rmgr, umask=0)
    assert len(web.token) == 64 and web.token != new_rmgr()("web", "token").out.strip()
    assert (rmgr.home / "web.token").stat().st_mode & 0o777 == 0o600
    web.get("/v1/status")
    web.process.send_signal(signal.SIGTERM)
    said = rmgr.finish(web.process)
    assert web.token not in web.url + said.out + said.err + rmgr.broker_log()

    ours, theirs = pty.openpty()
    with open(ours) as terminal, open(theirs):
        again = Web(rmgr, stderr=theirs)
        assert f"{again.url}#token={web.token}" in terminal.readline()


def test_a_token_that_others_could_read_is_refused_until_it_is_renewed(rmgr, web):
    (rmgr.home / "web.token").chmod(0o640)
    web.get("/v1/status", status=401)
    assert "open to other users" in rmgr("web", "--listen", "127.0.0.1:0", code=1).err
    web.token = rmgr("web", "token", "--renew").out.strip()
    web.get("/v1/status")


def test_renewing_shuts_out_the_old_token_and_ends_its_streams(rmgr, web):
    stream = web.stream("/v1/events?follow=true")
    rmgr("web", "token", "--renew")
    web.get("/v1/status", status=401)
    with pytest.raises(Exception, match="IncompleteRead"):
        stream.read()


def test_other_sites_and_other_names_are_refused(rmgr):
    web = Web(rmgr, "--host", "Queue.Example")
    for host in ("localhost:9", "[::1]:9", "127.0.0.1", "queue.example"):
        web.get("/v1/status", headers={"Host": host, "Origin": f"https://{host}"})
    for target in ("/", "/v1/status"):
        for host in ("other.invalid", "localhost.other.invalid", "127.0.0.1.other.invalid:80"):
            web.get(target, status=403, headers={"Host": host, "Origin": f"http://{host}"})
        for origin in ("null", f"http://127.0.0.1:{web.port + 1}", f"{web.url[:-1]}.other.invalid"):
            web.get(target, status=403, headers={"Origin": origin})
    assert web.raw(b"GET / HTTP/1.1\r\n\r\n").startswith(b"HTTP/1.1 400")
    assert web.raw(web.head("GET / HTTP/1.1", "Host: other.invalid")).startswith(b"HTTP/1.1 400")


def test_the_page_needs_no_token_and_may_load_nothing_from_elsewhere(web):
    page = web.get("/", headers={"Authorization": None})
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy and page.headers["X-Content-Type-Options"] == "nosniff"
    assert not [name for name in page.headers if name.startswith(("Set-Cookie", "Access-Control"))]


def test_oversized_and_malformed_requests_are_refused(web):
    chunk = b"100000\r\n" + b" " * (1 << 20) + b"\r\n"
    for data, status in [
        (web.head("GET / HTTP/1.1", "Padding: " + "x" * 20_000), 431),
        (web.head(f"GET /{'x' * 20_000} HTTP/1.1"), 431),
        (web.head("POST /v1/jobs HTTP/1.1", "Transfer-Encoding: chunked") + chunk * 5, 413),
        (web.head("POST / HTTP/1.1", "Transfer-Encoding: chunked", "Content-Length: 2"), 400),
        (web.head("POST /v1/jobs HTTP/1.1", "Transfer-Encoding: gzip"), 400),
        (web.head("GET / HTTP/1.1", *["Padding: x"] * 2000), 431),
        # Before any of the body is sent.
        (web.head("POST /v1/jobs HTTP/1.1", "Content-Length: 5000000"), 413),
        (b"GET / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n", 401),
        (b"\x16\x03\x01\x02\x00", 400),
    ]:
        assert web.raw(data).startswith(b"HTTP/1.1 %d " % status)
    web.get("/v1/status")


def test_requests_may_come_together_in_pieces_or_by_the_old_protocol(web):
    body = b'{"jobs": [{"command": ["true"], "hold": true}]}'
    requests = (
        web.head("POST /v1/jobs HTTP/1.1", f"Content-Length: {len(body)}", "Expect: 100-continue")
        + body + web.head("GET /v1/events?ids=1 HTTP/1.0")
    )
    together = web.raw(requests)
    assert together.startswith(b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK")
    assert b'"ids":[1]' in together and b"\r\n\r\nid: 1\ndata: {" in together
    with web.connect() as connection, connection.makefile("rb") as answer:
        for byte in requests:
            connection.send(bytes([byte]))
        assert b'"ids":[2]' in answer.read()


def test_a_chunked_body_is_read_and_its_trailers_are_ignored(web):
    parts = [b'{"jobs": [{"command": ["true"], ', b'"hold": true}]}']
    chunks = b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in parts)
    answers = web.raw(
        web.head("POST /v1/jobs HTTP/1.1", "Transfer-Encoding: chunked")
        + chunks + b"0\r\nOrigin: null\r\n\r\n"
        # Some clients send an empty line after a body.
        + b"\r\n" + web.head("GET /v1/jobs/1 HTTP/1.1", "Connection: close")
    )
    assert answers.count(b"HTTP/1.1 200 OK") == 2 and b'"state":"held"' in answers


def test_a_slow_request_is_given_up(rmgr):
    web = Web(rmgr, "--timeout", "200ms")
    assert web.raw(b"") == b""
    assert web.raw(b"GET / HTTP/1.1\r\nHo").startswith(b"HTTP/1.1 408")
    with web.connect() as connection:
        connection.sendall(web.head("POST /v1/jobs HTTP/1.1", "Content-Length: 1000000"))

        def trickle():
            with contextlib.suppress(BlockingIOError):
                connection.send(b" ")
                return connection.recv(100)

        connection.setblocking(False)
        assert wait_until(trickle).startswith(b"HTTP/1.1 408")


def test_idle_connections_make_room_and_busy_ones_are_bounded(web):
    with contextlib.ExitStack() as stack:
        follower = stack.enter_context(web.stream("/v1/events?follow=true"))
        for _ in range(300):
            stack.enter_context(web.connect())
        web.submit({"command": ["true"], "hold": True})
        assert next(each for each in messages(follower) if "data" in each)["data"]["id"] == 1
        assert len(os.listdir(f"/proc/{web.process.pid}/fd")) < 290
        for _ in range(255):
            stack.enter_context(web.stream("/v1/events?follow=true&last=0"))
        assert "256 requests" in web.get("/v1/status", status=503).line
    wait_until(lambda: web.raw(web.head("GET /v1/status HTTP/1.0")).startswith(b"HTTP/1.1 200"))


def test_the_command_explains_its_misuse(rmgr, web):
    assert "in use" in rmgr("web", "--listen", f"127.0.0.1:{web.port}", code=1).err
    assert "HOST:PORT" in rmgr("web", "--listen", "80", code=2).err
    assert "'rmgr web token'" in rmgr("web", "--renew", code=2).err
    assert "did you mean 'token'" in rmgr("web", "tokens", code=2).err


def test_it_listens_on_loopback_by_default(rmgr):
    server = rmgr.popen("web")
    # If somebody has that port, the error names it.
    said = server.stdout.readline() or server.stderr.readline()
    assert b"127.0.0.1:7601" in said
    server.terminate()
    assert "open to the network" not in rmgr.finish(server, code=None).err

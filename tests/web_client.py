"""Runs `rmgr web`, and holds every response to its OpenAPI document."""

import http.client
import json
import re
import socket
from dataclasses import dataclass
from urllib.parse import urlsplit

import jsonschema
from harness import PATIENCE, REPOSITORY

DOCUMENT = json.loads((REPOSITORY / "cmd/web/openapi.json").read_text())


def resolved(value):
    if "$ref" not in value:
        return value
    _, _, kind, name = value["$ref"].split("/")
    return DOCUMENT["components"][kind][name]


def validate(value, schema):
    whole = {**schema, "components": DOCUMENT["components"]}
    jsonschema.Draft202012Validator(whole).validate(value)


def route_of(method, target):
    ops = "|".join(DOCUMENT["components"]["parameters"]["op"]["schema"]["enum"])
    for route, operations in DOCUMENT["paths"].items():
        pattern = route.replace("{id}", "[^/]+").replace("{op}", f"({ops})")
        if re.fullmatch(pattern, urlsplit(target).path) and method.lower() in operations:
            return route
    return None


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)

    @property
    def line(self):
        """The error, as the command line would print it."""
        error = self.json()["error"]
        return "; ".join(filter(None, [f"rmgr: {error['message']}", error["hint"]])) + "\n"


class Web:
    """A server for the instance `rmgr`, which ends it at teardown."""

    def __init__(self, rmgr, *options, **spawning):
        self.rmgr = rmgr
        self.process = rmgr.popen("web", "--listen", "127.0.0.1:0", *options, **spawning)
        self.url = self.process.stdout.readline().decode().strip()
        assert self.url, rmgr.finish(self.process, code=None)
        self.port = urlsplit(self.url).port
        self.token = rmgr("web", "token").out.strip()
        self.seen = set()

    def open(self, method, target, body=None, headers=None):
        """Sends a request and returns its connection. A header of None is left out."""
        headers = {"Authorization": f"Bearer {self.token}", **(headers or {})}
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        connection.request(
            method, target, json.dumps(body) if isinstance(body, dict) else body,
            {name: value for name, value in headers.items() if value is not None},
        )
        return connection

    def finish(self, connection, method, target, status=200):
        answer = connection.getresponse()
        response = Response(answer.status, answer.headers, answer.read())
        connection.close()
        assert response.status == status, response.body
        if route := route_of(method, target):
            listed = DOCUMENT["paths"][route][method.lower()]["responses"]
            documented = listed.get(str(status), listed["default"])
            kind = response.headers.get_content_type()
            schema = resolved(documented)["content"][kind]["schema"]
            if kind == "application/json":
                validate(response.json(), schema)
            self.seen.add((method, route, status))
        return response

    def request(self, method, target, body=None, status=200, headers=None):
        return self.finish(self.open(method, target, body, headers), method, target, status)

    def get(self, target, **options):
        return self.request("GET", target, **options)

    def post(self, target, body=None, **options):
        return self.request("POST", target, body, **options)

    def submit(self, *jobs, **keys):
        result = self.post("/v1/jobs", {"jobs": list(jobs), **keys}).json()
        assert not result["errors"]
        return result["ids"]

    def stream(self, target, headers=None):
        """The response, to be read as it arrives."""
        connection = self.open("GET", target, headers=headers)
        response = connection.getresponse()
        assert response.status == 200, response.read()
        connection.sock.close()  # the response has its own hold on it
        return response

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), PATIENCE)

    def head(self, line, *headers):
        """The bytes of a request's head, with the token."""
        ours = ["Host: localhost", f"Authorization: Bearer {self.token}"]
        return "\r\n".join([line, *ours, *headers, "", ""]).encode()

    def raw(self, data):
        """All that the server says to these bytes, until it closes."""
        with self.connect() as connection, connection.makefile("rb") as answer:
            connection.sendall(data)
            return answer.read()


def messages(lines):
    """Server-sent events, as dictionaries of their fields."""
    fields = {}
    for line in lines:
        name, _, value = line.decode().rstrip("\n").partition(": ")
        if name not in ("", ":"):
            fields[name] = json.loads(value) if name in ("data", "id") else value
        elif fields:
            yield fields
            fields = {}


def events(lines):
    for message in messages(lines):
        assert "event" not in message, message
        if "data" in message:
            validate(message["data"], DOCUMENT["components"]["schemas"]["Event"])
            assert message["id"] == message["data"]["sequence"]
            yield message["data"]

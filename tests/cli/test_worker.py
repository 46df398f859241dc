"""A real worker and its executors, with the test in the broker's place."""

import contextlib
import json
import os
import socket
import struct

import pytest

from harness import PATIENCE, wait_until
from job_probes import until_exists


class Worker:
    def __init__(self, rmgr, env=None):
        self.rmgr = rmgr
        self.socket, theirs = socket.socketpair()
        self.socket.settimeout(PATIENCE)
        with theirs:
            role = [rmgr.binary, "--role=worker", rmgr.home / "spool"]
            on_descriptor_3 = ["sh", "-c", 'exec "$@" 3<&0', "sh", *role]
            self.process = rmgr.spawn(on_descriptor_3, env, stdin=theirs)
        self.hello = self.receive()

    def receive(self):
        size, _ = struct.unpack("!II", self.socket.recv(8, socket.MSG_WAITALL))
        return json.loads(self.socket.recv(size, socket.MSG_WAITALL))

    def send(self, *messages):
        """In one write, so that the worker reads them all before anything else can happen."""
        texts = [json.dumps(message).encode() for message in messages]
        self.socket.sendall(b"".join(struct.pack("!II", len(text), 0) + text for text in texts))

    def launch(self, job, script=":", environment=(), **members):
        return {
            "type": "launch",
            "key": {"id": job},
            "command": ["/bin/sh", "-c", f"echo {job} $PPID >> runs; {script}"],
            "cwd": str(self.rmgr.work),
            "context": {"environment": list(environment)},
            "slot": "one",
            **members,
        }

    def result(self):
        """The ids of the next attempt to end, and of its successor."""
        message = self.receive()
        assert message["type"] == "result", message
        self.send({"type": "result_stored", "key": message["key"]})
        return message["key"]["id"], message.get("successor", {}).get("id")

    def returned(self):
        message = self.receive()
        assert message["type"] == "returned", message
        return [key["id"] for key in message["attempts"]]

    def runs(self):
        """Each job that has started, with its executor."""
        lines = (self.rmgr.work / "runs").read_text().splitlines()
        return [tuple(map(int, line.split())) for line in lines]

    def close(self):
        self.socket.close()
        self.rmgr.finish(self.process)


@pytest.fixture
def worker(rmgr):
    with contextlib.closing(Worker(rmgr)) as started:
        yield started


def test_launches_ahead_take_over_in_order_on_the_same_executor(worker):
    worker.send(worker.launch(1), *(worker.launch(job, ahead=True) for job in range(2, 41)))
    for job in range(1, 41):
        message = worker.receive()
        if message["type"] == "returned":
            pytest.skip("this machine took over a quarter of a second for a trivial task")
        successor = message.get("successor", {}).get("id")
        assert (message["key"]["id"], successor) == (job, job + 1 if job < 40 else None)
    executor = worker.runs()[0][1]
    assert worker.runs() == [(job, executor) for job in range(1, 41)]


def test_more_unstored_results_than_a_journal_holds_go_to_another_executor(worker):
    for job in range(1, 71):
        worker.send(worker.launch(job))
        assert worker.receive()["key"]["id"] == job
    assert len({executor for _, executor in worker.runs()}) == 2


def test_a_launch_of_another_slot_is_returned_unasked_and_can_be_sent_again(worker):
    worker.send(worker.launch(1), worker.launch(2, ahead=True, slot="other"))
    messages = {message["type"]: message for message in (worker.receive(), worker.receive())}
    assert "successor" not in messages["result"]
    assert [key["id"] for key in messages["returned"]["attempts"]] == [2]
    worker.send(worker.launch(2), worker.launch(2))
    assert worker.result() == (2, None)
    assert [job for job, _ in worker.runs()] == [1, 2]


def test_a_second_order_starts_one_and_a_recall_returns_the_rest(worker):
    ahead = [worker.launch(job, ahead=True) for job in (2, 3, 4)]
    worker.send(worker.launch(1, until_exists("go")), *ahead, worker.launch(3), {"type": "recall"})
    assert worker.returned() == [2, 4]
    assert worker.result() == (3, None)
    (worker.rmgr.work / "go").touch()
    assert worker.result() == (1, None)
    assert sorted(job for job, _ in worker.runs()) == [1, 3]


def test_a_cancelled_attempt_has_no_successor(worker):
    worker.send(worker.launch(1, "exec sleep 1000"))
    wait_until((worker.rmgr.work / "runs").exists)
    worker.send(worker.launch(2, ahead=True), {"type": "wish", "key": {"id": 1}, "wish": "cancel"})
    messages = {message["type"]: message for message in (worker.receive(), worker.receive())}
    assert "successor" not in messages["result"] and "returned" in messages


def test_each_launch_inherits_from_the_order_before_it(worker):
    steps = [(0, "ABC", "ABC"), (2, "D", "ABD"), (2, "E", "ABE"), (3, "", "ABE"), (1, "F", "AF")]
    for job, (inherited, given, expected) in enumerate(steps, 1):
        variables = [f"{name}={name}" for name in given]
        script = "echo $A$B$C$D$E$F > seen"
        worker.send(worker.launch(job, script, variables, inherited=inherited))
        worker.result()
        assert (worker.rmgr.work / "seen").read_text().strip() == expected


def test_only_an_empty_default_log_is_removed(worker):
    logs = worker.rmgr.work / "logs"
    for job, script, default in ((1, ":", True), (2, "echo >&2", True), (3, ":", False)):
        log = str(logs / str(job))
        worker.send(worker.launch(job, script, output=log, error=log, discard_empty_log=default))
        worker.result()
    assert sorted(os.listdir(logs)) == ["2", "3"]


def topology_from(rmgr, **variables):
    with contextlib.closing(Worker(rmgr, variables)) as worker:
        return worker.hello["machine"]["topology"]


def test_every_unit_is_found_and_a_node_with_only_memory_has_no_cpus(rmgr):
    machine = "pack:2 [numa(memory=4096)] [numa(memory=8192)] die:2 l3:2 l2:2 core:2 pu:2"
    topology = topology_from(rmgr, HWLOC_SYNTHETIC=machine)
    assert [thread["id"] for thread in topology["threads"]] == list(range(64))
    stretches = {}
    for domain in topology["domains"]:
        stretches.setdefault(domain["unit"], []).append((domain["first"], domain["count"]))
    assert stretches.pop("numa") == [(0, 32), (0, 0), (32, 32), (0, 0)]
    sizes = {"core": 2, "l2": 4, "l3": 8, "die": 16, "socket": 32}
    for unit, size in sizes.items():
        assert stretches[unit] == [(first, size) for first in range(0, 64, size)]
    memory = [each["memory_bytes"] for each in topology["domains"] if each["unit"] == "numa"]
    assert memory == [4096, 8192] * 2


@pytest.mark.parametrize(
    "fact, values, tiers",
    [
        ("FrequencyMaxMHz", [5100, 5300, 5100], [0, 0, 0]),
        ("FrequencyMaxMHz", [3800, 5200, 5000], [1, 0, 0]),
        ("LinuxCapacity", [280, 760, 1024], [2, 1, 0]),
        ("CoreType", ["IntelCore", "IntelAtom", "IntelAtom"], [0, 1, 1]),
    ],
)
def test_efficiency_cores_are_a_tier_below_and_favoured_cores_are_not(rmgr, fact, values, tiers):
    def start(kind, index, cpus):
        sets = f'cpuset="{cpus:#x}" complete_cpuset="{cpus:#x}" nodeset="1" complete_nodeset="1"'
        return f'<object type="{kind}" os_index="{index}" {sets}>\n'

    leaves = [start("NUMANode", 0, 7), *(start("PU", cpu, 1 << cpu) for cpu in range(3))]
    kinds = [
        f'<cpukind cpuset="{1 << cpu:#x}">\n<info name="{fact}" value="{value}"/>\n</cpukind>\n'
        for cpu, value in enumerate(values)
    ]
    tree = start("Machine", 0, 7) + "</object>\n".join([*leaves, "", ""])
    file = rmgr.work / "machine.xml"
    file.write_text(f'<topology version="2.0">\n{tree}{"".join(kinds)}</topology>\n')
    threads = topology_from(rmgr, HWLOC_XMLFILE=file)["threads"]
    assert [thread["tier"] for thread in threads] == tiers

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

path = subprocess.check_output(["rmgr", "uri"], text=True).strip().removeprefix("unix:")


def results(**request):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(path)
        connection.sendall(json.dumps(request).encode() + b"\n")
        for line in connection.makefile("rb"):
            yield json.loads(line)["result"]


def call(**request):
    return next(results(**request))


array = {"shell": sys.argv[1], "array": "1-6", "max_running": 1}
[job] = call(op="submit", jobs=[array], cwd=os.getcwd())["ids"]
pages = results(op="events", ids=[job], follow=True)
for event in (event for page in pages for event in page["events"]):
    if event["event"] == "started":
        print(f"task {event['task']} started")
        if event["task"] == 4:
            call(op="cancel", ids=[f"{job}.4-6"])
    if event["state"] == "cancelled":
        print(f"the job is {event['state']}")
        break

print("{succeeded} succeeded, {cancelled} cancelled".format(**call(op="wait", ids=[job])["tasks"]))
for task in call(op="list", ids=[f"{job}.1-3"])["jobs"]:
    print(Path(task["output"]).read_text(), end="")
for node in call(op="resources")["nodes"]:
    print("{cpus_free} of {cpus} CPUs are free".format(**node))

"""Every request is made by curl. Python only starts the server and reads the JSON."""

import json
import sys
from subprocess import PIPE, Popen, check_output

server = Popen(["rmgr", "web", "--listen", "127.0.0.1:0"], stdout=PIPE, text=True)
address = server.stdout.readline().strip()
token = check_output(["rmgr", "web", "token"], text=True).strip()


def curl(route, *options):
    header = f"Authorization: Bearer {token}"
    return ["curl", "-sS", "--fail-with-body", "-H", header, *options, f"{address}v1/{route}"]


def call(route, *options):
    return json.loads(check_output(curl(route, *options)))


try:
    array = {"shell": sys.argv[1], "array": "1-6", "max_running": 1}
    [job] = call("jobs", "--json", json.dumps({"jobs": [array]}))["ids"]
    stream = Popen(curl(f"events?ids={job}&follow=true", "--no-buffer"), stdout=PIPE, text=True)
    data = (line.removeprefix("data:") for line in stream.stdout if line.startswith("data:"))
    for event in map(json.loads, data):
        if event["event"] == "started":
            print(f"task {event['task']} started")
            if event["task"] == 4:
                call(f"jobs/{job}.4-6/cancel", "-X", "POST")
        if event["state"] == "cancelled":
            print(f"the job is {event['state']}")
            break
    stream.terminate()

    print("{succeeded} succeeded, {cancelled} cancelled".format(**call(f"jobs/{job}")["tasks"]))
    for task in (1, 2, 3):
        print(check_output(curl(f"jobs/{job}.{task}/logs"), text=True), end="")
    for node in call("resources")["nodes"]:
        print("{cpus_free} of {cpus} CPUs are free".format(**node))
finally:
    server.terminate()
    server.wait()

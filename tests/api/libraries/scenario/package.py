import sys

import rmgr

with rmgr.connect() as client:
    job = client.submit(shell=sys.argv[1], array="1-6", max_running=1)
    for event in client.events(job, follow=True):
        if event["event"] == "started":
            print(f"task {event['task']} started")
            if event["task"] == 4:
                client.cancel(f"{job}.4-6")
        if event["state"] == "cancelled":
            print(f"the job is {event['state']}")
            break
    assert not client.wait(job) and client.wait(f"{job}.1-3")

    print("{succeeded} succeeded, {cancelled} cancelled".format(**client.show(job)["tasks"]))
    print(client.logs(f"{job}.1-3").decode(), end="")
    for node in client.resources()["nodes"]:
        print("{cpus_free} of {cpus} CPUs are free".format(**node))

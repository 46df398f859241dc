"""A shared instance whose launcher is stopped, or whose machine is renamed."""

from pathlib import Path

from harness import wait_until
from job_probes import stopped


def test_jobs_wait_for_a_stopped_launcher_which_is_named(lab):
    launcher = lab.start().status()["launcher_pid"]
    name = f"the launcher (pid {launcher})"
    with stopped(launcher):
        wait_until(lambda: lab.status()["workers"][0]["state"] == "unavailable")
        job = lab.owner.submit("true")
        assert lab.owner.show(job)["state"] == "pending"
        for words in (["status"], ["doctor"], ["why", job]):
            assert name in lab.owner(*words, code=None).out
    lab.owner("wait", job)


def test_default_logs_stay_in_one_folder_when_the_machine_is_renamed(lab):
    lab.start()
    first = lab.owner.submit("--wait", "true")
    rename = 'hostname dhcp-17 && exec setpriv --reuid "$0" --regid "$0" --init-groups "$@"'
    command = ["unshare", "--uts", "sh", "-c", rename, lab.owner.name, lab.binary]
    command += ["submit", "--wait", "true"]
    second = int(lab.execute(command, env=lab.owner.env, cwd=lab.owner.work).out)
    assert len({Path(lab.owner.show(job)["output"]).parent for job in (first, second)}) == 1

"""Who is believed about what, in a pool with several users."""

import os
import signal

from harness import kill, wait_until
from job_probes import executors, until_exists
from pools import ADDRESS


def test_users_submit_and_look_from_any_trusted_machine(lab_pool):
    lab = lab_pool.start()
    ash, _ = (lab_pool.host(name).join() for name in ("ash", "elm"))
    words = ["--require", 'name == "elm"', "sh", "-c", "echo $(id -un) $(hostname)"]
    assert ash.typed_by(lab.owner, "run", *words).out == "lab-owner elm\n"
    job = int(ash.typed_by(lab.owner, "submit", "--wait", *words).out)
    assert lab.show(job)["user"] == "lab-owner"
    assert ash.typed_by(lab.owner, "logs", job).out == lab.owner.logs(job) == "lab-owner elm\n"
    for verb in ("logs", "retry"):
        assert "lab-owner" in ash.typed_by(lab.other, verb, job, code=1).err
    ash.typed_by(lab.admin, "resource", "drain", "elm")
    assert "root on the broker's machine" in ash("resource", "undrain", "elm", code=1).err
    assert "from this machine" in ash("token", "create", code=1).err


def test_a_machine_that_is_not_trusted_runs_jobs_and_vouches_for_nobody(lab_pool):
    lab = lab_pool.start()
    ash = lab_pool.host("ash").join(token=lab("token", "create").out)
    assert lab.owner("run", "id", "-un").out == "lab-owner\n"
    for words in (["submit", "true"], ["queue"], ["status"], ["cancel", 1], ["events"]):
        assert "not trusted" in ash.typed_by(lab.owner, *words, code=1).err
    assert "--trusted" in lab.owner("token", "create", "--trusted", code=1).err


def test_a_users_own_worker_takes_only_their_jobs(lab_pool):
    lab = lab_pool.start()
    host = lab_pool.host("ash")
    token = lab.owner("token", "create").out
    (lab.owner.work / "token").write_text(token)
    os.chown(host.home, lab.owner.uid, lab.owner.gid)
    host.home.chmod(0o700)
    words = ["worker", "--join", ADDRESS, "--token-file", "token"]
    host.worker = host.popen(*words, identity=host.identity_of(lab.owner), cwd=lab.owner.work)
    wait_until(lambda: host.node() and host.node()["state"] == "online")
    theirs = lab.other.submit("true")
    assert lab.owner("run", "id", "-un").out == "lab-owner\n"
    assert "lab-owner" in lab.other("why", theirs).out
    assert lab.show(theirs)["state"] == "pending"
    assert lab.other("token", "list", "--json").json() == []
    host.stop()
    host.becomes("unreachable")
    lab.other("resource", "remove", "ash", code=1)
    lab.owner("resource", "remove", "ash")
    os.chown(host.home, 0, 0)


def test_files_are_read_and_written_as_the_jobs_owner(lab_pool):
    lab = lab_pool.start()
    host = lab_pool.host("ash")
    for user in (lab.owner, lab.other):
        host.machine.hide(user.work)
    host.join()
    secret = lab.other.write_script("secret", "hidden")
    lab.owner("run", "--fetch", "out", "sh", "-c", "id -un > out")
    fetched = lab.owner.work / "out"
    assert (fetched.read_text(), fetched.owner()) == ("lab-owner\n", "lab-owner")
    stolen = lab.owner("run", "--send", secret, "cat", "secret", code=None)
    assert stolen.code != 0 and "hidden" not in stolen.out and "denied" in stolen.err


def test_ranks_run_as_the_jobs_owner_on_machines_that_are_not_trusted(lab_pool):
    lab = lab_pool.start()
    for name in ("ash", "elm"):
        lab_pool.host(name).join(token=lab("token", "create").out)
    ranks = lab.owner("run", "-N", 2, "rmgr", "launch", "sh", "-c", "echo $(id -un)@$(hostname)")
    assert sorted(ranks.out.split()) == ["lab-owner@ash", "lab-owner@elm"]


def test_a_tmpdir_goes_though_its_executor_dies_after_the_job_has_succeeded(lab_pool):
    lab = lab_pool.start()
    for name in ("ash", "elm"):
        host = lab_pool.host(name)
        host.write_config(f'[limits]\ntmp_dir = "{lab.tmp}"\n')
        host.join()
    job = lab.owner.submit("-N", 2, "--shell", f"rmgr launch true; touch up; {until_exists('go')}")
    wait_until((lab.owner.work / "up").exists)
    assert len(list(lab.tmp.iterdir())) == 2
    for pid in executors(host):
        kill(pid, signal.SIGSTOP)
    (lab.owner.work / "go").touch()
    wait_until(lambda: len(list(lab.tmp.iterdir())) == 1)
    wait_until(lambda: not lab.show(job)["usage"]["cpu_s"], "the first node's result")
    for pid in executors(host):
        kill(pid)
    wait_until(lambda: not list(lab.tmp.iterdir()), "the second node's TMPDIR to go")


def test_setup_joins_a_machine_with_the_printed_command(lab_pool):
    lab = lab_pool.start()
    made = lab("token", "create", "--trusted")
    assert made.out.strip() not in made.err
    command = made.err.splitlines()[-1].replace("sudo ", "").replace("FILE", "-")
    host = lab_pool.host("ash")
    del host.env["RM_HOME"]
    host.execute(["sh", "-c", command], input=made.out)
    host("start")
    wait_until(lambda: host.node() and host.node()["state"] == "online")
    assert host.typed_by(lab.owner, "run", "hostname").out == "ash\n"
    job = lab.owner.submit("sleep", 600)
    host.machine.path("/etc/rmgr/config.toml").write_text('[worker]\nsite = "north"\n')
    assert "the worker was restarted with" in host("config", "reload").err
    assert lab.owner("run", "--site", "north", "hostname").out == "ash\n"
    assert "job" in host("setup", "system", "--undo", code=1).err
    lab("cancel", job)
    lab.wait_for(job)
    host("setup", "system", "--undo", "--purge")
    host.becomes("unreachable")


def test_a_joined_machine_sends_to_the_broker_what_only_that_can_do(lab_pool):
    lab = lab_pool.start()
    ash = lab_pool.host("ash").join()
    for words in (["backup", "copy.db"], ["config", "set", "queues.default.max_time", "1h"]):
        assert "on the broker's machine" in ash(*words, code=1).err
    assert "root" in lab.owner("config", "set", "limits.grace", "1s", code=1).err

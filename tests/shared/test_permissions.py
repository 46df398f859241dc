"""Who may do what on a shared instance."""

import contextlib
import os
import socket

import pytest
from harness import wait_until
from job_probes import until_exists
from lab import SERVICE, User, system
from wire_client import HELLO, Connection, submission

SECRET = "s3cr3t-w0rd"


def interventions(lab):
    return [event for event in lab("events", "--json").json() if event["by"]]


def test_only_the_owner_and_admins_change_a_job(lab):
    lab.start()
    running = lab.owner.submit("--time", "1h", "sleep", 600)
    held = lab.owner.submit("--hold", "true")
    failed = lab.owner.submit("false")
    lab.wait_for(running, "running")
    lab.wait_for(failed)
    for words in (
        ["cancel", running],
        ["signal", "USR1", running],
        ["pause", running],
        ["resume", running],
        ["edit", running, "--time", "1s"],
        ["hold", held],
        ["release", held],
        ["retry", failed],
        ["prune", failed],
        ["cancel", "--user", "lab-owner"],
    ):
        refusal = lab.other(*words, code=1).err
        assert "you may not" in refusal and "lab-owner's" in refusal, words
    assert [lab.show(job)["state"] for job in (running, held, failed)] == [
        "running",
        "held",
        "failed",
    ]
    lab.admin("cancel", running)
    lab("cancel", held)
    assert {lab.wait_for(job)["state"] for job in (running, held)} == {"cancelled"}
    assert [(event["id"], event["by"], event["detail"]) for event in interventions(lab)] == [
        (running, "lab-admin", "cancel"),
        (held, "root", "cancel"),
    ]


def test_a_filter_means_ones_own_jobs_even_for_an_admin(lab):
    lab.start()
    jobs = [user.submit("--hold", "true") for user in (lab.owner, lab.other, lab.admin)]
    lab.other("cancel", "--all")
    lab.admin("cancel", "--all")
    assert [lab.show(job)["state"] for job in jobs] == ["held", "cancelled", "cancelled"]
    lab.other("wait")


def test_nobody_sees_anothers_command_environment_or_output(lab):
    lab.start()
    script = lab.owner.write_script(f"{SECRET}.sh", f"echo {SECRET} >&2; exit 3")
    private = ["--name", "plain", "--env", f"KEY={SECRET}", "--notify", f"false {SECRET}"]
    failed = lab.owner.submit(*private, script, SECRET)
    (lab.owner.work / f"{SECRET}.in").touch()
    unlaunched = lab.owner.submit(*private, "--input", f"{SECRET}.in", "--hold", "true")
    (lab.owner.work / f"{SECRET}.in").unlink()
    lab.owner("release", unlaunched)
    array = lab.owner.submit(*private, "--grid", f"x={SECRET},b", "false", "{x}")
    held = lab.owner.submit(*private, "--hold", "-o", SECRET, "--shell", f"echo {SECRET}")
    for job in (failed, unlaunched, array):
        lab.wait_for(job)
    assert SECRET in lab.owner("show", failed).out
    wait_until(lambda: "notified" in lab("events", failed).out)

    looks = [["queue", "--all"], ["events"], ["history", "--user", "lab-owner"], ["usage"]]
    looks += [["resource", "list"], ["queue", "--tasks", array], ["history", "--csv", array]]
    for job in (failed, unlaunched, array, f"{array}.1", held):
        looks += [["show", job], ["why", job], ["logs", job], ["wait", "--timeout", "1s", job]]
    for words in looks:
        for form in [[]] if {"logs", "--csv"} & set(words) else [[], ["--json"]]:
            seen = lab.other(*words, *form, code=None)
            assert seen.code != 2, seen
            assert SECRET not in seen.out + seen.err, words
            assert str(lab.owner.work) not in seen.out + seen.err, words
    assert lab.other.show(failed)["user"] == "lab-owner"
    assert "you may not" in lab.other("logs", failed, code=1).err
    for path in (lab.status()["database"], lab.show(failed)["output"]):
        assert "Permission denied" in lab.other.execute(["cat", path], code=1).err


def test_not_even_an_admin_changes_what_runs_as_another_user(lab):
    lab.start()
    job = lab.owner.submit("--hold", "true")
    for change in (["--", "id"], ["--notify", "id"]):
        assert "only its owner may" in lab.admin("edit", job, *change, code=1).err
    assert lab.show(job)["command"] == ["true"]


def test_owners_extend_up_to_the_queues_limit_and_admins_past_it(lab):
    lab.start('[queues.default]\nmax_time = "2h"')
    job = lab.owner.submit("--time", "1h", "sleep", 600)
    lab.wait_for(job, "running")
    lab.owner("edit", job, "--time", "2h")
    assert "2h" in lab.owner("edit", job, "--time", "3h", code=1).err
    assert lab.show(job)["request"]["time_limit_s"] == 7200
    lab.admin("edit", job, "--time", "3h")
    assert lab.show(job)["request"]["time_limit_s"] == 10800
    lab.owner("edit", job, "--time", "150m")


def test_only_admins_raise_a_priority(lab):
    lab.start()
    assert "only an admin" in lab.owner("submit", "--priority", 1, "true", code=1).err
    stream = '{"command": ["true"], "priority": 1}\n'
    assert "only an admin" in lab.owner("submit", "--stream", input=stream, code=1).err
    job = lab.owner.submit("--hold", "true")
    assert "only an admin" in lab.owner("edit", job, "--priority", 1, code=1).err
    lab.owner("edit", job, "--priority=-1")
    lab.admin("edit", job, "--priority", 5)
    assert [event["detail"] for event in interventions(lab)] == ["edit priority"]


def test_only_admins_run_the_instance_and_the_log_names_them(lab):
    lab.start()
    actions = {
        "drained": ["resource", "drain", "--reason", "fan"],
        "undrained": ["resource", "undrain"],
        "reserved": ["resource", "reserve", "--begin", "1d", "--time", "1h"],
        "unreserved": ["resource", "unreserve", 1],
        "reloaded": ["config", "reload"],
        "stopped": ["stop"],
    }
    for words in actions.values():
        refusal = lab.owner(*words, code=1).err
        assert "only an admin" in refusal and "lab-admins" in refusal, words
        lab.admin(*words)
    assert "root" in lab.owner("start", code=1).err
    lab.owner("submit", "true", code=3)
    lab("start")
    assert [(event["event"], event["by"]) for event in interventions(lab)] == [
        (kind, "lab-admin") for kind in actions
    ]


def test_an_admins_hold_is_not_the_owners_to_lift(lab):
    lab.start()
    job = lab.owner.submit("--begin", "1d", "true")
    lab.admin("hold", job)
    lab("restart")
    assert "only an admin" in lab.owner("release", job, code=1).err
    lab.admin("release", job)
    lab.owner("hold", job)
    lab.owner("release", job)

    array = lab.owner.submit("--begin", "1d", "--array", "1-3", "true")
    lab.admin("hold", array)
    lab.admin("release", f"{array}.1")
    assert "only an admin" in lab.owner("release", array, code=1).err

    running = lab.owner.submit("--retries", 1, "sleep", 600)
    lab.wait_for(running, "running")
    lab.admin("pause", running)
    assert "only an admin" in lab.owner("signal", "KILL", running, code=1).err
    lab.admin("resume", running)
    lab.owner("signal", "CONT", running)


def test_root_and_system_accounts_have_no_jobs(lab):
    lab.start()
    for user in (lab, User(lab, SERVICE), User(lab, "daemon"), User(lab, "nobody")):
        assert "may not submit" in user("submit", "true", code=1).err
    assert lab("queue", "--all", "--json").json() == []


def test_root_chooses_who_is_allowed(lab):
    lab.configure()
    lab.serve("--allow", "daemon,@users")
    for user in (lab.owner, User(lab, "daemon")):
        assert user("run", "id", "-un").out.strip() == user.name
    assert "--allow" in lab.other("submit", "true", code=1).err


def test_the_launcher_refuses_a_job_that_the_broker_has_accepted(lab):
    lab.start()
    job = lab.other.submit("--hold", "touch", "ran")
    lab("stop")
    lab.serve("--allow", "lab-owner")
    lab("release", job)
    ended = lab.wait_for(job)
    assert ended["reason"] == "launch" and "the launcher may not" in ended["detail"]
    assert not (lab.other.work / "ran").exists()


def test_a_new_account_can_submit_at_once(lab):
    lab.start()
    system("/usr/sbin/useradd", "lab-new")
    assert User(lab, "lab-new")("run", "id", "-un").out == "lab-new\n"


def test_identity_is_the_sockets_and_never_a_field(lab):
    lab.start()
    claims = {"user": "lab-owner", "uid": lab.owner.uid}
    forged = {**submission(**claims), **claims, "log_folder": "/tmp"}
    with Connection(lab, HELLO, forged, identity=lab.other.acting) as connection:
        job = connection.reply()["id"]
    assert lab.show(job)["user"] == "lab-other"


def test_one_users_token_does_not_name_anothers_job(lab):
    lab.start()
    ids = []
    for user in (lab.owner, lab.other, lab.owner):
        request = {**submission(), "token": "same", "log_folder": "/tmp"}
        with Connection(lab, HELLO, request, identity=user.acting) as connection:
            ids.append(connection.reply()["id"])
    assert ids == [1, 2, 1]


def test_a_client_says_nothing_to_a_socket_that_root_did_not_make(lab):
    lab.start()
    path = lab.status()["socket"]
    lab("stop")
    with socket.socket(socket.AF_UNIX) as impostor:
        impostor.bind(path)
        os.chmod(path, 0o666)
        with lab.other.acting():
            impostor.listen()
        assert "lab-other" in lab.owner("submit", "true", code=None).err
        with impostor.accept()[0] as reached:
            assert reached.recv(1) == b""
    os.unlink(path)


def test_each_user_has_a_limit_on_jobs(lab):
    lab.start(access="max_jobs = 2")
    first = lab.owner.submit("--hold", "true")
    lab.owner.submit("--hold", "--array", "1-50", "true")
    assert "access.max_jobs" in lab.owner("submit", "true", code=1).err
    lab.other("run", "true")
    lab.owner("cancel", first)
    lab.owner("run", "true")
    lab.owner.submit("--hold", "true")
    assert "access.max_jobs" in lab.owner("retry", first, code=1).err


def test_outsized_patterns_and_commands_harm_only_their_sender(lab):
    lab.start()
    lab.owner.submit("--hold", "true")
    assert "too long" in lab.owner("cancel", "--name", "[" * 17_000, code=2).err
    worker = lab.worker_pid()
    job = lab.owner.submit("--grid", "x=" + "v" * 100_000, "echo", "{x}" * 400)
    assert lab.wait_for(job)["reason"] == "launch"
    assert "too long" in lab.owner.show(f"{job}.1")["detail"]
    lab.other("run", "true")
    assert lab.worker_pid() == worker


def test_a_full_home_fails_the_job_and_frees_its_cpus(lab):
    lab.start()
    system("mount", "-t", "tmpfs", "-o", f"nr_inodes=1,uid={lab.owner.uid}", "full", lab.owner.work)
    try:
        ended = lab.wait_for(lab.owner.submit("-C", "/", "true"))
    finally:
        system("umount", "--lazy", lab.owner.work)
    assert ended["reason"] == "launch" and "no space" in ended["detail"].lower()


def test_automatic_memory_learns_only_from_ones_own_jobs(lab):
    lab.start()

    def guess(user):
        (job,) = user("submit", "--dry-run", "--json", "-C", "/", "-m", "auto", "true").json()
        return job["request"]["memory_bytes"] >> 20

    lab.owner("run", "-C", "/", "true")
    # The first is 64, but for the memory that a sanitized agent adds to the peak.
    assert 64 <= guess(lab.owner) < guess(lab.other) == 512


def test_a_reused_login_name_does_not_run_its_last_holders_jobs(lab):
    lab.start()
    system("/usr/sbin/useradd", "lab-reused")
    job = User(lab, "lab-reused").submit("--hold", "-C", "/", "true")
    system("/usr/sbin/usermod", "--uid", lab.admin.uid + 5, "lab-reused")
    lab("release", job)
    assert "no longer exists" in lab.wait_for(job)["detail"]


def test_each_user_has_a_limit_on_connections(lab):
    lab.start(access="max_connections = 2")
    job = lab.owner.submit("sleep", 600)
    ask = (HELLO, {"type": "status"})
    with Connection(lab, *ask, identity=lab.owner.acting) as first:
        with Connection(lab, *ask, identity=lab.owner.acting) as second:
            assert first.reply()["type"] == second.reply()["type"] == "instance"
            assert "access.max_connections" in lab.owner("submit", "true", code=1).err
            lab.owner("cancel", job)
            with contextlib.ExitStack() as spares:
                for _ in range(4):
                    spares.enter_context(Connection(lab, *ask, identity=lab.owner.acting)).reply()
                assert "access.max_connections" in lab.owner("queue", code=1).err
            lab.other("run", "true")
    lab.status()
    lab.owner("run", "true")


def test_a_request_past_the_limit_is_refused_by_its_header(lab):
    lab.start(access='max_request = "2M"')
    with Connection(lab, HELLO, identity=lab.owner.acting) as connection:
        connection.socket.sendall((3 << 20).to_bytes(4, "big") + bytes(4))
        refusal = connection.reply()
    assert "the limit is 2M" in f"{refusal['message']} {refusal.get('hint')}"


def test_a_user_who_floods_and_never_reads_stalls_only_themselves(lab):
    lab.start()
    gate = lab.other.submit("--shell", until_exists("go"))
    with Connection(lab, HELLO, identity=lab.owner.acting) as flood:
        flood.socket.settimeout(1)
        request = b'{"type": "status"}'
        with pytest.raises(TimeoutError):
            for _ in range(1000):
                flood.socket.sendall((len(request).to_bytes(4, "big") + bytes(4) + request) * 5000)
        (lab.other.work / "go").touch()
        lab.other("wait", gate)


def test_a_personal_instance_works_beside_the_shared_one(lab):
    lab.start()
    try:
        lab.owner("--instance", "personal", "run", "--priority", 9, "true")
        assert lab.owner("--instance", "personal", "status", "--json").json()["mode"] == "personal"
    finally:
        lab.owner("--instance", "personal", "stop", "--cancel")
    assert lab.owner.status()["mode"] == "system"
    assert lab("history", "--json").json() == []

"""What runs as whom, and what a job cannot get out of."""

import os
import pwd
import signal
import stat
from pathlib import Path

import pytest
from harness import alive, kill, wait_until
from job_probes import cgroup_folders, executors, parent_of, require, status_of
from job_probes import until_exists, written_pid
from lab import SERVICE


def ids_of(pid):
    status = status_of(pid)
    return {int(number) for number in status["Uid"].split()}, int(status["CapPrm"], 16)


def sleeper(user, *options):
    job = user.submit(*options, "--shell", "echo $$ > pid; exec sleep 600")
    return job, written_pid(user, "pid")


def service_processes(lab):
    service = pwd.getpwnam(SERVICE).pw_uid
    return [pid for pid in lab.processes() if alive(pid) and ids_of(pid)[0] == {service}]


def test_only_the_launcher_and_its_helpers_are_root(lab):
    lab.start()
    _, pid = sleeper(lab.owner)
    assert ids_of(pid) == ({lab.owner.uid}, 0)
    assert set(status_of(pid)["Gid"].split()) == {str(lab.owner.gid)}
    groups = os.getgrouplist("lab-owner", lab.owner.gid)
    assert len(groups) == 2 and set(map(int, status_of(pid)["Groups"].split())) == set(groups)
    wait_until(lambda: sorted(os.listdir(f"/proc/{pid}/fd")) == ["0", "1", "2"], "only its streams")

    for ours in (lab.broker_pid(), lab.worker_pid()):
        assert ids_of(ours) == ({pwd.getpwnam(SERVICE).pw_uid}, 0)
    with_root = {status_of(pid)["Name"] for pid in lab.processes() if 0 in ids_of(pid)[0]}
    assert with_root == {"rmgr-launcher", "rmgr-helper"}


def test_a_job_starts_as_its_submitter_would_have(lab):
    lab.start()
    probe = "umask; ulimit -n; pwd; echo $WORD; grep -E 'Sig(Blk|Ign)' /proc/self/status; nice"
    prepared = ["sh", "-c", 'umask 027; ulimit -Sn 99; exec nice -n 3 "$@"', "sh"]
    queued = lab.owner.execute([*prepared, "rmgr", "run", "sh", "-c", probe], env={"WORD": "a b"})
    assert queued.out == lab.owner.execute([*prepared, "sh", "-c", probe], env={"WORD": "a b"}).out
    # The next job of the same user inherits none of it.
    assert lab.owner("run", "sh", "-c", probe).out == lab.owner.execute(["sh", "-c", probe]).out


def test_files_are_opened_as_the_user_so_a_symlink_gains_nothing(lab):
    lab.start()
    victims = {lab.work / "roots": 0, lab.other.work / "theirs": lab.other.uid}
    victims[lab.home / "state/services"] = pwd.getpwnam(SERVICE).pw_uid
    for victim, uid in victims.items():
        victim.write_text("kept")
        os.chown(victim, uid, 0)
        link = lab.owner.work / victim.name
        link.symlink_to(victim)
        for option in ("--output", "--error", "--input"):
            submitted = lab.owner("submit", "--wait", option, link, "cat", code=1)
            assert "permission denied" in submitted.err.lower()
        assert victim.read_text() == "kept"


def test_the_loaders_variables_reach_only_the_job(lab):
    lab.start()
    job = lab.owner.submit("--wait", "--env", f"LD_DEBUG_OUTPUT={lab.tmp}/ld", "--env",
                           "LD_DEBUG=libs", "/bin/true")
    assert lab.show(job)["state"] == "succeeded"
    assert [path.stat().st_uid for path in lab.tmp.glob("ld.*")] == [lab.owner.uid]


def test_a_job_cannot_raise_its_limits_or_leave_its_cgroup(lab):
    lab.start()
    require(lab, "memory")
    _, pid = sleeper(lab.owner, "--mem", "64M")
    folders = cgroup_folders(pid).values()
    assert folders
    files = [
        file
        for folder in folders
        for place in (folder, folder.parent, folder.parent.parent)
        for file in [place, *filter(Path.is_file, place.iterdir())]
        # Anybody may write this one, to ask for notifications.
        if file.name != "cgroup.event_control"
    ]
    writable = 'for file; do if [ -w "$file" ]; then echo "$file"; fi; done'
    assert lab.owner("run", "sh", "-c", writable, "sh", lab.tmp, *files).out == f"{lab.tmp}\n"


def test_a_job_can_signal_nothing_of_ours(lab):
    lab.start()
    _, pid = sleeper(lab.other)
    ours = [*service_processes(lab), lab.status()["launcher_pid"], parent_of(pid), pid]
    assert len(ours) >= 6
    tries = 'for pid in $PPID "$@"; do kill -0 $pid; done 2>&1 | grep -c "not permitted"'
    assert int(lab.owner("run", "sh", "-c", tries, "sh", *ours).out) == len(ours) + 1


@pytest.mark.parametrize("name", ["KILL", "STOP"])
def test_a_job_that_signals_its_agent_is_still_ended_at_its_limit(lab, name):
    lab.start(limits='grace = "1s"')
    job = lab.owner.submit("--time", "1h", "--shell", "touch $TMPDIR/x; echo $$ > pid; sleep 600")
    pid = written_pid(lab.owner, "pid")
    members = (next(iter(cgroup_folders(pid).values())) / "cgroup.procs").read_text().split()
    (agent,) = [member for member in members if status_of(member)["Name"] == "rmgr-agent"]
    lab.owner.execute(["kill", f"-{name}", agent])
    lab.owner("edit", job, "--time", "1s")
    assert lab.wait_for(job)["reason"] == "timeout"
    assert not alive(pid)
    wait_until(lambda: not list(lab.tmp.iterdir()), "its TMPDIR to go")
    lab.owner("run", "true")


def test_a_tmpdir_goes_though_its_removal_is_lost_too(lab):
    lab.start()
    spare_job, spare_pid = sleeper(lab.other)
    spare_helper, (spare,) = parent_of(spare_pid), executors(lab)
    sleeper(lab.owner)
    (first,) = set(executors(lab)) - {spare}
    lab("cancel", spare_job)
    children = Path(f"/proc/{spare_helper}/task/{spare_helper}/children")
    wait_until(lambda: not children.read_text(), "the spare executor to be at rest")
    kill(spare_helper, signal.SIGSTOP)  # so the removal gets no further than that executor
    kill(first)
    name = lab.processes()[spare].split()[-1]
    journal = lab.home / f"state/spool/{name}.journal"
    wait_until(lambda: b'"id":0,' in journal.read_bytes(), "it to accept the removal")
    kill(spare)
    kill(spare_helper)
    wait_until(lambda: not list(lab.tmp.iterdir()), "its TMPDIR to go")


def test_cancel_pause_and_signal_reach_the_whole_tree(lab):
    lab.start()
    body = "trap 'touch got' USR1; (setsid sleep 600 & echo $! > child); echo $$ > pid; "
    job = lab.owner.submit("--shell", body + "while :; do sleep 0.05; done")
    pids = [written_pid(lab.owner, name) for name in ("pid", "child")]
    lab.owner("pause", job)
    lab.wait_for(job, "paused")
    lab.owner("resume", job)
    lab.wait_for(job, "running")
    lab.owner("signal", "USR1", job)
    wait_until((lab.owner.work / "got").exists)
    lab.owner("pause", job)
    lab.owner("cancel", job)
    assert lab.wait_for(job)["state"] == "cancelled"
    assert not any(map(alive, pids))


def test_cpus_are_hard_and_memory_follows_them_unless_named(lab):
    lab.start()
    require(lab, "memory")
    for cpus, mebibytes in ((1, 512), (2, 1024)):
        (job,) = lab.owner("submit", "--dry-run", "--json", "-c", cpus, "true").json()
        assert job["request"]["memory_bytes"] == mebibytes << 20
        assert job["request"]["cpu_limit"] == "hard"
    assert "hard" in lab.owner("submit", "--cpu-limit", "soft", "true", code=1).err
    for memory, mebibytes in (([], 512), (["--mem", "1G"], 1024)):
        held = lab.owner.submit("--hold", "-c", 2, *memory, "true")
        lab.owner("edit", held, "-c", 1)
        assert lab.show(held)["request"]["memory_bytes"] == mebibytes << 20

    lab.configure(limits='memory_per_cpu = "32M"')
    lab("config", "reload")
    hog = ["dd", "if=/dev/zero", "of=/dev/null", "bs=100M", "count=1"]
    assert lab.wait_for(lab.owner.submit(*hog))["reason"] == "out_of_memory"
    lab.owner("run", "--mem", "200M", *hog)


def test_cards_that_were_not_granted_are_closed(lab):
    # /tmp may be mounted without devices. These stand-ins are /dev/zero and /dev/full.
    cards = [Path("/run/card0"), Path("/run/card1")]
    config = ""
    for number, (card, minor) in enumerate(zip(cards, (5, 7))):
        os.mknod(card, stat.S_IFCHR, os.makedev(1, minor))
        card.chmod(0o666)
        config += f'[[resources.gpus]]\nid = "{number}"\nmake = "amd"\ndevices = ["{card}"]\n'
    lab.start(config)
    probe = "for n in 0 1; do if head -c0 /run/card$n 2>/dev/null; then echo $n; fi; done"

    def opened(user, *options):
        return user.logs(user.submit("--wait", *options, "--shell", probe)).split()

    assert lab.owner.execute(["sh", "-c", probe]).out.split() == ["0", "1"]
    assert opened(lab.owner) == []
    assert opened(lab.owner, "--gpus", 2) == ["0", "1"]
    holder = lab.other.submit("--gpus", 1, "--shell", f"{probe}; {until_exists('go')}")
    lab.wait_for(holder, "running")
    mine = opened(lab.owner, "--gpus", 1)
    assert opened(lab.owner) == []
    # HIP counts only the cards that it can open, in a nested instance too.
    for prefix in ([], ["rmgr", "instance", "rmgr", "run", "--gpus", 1]):
        result = lab.owner("run", "--gpus", 1, *prefix, "printenv", "HIP_VISIBLE_DEVICES")
        assert result.out == "0\n"
    (lab.other.work / "go").touch()
    lab.other("wait", holder)
    assert sorted(mine + lab.other.logs(holder).split()) == ["0", "1"]


def test_each_job_has_a_private_tmpdir_that_goes_with_it(lab):
    lab.start()
    kept = lab.owner.work / "kept"
    lab.owner.execute(["sh", "-c", "mkdir kept; touch kept/file"])
    body = f'cd "$TMPDIR"; pwd; stat -c "%U %a" .; ls; mkdir -p a/b; ln -s {kept} a/b; chmod 0 a'
    job = lab.owner.submit("--wait", "--array", "1-4", "--shell", body, env={"TMPDIR": "/tmp"})
    seen = [lab.owner.logs(f"{job}.{task}").splitlines() for task in range(1, 5)]
    assert len({lines[0] for lines in seen}) == 4
    assert {(Path(path).parent, *rest) for path, *rest in seen} == {(lab.tmp, "lab-owner 700")}
    assert not list(lab.tmp.iterdir())
    assert (kept / "file").exists()
    assert lab.owner("run", "--env", "TMPDIR=/mine", "printenv", "TMPDIR").out == "/mine\n"


@pytest.mark.parametrize("victim", ["helper", "executor"])
def test_a_job_whose_helper_or_executor_is_killed_is_ended_and_cleaned_up(lab, victim):
    lab.start()
    job, pid = sleeper(lab.owner)
    executors = [p for p, command in lab.processes().items() if "--role=executor" in command]
    for target in [parent_of(pid)] if victim == "helper" else executors:
        kill(target)
    assert lab.wait_for(job)["reason"] == "lost"
    wait_until(lambda: not alive(pid) and not list(lab.tmp.iterdir()), "all of it to go")
    lab.owner("run", "true")


def test_a_config_that_others_can_write_is_refused(lab):
    lab.configure()
    os.chown(lab.home / "config.toml", lab.owner.uid, 0)
    assert "cannot be trusted" in lab("broker", "--system", "--user", SERVICE, code=1).err
    os.chown(lab.home / "config.toml", 0, 0)


@pytest.mark.parametrize(
    "options, complaint",
    [
        (["--user", "root"], "cannot be root"),
        (["--user", "lab-missing"], "no user"),
        (["--user", SERVICE, "--allow", "root"], "can never have jobs"),
        (["--user", SERVICE, "--allow", "9-1"], "not a range"),
        (["--user", SERVICE, "--cgroup", "/../x"], "not a cgroup"),
    ],
)
def test_bad_options_start_nothing(lab, options, complaint):
    refusal = lab("broker", "--system", *options, code=None)
    assert refusal.code in (1, 2) and complaint in refusal.err
    assert not list(lab.home.iterdir())

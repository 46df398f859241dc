"""Pilots and nested instances on Slurm, HTCondor, Grid Engine and sshd."""

import re

import pytest
from clusters import Central, GridEngine, HTCondor, Slurm, Ssh
from harness import alive, kill, stat_of, wait_until
from job_probes import until_exists, written_pid

pytestmark = pytest.mark.slow
WHERE = "echo ${RM_NODE%-*}"


@pytest.mark.parametrize("kind", [Slurm, HTCondor, GridEngine, Ssh, Central])
def test_a_batch_runs_through_a_pilot_that_leaves_nothing(world, kind):
    rmgr, cluster = world(kind)
    rmgr.site("far", **cluster.settings, cpus=1 if kind is HTCondor else 2)
    assert "far works: a pilot joined from head" in rmgr("pilot", "test", "far").out
    job = rmgr.submit("--array", "1-20", "sh", "-c", f"{until_exists('go')}; {WHERE}")
    rmgr.wait_for(job, "running")
    [secret] = re.findall(r'"secret":"(\w+)"', next(rmgr.pilot_files.glob("*-2.sh")).read_text())
    assert secret not in rmgr.execute(["ps", "-eww", "-o", "args"]).out
    (rmgr.work / "go").touch()
    rmgr("wait", job)
    assert rmgr.logs(job) == "far\n" * 20
    rmgr.until_tidy()
    assert cluster.jobs() == []
    assert [(pilot["trial"], pilot["state"]) for pilot in rmgr.pilots()] == [
        (True, "ended"),
        (False, "ended"),
    ]


@pytest.mark.parametrize("kind", [Slurm, HTCondor, GridEngine])
def test_a_failure_is_told_in_the_sites_own_words(world, kind):
    rmgr, cluster = world(kind)
    rmgr.site("far", **cluster.settings, options=kind.bad_options)
    assert kind.its_complaint in rmgr("pilot", "test", "far", code=1).err
    rmgr.site("far", options=[], program="/no/such/rmgr")
    rmgr("config", "reload")
    said = rmgr("pilot", "test", "far", code=1).err
    assert "/no/such/rmgr: not found" in said and "set `program`" in said
    rmgr.until_tidy()


def test_htcondor_transfers_the_program_where_it_must(world):
    rmgr, condor = world(HTCondor)
    rmgr.site("far", **condor.settings, options=["should_transfer_files = YES"])
    program = rmgr("run", "sh", "-c", "readlink /proc/$PPID/exe").out
    assert program.startswith(f"{condor.folder}/execute/")
    rmgr.until_tidy()


@pytest.mark.parametrize(
    "kind, option, words",
    [(HTCondor, "hold = true", "on hold"), (Slurm, "-H", "JobHeld"), (GridEngine, "-h", "held")],
)
def test_a_pilot_that_its_site_holds_is_removed(world, kind, option, words):
    rmgr, cluster = world(kind)
    rmgr.site("far", **cluster.settings, options=[option])
    assert words in rmgr("pilot", "test", "far", code=1).err
    rmgr.until_tidy()
    assert cluster.jobs() == []


@pytest.mark.parametrize("kind", [Slurm, GridEngine, Ssh])
def test_a_pilot_that_its_site_cancels_takes_its_jobs_with_it(world, kind):
    rmgr, cluster = world(kind)
    rmgr.site("far", **cluster.settings)
    script = '[ "$RM_ATTEMPT" = 2 ] || { echo $$ > pid; exec sleep 600; }'
    job = rmgr.submit("--retries", 1, "sh", "-c", script)
    pid = written_pid(rmgr, "pid")
    rmgr.execute([cluster.cancel, wait_until(lambda: rmgr.pilots("running")[0]["batch_id"])])
    record = rmgr.wait_for(job)
    assert (record["state"], record["nodes"]) == ("succeeded", ["far-2"]) and not alive(pid)
    rmgr.until_tidy()


def test_pilots_are_submitted_through_a_login_host(world):
    rmgr, slurm, ssh = world(Slurm, Ssh)
    setting = f"echo Welcome; export SLURM_CONF={rmgr.env.pop('SLURM_CONF')}"
    rmgr.site("far", **slurm.settings, **ssh.login, before_commands=setting)
    assert rmgr("run", "sh", "-c", WHERE).out == "far\n"
    rmgr.until_tidy()
    rmgr.site("far", login="stranger@127.0.0.1")
    rmgr("config", "reload")
    assert "Permission denied" in rmgr("pilot", "test", "far", code=1).err


def test_a_batch_with_retries_on_slurm_and_htcondor_at_once(world):
    rmgr, slurm, condor = world(Slurm, HTCondor)
    rmgr.site("north", **slurm.settings, max_pilots=4, options=["--job-name=mine"])
    rmgr.site("south", **condor.settings, max_pilots=4)
    task = f"{until_exists('go')}; [ $((RM_TASK_ID % 7)) != 0 -o $RM_ATTEMPT -gt 1 ] && {WHERE}"
    jobs = {
        site: rmgr.submit("--array", "1-40", "--retries", 3, "--site", site, "sh", "-c", task)
        for site in ("north", "south", "north,south")
    }
    wait_until(lambda: rmgr.status()["running"] >= 2 and len(rmgr.pilots("running")) == 4)
    # Each cluster has two CPUs, so the rest wait there.
    wait_until(lambda: len(rmgr.pilots("queued")) == 4)
    victim = next(node for node in rmgr.status()["workers"] if node["name"].startswith("north"))
    supervisor = stat_of(victim["pid"])[1]
    for pid in (int(supervisor), victim["pid"]):
        kill(pid)
    (rmgr.work / "go").touch()
    rmgr("wait", *jobs.values())
    for site, job in jobs.items():
        places = rmgr.logs(job).split()
        assert len(places) == 40 and set(places) <= set(site.split(","))
    wait_until(lambda: rmgr("pilot", "list", "--json").json() == [])
    assert slurm.jobs() == condor.jobs() == []


INSIDE = "rmgr status --json > status; rmgr submit --array 1-4 touch 'done{task}'"


def offered(rmgr):
    wait_until(lambda: len(list(rmgr.work.glob("done?"))) == 4)
    nodes = rmgr.execute(["cat", "status"]).json()["workers"]
    return [(node["cpus"], node["memory_bytes"] >> 20) for node in nodes]


def test_an_instance_owns_a_slurm_job_on_all_its_nodes(world):
    rmgr, slurm = world(Slurm, PEER_NODES="2")
    script = rmgr.write_script("inside", f"{INSIDE}; rmgr run -N 2 rmgr launch printenv RM_NODE")
    shape = ["--nodes=2", "--ntasks=3", "--mem=300M", "--output=out"]
    rmgr.execute(["sbatch", "--wait", *shape, "--wrap", f"rmgr instance {script}"])
    assert offered(rmgr) == [(2, 300), (1, 300)]
    assert sorted((rmgr.work / "out").read_text().split()[-2:]) == ["head", "n2"]


def test_cancelling_a_slurm_job_ends_the_instance_inside(world):
    rmgr, slurm = world(Slurm)
    inside = "rmgr instance rmgr submit sh -c 'echo $$ > pid; exec sleep 600'"
    job = rmgr.execute(["sbatch", "--parsable", "--wrap", inside], env={"TMPDIR": rmgr.pilot_tmp})
    pid = written_pid(rmgr, "pid")
    rmgr.execute(["scancel", job.out.strip()])
    wait_until(lambda: not (slurm.jobs() or alive(pid) or list(rmgr.pilot_tmp.iterdir())))


def test_an_instance_owns_a_grid_engine_job(world):
    rmgr, _ = world(GridEngine)
    rmgr.write_script("job", f'exec {rmgr.binary} instance sh -c "{INSIDE}"')
    rmgr.execute("qsub -sync y -cwd -S /bin/sh -v PATH job".split())
    assert [cpus for cpus, _ in offered(rmgr)] == [1]


def test_an_instance_owns_an_htcondor_slot(world):
    rmgr, _ = world(HTCondor)
    rmgr.write_script("job", f'cd {rmgr.work}; exec rmgr instance sh -c "{INSIDE}"')
    rmgr.execute(["condor_submit", "-"], input="executable = job\ngetenv = PATH\nqueue\n")
    memory = int(rmgr.execute(["condor_status", "-af", "Memory"]).out.split()[0])
    assert offered(rmgr) == [(1, memory)]

"""No job gets a variable that describes another job, or that names a folder which is gone."""

import re

import pytest
from dialects import variables
from harness import wait_until

CHILD = "rmgr submit --hold env > $HOME/child"


def released(rmgr, job):
    rmgr("release", job)
    assert rmgr.wait_for(job)["state"] == "succeeded"
    return variables(rmgr.logs(job))


def child_of(rmgr, *words, **options):
    """The environment of a job that starts after the job which submitted it has ended."""
    rmgr.write_script("parent.sh", f"export PATH=$PATH:${{TMPDIR:-/usr}}/tools; {CHILD}")
    rmgr(*words, **options)
    assert rmgr.wait_for(1)["state"] == "succeeded"
    return released(rmgr, int((rmgr.user_home / "child").read_text()))


@pytest.mark.parametrize(
    "words, text",
    [
        (["qsub", "-cwd", "-V", "-pe", "smp", 1, "parent.sh"], None),
        (["sbatch", "parent.sh"], None),
        (["srun", "./parent.sh"], None),
        (["condor_submit"], "executable = parent.sh\ngetenv = true\nqueue\n"),
        (["submit", "rmgr", "launch", "./parent.sh"], None),
    ],
)
def test_a_child_is_told_what_a_job_from_the_shell_is_told(rmgr, words, text):
    seen = child_of(rmgr, *words, input=text)
    plain = released(rmgr, rmgr.submit("--hold", "env"))
    assert set(seen) - {"OLDPWD", "SHLVL", "_"} == set(plain)
    assert seen["PATH"].removesuffix(":/usr/tools") == plain["PATH"]
    assert not [value for value in seen.values() if re.search(r"/\.rmgr-", value)]


@pytest.mark.parametrize(
    "parent",
    [
        "SLURM_JOB_ID=812 SLURM_NTASKS=4 SLURMD_NODENAME=n1 TMPDIR={}/job_812",
        "SGE_STDOUT_PATH=o JOB_ID=812 NSLOTS=4 TMPDIR={}/812.1.all.q",
        "PBS_JOBID=812.head PBS_O_WORKDIR=/ NCPUS=4 OMP_NUM_THREADS=4 TMPDIR={}/pbs.812.head",
        "_CONDOR_SCRATCH_DIR={0}/dir_5 GOMAXPROCS=4 TMPDIR={0}/dir_5 TEMP={0}/dir_5",
        "TORCHELASTIC_RUN_ID=x RANK=3 MASTER_PORT=29500",
        "OMPI_COMM_WORLD_RANK=3 OMPI_MCA_ess=pmi PMIX_RANK=3 PMIX_NAMESPACE=9",
    ],
)
def test_a_child_of_another_system_s_job_keeps_only_the_settings(rmgr, parent):
    given = dict(entry.split("=") for entry in parent.format(rmgr.work).split())
    rmgr.execute(["mkdir", "-p", given.get("TMPDIR", ".")])
    settings = {"SLURM_CONF": "/etc/slurm.conf", "SGE_ROOT": "/opt/sge", "OMPI_MCA_btl": "self"}
    rmgr("start")
    seen = variables(rmgr("run", "env", env={**given, **settings}).out)
    assert not given.items() & seen.items()
    assert settings.items() <= seen.items()


def test_a_parent_s_folder_can_be_used_for_as_long_as_it_exists(rmgr):
    rmgr.write_config("[resources]\ncpus = 2\n")
    body = "export DATA=$TMPDIR/data; echo kept > $DATA; rmgr run sh -c 'cat $DATA' > seen"
    rmgr.write_script("parent.sh", body)
    rmgr("qsub", "-cwd", "-V", "parent.sh")
    wait_until(lambda: rmgr.show(1)["state"] == "succeeded")
    assert (rmgr.work / "seen").read_text() == "kept\n"


def test_folders_are_looked_for_when_the_job_starts(rmgr):
    gone, kept = rmgr.work / "gone", rmgr.work / "kept"
    given = {"TMPDIR": gone, "XDG_RUNTIME_DIR": rmgr.work / "run", "TMP": kept, "TEMP": "300"}
    given.update(DBUS_SESSION_BUS_ADDRESS=f"unix:path={rmgr.work}/run/bus", OUT=gone / "later")
    rmgr.execute(["mkdir", gone, "run"])
    jobs = [rmgr.submit("--hold", *o, "env", env=given) for o in ([], ["--env", f"TMPDIR={gone}"])]
    rmgr.execute(["sh", "-c", "rmdir gone run; mkdir kept"])
    assert given.keys() & released(rmgr, jobs[0]).keys() == {"TMP", "TEMP", "OUT"}
    assert released(rmgr, jobs[1])["TMPDIR"] == str(gone)

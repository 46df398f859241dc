"""Slurm's commands. tests/sites/test_twins.py holds more of them to the real ones."""

import re
import socket

import pytest
from dialects import variables
from harness import PATIENCE, wait_until
from job_probes import until_exists
from wire_client import relay_until

MIB = 2**20


def script(*directives, body="true"):
    return "#!/bin/sh\n" + "".join(f"#SBATCH {line}\n" for line in directives) + body + "\n"


def sbatch(site, *directives, body="true", options=(), **rest):
    result = site.run("sbatch", *options, input=script(*directives, body=body), **rest)
    assert result.err == ""
    return int(re.fullmatch(r"Submitted batch job (\d+)\n", result.out)[1])


def states(site, job):
    return site.run("sacct", "-nPX", "-j", job, "-o", "JobID,State,ExitCode").out.splitlines()


def test_a_script_is_copied_and_gets_its_arguments(linked):
    path = linked.write("job.sh", script("-H", body='printf "<%s>" "$@"; echo oops >&2'))
    assert linked.run("sbatch", "--parsable", "job.sh", "a b", "--mem", "{task}").out == "1\n"
    path.unlink()
    linked.run("scontrol", "release", 1)
    linked("wait", 1)
    assert linked.read("slurm-1.out") == "<a b><--mem><{task}>oops\n"


@pytest.mark.parametrize(
    "directives, expected",
    [
        (["-t 30"], {"time_limit_s": 1800}),
        (["--time=30:00"], {"time_limit_s": 1800}),
        (["--time 1-2"], {"time_limit_s": 93600}),
        (["-t0:0:1"], {"time_limit_s": 60}),
        (["-t 5", "-t UNLIMITED"], {"time_limit_s": None}),
        (["--mem=100"], {"memory_bytes": 100 * MIB}),
        (["-c2 --mem-per-cpu 1gb"], {"cpus": 2, "memory_bytes": 2048 * MIB}),
        (["-n 2 --cpus-per 2"], None),
        (["-n 2 --cpus-per-t 2"], {"cpus": 4, "node_count": 1}),
        (["--tasks-per-node=3 # -c 4"], {"cpus": 3}),
        (["--exclusive"], {"exclusive": True}),
        (["-t 5 --signal=B:USR1@90"], {"warn_signal": 10, "warn_before_s": 90}),
    ],
)
def test_requests(linked, directives, expected):
    if expected is None:
        assert "ambiguous" in linked.run("sbatch", input=script(*directives), code=255).err
        return
    request = linked.preview("sbatch", script(*directives))["request"]
    assert {name: request[name] for name in expected} == expected


def test_which_lines_are_directives(linked):
    text = "#!/bin/sh\n\n# a\n #SBATCH -c 2\n##SBATCH -c 2\n#SBATCH -J 'a b'\ntrue\n#SBATCH -c 3\n"
    job = linked.preview("sbatch", text)
    assert (job["name"], job["request"]["cpus"]) == ("a b", 1)
    job = linked.preview("sbatch", "#!/bin/sh\n#PBS -N old -l nodes=1:ppn=2,walltime=1:00:00\n:\n")
    assert (job["name"], job["request"]["cpus"], job["limits"]["time_s"]) == ("old", 2, 3600)


def test_flags_beat_variables_which_beat_directives(linked):
    env = {"SBATCH_JOB_NAME": "variable"}
    assert linked.show(sbatch(linked, "-J line", env=env))["name"] == "variable"
    assert linked.show(sbatch(linked, "-J line", env=env, options=["-Jflag"]))["name"] == "flag"


def test_another_sites_names_are_mapped_or_listed(linked):
    linked.configure('[queues.default]\n[queues.short]\naliases = ["debug"]\n')
    assert linked.show(sbatch(linked, "-p debug"))["queue"] == "short"
    job = sbatch(linked, "-p far --mail-type=END -C rome --qos=high")
    shown = linked.wait_for(job)
    assert (shown["state"], shown["queue"]) == ("succeeded", "default")
    options = {"--partition=far", "--mail-type=END", "--constraint=rome", "--qos=high"}
    assert {line.split(": ")[0] for line in shown["ignored"]} == options
    assert "--mail-type=END" in linked("show", job).out


@pytest.mark.parametrize(
    "text, words",
    [
        (script("-c 1", "--bogus"), ["input:3", "--bogus"]),
        (script("--container=/x"), ["input:2", "--container"]),
        (script("--mem=1.5G"), ["input:2", "--mem"]),
        (script("-t soon"), ["input:2", "soon"]),
        (script("\u2013c 2"), ["input:2", "plain hyphens"]),
        (script("-J 'open"), ["input:2", "never closed"]),
        (script("-d afterok:99"), ["99"]),
        (script("-c 999"), ["999"]),
        ("echo hi\n", ["does not look like a batch script"]),
        ("\n", ["empty"]),
        ("#!/bin/sh\n" + "#" * 2**21, ["too large"]),
    ],
    ids=range(11),
)
def test_refusals(linked, text, words):
    result = linked.run("sbatch", input=text, code=255 if "--bogus" in text else 1)
    assert result.out == "" and all(word in result.err for word in words), result.err
    assert linked("queue", "--all", "--json").json() == []


def test_an_option_that_is_only_a_sign_is_refused(linked):
    assert "unrecognized option" in linked.run("sbatch", "-=", code=255).err


def test_arrays_and_file_patterns(linked):
    job = sbatch(linked, "-a 1-5:2%1 -J n -o o/%x-%A_%3a-%j.%%", "-e e%a", body="env; echo e >&2")
    linked("wait", job)
    assert linked.files("o/*") == ["o/n-1_001-2.%", "o/n-1_003-3.%", "o/n-1_005-4.%"]
    assert linked.read("e3") == "e\n"
    seen = variables(linked.read("o/n-1_003-3.%"))
    names = "JOB_ID TASK_ID TASK_COUNT TASK_MIN TASK_MAX TASK_STEP".split()
    assert [seen[f"SLURM_ARRAY_{name}"] for name in names] == list("133152")
    assert seen["SLURM_JOB_ID"] == "3"
    assert states(linked, 3) == ["1_3|COMPLETED|0:0"]
    assert sbatch(linked) == 5


def test_export(linked):
    def seen(how):
        job = sbatch(linked, f"--export={how}", body="env", env={"A": "1", "B": "2"})
        linked("wait", job)
        found = variables(linked.read(f"slurm-{job}.out"))
        return found.get("A"), found.get("B")

    assert seen("ALL,B=3") == ("1", "3")
    assert seen("A") == ("1", None)
    assert seen("NONE") == (None, None)


def test_dependencies(linked):
    good = sbatch(linked, body=until_exists("go"))
    bad = sbatch(linked, body="exit 3")
    begun = sbatch(linked, f"-d after:{good}")
    either = sbatch(linked, f"-d afterok:{good}?afternotok:{bad}")
    never = sbatch(linked, f"-d afterok:{bad}")
    both = sbatch(linked, f"-d afterok:{good},afterany:{bad} -J one")
    single = sbatch(linked, "-d singleton -J one")
    linked("wait", begun, either)
    assert linked.wait_for(never)["state"] == "skipped"
    waiting = linked.run("squeue", "-h", "-t", "PD", "-o", "%i %r").out
    assert waiting == f"{both} Dependency\n{single} Dependency\n"
    (linked.work / "go").touch()
    linked("wait", both, single)


def test_listing_and_cancelling(linked):
    linked.configure(cpus=1)
    job = sbatch(linked, "-a 0-9 -J many", body="exec sleep 300")
    linked.wait_for(job, "running")
    heading, *rows = linked.run("squeue").out.splitlines()
    assert heading.split() == "JOBID PARTITION NAME USER ST TIME NODES NODELIST(REASON)".split()
    assert [(row.split()[0], row.split()[4]) for row in rows] == [("1_[1-9]", "PD"), ("1_0", "R")]
    linked.run("scancel", "1_[2-7]", "1_9")
    pending = linked.run("squeue", "--states=PD,CF", "--noheader", "--format=%i", "-r").out
    assert pending == "1_1\n1_8\n"
    linked.run("scancel", "--name", "many")
    linked.wait_for(job)
    assert linked.run("squeue", "-h").out == ""
    assert {line.split("|")[1] for line in states(linked, job)} == {"CANCELLED"}
    assert linked.run("scancel", job).err == ""


def test_results(linked):
    linked.run("sbatch", "-W", "--wrap", "exit 7", code=7)
    linked.run("sbatch", "--wait", "--wrap", "kill -9 $$", code=1)
    assert states(linked, "1,2") == ["1|FAILED|7:0", "2|FAILED|0:9"]
    shown = linked.run("scontrol", "show", "jobid", "-dd", 1).out
    assert "JobState=FAILED" in shown and "ExitCode=7:0" in shown and "JobName=wrap" in shown
    linked.run("sacct", "|", "tail", code=1)
    assert "Invalid job id" in linked.run("scontrol", "show", "job", 99, code=1).err


def test_what_clients_probe(linked):
    assert linked.run("sinfo", "-o", "%P").out == "PARTITION\ndefault*\n"
    assert re.search(r"^MaxArraySize += \d+$", linked.run("scontrol", "show", "config").out, re.M)
    assert linked.run("sbatch", "--version").out.startswith("slurm ")
    user = linked.run("id", "-un").out.strip()
    linked.configure("[accounts.physics]\n")
    linked("config", "reload")
    listed = linked.run("sacctmgr", "-n", "-s", "list", "user", user, "format=account%20").out
    assert listed.split() == ["physics"]


def test_signals_reach_the_steps_or_the_script(linked):
    step = "trap 'touch step-heard' USR1; touch ready; while :; do sleep 0.05; done"
    body = f"trap 'touch script-heard' USR1\nsrun sh -c \"{step}\" &\nwhile :; do wait; done"
    job = sbatch(linked, body=body)
    wait_until((linked.work / "ready").exists)
    linked.run("scancel", job, "--signal", "USR1")
    wait_until((linked.work / "step-heard").exists)
    assert linked.files("*-heard") == ["step-heard"]
    linked.run("scancel", "-b", "-s", "USR1", job)
    wait_until((linked.work / "script-heard").exists)


def test_a_job_requeues_itself(linked):
    body = 'echo "run ${SLURM_RESTART_COUNT:-0}"\n'
    body += '[ -n "$SLURM_RESTART_COUNT" ] || { scontrol requeue $SLURM_JOB_ID; sleep 300; }'
    linked("wait", sbatch(linked, "--open-mode=append", body=body))
    assert re.findall("run .", linked.read("slurm-1.out")) == ["run 0", "run 1"]
    linked.run("scontrol", "requeue", 1)
    wait_until(lambda: "run 2" in linked.read("slurm-1.out"))


def test_a_requeue_is_not_repeated_blindly(linked):
    linked("wait", sbatch(linked))
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(linked.work / "socket"))
        listener.listen()
        listener.settimeout(PATIENCE)
        client = linked.popen("--instance", linked.work, "scontrol", "requeue", 1)
        relay_until(listener, linked, b'"retry"')
        assert "may or may not" in linked.finish(client, 1).err


def test_steps(linked):
    body = "srun -l sh -c 'echo $SLURM_PROCID/$SLURM_NTASKS' | sort\n"
    body += "srun -n2 -o t%t.%s echo hi\nsrun -n 9 true 2>&1\nsrun -n1 sh -c 'exit 4'; echo $?"
    linked("wait", sbatch(linked, "-n 3", body=body))
    lines = linked.read("slurm-1.out").splitlines()
    assert lines[:3] == ["0: 0/3", "1: 1/3", "2: 2/3"] and lines[-1] == "4"
    assert "More processors requested than permitted" in lines[3]
    assert linked.files("t*") == ["t0.1", "t1.1"]


def test_srun_outside_a_job(linked):
    assert linked.run("srun", "cat", input="in").out == "in"
    ranks = linked.run("srun", "-n2", "sh", "-c", "echo $SLURM_PROCID").out
    assert sorted(ranks.split()) == ["0", "1"]
    linked.run("srun", "sh", "-c", "exit 5", code=5)


def test_a_cancelled_parent_did_not_end_well(linked):
    parent = sbatch(linked, "-H")
    child = sbatch(linked, f"-d afternotok:{parent}")
    linked.run("scancel", parent)
    linked("wait", child, sbatch(linked, f"-d afternotok:{parent}"))


def test_an_update_never_reaches_further_than_it_was_meant(linked):
    job = sbatch(linked, "-H -a 1-3")
    linked.run("scontrol", "update", f"JobId={job}_2", "TimeLimit=5", code=1)
    assert linked.show(job)["request"]["time_limit_s"] is None
    linked.run("scontrol", "update", f"JobId={job}", "TimeLimit=5")
    assert linked.show(job)["request"]["time_limit_s"] == 300


def test_a_signal_reaches_a_lone_srun(linked):
    line = "trap 'exit 6' USR1; touch ready; while :; do sleep 0.05; done"
    step = linked.spawn(["srun", "sh", "-c", line])
    wait_until((linked.work / "ready").exists)
    linked.run("scancel", "-s", "USR1", 1)
    linked.finish(step, code=6)


def test_an_account_that_was_used_is_listed(linked):
    sbatch(linked, "-A lab")
    assert linked.run("sacctmgr", "-nP", "list", "user", "format=account").out == "lab\n"


def test_show_gives_the_line_of_a_wrap(linked):
    linked.run("sbatch", "--hold", "--wrap", "sort a | uniq\nwc")
    assert re.search(r"^Wraps +sort a \| uniq\\nwc$", linked("show", 1).out, re.M)
    linked("edit", 1, "--", "true")
    assert "sort" not in linked("show", 1).out
    linked.run("sbatch", "--wait", "--wrap", ": " + "x" * 100_000)

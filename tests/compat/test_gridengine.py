"""Grid Engine's commands. tests/sites/test_twins.py holds more of them to the real ones."""

import os
import re
import signal
from xml.etree import ElementTree

import pytest
from dialects import variables
from job_probes import until_exists

GIB = 2**30


def script(*directives, body="true"):
    return "".join(f"#$ {line}\n" for line in directives) + body + "\n"


def qsub(site, *directives, body="true", **rest):
    result = site.run("qsub", "-terse", "-cwd", input=script(*directives, body=body), **rest)
    assert result.err == ""
    return int(result.out.split(".")[0])


def listed(site, *options):
    rows = [row.split() for row in site.run("qstat", *options).out.splitlines()[2:]]
    return [(int(row[0]), row[4]) for row in rows]


def test_a_script_runs_at_home_without_our_variables(linked):
    said = linked.run("qsub", input="pwd; echo ${SECRET:-none} $SGE_TASK_ID", env={"SECRET": "1"})
    assert (said.out, said.err) == ('Your job 1 ("STDIN") has been submitted\n', "")
    linked("wait", 1)
    assert (linked.user_home / "STDIN.o1").read_text() == f"{linked.user_home}\nnone undefined\n"
    assert (linked.user_home / "STDIN.e1").read_text() == ""


def test_arrays(linked):
    linked.write("a.sh", script("-t 2-7:2 -tc 1", body="env\n#$ -j y -cwd -v A=1,B"))
    said = linked.run("qsub", "a.sh", env={"B": "2"}).out
    assert said == 'Your job-array 1.2-7:2 ("a.sh") has been submitted\n'
    linked("wait", 1)
    assert linked.files("a.sh.*") == ["a.sh.o1.2", "a.sh.o1.4", "a.sh.o1.6"]
    seen = variables(linked.read("a.sh.o1.4"))
    names = "SGE_TASK_ID SGE_TASK_FIRST SGE_TASK_LAST SGE_TASK_STEPSIZE JOB_ID NSLOTS A B".split()
    assert [seen[name] for name in names] == list("42721112")
    assert linked.run("qsub", "-terse", "-t", "5", "a.sh").out == "2.5-5:1\n"


def test_logs_are_appended_to_and_may_be_folders(linked):
    (linked.work / "logs").mkdir()
    linked.write("all", "before\n")
    linked("wait", qsub(linked, "-N n -o all -e logs", body="echo out; echo err >&2"))
    assert (linked.read("all"), linked.read("logs/n.e1")) == ("before\nout\n", "err\n")
    linked("wait", qsub(linked, "-N n -t 3 -j yes -o $JOB_NAME_$JOB_ID.$TASK_ID{id}"))
    assert linked.files("n_*") == ["n_2.3{id}"]


@pytest.mark.parametrize(
    "directives, expected",
    [
        (["-l h_rt=90"], {"time_limit_s": 90}),
        (["-l h_rt=1::1", "-l h_vmem=1G"], {"time_limit_s": 3601, "memory_bytes": GIB}),
        (["-l mf=1g"], {"memory_bytes": 10**9}),
        (["-pe any 2 -l mem_free=$(( 1024 * 1024 * 512 ))"], {"cpus": 2, "memory_bytes": GIB}),
        (["-pe smp 2-"], {"cpus": 4}),
        (["-l slots=3"], {"cpus": 3}),
        (["-l h_rt=100,s_rt=70"], {"warn_signal": signal.SIGUSR1, "warn_before_s": 30}),
        (["-soft -l h_rt=5 -hard -pe smp 2"], {"time_limit_s": None, "cpus": 2}),
        (["-pe smp 2", "-clear"], {"cpus": 1}),
        (["-bunit S -bamount 1"], {"bind": "socket", "bind_count": 1}),
        (["-bunit N -bamount 1 -btype host"], {"bind": "numa", "bind_count": 1}),
        (["-bunit X -bamount 1"], {"bind": "l2", "bind_count": 1}),
        (["-bunit Y -bamount 1"], {"bind": "l3", "bind_count": 1}),
        (["-bunit C -bamount 0"], {"bind": None}),
    ],
)
def test_requests(linked, directives, expected):
    if expected.get("bind"):
        linked.write_config("")
    request = linked.preview("qsub", script(*directives))["request"]
    assert {name: request[name] for name in expected} == expected


@pytest.mark.parametrize("binding", ["-binding linear:1", "-bunit T -bamount 1"])
def test_a_binding_is_real(linked, binding):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("one CPU leaves nothing to be kept off")
    linked.write_config("")
    body = "echo $SGE_BINDING; /usr/bin/python3 -c 'import os; print(*os.sched_getaffinity(0))'"
    job = linked.wait_for(qsub(linked, binding, "-o seen", body=body))
    told, found = ([int(cpu) for cpu in line.split()] for line in linked.read("seen").splitlines())
    assert told == sorted(found) and len(found) == job["allocation"][0]["cpus"]
    assert "-bunit" not in binding or len(found) == 1


def test_defaults_files_and_what_is_ignored(linked):
    linked.write(".sge_request", "# mine\n-N usual -pe smp 2\n")
    job = linked.preview("qsub", script("-pe smp 3 -q far.q -M a@b -l scratch=2G,m_mem_free=4096"))
    assert (job["name"], job["request"]["cpus"], job["queue"]) == ("usual", 3, "default")
    options = {"-q far.q", "-M a@b", "-l scratch=2G", "-l m_mem_free=4096"}
    assert {line.split(": ")[0] for line in job["ignored"]} == options


@pytest.mark.parametrize(
    "line, word",
    [
        ("-bogus", "-bogus"),
        ("-l h_rt=1:30", "not a time"),
        ("-l h_vmem=lots", "not a size"),
        ("-l h_rt=1, h_vmem=1G", "no space in a list"),
        ("-t 0-3", "starts at 1 or higher"),
        ("-N 1st", "digit"),
        ("-pe smp", "needs a value"),
        ("-bunit Q", "give one of"),
        ("-l mf=$(( N * 2 ))", "cannot use variables"),
        ("\u2013cwd", "plain hyphens"),
    ],
)
def test_refusals(linked, line, word):
    said = linked.run("qsub", input=script("-V", line), code=1).err
    assert "input:2" in said and word in said


def test_sync_and_commands(linked):
    said = linked.run("qsub", "-sync", "y", "-t", "1-2", input="exit $((SGE_TASK_ID + 2))", code=3)
    endings = [f"Job 1.{n} exited with exit code {n + 2}." for n in (1, 2)]
    assert said.out.splitlines()[1:] == endings
    linked.run("qsub", "-sync", "y", "-b", "y", "-cwd", "echo", "$JOB_NAME")
    assert linked.read("echo.o2") == "echo\n"
    record = linked.run("qacct", "-j", 1, "-t", 2).out
    assert re.findall(r"^(?:taskid|exit_status) +(\S+)", record, re.M) == ["2", "4"]
    assert "job id 9 not found" in linked.run("qacct", "-j", 9, code=1).err


def test_interrupting_sync_deletes_the_job(linked):
    waiting = linked.spawn(["qsub", "-sync", "y", "-b", "y", "sleep", "300"])
    waiting.stdout.readline()
    waiting.send_signal(signal.SIGINT)
    linked.finish(waiting, code=1)
    assert linked.show(1)["state"] == "cancelled"


def test_holds_and_the_special_exit_codes(linked):
    first = qsub(linked, "-N first", body=f"{until_exists('go')}; exit 1")
    second = qsub(linked, "-hold_jid fir*,777", body='[ "$RESTARTED" = 1 ] || exit 99')
    broken = qsub(linked, body="[ -e mended ] || exit 100")
    behind = qsub(linked, f"-hold_jid {broken}")
    linked.wait_for(first, "running")
    linked.wait_for(broken, "held")
    assert listed(linked) == [(first, "r"), (second, "hqw"), (broken, "Eqw"), (behind, "hqw")]
    assert listed(linked, "-s", "rs") == [(first, "r")]
    for name in ("go", "mended"):
        (linked.work / name).touch()
    linked.run("qrls", broken)
    linked("wait", second, broken, behind)
    assert linked.show(second)["attempt"] == 2 and linked.run("qstat").out == ""


def test_deleting_and_holding_by_id_name_and_range(linked):
    linked.configure(cpus=0)
    array, named = qsub(linked, "-t 1-9 -N '<a&b>'"), qsub(linked, "-N cmq7")
    assert "has deleted job 2" in linked.run("qdel", "cmq7").out
    linked.run("qdel", f"{array}.1-5:2")
    linked.run("qdel", array, "-t", "9")
    linked.run("qhold", f"{array}.6-8")
    jobs = ElementTree.fromstring(linked.run("qstat", "-xml").out).iter("job_list")
    assert [[job.findtext(name) for name in ("JB_name", "state", "tasks")] for job in jobs] == [
        ["<a&b>", "qw", "2,4"],
        ["<a&b>", "hqw", "6-8:1"],
    ]
    assert linked.run("qdel", named, code=1).out == f'denied: job "{named}" does not exist\n'
    assert "do not exist" in linked.run("qstat", "-j", named, code=1).err


def test_a_job_is_found_under_the_queue_that_it_named(linked):
    job = qsub(linked, "-h -q all.q")
    assert listed(linked, "-q", "all.q") == listed(linked, "-q", "default") == [(job, "hqw")]
    assert listed(linked, "-q", "other.q") == []


def test_a_script_that_writes_one_is_not_taken_for_it(linked):
    linked.write_script("driver", "cat <<END\n#$ -cwd\nEND\n")
    assert linked.wait_for(linked.submit("./driver"))["dialect"] is None

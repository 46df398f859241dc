"""HTCondor's commands. tests/sites/test_twins.py holds more of them to the real ones."""

import re
import socket
from datetime import datetime

import pytest
from harness import kill, wait_until
from job_probes import until_exists

MIB = 2**20
ECHO = "executable = /bin/echo\n"


def submit(site, text, *options, **rest):
    result = site.run("condor_submit", *options, input=text, **rest)
    assert result.err == ""
    said = r"Submitting job\(s\)\.+\n\d+ job\(s\) submitted to cluster (\d+)\.\n"
    return int(re.fullmatch(said, result.out)[1])


def shell(site, line, rest="", queue="queue"):
    site.write("job.sh", f"#!/bin/sh\n{line}\n")
    return submit(site, f"executable = job.sh\nlog = log\n{rest}\n{queue}\n")


def events(site, log="log"):
    return re.findall(r"^(\d{3}) \(\d+\.(\d+)\.000\)", site.read(log), re.M)


def codes(site):
    return " ".join(code for code, _ in events(site))


def finish(site):
    assert site.run("condor_wait", "log").out == "All jobs done.\n"


def test_a_wait_can_echo_the_log_as_it_is(linked):
    shell(linked, "true")
    finish(linked)
    assert "\t" in linked.read("log")
    assert linked.run("condor_wait", "-echo", "log").out == linked.read("log") + "All jobs done.\n"


def test_many_jobs_each_leave_their_output(linked):
    text = "executable=/bin/uname\narguments= -n\nlog=log\noutput=out.$(Process)\n"
    submit(linked, text + "should_transfer_files=YES\nqueue 17\n")
    finish(linked)
    assert [linked.read(f"out.{n}") for n in range(17)] == [socket.gethostname() + "\n"] * 17
    for process in range(17):
        own = [code for code, number in events(linked) if int(number) == process]
        assert own == ["000", "001", "005"]
    assert len(linked.files()) == 18


@pytest.mark.parametrize(
    "text, expected",
    [
        ("arguments = $(a) $(b:two)$(c)\nA = one\nqueue", [["one", "two"]]),
        ("x = a\nx = $(x) b \\\n# no\n c\narguments = $(X)\nqueue", [["a", "b", "c"]]),
        ("arguments = \"'a b' \"\"c\"\" 'it''s'\"\nqueue", [["a b", '"c"', "it's"]]),
        ("arguments = 'a \\\"b {task}\nqueue 2", [["'a", '"b', "{task}"]] * 2),
        ("n = $(Step) + 5\narguments = $INT(n,%02d)$(Item)\nqueue 2 in (a)", [["05a"], ["06a"]]),
        ("arguments = $(b)-$(a)\nqueue a,b from (\n1, x y\n2 z\n)", [["x", "y-1"], ["z-2"]]),
        ("arguments = $(Item)\nqueue from rows", [["$(r)"], ["s"]]),
        ("arguments = $(Item)\nqueue from seq 2 |", [["1"], ["2"]]),
        ("arguments = $Fn(f) $Fx(f) $Fp(f)\nqueue f matching files d/*", [["a", ".b", "d/"]]),
        ("arguments = $(ItemIndex)$(Item)\nqueue in [1::2] a b, c d", [["1b"], ["3d"]]),
        ("arguments = $(Process)\nqueue\narguments = $(JobId)\nqueue 2-1", [["0"], ["1.1"]]),
        ("if defined x\nx=1\nelif 2 > 1\nx=2\nelse\nx=3\nendif\nargs=$(x)\nqueue", [["2"]]),
        ("include : more\nargs = $(m) $CHOICE(1,a,b) $ENV(LANG)\nqueue", [["z", "b", "C.UTF-8"]]),
    ],
    ids=range(13),
)
def test_the_language(linked, text, expected):
    files = {"rows": "$(r)\r\n\r\ns\r\n", "d/a.b": "", "d/e/f": "", "more": "m=z"}
    for name, content in files.items():
        linked.write(name, content)
    tasks = linked.run("condor_submit", "--dry-run", "--json", input=ECHO + text).json()
    assert [[word for word in task["command"][1:] if word] for task in tasks] == expected


@pytest.mark.parametrize(
    "text, expected",
    [
        ("request_memory = 1.5 GB", {"memory_bytes": 1536 * MIB}),
        ("RequestMemory = 2*100\nrequest_cpus = 7/2", {"memory_bytes": 200 * MIB, "cpus": 3}),
        ("RequestMemory = floor(MY.B / 1048576)\nMY.B = 104857601", {"memory_bytes": 100 * MIB}),
        ("request_cpus = 2\nrequest_memory = 50 * RequestCpus", {"memory_bytes": 100 * MIB}),
        ("periodic_remove = RemoteWallClockTime - 0 > 60", {"time_limit_s": 61}),
        ("periodic_remove = time() - JobStartDate >= 2*60", {"time_limit_s": 120}),
        ("+MaxRuntime = 30", {"time_limit_s": 30}),
        ('requirements = TARGET.Memory > 5 && OpSysVer == 9', {"require": "(memory / 1M) > 5"}),
        ('requirements = Machine == "far.away"\nrank = Cpus', {"require": None, "prefer": "cpus"}),
    ],
    ids=range(9),
)
def test_requests(linked, text, expected):
    request = linked.preview("condor_submit", f"{ECHO}{text}\nqueue")["request"]
    assert {name: request[name] for name in expected} == expected


def test_jobs_of_one_file_may_differ(linked):
    rest = "request_cpus = $(n)\ninitialdir = d$(n)\noutput = out\nargs = $(rest)\nlog = ../log\n"
    rest += 'environment = "A=\'$(n) x\' B=$$(Cpus)"'
    for name in ("d1/in", "d2/in"):
        linked.write(name, name)
    shell(linked, 'echo "$# $A $B $RM_CPUS"; cat in', rest, "queue n,rest from (\n1\n2 a b\n)")
    finish(linked)
    assert [linked.read(f"d{n}/out") for n in (1, 2)] == ["0 1 x 1 1\nd1/in", "2 2 x 2 2\nd2/in"]


BOMB = "".join(f"m{n} = $(m{n + 1})$(m{n + 1})\n" for n in range(24)) + "m24 = x\narguments = $(m0)"


@pytest.mark.parametrize(
    "text, words",
    [
        ("universe = docker\nqueue", ["input:2", "docker"]),
        ("container_image = x\nqueue", ["input:2", "container_image"]),
        ("transfer_input_files = gone\nqueue", ["input:2", "gone"]),
        ("transfer_input_files = https://x/y\nqueue", ["input:2", "URL"]),
        ("executable = /nope\nqueue", ["input:2", "/nope does not exist"]),
        ('arguments = "a\nqueue', ["input:2", "quotes"]),
        ("request_memory = lots\nqueue", ["input:2", "lots"]),
        ("request cpus = 2\nqueue", ["input:2", "KEY = VALUE"]),
        ("a = $(b)\nb = $(a)\narguments = $(a)\nqueue", ["input:4", "refer to each other"]),
        (BOMB + "\nqueue", ["too much text"]),
        ("queue 100001", ["100000"]),
        ("queue matching *.none", ["no job"]),
        ("hold = $(Item)\nqueue in (true false)", ["input:2", "differs"]),
        ("if true\nqueue", ["endif"]),
        ("", ["no queue statement"]),
    ],
    ids=range(15),
)
def test_refusals(linked, text, words):
    result = linked.run("condor_submit", input=ECHO + text, code=1)
    assert result.out == "" and all(word in result.err for word in words), result.err
    assert linked("queue", "--all", "--json").json() == []


def test_unused_keys_are_listed(linked):
    job = submit(linked, ECHO + "request_cpu = 2\nnotification = always\nqueue")
    ignored = {line.split(": ")[0] for line in linked.show(job)["ignored"]}
    assert ignored == {"request_cpu = 2", "notification = always"}


def test_a_missing_output_holds_the_job(linked):
    rest = "should_transfer_files = YES\ntransfer_output_files = made"
    job = shell(linked, f"[ ! -e {linked.work}/mended ] || touch made", rest)
    linked.wait_for(job, "held")
    assert "made" in linked.run("condor_q", "-hold").out
    (linked.work / "mended").touch()
    assert linked.run("condor_release", "1.0").out == "Job 1.0 released\n"
    finish(linked)
    assert linked.files("made") and codes(linked) == "000 001 004 012 013 001 005"


@pytest.mark.parametrize(
    "rest, runs",
    [
        ("", 1),
        ("max_retries = 1", 2),
        ("max_retries = 9", 4),
        ("max_retries = 9\nretry_until = 2", 2),
        ("max_retries = 9\nretry_until = ExitCode < 2", 3),
        ("success_exit_code = 77", 3),
        ("on_exit_remove = ExitBySignal == False && ExitCode == 0", 4),
        ("on_exit_remove = ExitCode == 0 || NumJobStarts >= 2", 2),
    ],
)
def test_retries(linked, rest, runs):
    shell(linked, "echo >>runs; exit $((4 - $(wc -l <runs)))", rest)
    finish(linked)
    assert linked.read("runs") == "\n" * runs
    assert f"(return value {4 - runs})" in linked.read("log")


@pytest.mark.parametrize(
    "day, shown", [("01-02", " 1/2  09:05"), ("11-02", "11/2  09:05"), ("01-22", " 1/22 09:05")]
)
def test_a_date_is_as_wide_and_as_many_words_on_any_day(linked, day, shown):
    shell(linked, "true", "hold = true")
    linked("stop")
    then = datetime.fromisoformat(f"2026-{day}T09:05Z").timestamp()
    with linked.edit_database() as database:
        database.execute("UPDATE jobs SET submitted_at = ?", [int(then * 1000)])
    assert f" {shown}   0+00:00:00 H " in linked.run("condor_q", "-nobatch", env={"TZ": "UTC"}).out


def test_listing_holding_and_removing(linked):
    linked.configure(cpus=1)
    job = shell(linked, "echo >>runs; exec sleep 300", '+Mine = "x"', "queue 3")
    wait_until(lambda: linked.files("runs"))
    assert linked.run("condor_q", "-af:jr", "JobStatus").out == "1.0 2\n1.1 1\n1.2 1\n"
    assert re.search(r" ID: 1 .* _ +1 +2 +_ +3 1\.0-2$", linked.run("condor_q").out, re.M)
    rows = linked.run("condor_q", "-nobatch").out.split(" CMD\n")[1].split("\n\n")[0].splitlines()
    assert [row.split()[5] for row in rows] == ["R", "I", "I"]
    assert linked.run("condor_status", "-af", "State", "Cpus").out == "Unclaimed 0\nClaimed 1\n"
    counts = "-af TotalRunningJobs TotalIdleJobs".split()
    assert linked.run("condor_status", "-schedd", "-pool", "far", *counts).out == "1 2\n"
    assert linked.run("condor_wait", "-wait", 0, "log", code=1).out == "Time expired.\n"
    linked.run("condor_rm", "-constraint", 'Mine == "x" && ProcId == 2')
    assert linked.run("condor_hold", job).out == "All jobs in cluster 1 have been held\n"
    wait_until(lambda: linked.show(job)["tasks"]["held"] == 2)
    linked.run("condor_release", "1.0")
    wait_until(lambda: linked.read("runs") == "\n\n")
    assert linked.run("condor_rm", "-all").out == "All jobs have been marked for removal\n"
    finish(linked)
    formats = ["-format", "%d:", "ProcId", "-format", "%d\\n", "JobStatus"]
    ended = linked.run("condor_history", *formats)
    assert ended.out == "2:3\n1:3\n0:3\n"
    assert linked.run("condor_rm", "9.0", code=1).err == "\nJob 9.0 not found\n"
    linked.run("condor_rm", "-all", code=1)


def test_options_may_be_cut_short_and_stand_anywhere(linked):
    linked.write("job.sub", ECHO + "hold = true\n")
    words = "-a priority=-3 job.sub -t arguments=hi -batch a -q 2".split()
    assert linked.run("condor_submit", *words).out == "1.0 - 1.1\n"
    words = "1 --constraint ProcId==1 -autof:, JobBatchName JobPrio Args -wide:80".split()
    assert linked.run("condor_q", *words).out == "a, -3, hi\n"
    assert "unrecognized argument '-co'" in linked.run("condor_q", "-co", "true", code=1).err
    assert "-format needs a value" in linked.run("condor_q", "-format", "%d", code=1).err


def test_a_pool_can_be_another_instance(linked, rmgr):
    rmgr.write_config("[resources]\ncpus = 7\n")
    assert linked.run("condor_status", "-pool", rmgr.home, "-af", "TotalCpus").out == "7\n"


def test_submitters_who_race_each_get_the_number_in_their_files(linked):
    linked.write("job.sub", ECHO + "arguments = $(Cluster)\noutput = $(Cluster)\nlog = log\nqueue")
    linked("start")
    racers = [linked.spawn(["condor_submit", "--terse", "job.sub"]) for _ in range(8)]
    clusters = {linked.finish(racer).out.split(".")[0] for racer in racers}
    finish(linked)
    assert len(clusters) == 8 and all(linked.read(name) == f"{name}\n" for name in clusters)
    assert codes(linked).count("000") == 8


def test_the_log_is_completed_after_a_crash(linked):
    job = shell(linked, until_exists("go"))
    wait_until(lambda: codes(linked) == "000 001")
    kill(linked.broker_pid())
    (linked.work / "go").touch()
    linked("wait", job)
    finish(linked)


def test_an_output_can_be_sent_anywhere(linked):
    remaps = f'transfer_output_remaps = "a = {linked.user_home}/kept/a; b = /dev/null"'
    shell(linked, "echo 1 >a; touch b c", f"should_transfer_files = YES\n{remaps}")
    finish(linked)
    assert (linked.user_home / "kept/a").read_text() == "1\n"
    assert linked.files() == ["c", "job.sh", "log"]


def test_what_differs_to_no_effect_is_listed(linked):
    text = ECHO + 'priority = -$(Process)\nrequirements = OpSys =?= "LINUX"\nqueue 2'
    job = linked.wait_for(submit(linked, text, "-name", "far"))
    assert {line.split(": ")[0] for line in job["ignored"]} == {"priority", "-name far"}


def test_a_failed_job_need_not_return_its_files(linked):
    rest = "should_transfer_files = YES\nwhen_to_transfer_output = ON_SUCCESS\nargs = $(Process)"
    shell(linked, "touch made$1; exit $1", rest, "queue 2")
    finish(linked)
    assert linked.files("made*") == ["made0"]

"""The life of pilots, at a site that is another broker of ours."""

import contextlib
import re
import signal

import pytest
from clusters import Central, Submitter
from fake_gpus import FakeGpus
from harness import alive, kill, wait_until
from job_probes import parent_of, until_exists, written_pid
from pools import crash_broker

HOLDER = f"echo $$ > pid; {until_exists('go')}"


@pytest.fixture
def rmgr(borrowing):
    return borrowing[0]


@pytest.fixture
def central(borrowing):
    return borrowing[1]


def worker_of(rmgr, name):
    return next((node["pid"] for node in rmgr.status()["workers"] if node["name"] == name), None)


def test_as_many_pilots_are_sent_as_the_jobs_could_use(rmgr, central):
    central.broker("resource", "drain")
    rmgr.site("hub", cpus=2, max_pilots=5)
    job = rmgr.submit("--array", "1-5", "true")
    wait_until(lambda: len(rmgr.pilots("queued")) == 3)
    why = rmgr("why", "--json", job).json()
    assert (why["cause"], why["sites"][0]["queued"]) == ("pilot", 3)
    assert "waits for hub, which has 3 pilots queued" in rmgr("queue").out
    rmgr.submit("--array", "1-100", "--max-running", 3, "true")
    wait_until(lambda: len(rmgr.pilots("queued")) == 4)
    rmgr("cancel", "--all")
    rmgr.until_tidy()
    assert central.jobs() == [] and len(rmgr.pilots()) == 4


def test_no_site_suits_a_job_that_uses_more_than_the_pool_has(rmgr):
    rmgr.site("hub")
    rmgr.configure(pool='listen = "127.0.0.1:0"\ncounted = { matlab = 2 }')
    job = rmgr.submit("--use", "matlab=3", "true")
    why = rmgr("why", "--json", job).json()
    assert (why["cause"], why["sites"][0]["fits"]) == ("never_fits", False)
    assert "hub has only the pool's 2 of 'matlab'" in rmgr("queue").out
    assert rmgr("run", "--use", "matlab=2", "printenv", "RM_NODE").out == "hub-1\n"


def test_the_queue_gives_the_whole_of_a_sites_reason(rmgr):
    reason = "ReqNodeNotAvail, UnavailableNodes:n1"
    slurm = f"""
        sbatch() {{ for word; do :; done; echo "${{word%.sh}} 7 PENDING {reason}" > listed; }}
        squeue() {{ touch listed; cat listed; }}
        scancel() {{ rm listed; }}"""
    del rmgr.sites["hub"]
    rmgr.site("campus", kind="slurm", before_commands=slurm)
    job = rmgr.submit("true")
    detail = wait_until(lambda: re.search(r".*\(.*", rmgr.show(job)["detail"] or ""))
    assert detail[0] == f"waits for campus, which has 1 pilot queued ({reason})"


def test_a_job_that_no_site_suits_sends_no_pilot(rmgr):
    rmgr.site("hub", memory="900M", time="1h", labels=["rack=3"])
    for options, words in [
        (["--cpus", 2], "has pilots of 1 CPU"),
        (["--mem", "1G"], "has pilots of 900M"),
        (["--time", "1h"], "can give a job at most 58m"),
        (["--require", "rack == 4"], "does not satisfy rack == 4"),
    ]:
        submitted = rmgr("submit", *options, "true")
        assert words in submitted.err and words in rmgr("why", submitted.out.strip()).out
    assert "no site can run it; hub has pilots of 1 CPU" in rmgr("queue").out
    assert "no site 'hubb' (did you mean 'hub'?)" in rmgr("submit", "--site", "hubb", "true").err
    assert rmgr("run", "--require", "rack == 3", "printenv", "RM_NODE").out == "hub-1\n"


@pytest.mark.parametrize("own_cpus", [0, 1])
def test_a_dry_run_counts_on_the_sites(rmgr, own_cpus):
    rmgr.site("hub", cpus=2)
    rmgr.configure(cpus=own_cpus)
    assert "Problem" not in rmgr("submit", "--dry-run", "--site", "hub", "true").out
    assert "Problem" not in rmgr("submit", "--dry-run", "--cpus", 2, "true").out
    card = rmgr("submit", "--dry-run", "--site", "hubb", "true").out
    assert re.search("Problem +the config has no site 'hubb'", card)


def test_one_pilot_finds_out_what_the_config_does_not_say(rmgr):
    job = rmgr.submit("--require", 'arch == "vax"', "true")
    wait_until(lambda: rmgr.pilots("ended"))
    assert "last started a pilot that does not satisfy arch" in rmgr("why", job).out
    assert len(rmgr.pilots()) == 1


def test_a_job_too_large_for_this_machine_goes_to_a_site_and_others_wait_a_while(rmgr):
    rmgr.site("hub", cpus=2, delay="1h")
    rmgr.configure(cpus=1)
    local = rmgr.submit("--array", "1-3", "sh", "-c", "sleep 0.4; printenv RM_NODE")
    rmgr("wait", local)
    assert rmgr.logs(local) == "head\n" * 3 and rmgr.pilots() == []
    assert rmgr("run", "--cpus", 2, "printenv", "RM_NODE").out == "hub-1\n"
    assert "has pilots of 2 CPUs" in rmgr("submit", "--cpus", 3, "true", code=1).err


def test_a_pilot_takes_only_what_fits_in_its_time(rmgr):
    rmgr.site("hub", time="60s", idle_timeout="1h")
    first = rmgr.submit("sleep", 5)
    second = rmgr.submit("--after", first, "--time", "49s", "true")
    short = rmgr.submit("--after", first, "--time", "5s", "true")
    assert [rmgr.wait_for(job)["nodes"] for job in (short, second)] == [["hub-1"], ["hub-2"]]
    assert rmgr.pilots()[0]["detail"] == "it had too little time left"


def test_a_job_that_outlasts_its_pilot_is_lost(rmgr):
    rmgr.site("hub", time="6s")
    record = rmgr.wait_for(rmgr.submit("sleep", 600))
    assert (record["state"], record["reason"]) == ("failed", "lost")
    rmgr.until_tidy()


def test_a_job_may_span_pilots(rmgr):
    rmgr.site("hub", max_pilots=2)
    nodes = rmgr("run", "--nodes", 2, "rmgr", "launch", "printenv", "RM_NODE").out
    assert sorted(nodes.split()) == ["hub-1", "hub-2"]


def test_a_pilot_offers_only_the_cards_that_it_was_given(world, built_binary):
    rmgr, central = world(Central)
    library = (built_binary.parent / "fake-nvml/libnvidia-ml.so.1").read_bytes()
    cards = FakeGpus(rmgr, library).install(2)
    central.broker.env.update({name: rmgr.env[name] for name in ("LD_LIBRARY_PATH", "FAKE_NVML")})
    central.broker("restart")
    central.broker("resource", "drain", "--gpus", 0)
    rmgr.site("hub", **central.settings, gpus=1)
    words = ["--site", "hub", "--gpus", 1, "--require", "gpus == 1"]
    names = ["CUDA_VISIBLE_DEVICES", "RM_GPUS"]
    assert rmgr("run", *words, "printenv", *names).out.split() == ["1", cards[1]]


def test_a_failing_site_backs_off_then_pauses_with_its_error(rmgr, central):
    rmgr.site("hub", options=central.bad_options, max_pilots=5, pause_after=3, retry_delay="1h")
    job = rmgr.submit("--array", "1-5", "true")
    wait_until(lambda: rmgr.site_report("hub")["state"] == "backing_off")
    assert rmgr.site_report("hub")["failures"] == 1 and "tried again in" in rmgr("why", job).out
    rmgr.site("hub", retry_delay="100ms")
    rmgr("config", "reload")
    wait_until(lambda: rmgr.site_report("hub")["state"] == "paused")
    rmgr("restart")
    asked = (["pilot", "sites"], ["why", job], ["doctor"])
    for shown in (rmgr(*words, code=None).out for words in asked):
        assert central.its_complaint in shown
    assert len(rmgr.pilots("failed")) == 3
    rmgr.site("hub", options=[])
    rmgr("config", "reload")
    rmgr("pilot", "resume", "hub")
    rmgr("wait", job)
    rmgr.until_tidy()


def test_pausing_cancels_queued_pilots_and_lets_the_others_work(rmgr, central):
    rmgr.site("hub", cpus=2, max_pilots=2)
    job = rmgr.submit("--array", "1-4", "sh", "-c", HOLDER)
    wait_until(lambda: rmgr.pilots("running") and rmgr.pilots("queued"))
    rmgr("pilot", "pause", "hub")
    wait_until(lambda: len(central.jobs()) == 1)
    (rmgr.work / "go").touch()
    assert rmgr.wait_for(job)["state"] == "succeeded"
    assert "did you mean 'hub'" in rmgr("pilot", "pause", "hubb", code=1).err


def test_a_test_says_why_a_pilot_cannot_reach_the_broker(rmgr):
    rmgr.site("hub", broker="127.0.0.1:9", connect_timeout="1s")
    said = rmgr("pilot", "test", "hub", code=1).err
    assert "cannot join 127.0.0.1:9" in said and "must reach this broker" in said


def test_a_test_that_times_out_leaves_nothing(rmgr, central):
    central.broker("resource", "drain")
    rmgr("pilot", "test", "hub", "--timeout", "1s", code=124)
    rmgr.until_tidy()
    assert central.jobs() == []


def test_with_no_address_in_the_config_the_broker_picks_a_port_and_keeps_it(rmgr):
    rmgr.configure(pool="")
    job = rmgr.submit("sh", "-c", HOLDER)
    written_pid(rmgr, "pid")
    crash_broker(rmgr)
    (rmgr.work / "go").touch()
    assert rmgr.wait_for(job)["state"] == "succeeded" and len(rmgr.pilots()) == 1


@pytest.mark.parametrize("moment", ["before", "after"])
@pytest.mark.parametrize("victims", ["broker", "broker and submitter"])
def test_a_crash_around_a_submit_leaks_and_doubles_no_pilot(rmgr, central, moment, victims):
    stall = f'[ "$1" != submit ] || {{ echo $$ > {rmgr.work}/pid; cd {rmgr.work}; '
    stall += f"{until_exists('go')}; }}"
    steps = [f"({stall})", f'{rmgr.binary} "$@" || exit']
    program = rmgr.write_script("slow", "\n".join(steps if moment == "before" else steps[::-1]))
    rmgr.site("hub", program=str(program), max_pilots=3)
    central.broker("resource", "drain")
    job = rmgr.submit("true")
    written_pid(rmgr, "pid")
    submitters = [pid for pid, line in rmgr.processes().items() if "role=factory" in line]
    crash_broker(rmgr)
    if "submitter" in victims:
        kill(*submitters)
        wait_until(lambda: not alive(written_pid(rmgr, "pid")) or len(rmgr.pilots()) > 1)
    (rmgr.work / "go").touch()
    wait_until(lambda: rmgr.pilots("queued"))
    central.broker("resource", "undrain")
    rmgr("wait", job)
    rmgr.until_tidy()
    assert len(central.broker("history", "--json").json()) == 1 and central.jobs() == []


def test_a_pilot_outlives_a_crash_of_its_worker(rmgr):
    job = rmgr.submit("sh", "-c", HOLDER)
    written_pid(rmgr, "pid")
    kill(worker_of(rmgr, "hub-1"))
    (rmgr.work / "go").touch()
    assert rmgr.wait_for(job)["state"] == "succeeded" and len(rmgr.pilots()) == 1


def test_the_job_of_a_pilot_that_is_killed_is_lost_with_no_admin_needed(rmgr):
    job = rmgr.submit("sh", "-c", HOLDER)
    pid, worker = written_pid(rmgr, "pid"), worker_of(rmgr, "hub-1")
    kill(worker, signal.SIGSTOP)
    kill(parent_of(worker))
    kill(worker)
    assert rmgr.wait_for(job)["reason"] == "lost" and not alive(pid)


def test_stop_cancel_and_a_dropped_site_both_end_the_pilots(rmgr, central):
    rmgr.site("hub", cpus=2, max_pilots=2, idle_timeout="1h")
    rmgr.submit("--array", "1-4", "sleep", 600)
    wait_until(lambda: rmgr.pilots("running") and rmgr.pilots("queued"))
    rmgr("stop", "--cancel")
    assert central.jobs() == []
    assert [each["running"] for each in central.broker.status()["brokers"]] == [0]
    job = rmgr.submit("sh", "-c", HOLDER)
    written_pid(rmgr, "pid")
    rmgr.sites.clear()
    rmgr.configure()
    rmgr("restart")
    (rmgr.work / "go").touch()
    assert rmgr.wait_for(job)["state"] == "succeeded"
    rmgr.until_tidy()


def test_the_central_broker_lists_its_borrowers_and_outlives_one(rmgr, central):
    def counts():
        brokers = central.broker("status", "--brokers", "--json").json()["brokers"]
        return {each["name"]: (each["waiting"], each["running"]) for each in brokers}

    with contextlib.closing(Submitter(rmgr.binary)) as other:
        other.site("hub", **central.settings)
        rmgr.site("hub", connect_timeout="5s")
        rmgr.submit("--array", "1-3", "sh", "-c", HOLDER)
        job = other.submit("--array", "1-5", "sh", "-c", HOLDER)
        expected = {f"head:{rmgr.home}": (2, 1), f"head:{other.home}": (4, 1)}
        wait_until(lambda: counts() == expected)
        assert str(other.home) in central.broker("status", "--brokers").out
        rmgr("stop")
        (other.work / "go").touch()
        other("wait", job)
        wait_until(lambda: counts()[f"head:{other.home}"] == (0, 0))
        assert counts()[f"head:{rmgr.home}"] == (2, 1)


def test_a_central_broker_that_stops_during_a_round_is_not_started_by_it(rmgr, central):
    stop = f"{rmgr.binary} stop --instance {central.broker.home} 2>/dev/null"
    program = rmgr.write_script("stopper", f'[ "$1" != submit ] || {stop}\n{rmgr.binary} "$@"')
    rmgr.site("hub", program=str(program), retry_delay="1h")
    rmgr.submit("true")
    error = wait_until(lambda: rmgr.site_report("hub")["error"])
    assert "no broker is running" in error and "'rmgr start' starts one" in error
    assert central.jobs() == [] and central.broker("history", "--json").json() == []


def test_two_sites_at_one_central_broker_add_up_their_pilots(rmgr, central):
    for name in ("hub", "annex"):
        rmgr.site(name, **{**central.settings, "cpus": 1, "max_pilots": 1})
    rmgr.submit("--array", "1-2", "sleep", 600)
    wait_until(lambda: [each["pilots"] for each in central.broker.status()["brokers"]] == [2])


def test_a_pilot_leaves_when_its_broker_stays_away(rmgr, central):
    rmgr.site("hub", idle_timeout="3s", connect_timeout="3s")
    rmgr("run", "true")
    rmgr("stop")
    wait_until(lambda: central.jobs() == [])
    rmgr("start")
    rmgr.until_tidy()


@pytest.mark.parametrize(
    "table, words",
    [
        ("[sites.a]\ncpus = 2", "kind is missing"),
        ('[sites.a]\nkind = "pbs"', "choose from slurm"),
        ('[sites.a]\nkind = "ssh"', "login is missing"),
        ('[sites.a]\nkind = "slurm"\nmax_pilot = 2', "did you mean 'max_pilots'"),
        ('[sites.a]\nkind = "slurm"\noptions = ["a\\nb"]', "line break"),
        ('[sites.a]\nkind = "slurm"\nbroker = "head"', "HOST:PORT"),
        ('[sites.local]\nkind = "slurm"', "own site"),
    ],
)
def test_a_bad_site_is_refused(new_rmgr, table, words):
    rmgr = new_rmgr()
    rmgr.write_config(table)
    assert words in rmgr("config", "check", code=1).err


def test_two_sites_on_one_cluster_leave_each_others_pilots_alone(rmgr, central):
    rmgr.site("hub-1", **central.settings)
    jobs = [rmgr.submit("--site", site, "sh", "-c", HOLDER) for site in rmgr.sites]
    wait_until(lambda: len([pilot for pilot in rmgr.pilots("running") if pilot["batch_id"]]) == 2)
    (rmgr.work / "go").touch()
    rmgr("wait", *jobs)
    rmgr.until_tidy()
    assert len(central.broker("history", "--json").json()) == 2 and rmgr.pilots("failed") == []


def test_pilots_are_cancelled_where_a_site_used_to_be(rmgr, central, new_rmgr):
    central.broker("resource", "drain")
    job = rmgr.submit("true")
    wait_until(central.jobs)
    elsewhere = new_rmgr()
    elsewhere("start")
    rmgr.site("hub", instance=str(elsewhere.home))
    rmgr("config", "reload")
    rmgr("wait", job)
    rmgr.until_tidy()
    assert central.jobs() == [] and rmgr.pilots("failed") == []


def test_jobs_that_share_a_licence_get_pilots_for_one(rmgr, central):
    rmgr.site("hub", max_pilots=9, memory="900M")
    rmgr.configure(pool='listen = "127.0.0.1:0"\ncounted = { licence = 1 }')
    central.broker("resource", "drain")
    for minutes in range(1, 5):
        rmgr.submit("--use", "licence=1", "--time", f"{minutes}m", "true")
    rmgr.submit("--array", "1-2", "true")
    wait_until(lambda: len([pilot for pilot in rmgr.pilots("queued") if pilot["batch_id"]]) >= 3)
    assert len(rmgr.pilots()) == 3


def test_no_command_is_given_a_pilots_secret(rmgr, central):
    program = rmgr.write_script("spy", f'echo "$@" >> {rmgr.work}/told; exec {rmgr.binary} "$@"')
    rmgr.site("hub", program=str(program), idle_timeout="1h")
    rmgr("run", "true")
    [secret] = re.findall(r'"secret":"(\w+)"', next(rmgr.pilot_files.glob("*.sh")).read_text())
    told = (rmgr.work / "told").read_text()
    assert "submit" in told and "--role=pilot" in told and secret not in told


def test_a_users_pause_outlasts_tests_that_fail_and_succeed(rmgr, central):
    rmgr.site("hub", options=central.bad_options, pause_after=1)
    rmgr("pilot", "pause", "hub")
    rmgr("pilot", "test", "hub", code=1)
    rmgr.site("hub", options=[])
    rmgr("config", "reload")
    rmgr("pilot", "test", "hub")
    assert [rmgr.site_report("hub")[key] for key in ("state", "failures")] == ["paused", 0]


def test_a_reload_applies_to_a_pilot_that_the_site_is_being_asked_about(rmgr, central):
    gate = f"cd {rmgr.work}; touch asked; {until_exists('go')}"
    rmgr.site("hub", options=central.bad_options, before_commands=gate)
    trial = rmgr.popen("pilot", "test", "hub")
    wait_until((rmgr.work / "asked").exists)
    rmgr.site("hub", options=[])
    rmgr("config", "reload")
    (rmgr.work / "go").touch()
    assert "hub works" in rmgr.finish(trial).out

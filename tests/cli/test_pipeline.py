"""A day with a pipeline on a laptop, from the sample sheet to the report."""

import csv
import signal

from everyday import until
from harness import kill, wait_until
from job_probes import require

SAMPLES = [f"s{number}" for number in range(1, 97)]
LARGE = ["s20", "s40", "s60"]
CORRUPT, INTERRUPTED = "s50", "s90"

ALIGN = f"""
case $1 in
    {"|".join(LARGE)}) dd if=/dev/zero of=/dev/null bs=100M count=1 status=none;;
    s5|s6) : > "$1.began"; {until("call-over")};;
    {INTERRUPTED}) : > "$1.began"; {until("rebooted")};;
esac
grep -q reads "$2" || {{ echo "$2 is corrupt" >&2; exit 1; }}
cp "$2" "$1.aligned"
"""


def reads_of(sample):
    return f"données brutes/{sample} é.txt"


def prepare(rmgr):
    (rmgr.work / "données brutes").mkdir()
    for sample in SAMPLES:
        (rmgr.work / reads_of(sample)).write_text("junk\n" if sample == CORRUPT else "reads\n")
    rows = ["\ufeffSample;Reads", *(f"{sample};{reads_of(sample)}" for sample in SAMPLES), ";"]
    (rmgr.work / "samples.csv").write_text("\r\n".join(rows))
    rmgr.write_script("env/bin/align", ALIGN)
    rmgr.env["PATH"] = f"{rmgr.work}/env/bin:{rmgr.env['PATH']}"
    rmgr.write_config('[resources]\ncpus = 4\nmemory = "4G"\n')


def reboot(rmgr):
    kill(rmgr.broker_pid())
    while processes := rmgr.processes():
        for pid in processes:
            kill(pid, signal.SIGSTOP)
        for pid in processes:
            kill(pid)
    (rmgr.work / "rebooted").touch()


def test_a_pipeline_on_a_laptop(rmgr):
    prepare(rmgr)
    require(rmgr, "memory")
    rmgr("config", "set", "resources.counted.downloads", 2)
    table = ["--table", "samples.csv"]
    first_step = [*table, "--use", "downloads=1", "-m", "auto", "align", "{sample}", "{reads}"]
    assert "align s96 'données brutes/s96 é.txt'" in rmgr("submit", "--dry-run", *first_step).out
    align = rmgr.submit("--time", "1h", *first_step)
    piped = "cat {sample}.aligned | wc -l > {sample}.count"
    count = rmgr.submit("--after-each", align, "--shell", piped)
    notify = ["--notify", "echo $RM_JOB_STATE >> told"]
    report = rmgr.submit("--after", count, *notify, "--shell", "cat *.count | wc -l")

    # A few have run, each followed by its own second step, and those that wait are resized.
    rmgr("wait", f"{count}.1-4")
    wait_until(lambda: len(list(rmgr.work.glob("*.began"))) == 2)
    wait_until(lambda: rmgr.show(align)["tasks"]["running"] == 2)
    assert 0 < rmgr.show(f"{align}.1")["usage"]["peak_memory_bytes"] < 32 << 20
    assert rmgr.show(f"{align}.96")["request"]["memory_bytes"] == 64 << 20

    rmgr("pause", align)
    rmgr.wait_for(align, "paused")
    (rmgr.work / "call-over").touch()
    rmgr("edit", align, "--max-running", 1)
    rmgr("resume", align)

    wait_until((rmgr.work / f"{INTERRUPTED}.began").exists)
    rmgr("wait", f"{count}.1-89", code=1)
    assert rmgr.show(align)["tasks"]["running"] == 1
    reboot(rmgr)
    summary = rmgr("wait", align, count, report, code=1).err
    assert f"{reads_of(CORRUPT)} is corrupt" in summary
    assert rmgr.show(f"{align}.90")["reason"] == "lost"
    reasons = [attempt["reason"] for attempt in rmgr.show(f"{align}.20")["attempts"]]
    assert reasons == ["out_of_memory", None]

    (rmgr.work / reads_of(CORRUPT)).write_text("reads\n")
    rmgr("retry", f"{align}.50")
    rmgr("wait", f"{count}.50")
    assert rmgr.show(report)["state"] == "skipped"
    rmgr("retry", align)
    rmgr("wait", report)
    assert rmgr.logs(report) == "96\n"
    told = rmgr.work / "told"
    wait_until(lambda: told.exists() and "succeeded" in told.read_text())
    assert told.read_text().split() == ["skipped", "skipped", "succeeded"]  # once for each ending

    rows = list(csv.DictReader(rmgr("history", "--csv", "--tasks", align).out.splitlines()))
    assert len(rows) == 96
    assert all(row["command"].startswith("align s") and row["peak_memory_bytes"] for row in rows)

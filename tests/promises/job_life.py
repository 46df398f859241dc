"""Jobs of the personal instance that have ended in every way, or wait in every way."""

from typing import Any

from harness import wait_until
from machine import Session
from protocol_client import Lines

ODD = b"caf\xe9 \x1b[31m'\"\\\n\xf0\x9f\x98\x80"
TABLE = 'sample,reads\n"a,1",007\nb\xe9,0.5\n'
FAR_OFF = "2099-01-01T12:00Z"
LIMITS = (
    *("--time", "1h", "--cpu-time", "2h", "--warn", "USR1@5m", "--cpu-limit", "hard"),
    *("--require", "cpus >= 1", "--prefer", "memory", "--site", "local", "--use", "licence=1"),
)
SIZES = (
    ("--cpus", 2, "--mem", "1G", "--gpus", "mi250:1", "--gpu-mem", "1G", *LIMITS),
    ("--cores", 1, "--within", "numa", "--mem", "1G"),
    ("--exclusive", "--mem", "auto"),
    *(("--bind", f"{unit}:1") for unit in ("thread", "core", "l2", "l3", "die", "numa", "socket")),
)
BULK = {
    "idempotency_key": "asked-twice",
    "cwd": "/",
    "defaults": {"hold": True},
    "jobs": [
        {"name": "bulk", "command": ["printenv", "OWN"], "env": {"OWN": "its own"}},
        {"command": ["true"], "queue": "none"},
    ],
}


def run(rmgr: Session, name: str | bytes, *words: Any, **options: Any) -> int:
    job: int = rmgr.submit("--name", name, *words, **options)
    rmgr.wait_for(job)
    return job


def hold(rmgr: Session, name: str, *words: Any, **options: Any) -> int:
    return int(rmgr.submit("--name", name, "--hold", *words, **options))


def has_event(rmgr: Session, kind: str, *ids: Any) -> bool:
    return any(event["event"] == kind for event in rmgr.json("events", *ids))


def endings(rmgr: Session) -> None:
    run(rmgr, b"odd " + ODD, "--account", "books", "printf", "%s", ODD)
    failed = run(rmgr, "exit", "--shell", "echo broken >&2; exit 3", "--notify", "false")
    wait_until(lambda: has_event(rmgr, "notified", failed))
    run(rmgr, "skipped", "--after", failed, "true")
    run(rmgr, "timeout", "--time", "0.1s", "sleep", 600)
    run(rmgr, "cpu_time", "--cpu-time", "0.1s", "--shell", "while :; do :; done")
    run(rmgr, "launch", "--after-any", failed, "./missing")
    run(rmgr, "incomplete", "--shell", "(sleep 1; exit 3) &")
    run(rmgr, "transfer", "--fetch", "never-made", "true")
    rmgr.write("in.txt", "sent\n")
    run(rmgr, "files", "--send", "in.txt", "--fetch", "out.txt", "cp", "in.txt", "out.txt")
    run(rmgr, "logs", "--input", "in.txt", "-o", "{name}.out", "-e", "{name}.err", "cat")
    run(rmgr, "parent", "rmgr", "submit", "--name", "child", "--hold", "true")
    rmgr("cancel", hold(rmgr, "cancelled", "true"))
    for number, size in enumerate(SIZES):
        run(rmgr, f"size-{number}", *size, "true")


def interruptions(rmgr: Session) -> None:
    job = rmgr.submit("--name", "signal", "--begin", "1h", "sleep", 600)
    for words in (["hold"], ["edit", "--begin", "0s"], ["release"]):
        rmgr(*words, job)
    rmgr.wait_for(job, "running")
    rmgr("pause", job)
    rmgr("resume", job)
    rmgr("signal", "USR1", job)
    rmgr.wait_for(job)
    rmgr("run", "--name", "foreground", "--shell", "echo streamed >&2; false", code=1)
    terminal = "stty rows 24 cols 80; rmgr --instance personal run --name terminal true"
    rmgr.execute(["script", "--quiet", "--return", "--command", terminal, "/dev/null"])


def repairs(rmgr: Session) -> None:
    job = run(rmgr, "mended", "--retries", 1, "--retry-delay", "0.01s", "--shell", "exit 1")
    for command in (["false"], ["echo", "mended"]):
        rmgr("retry", job, "--", *command)
        rmgr.wait_for(job)
    sweep = run(rmgr, "sweep", "--array", "0-8:2,11", "--shell", "test {task} != 4 -o -e mended")
    run(rmgr, "sweep-each", "--after-each", sweep, "echo", "{task}")
    patient = rmgr.submit("--name", "backing-off", "--retries", 1, "--retry-delay", "5m", "false")
    wait_until(lambda: has_event(rmgr, "retrying", patient))
    rmgr("hold", patient)
    # Only those that were held when they were skipped come back held.
    doomed = hold(rmgr, "doomed", "true")
    hold(rmgr, "was-held", "--after", doomed, "true")
    rmgr("cancel", doomed)


def pruning(rmgr: Session) -> None:
    kinds = (["true"], ["false"], ["--array", "1-3", "test", "{task}", "!=", "2"])
    gone = [run(rmgr, "pruned", *words) for words in kinds]
    rmgr.write("pruned.ids", " ".join(map(str, gone)))
    rmgr("prune", *gone)


def waiting(rmgr: Session) -> None:
    report = 'printf "%s|" "$1" "$ODD" "$GIVEN" "$PWD" "$(umask)" "$(ulimit -Sn)"'
    words = ["rmgr", "--instance", "personal", "submit", "--name", "context", "--hold"]
    words += ["--env", "GIVEN=yes", "--priority", "-3", "sh", "-c", report, "sh"]
    rmgr.execute(["prlimit", "--nofile=200:", *words, ODD], env={"ODD": ODD})
    gate = hold(rmgr, "gate", "true")
    conditions = ("--after", gate, "--after-any", gate, "--after-failure", rmgr.named("exit"))
    rmgr.submit("--name", "behind-gate", *conditions, "echo", "through")
    rmgr.submit("--name", "later", "--begin", FAR_OFF, "--queue", "short", "true")
    rmgr.write("table.csv", TABLE)
    rows = ("--table", "table.csv", "--grid", "seed=1,2", "--max-running", 1)
    hold(rmgr, "table", *rows, "echo", "{sample}", "{reads}", "{seed}")
    with Lines(rmgr, identity=rmgr.acting) as call:
        reply = call("submit", **BULK)
    assert reply["ids"][0], reply
    edited = hold(rmgr, "edited", "--array", f"1-{len(SIZES) + 1}", "true")
    for task, size in enumerate(SIZES, 1):
        rmgr("edit", f"{edited}.{task}", *size)


def scripts(rmgr: Session) -> None:
    rmgr.write("copied.sh", "echo submitted; false\n")
    job = hold(rmgr, "copied", "--array", "1-2", "sh", "copied.sh")
    rmgr("release", f"{job}.1")
    rmgr.wait_for(f"{job}.1")
    rmgr.write("copied.sh", "echo retried\n")
    rmgr("retry", f"{job}.1")
    rmgr.wait_for(f"{job}.1")
    rmgr.write("copied.sh", "echo edited\n")


def dialects(rmgr: Session) -> None:
    gate, failed = rmgr.named("gate"), rmgr.named("exit")
    options = ["--array=1-2", "--time=10", "--signal=USR1@60", "--open-mode=append", "--requeue"]
    options += [f"--dependency=after:{gate}?afternotok:{failed}", "--mail-type=END", "--hold"]
    script = "#!/bin/sh\necho $SLURM_JOB_NAME $SLURM_ARRAY_TASK_ID\n"
    rmgr("sbatch", "--job-name=slurm", "--output=slurm-%a.out", *options, input=script)
    options = ["-h", "-cwd", "-o", "gridengine.out", "-r", "y", "-notify", "-l", "h_rt=600"]
    rmgr("qsub", "-N", "gridengine", *options, input="echo $JOB_NAME\n")
    condor_submit(rmgr, "htcondor")


def condor_submit(rmgr: Session, name: str) -> None:
    keys = [f"batch_name={name}", f"log={name}.log", f"output={name}.out", "hold=true"]
    rmgr("condor_submit", "executable=/bin/echo", f"arguments={name}", *keys, input="queue\n")


def live(rmgr: Session) -> None:
    for stage in (endings, interruptions, repairs, pruning, waiting, scripts, dialects):
        stage(rmgr)
    rmgr("backup", "backup.db")

"""Private two-slot instances of rmgr and its peers, behind one interface."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from harness import REPOSITORY, processes_using, wait_until

SLOTS = 2
PEERS = REPOSITORY / "tests/peers"
RMGR = os.path.abspath(os.environ.get("RMGR_BINARY", REPOSITORY / "build/rmgr"))
# /tmp is often in memory, where durability would cost nothing.
SCRATCH = os.environ.get("RMGR_BENCH_DIR", "/var/tmp")
NOWHERE = os.open(os.devnull, os.O_RDWR)


def program(name: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise SystemExit(f"{name} is not installed; tests/bench/run installs it")
    return path


class Scheduler(ABC):
    """Making one starts nothing, so that a cold start can be timed."""

    name: str
    submit: list[str]  # queues `true`
    run: list[str]  # runs `true` and waits for it

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="rmgr-bench-", dir=SCRATCH))
        self.env = {"PATH": "/usr/bin:/bin", "HOME": str(self.folder), "PEER_SLOTS": str(SLOTS)}

    @abstractmethod
    def start(self) -> None:
        ...

    @abstractmethod
    def stop(self) -> None:
        ...

    @abstractmethod
    def drain(self) -> None:
        """Returns once every job has ended."""

    @abstractmethod
    def outcomes(self) -> list[bool]:
        """Whether each job that it remembers succeeded."""

    def start_warm(self) -> None:
        """Also runs a first job: a Slurm that has just booted starts nothing for 3 s."""
        self.start()
        self.timed(self.submit)
        self.drain()

    def timed(self, argv: list[str], stdin: Path = Path(os.devnull)) -> float:
        """Seconds from spawning the program, with no shell between, to its exit."""
        with stdin.open() as source:
            streams = (source.fileno(), NOWHERE, NOWHERE)
            actions = [(os.POSIX_SPAWN_DUP2, stream, fd) for fd, stream in enumerate(streams)]
            began = time.perf_counter()
            _, status = os.waitpid(os.posix_spawn(argv[0], argv, self.env, file_actions=actions), 0)
            seconds = time.perf_counter() - began
        if status != 0:
            raise RuntimeError(f"{argv} gave {os.waitstatus_to_exitcode(status)}")
        return seconds

    def output(self, *argv: str | Path, stdin: Path = Path(os.devnull), code: int = 0) -> str:
        with stdin.open() as source:
            result = subprocess.run(
                argv, env=self.env, stdin=source, capture_output=True, text=True
            )
        if result.returncode != code:
            raise RuntimeError(f"{argv} gave {result.returncode}: {result.stderr}")
        return result.stdout

    def processes(self) -> list[int]:
        return list(processes_using(self.folder))

    def close(self) -> None:
        self.stop()
        wait_until(lambda: not self.processes(), f"{self.name} to stop")
        shutil.rmtree(self.folder)


class Rmgr(Scheduler):
    name = "rmgr"

    def __init__(self) -> None:
        super().__init__()
        self.env["RM_HOME"] = str(self.folder)
        (self.folder / "config.toml").write_text(f"[resources]\ncpus = {SLOTS}\n")
        self.submit = [RMGR, "submit", "true"]
        self.run = [RMGR, "run", "true"]

    def start(self) -> None:
        self.output(RMGR, "start")

    def stop(self) -> None:
        self.output(RMGR, "stop", "--cancel")

    def drain(self) -> None:
        self.timed([RMGR, "wait"])

    def outcomes(self) -> list[bool]:
        return [job["state"] == "succeeded" for job in self.json("history", "--all")]

    def json(self, *words: str) -> Any:
        return json.loads(self.output(RMGR, *words, "--json"))


class TaskSpooler(Scheduler):
    name = "task-spooler"

    def __init__(self) -> None:
        super().__init__()
        self.env.update(
            TS_SOCKET=f"{self.folder}/socket", TMPDIR=f"{self.folder}/out", TS_SLOTS=str(SLOTS)
        )
        (self.folder / "out").mkdir()
        self.tsp = program("tsp")
        self.submit = [self.tsp, "true"]
        self.run = [self.tsp, "-f", "true"]

    def start(self) -> None:
        self.output(PEERS / "task-spooler", "start", self.folder)

    def stop(self) -> None:
        self.output(PEERS / "task-spooler", "stop", self.folder)

    def drain(self) -> None:
        self.timed([self.tsp, "-w"])  # only the last job; the other slot may still be busy
        wait_until(lambda: all(row[1] == "finished" for row in self.rows()))

    def outcomes(self) -> list[bool]:
        return [row[1] == "finished" and row[3] == "0" for row in self.rows()]

    def rows(self) -> list[list[str]]:
        return [line.split() for line in self.output(self.tsp, "-l").splitlines()[1:]]


class Slurm(Scheduler):
    name = "Slurm"

    def __init__(self) -> None:
        super().__init__()
        self.env["SLURM_CONF"] = f"{self.folder}/slurm.conf"
        self.submit = [program("sbatch"), f"--chdir={self.folder}", "--wrap=true"]
        self.run = [program("srun"), "true"]

    def start(self) -> None:
        self.output(PEERS / "slurm", "start", self.folder)

    def stop(self) -> None:
        self.output(PEERS / "slurm", "stop", self.folder)

    def drain(self) -> None:
        wait_until(lambda: not self.output("squeue", "-h", "-o", "%i"), timeout=1800)

    def outcomes(self) -> list[bool]:
        states = self.output("squeue", "-h", "-t", "all", "-o", "%T").split()
        return [state == "COMPLETED" for state in states]


class HTCondor(Scheduler):
    name = "HTCondor"

    def __init__(self) -> None:
        super().__init__()
        self.folder.chmod(0o755)  # for root, the pool runs as another user
        self.env["CONDOR_CONFIG"] = f"{self.folder}/condor_config"
        self.submit = self.queue(1)

    def queue(self, count: int, *settings: str) -> list[str]:
        """One submission of many jobs, which is HTCondor's fastest way."""
        job = ["executable=/bin/true", "arguments=$(Process)", f"initialdir={self.folder}/work"]
        submit = f"{self.folder}/bin/condor_submit"
        return [submit, *job, *settings, "/dev/null", "-queue", str(count)]

    def start(self) -> None:
        self.output(PEERS / "htcondor", "start", self.folder)

    def stop(self) -> None:
        self.output(PEERS / "htcondor", "stop", self.folder)

    def column(self, command: str, attribute: str) -> list[str]:
        return self.output(self.folder / "bin" / command, "-af", attribute).split()

    def drain(self) -> None:
        wait_until(lambda: not self.column("condor_q", "ClusterId"), timeout=1800)

    def outcomes(self) -> list[bool]:
        return [code == "0" for code in self.column("condor_history", "ExitCode")]

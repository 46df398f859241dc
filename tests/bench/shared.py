"""The row for a shared instance."""

import os
import shutil
import subprocess
from contextlib import closing

from harness import wait_until
from lab import SERVICE, add_accounts, scratch_machine
from measuring import Result, Sizes, medians
from schedulers import RMGR, Rmgr, program


def array_seconds(is_shared: bool, tasks: int) -> float:
    """The personal instance is root's, so that it has cgroups too."""
    with closing(Rmgr()) as rmgr:
        command = [RMGR]
        if is_shared:
            rmgr.folder.chmod(0o755)
            home = rmgr.folder / "user"
            home.mkdir()
            shutil.chown(home, "lab-owner")
            rmgr.env["HOME"] = str(home)
            copy = shutil.copy(RMGR, f"{rmgr.folder}/rmgr")
            broker = [copy, "broker", "--system", "--user", SERVICE]
            server = subprocess.Popen(broker, env=rmgr.env, stderr=subprocess.DEVNULL)
            wait_until((rmgr.folder / "socket").exists)
            identity = ["--reuid=lab-owner", "--regid=lab-owner", "--init-groups"]
            command = [program("setpriv"), *identity, copy]
        rmgr.timed([*command, "run", "-C", "/", "true"])
        array = ["submit", "-C", "/", "--wait", "--array", f"1-{tasks}", "/bin/true"]
        seconds = rmgr.timed([*command, *array])
    if is_shared:
        server.wait()
    return seconds


def shared(sizes: Sizes) -> list[Result]:
    if os.geteuid() != 0:
        print("shared: not measured, because a shared instance needs root")
        return []
    with scratch_machine():
        add_accounts()
        seconds = medians([True, False], sizes.rounds, lambda k: array_seconds(k, sizes.tasks))
    ours, personal = (sizes.tasks / seconds[kind] for kind in (True, False))
    what = f"shared: array of {sizes.tasks:,}"
    return [Result(what, "jobs/s", ours, 0.7, "personal", personal, at_least=True)]

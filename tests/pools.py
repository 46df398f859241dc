"""A broker on `head`, and real workers on the hosts of a Network."""

import contextlib
import signal

from harness import Rmgr, kill, wait_until
from lab import SERVICE
from network import HEAD_ADDRESS

ADDRESS = f"{HEAD_ADDRESS}:7600"


def crash_broker(head):
    kill(head.broker_pid())
    head("start")


class Host(Rmgr):
    """Commands on another machine. Its RM_HOME is its own; `work` is the head's, unless hidden."""

    def __init__(self, pool, name):
        super().__init__(pool.head.binary)
        self.pool, self.name = pool, name
        self.machine = pool.network.machine(name)
        self.work = pool.head.work
        self.worker = None

    def spawn(self, argv, env=None, cwd=None, identity=(), **options):
        enter = [*self.machine.enter, *identity, "env", "-C", cwd or self.work]
        return super().spawn([*enter, *argv], env, **options)

    def share_nothing(self):
        self.machine.hide(self.pool.head.home)
        self.machine.hide(self.work)
        return self

    def start(self, *options, token=None, address=ADDRESS, env=None):
        if token:
            (self.folder / "token").write_text(token)
            options += ("--token-file", self.folder / "token")
        with (self.folder / "worker.log").open("ab") as log:
            words = ["worker", "--join", address, *options]
            self.worker = self.popen(*words, stdout=log, stderr=log, cwd="/", env=env)
        return self

    def join(self, *options, token=None, state="online", **more):
        self.start(*options, token=token or self.pool.token, **more)

        def has_joined():
            assert self.worker.poll() is None, self.log()
            node = self.node()
            return node and node["pid"] == self.worker.pid and node["state"] == state

        wait_until(has_joined, f"{self.name} to be {state}")
        return self

    def stop(self, number=signal.SIGTERM):
        kill(self.worker.pid, number)
        self.worker.wait()

    def die(self):
        """As in a power cut: nothing of ours gets to say a word."""
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for pid in self.processes():
                kill(pid, number)
        self.worker.wait()

    def node(self):
        return next((n for n in self.pool.head.status()["workers"] if n["name"] == self.name), None)

    def becomes(self, state):
        wait_until(lambda: self.node()["state"] == state, f"{self.name} to be {state}")

    def socket(self):
        return self.home / "workers" / self.name / "socket"

    def ask(self, *words, **options):
        """A command for the pool, typed here."""
        return self(*words, env={"RM_HOME": None, "RM_URI": f"unix:{self.socket()}"}, **options)

    def log(self):
        log = self.folder / "worker.log"
        return log.read_text(errors="replace") if log.exists() else ""

    def close(self):
        print(f"{self.name}: {self.log()}", end="")
        if self.worker:
            self.stop()
        self.work = self.folder
        super().close()


class Pool(contextlib.ExitStack):
    """The head offers no CPUs unless told to, so that every job goes to a host."""

    host_kind = Host

    def __init__(self, network, head):
        super().__init__()
        self.network, self.head = network, head

    def start(self, rest="", cpus=0, lease="60s", pool="", grace="1s"):
        self.head.write_config(
            f'[resources]\ncpus = {cpus}\n[limits]\ngrace = "{grace}"\n'
            f'[pool]\nlisten = "{ADDRESS}"\nlease = "{lease}"\n{pool}\n{rest}\n'
        )
        self.token = self.head("token", "create").out
        return self.head

    def host(self, name, config="", cpus=2):
        """Not yet joined."""
        host = self.host_kind(self, name)
        self.callback(host.close)
        host.write_config(f'[resources]\ncpus = {cpus}\nmemory = "1G"\n{config}\n')
        return host

    def events(self, kind):
        return [event for event in self.head("events", "--json").json() if event["event"] == kind]

    def __exit__(self, *error):
        # While the workers are still there to end the jobs.
        self.head("stop", "--cancel", code=None, cwd="/")
        return super().__exit__(*error)


class LabHost(Host):
    """Its worker serves every user."""

    def __init__(self, pool, name):
        super().__init__(pool, name)
        self.work = self.folder
        for folder, mode in ((self.folder, 0o755), (self.home, 0o755), (self.reports, 0o1777)):
            folder.chmod(mode)

    def start(self, *options, **more):
        return super().start("--system", "--user", SERVICE, *options, **more)

    def identity_of(self, user):
        return ["setpriv", f"--reuid={user.name}", f"--regid={user.name}", "--init-groups"]

    def typed_by(self, user, *words, **options):
        options.update(identity=self.identity_of(user), cwd=user.work, env={"HOME": user.work})
        return self(*words, **options)


class LabPool(Pool):
    host_kind = LabHost

    def start(self, rest="", lease="60s"):
        rest = f'[pool]\nlisten = "{ADDRESS}"\nlease = "{lease}"\n{rest}'
        self.head.start(rest, resources="cpus = 0", limits='grace = "1s"')
        self.token = self.head("token", "create", "--trusted").out
        return self.head

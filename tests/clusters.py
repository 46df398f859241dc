"""Real clusters for pilots to be sent to. All of them live on the host `head` of a Network."""

import contextlib
import json
import os
import pwd
import subprocess
from pathlib import Path

from harness import REPOSITORY, Rmgr, kill, wait_until
from lab import system

PEERS = Path(os.environ.get("PEER_PREFIX", "/var/tmp/rmgr-peers"))
# HTCondor takes no job from root.
CONDOR_USER = "condor-peer"


class Submitter(Rmgr):
    """A broker with no CPUs of its own, and the sites that it borrows from."""

    def __init__(self, binary, user="root"):
        super().__init__(binary)
        self.account = pwd.getpwnam(user)
        self.pilot_files, self.pilot_tmp = self.folder / "pilots", self.folder / "tmp"
        self.pilot_tmp.mkdir()
        self.sites = {}
        system("chown", "-R", f"{user}:", self.folder)

    def spawn(self, argv, env=None, **options):
        identity = dict(user=self.account.pw_uid, group=self.account.pw_gid, extra_groups=[])
        return super().spawn(argv, env, **identity, **options)

    def site(self, name, **settings):
        """Adds a site, or changes one, in the config."""
        quick = dict(idle_timeout="1s", poll_interval="1s", retry_delay="100ms")
        own = dict(directory=str(self.pilot_files), before_pilot=self.pilot_variables())
        self.sites[name] = {**quick, **own, **self.sites.get(name, {}), **settings}
        self.configure()

    def pilot_variables(self):
        values = dict(TMPDIR=self.pilot_tmp, **{n: v for n, v in self.env.items() if "SAN_" in n})
        return "export " + " ".join(f"{name}={value}" for name, value in values.items())

    def configure(self, cpus=0, pool='listen = "127.0.0.1:0"', rest=""):
        text = f'[resources]\ncpus = {cpus}\n[limits]\ngrace = "1s"\n[pool]\nlease = "4s"\n{pool}\n'
        for name, settings in self.sites.items():
            text += f"[sites.{name}]\n"
            text += "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
        self.write_config(text + rest)

    def pilots(self, *states):
        every = self("pilot", "list", "--all", "--json").json()
        return [pilot for pilot in every if pilot["state"] in states or not states]

    def site_report(self, name):
        return next(s for s in self("pilot", "sites", "--json").json() if s["name"] == name)

    def until_tidy(self):
        """No pilot is left, nor a node, a token or a file of one."""
        wait_until(lambda: self("pilot", "list", "--json").json() == [], "the pilots to end")
        assert len(self.status()["workers"]) == 1 and self("token", "list", "--json").json() == []
        assert list(self.pilot_files.glob("*")) == []
        wait_until(lambda: not list(self.pilot_tmp.iterdir()), "the pilots' folders to go")


class Cluster:
    """`with Cluster(...)` starts it, and puts its commands on the submitter's PATH."""

    kind: str
    listing: list

    def __init__(self, submitter, **variables):
        self.submitter = submitter
        self.folder = submitter.folder.with_name(f"{self.kind}.{submitter.folder.name[5:]}")
        self.env = {"PATH": "/usr/bin:/bin", "PEER_PREFIX": str(PEERS), **variables}
        self.settings = {"kind": self.kind}

    def peer(self, verb):
        command = [REPOSITORY / "tests/peers" / self.kind, verb, self.folder]
        subprocess.run(command, env=self.env, check=True, stdin=subprocess.DEVNULL)

    def __enter__(self):
        try:
            self.peer("start")
        except BaseException:
            self.__exit__()
            raise
        self.introduce(self.submitter.env)
        return self

    def __exit__(self, *error):
        self.submitter("stop", "--cancel", code=None, cwd="/")
        self.peer("stop")
        system("rm", "-rf", self.folder)

    def jobs(self):
        return self.submitter.execute(self.listing).out.split()


class Slurm(Cluster):
    kind, listing, cancel = "slurm", ["squeue", "-h", "-o", "%i"], "scancel"
    bad_options, its_complaint = ["--partition=nowhere"], "Invalid partition"

    def introduce(self, env):
        env["SLURM_CONF"] = f"{self.folder}/slurm.conf"


class HTCondor(Cluster):
    kind, listing, cancel = "htcondor", ["condor_q", "-af", "ClusterId"], "condor_rm"
    bad_options, its_complaint = ["universe = nowhere"], "nowhere"

    def introduce(self, env):
        env["CONDOR_CONFIG"] = f"{self.folder}/condor_config"
        env["PATH"] += f":{PEERS}/htcondor/usr/bin"


class GridEngine(Cluster):
    kind, listing, cancel = "gridengine", ["qstat"], "qdel"
    bad_options, its_complaint = ["-q", "nowhere"], "unknown queue"

    def introduce(self, env):
        env.update(SGE_ROOT=self.folder, SGE_QMASTER_PORT=6444, SGE_EXECD_PORT=6445)
        env["PATH"] += f":{PEERS}/servers/usr/lib/gridengine"


class Ssh(Cluster):
    kind, cancel = "ssh", "kill"

    def peer(self, verb):
        if verb == "stop":
            if self.server:
                kill(self.server.pid)
                self.server.wait()
            return
        self.server = None
        self.folder.mkdir()
        Path("/run/sshd").mkdir(exist_ok=True)
        with contextlib.suppress(subprocess.CalledProcessError):
            system("/usr/sbin/useradd", "--system", "sshd")
        for key in ("host", "user"):
            system("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.folder / key)
        (self.folder / "known").write_text("* " + (self.folder / "host.pub").read_text())
        options = f"AuthorizedKeysFile={self.folder}/user.pub StrictModes=no PidFile=none"
        options += " ListenAddress=127.0.0.1:2222"
        self.server = subprocess.Popen(
            [PEERS / "servers/usr/sbin/sshd", "-D", "-f", "/dev/null", "-h", self.folder / "host"]
            + [f"-o{option}" for option in options.split()]
        )
        wait_until(lambda: subprocess.check_output(["ss", "-Htln", "sport = :2222"]), "sshd")

    def introduce(self, env):
        known = f"-oUserKnownHostsFile={self.folder}/known"
        options = ["-F", "/dev/null", "-p", "2222", "-i", f"{self.folder}/user", known]
        self.login = dict(login="127.0.0.1", login_options=options)
        self.login["program"] = str(self.submitter.binary)
        self.settings.update(self.login)

    def jobs(self):
        return [pid for pid, line in self.submitter.processes().items() if "role=pilot" in line]


class Central(Cluster):
    """Another broker of ours."""

    kind = "rmgr"
    bad_options, its_complaint = ["--queue", "nowhere"], "there is no queue"

    def peer(self, verb):
        if verb == "stop":
            self.broker.close()
            return
        self.broker = Rmgr(self.submitter.binary)
        self.broker.write_config("[resources]\ncpus = 2\n")
        self.broker("start")

    def introduce(self, env):
        self.settings["instance"] = str(self.broker.home)

    def jobs(self):
        return [job["id"] for job in self.broker("queue", "--json").json()]

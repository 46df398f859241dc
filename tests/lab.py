"""A shared instance with real Unix users, who exist only in a mount namespace of the test's own."""

import contextlib
import ctypes
import os
import pwd
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import Rmgr, kill, wait_until

NAMESPACES = {"net": 0x40000000, "uts": 0x4000000, "mnt": 0x20000}
SERVICE = "lab-service"
ADMINS = "lab-admins"
# What making a user, or `setup system`, writes to.
OVERLAID = ("/etc", "/usr/local", "/var/lib", "/var/log", "/var/mail")


def system(*argv):
    subprocess.run([str(word) for word in argv], check=True)


def libc(name, *arguments):
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments) != 0:
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")


@contextlib.contextmanager
def own_namespace(kind):
    cwd, root = os.getcwd(), os.open("/", os.O_PATH)
    with open(f"/proc/self/ns/{kind}") as original:
        libc("unshare", NAMESPACES[kind])
        try:
            yield
        finally:
            libc("setns", original.fileno(), NAMESPACES[kind])
            # Entering a mount namespace leaves a chroot.
            os.fchdir(root)
            os.chroot(".")
            os.close(root)
            os.chdir(cwd)


@contextlib.contextmanager
def scratch_machine(overlaid=OVERLAID):
    """Until it ends, no change to the accounts or the system's folders reaches the real machine."""
    with tempfile.TemporaryDirectory(dir="/tmp") as layers, own_namespace("mnt"):
        system("mount", "--make-rprivate", "/")
        for folder in (layers, "/run"):
            system("mount", "-t", "tmpfs", "-o", "mode=755", "scratch", folder)
        for number, folder in enumerate(filter(os.path.isdir, overlaid)):
            upper, work = Path(layers, f"upper{number}"), Path(layers, f"work{number}")
            upper.mkdir(mode=0o755)
            work.mkdir()
            options = f"lowerdir={folder},upperdir={upper},workdir={work}"
            system("mount", "-t", "overlay", "-o", options, "scratch", folder)
        yield


def add_accounts():
    system("/usr/sbin/groupadd", ADMINS)
    # Suites run side by side, and `usermod` refuses an id that any process of the machine has.
    first = 10_000 + os.getpid() % 1999 * 20
    service = ("--system", "--user-group", "--uid", first, "-K", f"SYS_UID_MAX={first}")
    system("/usr/sbin/useradd", *service, SERVICE)  # each later account gets the next id
    for name, groups in (("lab-owner", "users"), ("lab-other", ""), ("lab-admin", ADMINS)):
        system("/usr/sbin/useradd", "--user-group", "--groups", groups, name)


class User(Rmgr):
    """One person's commands on a lab's instance, run in a home that nobody else can read."""

    def __init__(self, lab, name):
        account = pwd.getpwnam(name)
        self.name, self.uid, self.gid = name, account.pw_uid, account.pw_gid
        self.binary, self.folder, self.home = lab.binary, lab.folder, lab.home
        self.work = self.user_home = lab.folder / name
        self.work.mkdir(mode=0o700)
        os.chown(self.work, self.uid, self.gid)
        self.env = {**lab.env, "HOME": str(self.work)}
        self._children = lab._children

    def spawn(self, argv, env=None, **options):
        groups = os.getgrouplist(self.name, self.gid)
        identity = dict(user=self.uid, group=self.gid, extra_groups=groups)
        return super().spawn(argv, env, **identity, **options)

    @contextlib.contextmanager
    def acting(self):
        """A socket that the test connects meanwhile is this user's."""
        groups = os.getgroups()
        os.setgroups([])
        os.setegid(self.gid)
        os.seteuid(self.uid)
        try:
            yield
        finally:
            os.seteuid(0)
            os.setegid(0)
            os.setgroups(groups)


class Lab(Rmgr):
    """Root's commands. `owner`, `other` and `admin` are three ordinary users."""

    def __init__(self, binary, at_home=True):
        super().__init__(binary)
        for folder, mode in ((self.folder, 0o755), (self.home, 0o755), (self.reports, 0o1777)):
            folder.chmod(mode)
        if not at_home:
            del self.env["RM_HOME"]
        self.owner, self.other, self.admin = (
            User(self, f"lab-{role}") for role in ("owner", "other", "admin")
        )
        self.tmp = self.folder / "tmp"
        self.tmp.mkdir()
        self.tmp.chmod(0o1777)
        self.foreground = None

    def configure(self, rest="", access="", limits="", resources='cpus = 2\nmemory = "1G"'):
        self.write_config(
            f'[access]\nadmin_group = "{ADMINS}"\n{access}\n[resources]\n{resources}\n'
            f'[limits]\ntmp_dir = "{self.tmp}"\n{limits}\n{rest}\n'
        )

    def launch(self, *options):
        with (self.folder / "broker.log").open("ab") as log:
            words = ["broker", "--system", "--user", SERVICE, *options]
            self.foreground = self.popen(*words, stdout=log, stderr=log, cwd="/")
        self._children.remove(self.foreground)
        return self.foreground

    def serve(self, *options):
        """Runs `broker --system`, and returns once it answers."""
        self.launch(*options)

        def answers():
            assert self.foreground.poll() is None, self.broker_log()
            return self("status", code=None).code == 0

        wait_until(answers, "the broker to answer")
        return self

    def start(self, rest="", **tables):
        self.configure(rest, **tables)
        return self.serve()

    def write_public_script(self, name, body):
        return Path(shutil.move(self.write_script(name, body), self.folder / name))

    def broker_log(self):
        logs = (self.folder / "broker.log", self.home / "state/broker.log")
        return "".join(log.read_text(errors="replace") for log in logs if log.is_file())

    def close(self):
        try:
            super().close()
        finally:
            if self.foreground and self.foreground.poll() is None:
                kill(self.foreground.pid)
                self.foreground.wait()

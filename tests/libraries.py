"""Installs rmgr and its libraries, and builds programs against them, as a user would."""

import shlex
import shutil
import subprocess
import sys

from harness import REPOSITORY

STRICT = ["-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror"]


class Installed:
    """A copy under `prefix`, moved there after it was installed elsewhere."""

    def __init__(self, binary, prefix):
        first = prefix.with_name("first")
        command = ["cmake", "--install", binary.parent, "--prefix", first]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        self.prefix = first.rename(prefix)
        self.lib = next(prefix.rglob("librmgr.so")).parent

    def use_in(self, rmgr):
        rmgr.binary = self.prefix / "bin/rmgr"
        rmgr.env |= {
            "PATH": f"{self.prefix}/bin:/usr/bin:/bin",
            "LD_LIBRARY_PATH": str(self.lib),
            "PKG_CONFIG_PATH": f"{self.lib}/pkgconfig",
            "CMAKE_PREFIX_PATH": str(self.prefix),
        }


def compile_with_pkg_config(rmgr, source, *options):
    flags = shlex.split(rmgr.execute(["pkg-config", "--cflags", "--libs", "rmgr"]).out)
    compiler = ["cc", "-std=c99"] if source.suffix == ".c" else ["c++", "-std=c++17"]
    program = rmgr.folder / source.stem
    rmgr.execute([*compiler, *STRICT, *options, source, "-o", program, *flags])
    return program


def pip_install(rmgr):
    """From a copy, because pip builds in the folder that it is given."""
    source = shutil.copytree(REPOSITORY / "bindings/python", rmgr.folder / "source")
    target = rmgr.folder / "site"
    offline = ["--no-index", "--no-build-isolation", "--disable-pip-version-check"]
    rmgr.execute([sys.executable, "-m", "pip", "install", *offline, "--target", target, source])
    shutil.rmtree(source)
    rmgr.env["PYTHONPATH"] = str(target)
    return target

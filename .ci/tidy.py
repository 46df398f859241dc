"""Runs clang-tidy on a build's sources: tidy.py BUILD_FOLDER [FILE...]

A pass is remembered outside the tree, under a hash of everything that could change it.
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rmgr-tidy"
# From version 22 it passes over system headers, in a third of the time.
# The compiler's own warnings are g++'s to judge.
TIDY = ["clang-tidy-22", "--quiet", "--extra-arg=-w"]


def fingerprint(entry: dict[str, str], settings: bytes) -> str:
    compiler = shlex.split(entry["command"])
    flags = compiler[: compiler.index("-o")]
    # With comments, for NOLINT, and with the definitions of macros.
    preprocess = [*flags, "-E", "-C", "-dD", entry["file"]]
    text = subprocess.check_output(preprocess, cwd=entry["directory"])
    everything = b"\0".join([settings, shlex.join(preprocess).encode(), text])
    return hashlib.sha256(everything.replace(bytes(ROOT), b"")).hexdigest()


def passes(entry: dict[str, str], build: str, settings: bytes) -> bool:
    mark = PASSED / fingerprint(entry, settings)
    if mark.exists():
        return True
    result = subprocess.run([*TIDY, "-p", build, entry["file"]], capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
        return False
    mark.touch()
    return True


def main(build: str, *only: str) -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output([TIDY[0], "--version"]).splitlines()[0]
    settings = version + shlex.join(TIDY).encode() + (ROOT / ".clang-tidy").read_bytes()
    entries = json.loads(Path(build, "compile_commands.json").read_text())
    if only:
        wanted = {Path(name).resolve() for name in only}
        entries = [entry for entry in entries if Path(entry["file"]).resolve() in wanted]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda entry: passes(entry, build, settings), entries))
    print(f"clang-tidy: {results.count(False)} of {len(results)} files have findings")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

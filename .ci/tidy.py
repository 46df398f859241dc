"""Runs clang-tidy, with the compile commands of the CMake preset `lint`.

Each pass is remembered outside the tree, under a hash of everything that could change the result.
"""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build-lint"
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rmgr-tidy"
# From version 22 it skips system headers, which makes it three times faster. The compiler's own
# warnings are left to g++.
TIDY = ["clang-tidy-22", "--quiet", "--extra-arg=-w", f"--config-file={ROOT}/.clang-tidy"]

Command = tuple[str, ...]
Unit = tuple[Path, Command]


def source_files() -> list[Unit]:
    subprocess.run(["cmake", "--preset", "lint"], cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
    units = []
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        units.append((Path(entry["file"]).resolve(), tuple(words[: words.index("-o")])))
    return [unit for unit in units if not unit[0].is_relative_to(BUILD)]


def joined_by_folder(files: list[Unit]) -> list[Unit]:
    """Joins each folder's files in one unit, which is linted in a third of the time.

    The order is the reverse of the unity build's. A missing include that the files before it hide
    in one order is then usually found in the other.
    """
    folders = defaultdict(list)
    for path, command in files:
        # Test files are compiled one by one, so their local names may clash.
        folders[path if path.is_relative_to(ROOT / "tests") else path.parent, command].append(path)
    units = []
    for (_, command), paths in folders.items():
        unit = paths[0]
        if len(paths) > 1:
            unit = BUILD / "folders" / unit.relative_to(ROOT)
            unit.parent.mkdir(parents=True, exist_ok=True)
            lines = [f'#include "{path}"  // NOLINT\n' for path in sorted(paths, reverse=True)]
            unit.write_text("".join(lines))
        units.append((unit, command))
    return units


def passes(unit: Unit, settings: bytes) -> bool:
    path, command = unit
    # Comments are kept for the sake of NOLINT, and so are the definitions of macros.
    text = subprocess.check_output([*command, "-E", "-C", "-dD", path])
    inputs = b"\0".join([settings, shlex.join(command).encode(), text])
    mark = PASSED / hashlib.sha256(inputs.replace(bytes(ROOT), b"")).hexdigest()
    if mark.exists():
        return True
    result = subprocess.run([*TIDY, path, "--", *command[1:]], capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
        return False
    mark.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=[ROOT], help="files or folders")
    parser.add_argument(
        "--each-file", action="store_true", help="lint each file alone, to find missing includes"
    )
    arguments = parser.parse_args()
    wanted = [path.resolve() for path in arguments.paths]
    units = [unit for unit in source_files() if any(map(unit[0].is_relative_to, wanted))]
    if not arguments.each_file:
        units = joined_by_folder(units)

    PASSED.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output([TIDY[0], "--version"]).splitlines()[0]
    settings = version + shlex.join(TIDY).encode() + (ROOT / ".clang-tidy").read_bytes()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda unit: passes(unit, settings), units))
    print(f"clang-tidy: {results.count(False)} of {len(results)} units have findings")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())

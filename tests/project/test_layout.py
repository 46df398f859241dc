"""The rules of docs/architecture.md that a compiler does not enforce."""

import re
import subprocess

import pytest
from harness import REPOSITORY

MAY_INCLUDE = {
    "core": {"core"},
    "store": {"core", "store"},
    "exec": {"core", "exec"},
    "cmd": {"core", "store", "exec", "cmd"},
}
TOP_LEVEL = {
    *MAY_INCLUDE,
    *"CMakeLists.txt CMakePresets.json README.md quickstart".split(),
    *"tests completions man docs bindings".split(),
}

INCLUDE = r'^\s*#\s*include\s*[<"]'
# POSIX and libraries other than {fmt} are known by their suffix.
FOREIGN_HEADER = r"^\s*#\s*include\s*<(?!fmt/)[^>]*\.h(pp)?>"
STANDARD_IO = INCLUDE + r"(cstdio|iostream|fstream|filesystem|ctime|csignal|thread|fmt/os\.h)>"
IO_CALL = r"\bfmt::v?print\b|\bstd::(getenv|system|random_device)\b"
CLOCK = r"\b\w*[cC]lock::now\b"
SQLITE = INCLUDE + r"sqlite|\bsqlite3_\w+"
SQL = r'"\s*(SELECT .*FROM|INSERT INTO|UPDATE \w+ SET|DELETE FROM|CREATE TABLE|PRAGMA \w)'

# What is sought, where it may not be, and a line that would break the rule.
FORBIDDEN = [
    (FOREIGN_HEADER, ["core"], "#include <nlohmann/json.hpp>"),
    (STANDARD_IO, ["core"], "#include <fstream>"),
    (IO_CALL, ["core"], 'fmt::print("x");'),
    (CLOCK, ["core"], "auto now = std::chrono::steady_clock::now();"),
    (SQLITE, ["core", "exec", "cmd"], "#include <sqlite3.h>"),
    (SQL, ["core", "exec", "cmd"], 'run("SELECT id FROM jobs");'),
]


def lines_matching(pattern, part):
    sources = sorted((REPOSITORY / part).rglob("*.[ch]pp"))
    assert sources
    return [
        f"{path.relative_to(REPOSITORY)}:{number}: {line}"
        for path in sources
        for number, line in enumerate(path.read_text().splitlines(), 1)
        if re.search(pattern, line)
    ]


@pytest.mark.parametrize("part", MAY_INCLUDE)
def test_includes_go_only_downward(part):
    allowed = "|".join(MAY_INCLUDE[part] | ({"embedded"} if part == "cmd" else set()))
    others = "|".join(MAY_INCLUDE.keys() - MAY_INCLUDE[part] | {"tests"})
    # Our headers are always named from the top, so that the name shows the direction.
    assert not lines_matching(rf'^\s*#\s*include\s*("(?!({allowed})/)|<({others})/|.*\.\./)', part)


@pytest.mark.parametrize("pattern, parts, example", FORBIDDEN, ids=[row[2] for row in FORBIDDEN])
def test_each_part_keeps_to_its_job(pattern, parts, example):
    assert re.search(pattern, example)
    assert not [line for part in parts for line in lines_matching(pattern, part)]


def test_the_launcher_stands_alone_and_is_as_short_as_the_manual_says():
    sources = (REPOSITORY / "exec/launcher").iterdir()
    lines = sum(len(path.read_text().splitlines()) for path in sources)
    assert lines <= 700
    assert f"{lines} lines" in (REPOSITORY / "docs/reference/security.md").read_text()
    foreign = r'^\s*#\s*include\s*("(?!exec/launcher/)|<(fmt|nlohmann|toml|sqlite|net|arpa))'
    assert not lines_matching(foreign, "exec/launcher")


def test_the_architecture_names_only_files_that_exist():
    page = (REPOSITORY / "docs/architecture.md").read_text()
    named = re.findall(r"`((?:core|store|exec|cmd)/[\w/.]*)`", page)
    assert len(named) > 20
    assert not [path for path in named if not (REPOSITORY / path).exists()]


def top_level_names():
    """Those that git tracks, so that a user's own files in a clone do no harm."""
    try:
        tracked = subprocess.check_output(["git", "ls-files"], cwd=REPOSITORY, text=True)
        return {path.split("/")[0] for path in tracked.splitlines()}
    except (OSError, subprocess.CalledProcessError):
        return {path.name for path in REPOSITORY.iterdir() if not path.name.startswith("build")}


def test_nothing_stray_stands_at_the_top():
    assert not {name for name in top_level_names() if not name.startswith(".")} - TOP_LEVEL

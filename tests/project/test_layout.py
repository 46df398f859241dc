"""The rules of docs/architecture.md that a compiler does not enforce."""

import re
import subprocess
from collections import defaultdict
from os.path import dirname

import pytest
from harness import REPOSITORY

CMAKE_LISTS = REPOSITORY / "CMakeLists.txt"
PARTS = ["core", "store", "exec", "cmd"]
TOP_LEVEL = {
    *PARTS,
    *"CMakeLists.txt CMakePresets.json README.md quickstart".split(),
    *"tests completions man docs bindings".split(),
}
# Each folder of core may include only those before it. CMakeLists.txt orders the layers above.
CORE_FOLDERS = """
    base shell job placeholders pool launch policy state schedule engine why sites config messages
    storage control
""".split()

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


def read_layers():
    """Maps each layer's folder to those of all the layers below it."""
    layers = {}
    for index, name in enumerate(CORE_FOLDERS):
        layers[f"core/{name}"] = {f"core/{earlier}" for earlier in CORE_FOLDERS[:index]}
    whole = {"core": set(layers)}
    calls = re.findall(r"^add_layer\(([\w/]+)[^)]*?USES ([^A-Z)]*)", CMAKE_LISTS.read_text(), re.M)
    for folder, used in calls:
        layers[folder] = set().union(*(whole[name] for name in used.split()))
        whole[folder] = {folder, *layers[folder]}
    return layers


def layer_of(path, layers):
    found = [layer for layer in layers if path.startswith(f"{layer}/")]
    assert found, f"{path} is in no layer; move it, or list its folder"
    return found[0]


def read_includes():
    """Returns each of our files with each of our headers that it includes."""
    return [
        (str(path.relative_to(REPOSITORY)), header)
        for part in PARTS
        for path in sorted((REPOSITORY / part).rglob("*.[ch]pp"))
        for header in re.findall(r'^\s*#\s*include\s*"(.*)"', path.read_text(), re.M)
        if not header.startswith("embedded/")
    ]


def upward_includes(includes):
    """Returns the includes of a layer that is not below their own. main.cpp is above all layers."""
    layers = read_layers()
    return [
        f"{source} includes {header}"
        for source, header in includes
        if source != "cmd/main.cpp"
        and layer_of(header, layers) not in {(own := layer_of(source, layers)), *layers[own]}
    ]


def folder_cycles(includes):
    """Returns each group of folders that reach each other. A subfolder is a folder of its own."""
    reached = defaultdict(set)
    for source, header in includes:
        reached[dirname(source)].add(dirname(header))
    for middle in reached:
        for targets in reached.values():
            if middle in targets:
                targets |= reached[middle]
    groups = {
        tuple(sorted(other for other in targets if folder in reached.get(other, ())))
        for folder, targets in reached.items()
    }
    return sorted(" ".join(group) for group in groups if len(group) > 1)


def test_includes_go_only_downward():
    assert upward_includes(read_includes()) == []


def test_no_folders_include_each_other():
    assert folder_cycles(read_includes()) == []


@pytest.mark.parametrize("lower, upper", [
    ("core/base", "core/job"), ("core/control", "store"), ("cmd/io", "cmd/api/config"),
    ("exec", "cmd/web"), ("cmd/broker", "cmd/cli"),
])
def test_an_upward_include_would_be_found(lower, upper):
    assert upward_includes([(f"{lower}/a.cpp", f"{upper}/b.hpp")])
    assert not upward_includes([(f"{upper}/a.cpp", f"{lower}/b.hpp")])


def test_an_include_between_layers_of_one_level_would_be_found():
    assert upward_includes([("cmd/broker/a.cpp", "cmd/node/b.hpp")])
    assert upward_includes([("cmd/node/a.cpp", "cmd/broker/b.hpp")])


def test_a_cycle_would_be_found():
    chain = [("a/x.cpp", "a/y.hpp"), ("a/x.cpp", "a/b/x.hpp"), ("a/b/x.cpp", "c/x.hpp")]
    assert folder_cycles(chain) == []
    assert folder_cycles([*chain, ("c/x.cpp", "a/x.hpp")]) == ["a a/b c"]


@pytest.mark.parametrize("part", PARTS)
def test_our_headers_are_named_from_the_top(part):
    """Otherwise the tests above could not tell the folder from the name."""
    ours = "|".join(PARTS)
    wrong = rf'{INCLUDE}(.*\.\./|({ours}|tests)/.*>|(?!({ours}|embedded)/)[^>]*")'
    assert not lines_matching(wrong, part)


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

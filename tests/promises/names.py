"""The public names of this version, in groups, as the product itself lists them."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from harness import REPOSITORY, Rmgr
from machine import HARDWARE
from protocol_client import Lines
from web_client import Web, resolved

FROZEN = Path(__file__).with_name("names.txt")
CONFIG = """
[resources]
cpus = 32
memory = "32G"
counted = { licence = 1 }
gpus = [{ id = "0", make = "amd", model = "MI250", memory = "64G", numa = 0, devices = [] }]
[pool]
listen = "127.0.0.1:0"
[queues.NAME]
[accounts.NAME]
[sites.NAME]
kind = "slurm"
delay = "1d"
"""
TRACE = "; MaxProcs: 1\n1 0 0 10 1 -1 -1 1 10 -1 1 1 1 1 1 1 -1 -1\n"
# In this order, with job 1 failed, 2 running, 3 waiting behind it and 4 a held array.
REPORTS = """
show 1 | queue | history | why 3 | why 4 | wait 1 | events | usage | uri | backup copy.db
submit --dry-run true | hold 3 | edit 3 --time 1h | retry 1 | cancel 4 | prune 4 | status | doctor
config | resource drain --cpus 31 | resource reserve --begin 1000d --time 1h | resource list
resource tree | token create | token list | pilot sites | simulate trace.swf --policy easy
"""
PYTHON_NAMES = """
import inspect, json, rmgr
names = {"python": rmgr.__all__}
for name in rmgr.__all__:
    value = getattr(rmgr, name)
    own = vars(value) if inspect.isclass(value) else {"__call__": value}
    for member in (m for m in own if m in ("__init__", "__call__") or not m.startswith("_")):
        if member == "__init__" and name in ("Events", "Future"):
            continue  # only the library makes these
        names.setdefault(f"python {name}", []).append(member)
        if inspect.isfunction(own[member]):
            names[f"python {name}.{member}"] = list(inspect.signature(own[member]).parameters)
print(json.dumps(names))
"""

Name = tuple[str, str]
Groups = Iterator[tuple[str, Iterable[str]]]


def offered(rmgr: Rmgr, *words: Any) -> list[str]:
    kind, *lines = rmgr("--role=complete", *words, "").out.splitlines() or [""]
    return [line.split("\t")[0] for line in lines if kind == "words" and line[0] != "-"]


def command_line(rmgr: Rmgr) -> Groups:
    """An option that takes a value ends in `=`."""
    commands = offered(rmgr)
    yield "commands", commands
    for command in commands:
        listing = rmgr("help", command).out.partition("\nOptions:\n")[2].partition("\nExamples:")[0]
        for letter, name, value in re.findall(r"^  (?:(-\w), |    )(--\S+)( \S)?", listing, re.M):
            spellings = [letter, name] if letter else [name]
            yield f"options {command}", [spelling + "=" * bool(value) for spelling in spellings]
            if value and command in ("submit", "queue", "simulate"):
                yield f"values {command} {name}", offered(rmgr, command, name)
        if command != "help":
            yield f"verbs {command}", offered(rmgr, command)


def config_keys(rmgr: Rmgr) -> Groups:
    """A key that is not set is printed in a comment."""
    for table in rmgr("config").out.split("\n[")[1:]:
        name, _, body = table.partition("\n")
        yield f"config {name.strip('[]')}", re.findall(r"^(?:# )?(\w+) ", body, re.MULTILINE)


def keys_in(value: Any, path: str) -> Groups:
    if isinstance(value, list):
        for item in value:
            yield from keys_in(item, path)
    elif isinstance(value, dict):
        yield path, value
        for key, member in value.items():
            yield from keys_in(member, path if key == "children" else f"{path} .{key}")


def json_keys(rmgr: Rmgr) -> Groups:
    rmgr.wait_for(rmgr.submit("false"))
    rmgr.wait_for(rmgr.submit("--use", "licence", "--time", "1h", "sleep", 600), "running")
    rmgr.submit("--use", "licence", "--site", "local", "true")
    rmgr.submit("--hold", "--array", "1-2", "true")
    (rmgr.work / "trace.swf").write_text(TRACE)
    for report in re.split(r" \| |\n", REPORTS.strip()):
        command, *rest = report.split()
        yield from keys_in(rmgr(command, "--json", *rest, code=None).json(), f"json ({report})")


def csv_columns(rmgr: Rmgr) -> Groups:
    for command in ("queue", "history", "usage"):
        yield f"csv {command}", rmgr(command, "--csv").out.splitlines()[0].split(",")


def variables(rmgr: Rmgr) -> Groups:
    job = rmgr.submit("--array=1", "--mem=1G", "--time=1h", "--send", "trace.swf", "env")
    rmgr.wait_for(job)
    ranks = rmgr("run", "--time=1h", "rmgr", "launch", "env").out
    for group, listing in (("job", rmgr.logs(job)), ("rank", ranks)):
        found = set(re.findall(r"^(RM_\w+)=", listing, re.MULTILINE))
        yield f"variables of a {group}", found - {"RM_DEFAULTS"}  # a note from rmgr to itself


def protocol(rmgr: Rmgr) -> Groups:
    """The hint of a refusal lists what would have been accepted."""
    needs: dict[str, dict[str, Any]] = {
        **dict.fromkeys(("show", "why"), {"id": 1}),
        **dict.fromkeys("wait cancel hold release pause resume retry".split(), {"ids": [1]}),
        "submit": {"cwd": "/", "jobs": [{"command": ["true"]}]},
        "signal": {"ids": [1], "signal": 1},
        "edit": {"ids": [1], "set": {"time": "1h"}},
        "end": {"request": 1},
    }
    with Lines(rmgr) as call:
        ops = call.error("?" * 20)["hint"].removeprefix("use ").split(", ")
        yield "ops", ops
        for op in ops:
            hint = call.error(op, **needs.get(op, {}), **{"?" * 20: 1})["hint"]
            yield f"op {op}", hint.partition("its keys are ")[2].replace(",", "").split()


def rest(rmgr: Rmgr) -> Groups:
    web = Web(rmgr)
    document = web.get("/v1/openapi.json").json()
    yield "route {op}", document["components"]["parameters"]["op"]["schema"]["enum"]
    for path, methods in document["paths"].items():
        for method in methods.keys() - {"parameters"}:
            yield f"route {path}", [method.upper()]
            parameters = methods.get("parameters", []) + methods[method].get("parameters", [])
            yield f"route {path} {method.upper()}", [resolved(each)["name"] for each in parameters]
    yield "metrics", re.findall(r"^# TYPE (\w+)", web.get("/metrics").body.decode(), re.MULTILINE)


def libraries(rmgr: Rmgr, library: Path) -> Groups:
    symbols = rmgr.execute(["nm", "--dynamic", "--defined-only", "--just-symbols", library])
    yield "c " + library.name, symbols.out.replace("@@", "@").split()
    env = {"PYTHONPATH": REPOSITORY / "bindings/python"}
    yield from rmgr.execute([sys.executable, "-B", "-c", PYTHON_NAMES], env=env).json().items()


def present_names(rmgr: Rmgr, built_binary: Path) -> set[Name]:
    """Takes a new instance."""
    rmgr.env["HWLOC_SYNTHETIC"] = HARDWARE
    rmgr.write_config(CONFIG)
    kinds = (command_line, config_keys, json_keys, csv_columns, variables, protocol, rest)
    sources = [kind(rmgr) for kind in kinds]
    sources.append(libraries(rmgr, built_binary.with_name("librmgr.so.1")))
    return {(group, name) for source in sources for group, names in source for name in names}


def frozen_names() -> set[Name]:
    lines = (line.rpartition(": ") for line in FROZEN.read_text().splitlines())
    return {(group, name) for group, _, names in lines for name in names.split()}


def freeze(names: set[Name]) -> None:
    groups = defaultdict(list)
    for group, name in sorted(names):
        groups[group].append(name)
    FROZEN.write_text("".join(f"{group}: {' '.join(each)}\n" for group, each in groups.items()))

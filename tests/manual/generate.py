"""Writes the parts of the reference that the code already defines.

  commands.md      The help of every command.
  routes.md        The routes in cmd/web/openapi.json.
  config-keys.md   Every config key, with its default and a link to the section that describes it.
  other pages      The second cell of each row "| `table.key` | DEFAULT | MEANING |".

It runs build/rmgr, or the executable that RMGR_BINARY names.
"""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[2]
REFERENCE = REPOSITORY / "docs/reference"
COMMAND = "python3 tests/manual/generate.py"
GENERATED = ("commands.md", "config-keys.md", "routes.md")
NOTICE = f"<!-- This page is generated. To update it, run: {COMMAND} -->\n"
# `rmgr config` prints a table of these kinds only if the config has one.
ONE_OF_EACH = """
[[resources.gpus]]
id = "0"
make = "amd"
[queues.NAME]
[accounts.NAME]
[sites.NAME]
kind = "slurm"
"""
REQUIRED = ("resources.gpus.id", "resources.gpus.make", "sites.NAME.kind")
KEY_ROW = re.compile(r"^\| `(\w+(?:\.\w+)+)` \|[^|\n]*\|(?= )", re.M)


def output_of(binary: Path, *words: str, config: str = "") -> str:
    with tempfile.TemporaryDirectory() as home:
        Path(home, "config.toml").write_text(config)
        return subprocess.check_output([binary, *words], env={"RM_HOME": home}, text=True)


def anchor(heading: str) -> str:
    """Returns the anchor that GitHub gives to a heading."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |\n" for cells in (header, *rows)]
    return lines[0] + "|---" * len(header) + "|\n" + "".join(lines[1:])


def commands_page(binary: Path) -> str:
    _, *lines = output_of(binary, "--role=complete", "").splitlines()
    summaries = dict(line.split("\t") for line in lines)
    rows = [[f"[`{name}`](#{name})", summary] for name, summary in summaries.items()]
    text = "# Commands\n\nThis page shows what `rmgr help COMMAND` prints for each command.\n\n"
    text += table(["Command", "Purpose"], rows)
    for name in summaries:
        text += f"\n## {name}\n\n```text\n{output_of(binary, 'help', name)}```\n"
    return text


def routes_page() -> str:
    document = json.loads((REPOSITORY / "cmd/web/openapi.json").read_text())

    def resolved(parameter: Any) -> Any:
        name = parameter.get("$ref", "").rpartition("/")[2]
        return document["components"]["parameters"].get(name, parameter)

    rows = []
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            parameters = map(resolved, operation.get("parameters", []))
            query = [f"`{each['name']}`" for each in parameters if each["in"] == "query"]
            route, name = f"`{method.upper()} {path}`", f"`{operation['operationId']}`"
            rows.append([route, name, operation["summary"], ", ".join(query)])
    text = "# HTTP routes\n\n`rmgr web` serves these routes. [The HTTP API](web.md#routes) "
    text += "explains how to use them.\n\n"
    return text + table(["Route", "Operation", "Purpose", "Query parameters"], rows)


def config_defaults(binary: Path) -> dict[str, str]:
    """Maps each key to the text of its cell. `rmgr config` prints an unset key as a comment."""
    printed = output_of(binary, "config", config=ONE_OF_EACH)
    defaults = {}
    for name, body in re.findall(r"^\[+([\w.]+)\]+\n((?:.+\n)+)", printed, re.M):
        for key, value in re.findall(r"^(?:# )?(\w+) (?:= (.*))?", body, re.M):
            defaults[f"{name}.{key}"] = f"`{value}`" if value else "Not set"
    return defaults | dict.fromkeys(REQUIRED, "Required")


def config_page(defaults: dict[str, str], pages: dict[str, str]) -> str:
    places = []
    for name, page in pages.items():
        title = page.partition("\n")[0].removeprefix("# ")
        for section in re.split(r"^##+ ", page, flags=re.M)[1:]:
            heading = section.partition("\n")[0]
            link = f"[{title}: {heading}]({name}#{anchor(heading)})"
            places += [(key, link) for key in KEY_ROW.findall(section)]
    described = [key for key, _ in places]
    if wrong := {k for k in (*defaults, *described) if described.count(k) != (k in defaults)}:
        raise ValueError(f"each config key needs exactly one row in {REFERENCE}: {sorted(wrong)}")
    links = dict(places)
    text = (
        "# Config keys\n\n"
        "This page lists every key of [the config file](config.md#the-config-file), with its\n"
        "default on a personal instance. `limits.grace` means the key `grace` in the table\n"
        "`[limits]`. NAME stands for a name that you choose.\n\n"
    )
    rows = [[f"`{key}`", default, links[key]] for key, default in defaults.items()]
    return text + table(["Key", "Default", "Described in"], rows)


def current_pages(binary: Path) -> dict[str, str]:
    """Maps the name of each page of the reference to the text that it should have."""
    defaults = config_defaults(binary)
    paths = [path for path in sorted(REFERENCE.glob("*.md")) if path.name not in GENERATED]
    pages = {path.name: path.read_text() for path in paths}
    texts = (commands_page(binary), config_page(defaults, pages), routes_page())
    for name, page in pages.items():
        pages[name] = KEY_ROW.sub(lambda row: f"| `{row[1]}` | {defaults[row[1]]} |", page)
    return pages | {name: NOTICE + text for name, text in zip(GENERATED, texts)}


if __name__ == "__main__":
    executable = Path(os.environ.get("RMGR_BINARY", REPOSITORY / "build/rmgr")).absolute()
    for file_name, content in current_pages(executable).items():
        (REFERENCE / file_name).write_text(content)

"""Reads the manual: its pages, and the examples in them.

The language of a fenced block says how it is tested:

  console   Each line after a prompt (`$ `, or `NAME$ ` for another user or machine) is run, and
            must print the lines below it. It must succeed, unless its comment says `exits N`.
  sh        The block is run, and every command in it must succeed.
  toml      It must pass `rmgr config check`.

Of shown output, `…` stands for any text, or alone on a line for any lines. session.py says what
else may vary, and stages.py what each page finds in place.

A comment on the line above a block changes that, and any other kind of block needs one:

  <!-- test: save as NAME -->          It is a file that later examples use.
  <!-- test: add to the config -->     It is in force for the rest of the page.
  <!-- test: not run: REASON -->       Only its commands and options are checked.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from harness import REPOSITORY

BLOCK = re.compile(r"(?:^<!-- test: ([^\n]*) -->\n)?^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)
# A command, the lines that continue it, and what it prints.
EXCHANGE = re.compile(r"^(\w*)\$ (.*\n(?:> .*\n)*)((?:(?!\w*\$ ).*\n)*)", re.M)


@dataclass
class Step:
    place: str
    prompt: str
    command: str
    shown: str | None  # None: anything will do

    @property
    def code(self):
        stated = re.search(r"#.*\bexits (\d+)", self.command)
        return int(stated[1]) if stated else 0


@dataclass
class Block:
    place: str
    language: str
    text: str
    mark: str

    @property
    def is_run(self):
        return self.language in ("sh", "console") and not self.mark

    def lines(self):
        return [re.sub(r"^\w*\$ ", "", line) for line in self.text.splitlines()]

    def marked(self, start):
        """What follows `start` in its mark."""
        return self.mark.removeprefix(start) if self.mark.startswith(start) else None

    def steps(self):
        if self.language == "sh":
            return [Step(self.place, "", f"(set -e\n{self.text})", None)]
        assert EXCHANGE.match(self.text), f"{self.place} does not start with a prompt"
        return [
            Step(self.place, prompt, command.replace("\n> ", "\n"), shown)
            for prompt, command, shown in EXCHANGE.findall(self.text)
        ]


@dataclass
class Page:
    path: Path

    @property
    def name(self):
        return self.path.stem

    @property
    def file(self):
        """Its path in the repository. The guide and the reference may use the same name."""
        return str(self.path.relative_to(REPOSITORY))

    @property
    def text(self):
        return self.path.read_text()

    @property
    def prose(self):
        return BLOCK.sub("", self.text)

    def blocks(self):
        text = self.text
        for found in BLOCK.finditer(text):
            line = text.count("\n", 0, found.start(3))
            yield Block(f"{self.file}:{line}", found[2], found[3], found[1] or "")

    def spans(self):
        """The code within its sentences and tables."""
        return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", self.prose)]


def name_of(page):
    return page.file.removeprefix("docs/").removesuffix(".md")


PAGES = [Page(REPOSITORY / "README.md"), *map(Page, sorted(REPOSITORY.glob("docs/**/*.md")))]
# The blocks of these pages are diagrams, help texts, or the commands that build and run the tests.
NO_EXAMPLES = ("architecture", "development", "performance", "commands")
FOR_USERS = [page for page in PAGES if page.name not in NO_EXAMPLES]

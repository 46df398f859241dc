"""The manual's examples do what it shows. pages.py says how to write one."""

import contextlib
import re

import pytest
from harness import REPOSITORY
from pages import FOR_USERS, name_of
from session import Session, agrees
from stages import stage_for

# Programs and their output, which the tests of those interfaces take from the pages.
RUN_ELSEWHERE = {
    "protocol": ("tests/api/test_protocol.py", ("python", "jsonl")),
    "libraries": ("tests/api/libraries/test_libraries_manual.py", ("python", "c", "cpp", "text")),
}


def is_tested(page, block):
    test, languages = RUN_ELSEWHERE.get(page.name, (None, ()))
    if block.language in languages:
        return page.file in (REPOSITORY / test).read_text()
    if reason := block.marked("not run: "):
        return all((REPOSITORY / path).exists() for path in re.findall(r"tests/[\w/.-]*\w", reason))
    if block.language == "toml":
        return block.mark in ("", "add to the config")
    return block.is_run or block.marked("save as ")


def test_every_example_is_tested_or_says_why_not():
    blocks = [(page, block) for page in FOR_USERS for block in page.blocks()]
    assert 2 * len(blocks) == sum(page.text.count("```") for page in FOR_USERS)
    assert not [block.place for page, block in blocks if not is_tested(page, block)]


@pytest.mark.parametrize(
    "page", [page for page in FOR_USERS if any(b.is_run for b in page.blocks())], ids=name_of
)
def test_the_page_can_be_followed_from_top_to_bottom(page, request):
    with stage_for(page, request) as stage, contextlib.closing(Session(stage)) as session:
        for block in page.blocks():
            if name := block.marked("save as "):
                (stage.rmgr.work / name).write_text(block.text)
                (stage.rmgr.work / name).chmod(0o755)
            elif block.mark == "add to the config":
                stage.add_to_config(block.text)
            elif block.is_run:
                for step in block.steps():
                    session.play(step)


def test_every_config_is_valid(rmgr):
    configs = [block for page in FOR_USERS for block in page.blocks() if block.language == "toml"]
    assert configs
    for block in configs:
        rmgr.write_config(block.text)
        checked = rmgr("config", "check", code=None)
        assert checked.code == 0, f"{block.place}: {checked.err}"


@pytest.mark.parametrize(
    "shown, printed, same",
    [
        ("1  running  67ms/2h\n", "1 running 1m3s/2h\n", True),
        ("1  running  67ms/2h\n", "1 running 67ms/3h\n", False),
        ("1  running  67ms/2h\n", "1 pending 67ms/2h\n", False),
        ("a\n…\nd\n", "a\nb\nc\nd\n", True),
        ("a …\nd\n", "a b\nc\nd\n", False),
        ("a\n", "a\nb\n", False),
        ("", "a warning\n", False),
    ],
)
def test_only_what_varies_is_passed_over(shown, printed, same):
    assert agrees(shown, printed) == same

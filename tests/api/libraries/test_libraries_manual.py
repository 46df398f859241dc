"""Each program in docs/reference/libraries.md prints the text that follows it."""

import re
import sys

import pytest
from harness import REPOSITORY
from libraries import compile_with_pkg_config

MANUAL = (REPOSITORY / "docs/reference/libraries.md").read_text()
EXAMPLES = re.findall(r"```(python|c|cpp)\n(.*?)```\s*```text\n(.*?)```", MANUAL, re.DOTALL)


def test_no_example_or_function_is_left_out():
    assert len(EXAMPLES) == len(re.findall(r"```(python|c|cpp)\n", MANUAL)) > 0
    exported = re.findall(r"rmgr_\w+", (REPOSITORY / "bindings/c/rmgr.map").read_text())
    assert not [name for name in exported if f"`{name}`" not in MANUAL]


@pytest.mark.parametrize("language, code, output", EXAMPLES, ids=[row[0] for row in EXAMPLES])
def test_the_example_prints_what_is_shown(rmgr, installed, language, code, output):
    source = rmgr.work / f"example.{language}"
    source.write_text(code)
    if language == "python":
        command = [sys.executable, source]
    else:
        command = [compile_with_pkg_config(rmgr, source)]
    env = {"PYTHONPATH": REPOSITORY / "bindings/python", "PYTHONDONTWRITEBYTECODE": 1}
    assert rmgr.execute(command, env=env).out == output

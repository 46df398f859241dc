"""Later versions may add public names, but take none away."""

from pathlib import Path

from harness import PATIENCE
from names import frozen_names, present_names


def test_every_name_that_was_released_is_still_there(rmgr, built_binary):
    assert sorted(frozen_names() - present_names(rmgr, built_binary)) == []


def test_a_script_written_for_the_first_release_still_works(rmgr):
    script = Path(__file__).with_name("script.sh").read_text()
    assert rmgr.execute(["bash", "-c", script], timeout=5 * PATIENCE).out == "done\n"

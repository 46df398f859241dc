"""Presses Tab in the real shells."""

import os

import pytest
from harness import REPOSITORY
from shells import INIT, SHELLS, terminal

# Read now: the ordinary user may not be able to reach the repository.
SCRIPTS = {shell: (REPOSITORY / f"completions/rmgr.{shell}").read_text() for shell in SHELLS}
BASH_COMPLETION = "source /usr/share/bash-completion/bash_completion"

LINES = {
    "subm": "submit",
    "--instance personal histo": "--instance personal history",
    "help subm": "help submit",
    "submit --dry": "submit --dry-run",
    "submit -c 2 --mem=1G --dry": "submit -c 2 --mem=1G --dry-run",
    "submit -o sampl": "submit -o samples.txt",
    "submit --output=sampl": "submit --output=samples.txt",
    "submit -C resu": "submit -C results/",
    "submit --mem sampl": "submit --mem sampl",
    "submit -c 2 sha512s": "submit -c 2 sha512sum",
    "submit --name=x cat sampl": "submit --name=x cat samples.txt",
    "submit cat --dry": "submit cat --dry",
    "history --state succ": "history --state succeeded",
    "history --state=succ": "history --state=succeeded",
    "help placeh": "help placeholders",
    "resource undr": "resource undrain",
    "resource drain --rea": "resource drain --reason",
    "resource list --reaso": "resource list --reaso",
    "config set offer.on_ma": "config set offer.on_mains",
    "config unset queues.default.max_ti": "config unset queues.default.max_time",
    "shell-init fi": "shell-init fish",
}


@pytest.fixture(autouse=True)
def files(rmgr):
    for name in ("samples.txt", "notes.txt"):
        (rmgr.work / name).touch()
    (rmgr.work / "results").mkdir()


def install(rmgr, shell):
    """Puts the script where the shell loads it on demand, and returns the start-up lines."""
    name, start_up = {
        "bash": (".local/share/bash-completion/completions/rmgr", BASH_COMPLETION),
        "zsh": ("functions/_rmgr", "fpath+=~/functions; autoload compinit; compinit -u"),
        "fish": (".config/fish/completions/rmgr.fish", ""),
    }[shell]
    path = rmgr.user_home / name
    path.parent.mkdir(parents=True)
    path.write_text(SCRIPTS[shell])
    return start_up


def check(session, program, lines):
    results = {start: session.completed(f"{program} {start}") for start in lines}
    assert {start: line.split(" ", 1)[1].rstrip("/") for start, line in results.items()} == {
        start: line.rstrip("/") for start, line in lines.items()
    }


@pytest.mark.parametrize("shell", SHELLS)
class TestCompletion:
    def test_installed_script(self, rmgr, shell):
        with terminal(rmgr, shell, install(rmgr, shell)) as session:
            check(session, "rmgr", LINES)

    @pytest.mark.parametrize("alias", ["", "alias rm='rm -i'", "alias rm='/bin/rm -i'"])
    def test_rm_offers_both_subcommands_and_files(self, rmgr, shell, alias):
        ours = {start: line for start, line in LINES.items() if not start.startswith("-")}
        files = {
            "sampl": "samples.txt",
            "-v sampl": "-v samples.txt",
            "notes.txt sampl": "notes.txt samples.txt",
            "-v subm": "-v subm",
        }
        with terminal(rmgr, shell, alias, INIT) as session:
            check(session, "rm", {**ours, **files})
            check(session, "rmgr", {"subm": "submit"})

    def test_job_ids_are_offered_but_no_broker_is_started_for_them(self, rmgr, new_rmgr, shell):
        with terminal(rmgr, shell, INIT) as session:
            assert session.completed("rmgr show ") == "rmgr show"
            assert not os.listdir(rmgr.home)

            rmgr.wait_for(rmgr.submit("--name", "a:b\t$(x)", "true"))
            assert session.completed("rmgr show ") == "rmgr show 1"
            rmgr.submit("--hold", "true")
            assert session.completed("rmgr cancel ") == "rmgr cancel 2"

            other = new_rmgr()
            other.submit("--hold", "true")
            assert session.completed(f"rmgr --instance {other.home} cancel ").endswith("cancel 1")

    def test_job_names_are_offered_unless_a_shell_would_read_them_as_code(self, rmgr, shell):
        rmgr.wait_for(rmgr.submit("--name", "align-old", "true"))
        for name in ("align-new", "align-new", "other$(x)"):
            rmgr.submit("--hold", "--name", name, "true")
        lines = {
            "cancel --name al": "cancel --name align-new",
            "logs --name=align-o": "logs --name=align-old",
            "cancel --name oth": "cancel --name oth",
        }
        with terminal(rmgr, shell, INIT) as session:
            check(session, "rmgr", lines)

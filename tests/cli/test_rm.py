"""Standing in for the system's rm, on real files in the test's own folder."""

import os
import shutil

import pytest
from shells import INIT, SHELLS, run_line, terminal

FILES = {"job.sh", "a", "b", "-f", "queue", "log", "empty", "dangling", "to-log"}


@pytest.fixture(autouse=True)
def files(rmgr):
    rmgr.write_script("job.sh", "echo ran")
    for name in ("a", "b", "-f", "queue"):
        (rmgr.work / name).touch()
    for name in ("log", "empty"):
        (rmgr.work / name).mkdir()
    (rmgr.work / "log/inside").touch()
    (rmgr.work / "dangling").symlink_to("nowhere")
    (rmgr.work / "to-log").symlink_to("log")


def deleted(rmgr):
    return FILES - set(os.listdir(rmgr.work))


def put_on_path(rmgr):
    (rmgr.folder / "bin/rm").symlink_to(rmgr.binary)


@pytest.fixture(params=[*SHELLS, "path"])
def typed(request, rmgr):
    """Runs a line wherever rmgr stands in for rm."""
    if request.param != "path":
        return lambda line, **options: run_line(rmgr, request.param, line, **options)
    put_on_path(rmgr)
    return lambda line, **options: rmgr.execute(["sh", "-c", line], **options)


def test_a_subcommand_that_is_no_path_is_ours(rmgr, typed):
    job = int(typed("rm submit ./job.sh").out)
    assert rmgr.wait_for(job)["state"] == "succeeded"
    assert not deleted(rmgr)


def test_an_instance_may_come_before_the_subcommand(rmgr, typed):
    for job, option in enumerate([f"--instance={rmgr.home}", f"--instance {rmgr.home}"], 1):
        line = f"rm {option} submit --hold ./job.sh"
        assert typed(line, env={"RM_HOME": rmgr.user_home}).out == f"{job}\n"
        assert rmgr.show(job)["state"] == "held"


def test_a_jobs_exit_code_is_never_taken_for_leave_to_delete(rmgr, typed):
    typed("rm run sh -c 'exit 11' a", code=11)
    assert not deleted(rmgr)


def test_later_versions_subcommands_are_ours_already(rmgr, typed):
    for name in ("salloc", "qalter", "qrsh"):
        assert f"no '{name}' command" in typed(f"rm {name} job.sh -f", code=2).err
    assert not deleted(rmgr)


# What follows `rm`, and what the refusal offers to follow `rmgr`.
UNCLEAR = {
    "queue": "queue",
    "queue a": "queue a",
    "queue -f": "queue -f",
    "-v submit job.sh": "submit job.sh",
    "-rf submit job.sh": "submit job.sh",
    "-f sbatch job.sh": "sbatch job.sh",
    "-- submit job.sh": "submit job.sh",
    "-v status": "status",
    "sumbit job.sh": "submit job.sh",
    "sumbit -- -f job.sh": "submit -- -f job.sh",
    "-f -i sumbit job.sh": "submit job.sh",
    "-fI sumbit job.sh": "submit job.sh",
    "--force --inter=once sumbit job.sh": "submit job.sh",
    "-r sumbit job.sh": "submit job.sh",
    "sumbit make -f job.sh": "submit make -f job.sh",
    "sbtach job.sh -f": "",
    "--instance=x queue": "--instance=x queue",
    "--instance x queue": "--instance x queue",
    "--instance x sumbit job.sh": "--instance x submit job.sh",
    "log job.sh": "logs job.sh",
    "-f log job.sh": "logs job.sh",
    "to-log/ job.sh": "",
    "- job.sh": "",
    "'' job.sh": "",
}


def test_what_could_be_either_is_refused_showing_both(rmgr, typed):
    for words, ours in UNCLEAR.items():
        refusal = typed(f"rm {words}", code=1)
        assert f" rmgr {ours}" in refusal.err and f"command rm {words}" in refusal.err
        assert (refusal.out, deleted(rmgr)) == ("", set()), words
    assert not os.listdir(rmgr.home), "a broker was started"


def test_a_glob_that_starts_with_a_subcommand_is_refused(rmgr, typed):
    assert "both an rmgr command and a path" in typed("rm q* a", code=1).err
    assert not deleted(rmgr)


def test_a_dangling_link_named_like_a_subcommand_is_a_path(rmgr, typed):
    (rmgr.work / "submit").symlink_to("nowhere")
    assert "both an rmgr command and a path" in typed("rm submit job.sh", code=1).err


def test_options_after_an_operand_are_operands_for_a_posix_rm(rmgr, typed):
    assert "nothing was" in typed("POSIXLY_CORRECT= rm sumbit a -f", code=1).err
    assert not deleted(rmgr)


DELETIONS = [
    ("a", {"a"}, 0),
    ("a b", {"a", "b"}, 0),
    ("a queue", {"a", "queue"}, 0),
    ("./queue", {"queue"}, 0),
    ("-v queue a", {"queue", "a"}, 0),
    ("-- -f a", {"-f", "a"}, 0),
    ("dangling a", {"dangling", "a"}, 0),
    ("to-log a", {"to-log", "a"}, 0),
    ("-f missing a", {"a"}, 0),
    ("missing a -f", {"a"}, 0),
    ("-f sumbit a", {"a"}, 0),
    ("-if missing a", {"a"}, 0),
    ("--fo --interactive=never missing a", {"a"}, 0),
    ("-vR log a", {"log", "a"}, 0),
    ("log a --rec", {"log", "a"}, 0),
    ("-d empty a", {"empty", "a"}, 0),
    ("--dir empty a", {"empty", "a"}, 0),
    ("a missing", {"a"}, 1),
    ("missing", set(), 1),
    ("log", set(), 1),
    ("--bogus a", set(), 1),
    ("--role=broker a", set(), 1),
    ("", set(), 1),
]


@pytest.mark.parametrize("words, gone, code", DELETIONS, ids=[row[0] for row in DELETIONS])
def test_all_else_is_for_the_systems_rm(rmgr, typed, words, gone, code):
    assert "rmgr" not in typed(f"rm {words}", code=code).err
    assert deleted(rmgr) == gone


def test_arguments_reach_the_systems_rm_untouched(rmgr, typed):
    rmgr.write_script("other/rm", "printf '[%s]' \"$@\"; exit 7")
    path = f"{rmgr.folder}/bin:{rmgr.work}/other:/usr/bin:/bin"
    result = typed("rm a '' 'b c' '*' '$HOME' -- --help", env={"PATH": path}, code=7)
    assert result.out == "[a][][b c][*][$HOME][--][--help]"


@pytest.mark.parametrize("name", ["rm", "rmgr"])
def test_called_by_a_path_it_never_deletes(rmgr, name):
    for words in (["a"], ["-f", "a"], ["--", "a"], ["a", "b"]):
        rmgr.execute([rmgr.binary.with_name(name), *words], code=2)
        rmgr.execute(["rmgr", *words], code=2)
    rmgr.execute([rmgr.binary.with_name(name), "queue"])
    assert not deleted(rmgr)


def test_copies_on_path_do_not_hand_over_to_each_other(rmgr):
    put_on_path(rmgr)
    shutil.copy(rmgr.binary, rmgr.user_home / "rm")
    rmgr.execute(["rm", "a"], env={"PATH": f"{rmgr.folder}/bin:{rmgr.user_home}:" * 2 + "/usr/bin"})
    rmgr.execute(["rm", "b"], env={"PATH": f"{rmgr.folder}/bin"})
    assert deleted(rmgr) == {"a", "b"}


@pytest.mark.parametrize("shell", SHELLS)
class TestShellInit:
    @pytest.mark.parametrize("order", ["before", "after", "between"])
    @pytest.mark.parametrize("alias", ["rm -i", "/bin/rm -i", "command rm -i"])
    def test_an_alias_keeps_working(self, rmgr, shell, alias, order):
        define = f"alias rm='{alias}'"
        start_up = {"before": [define, INIT], "after": [INIT, define]}.get(order)
        with terminal(rmgr, shell, *start_up or [INIT, define, INIT, INIT]) as session:
            session.enter("rm submit ./job.sh >id")
            session.enter("echo y | rm -i submit job.sh 2>refusal")
            session.enter("echo n | rm a")
            session.enter("echo y | rm b")
        assert rmgr.show(int((rmgr.work / "id").read_text()))["command"] == ["./job.sh"]
        assert "command rm -i -i submit job.sh" in (rmgr.work / "refusal").read_text()
        assert deleted(rmgr) == {"b"}

    def test_an_aliass_options_count_as_they_would_for_rm(self, rmgr, shell):
        run_line(rmgr, shell, "rm log a", start_up=["alias rm='rm -r'", INIT])
        assert deleted(rmgr) == {"log", "a"}

    @pytest.mark.parametrize("options", ["-f", "-rf"])
    def test_an_aliass_force_does_not_cover_a_slip(self, rmgr, shell, options):
        (rmgr.work / "log").rename(rmgr.work / "elsewhere")
        line = "rm sumbit job.sh; rm log job.sh; rm run.log a; rm -f sumbit b"
        result = run_line(rmgr, shell, line, start_up=[f"alias rm='rm {options}'", INIT])
        assert "rmgr submit job.sh" in result.err and "rmgr logs job.sh" in result.err
        assert deleted(rmgr) == {"log", "a", "b"}

    def test_a_function_that_moves_to_a_bin_still_does(self, rmgr, shell):
        define = "function rm; mv $argv log; end" if shell == "fish" else 'rm() { mv "$@" log; }'
        run_line(rmgr, shell, "rm a && rm help", start_up=[define, INIT, INIT])
        assert (rmgr.work / "log/a").exists()

    def test_command_rm_deletes_what_was_refused(self, rmgr, shell):
        run_line(rmgr, shell, "command rm queue a")
        assert deleted(rmgr) == {"queue", "a"}

    def test_nothing_is_deleted_once_rmgr_is_gone(self, rmgr, shell):
        copy = rmgr.user_home / "it's \\ here"
        shutil.copy(rmgr.binary, copy)
        start_up = ['eval "$("$COPY" shell-init)"']
        line = 'rm a; command rm "$COPY"; rm submit job.sh'
        result = run_line(rmgr, shell, line, start_up, env={"COPY": copy}, code=1)
        assert "use 'command rm'" in result.err
        assert deleted(rmgr) == {"a"}

    def test_a_script_does_not_inherit_it_from_a_start_up_file(self, rmgr, shell):
        run_line(rmgr, shell, "true")
        (rmgr.user_home / ".zshenv").write_text(INIT)
        (rmgr.user_home / "environment").write_text(INIT)
        rmgr.execute([shell, "-c", "rm queue"], env={"BASH_ENV": rmgr.user_home / "environment"})
        assert deleted(rmgr) == {"queue"}

    def test_a_script_that_asks_for_it_is_guarded(self, rmgr, shell):
        strict = "" if shell == "fish" else "set -eu"
        script = rmgr.write_script("s", f"{strict}\n{INIT}\nrm a\nrm submit ./job.sh\n")
        assert rmgr.execute([shell, script]).out == "1\n"
        assert deleted(rmgr) == {"a"}

    def test_it_warns_of_where_it_does_not_reach(self, rmgr, shell):
        assert "sudo, ssh, nohup, xargs and scripts" in rmgr("shell-init", shell).out


def test_shell_init_names_the_shells_that_it_knows(rmgr):
    assert "bash, zsh or fish" in rmgr("shell-init", "tcsh", code=2).err
    assert rmgr("shell-init", env={"SHELL": "/bin/zsh"}).out == rmgr("shell-init", "zsh").out

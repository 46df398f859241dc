"""Parsing, help and man pages, which every command shares."""

import re

import pytest

SYSTEMS = ("slurm", "gridengine", "htcondor")


def previewed(rmgr, *words):
    return rmgr("submit", "--dry-run", "--json", *words).json()[0]


def listed_in(rmgr, topic):
    listing = rmgr("help", topic).out.partition("Topics")[0]
    return re.findall(r"^  ([a-z_-]+)  ", listing, re.MULTILINE)


def command_names(rmgr):
    names = [name for topic in ("commands", *SYSTEMS) for name in listed_in(rmgr, topic)]
    assert {"submit", "queue", "shell-init", "sbatch", "qsub", "condor_q"} <= set(names)
    return names


def topics(rmgr):
    listing = rmgr("help", "commands").out.partition("Topics")[2]
    return re.findall(r"^  ([a-z-]+)  ", listing, re.MULTILINE)


@pytest.mark.parametrize("before", [[], ["--"], ["-c1"], ["--name", "x", "--"]])
def test_all_after_the_program_is_the_jobs(rmgr, before):
    words = ["--help", "--", "++", "[a,b]", "", "{}", "--name=", "-c", "2", "--instance", "-", "--"]
    job = rmgr.submit(*before, "printf", "<%s>", *words)
    rmgr("wait", job)
    assert rmgr.logs(job) == "".join(f"<{word}>" for word in words)


@pytest.mark.parametrize("value", ["[a,b]", "a b", "++", "--", "--hold", "{}", "'q'", "a=", "--x="])
def test_a_value_is_never_split_or_reinterpreted(rmgr, value):
    assert previewed(rmgr, "--name", value, "true")["name"] == value
    assert previewed(rmgr, f"--name={value}", "true")["name"] == value


def test_an_empty_value_does_not_take_the_next_word(rmgr):
    assert previewed(rmgr, "--name", "x", "--env=A=", "true", "y")["command"] == ["true", "y"]
    assert "--cpus is empty" in rmgr("submit", "--cpus=", "1", "true", code=2).err


def test_short_options_take_attached_values_and_the_last_counts(rmgr):
    assert previewed(rmgr, "-m1G", "-m", "64M", "true")["request"]["memory_bytes"] == 64 << 20


def test_repeated_options_are_collected(rmgr):
    assert rmgr("run", "--env", "A=1", "--env=B=2,3", "printenv", "A", "B").out == "1\n2,3\n"


def test_options_may_follow_the_operands_of_other_commands(rmgr):
    job = rmgr.submit("--hold", "true")
    assert rmgr("show", job, "--json").json()["id"] == job


def test_the_instance_may_be_named_before_or_after_the_command(rmgr, new_rmgr):
    other = new_rmgr()
    other.submit("--hold", "--name", "elsewhere", "true")
    assert "elsewhere" in rmgr("--instance", other.home, "queue").out
    assert "elsewhere" in rmgr(f"--instance={other.home}", "queue").out
    assert "elsewhere" in rmgr("queue", "--instance", other.home).out
    assert "elsewhere" not in rmgr("queue").out


@pytest.mark.parametrize(
    "words, code, expected",
    [
        (["sumbit", "true"], 2, "unknown command 'sumbit'; did you mean 'submit'?"),
        (["kill", "1"], 2, "did you mean 'cancel'?"),
        (["zzzzzz\n\x1b"], 2, r"unknown command 'zzzzzz\n\x1b'; 'rmgr help' lists"),
        ([""], 2, "unknown command ''"),
        (["help", "qeueu"], 2, "did you mean 'queue'?"),
        (["--json", "queue"], 2, "options follow the command"),
        (["--instance"], 2, "--instance needs a value"),
        (["submit", "--memory=1G", "true"], 2, "no option '--memory'; did you mean '--mem'?"),
        (["submit", "-Z", "true"], 2, "submit has no option '-Z'"),
        (["submit", "-5", "true"], 2, "submit has no option '-5'"),
        (["submit", "--cpus"], 2, "--cpus needs a value"),
        (["submit", "--hold=no", "true"], 2, "--hold takes no value"),
        (["show", "1", "--jsno"], 2, "did you mean '--json'?"),
        (["status", "now"], 2, "status takes only options, but got 'now'"),
        (["attach", "1"], 2, "did you mean 'rmgr logs -f'?"),
        (["detach", "1"], 2, "unknown command 'detach'; 'rmgr help' lists"),
        (["submit", "--halt", "true"], 2, "no option '--halt'; see 'rmgr help submit'"),
        (["submit", "--quiet", "true"], 2, "no option '--quiet'; see 'rmgr help submit'"),
        (["help", "placeholder"], 2, "did you mean 'placeholders'?"),
        (["setup"], 2, "setup needs a subcommand; use system, links"),
        (["resource", "drian"], 2, "no subcommand 'drian'; did you mean 'drain'?"),
        (["resource", "list", "--wait"], 2, "that is for 'rmgr resource drain'"),
        (["resource", "drain", "a", "b"], 2, "takes [NODE], but also got 'b'"),
        (["config", "set", "offer.idle"], 2, "config set needs KEY VALUE"),
        (["web", "token", "--listen", ":0"], 2, "that is for 'rmgr web'"),
        (["token", "--trusted"], 2, "that is for 'rmgr token create'"),
        (["why"], 2, "why needs ID"),
        (["run", "--bogus", "true"], 125, "run has no option '--bogus'"),
    ],
)
def test_wrong_usage_gets_one_line_and_starts_nothing(rmgr, words, code, expected):
    result = rmgr(*words, code=code)
    assert result.err.startswith("rmgr: ") and result.err.count("\n") == 1
    assert expected in result.err
    assert (result.out, list(rmgr.home.iterdir())) == ("", [])


def test_no_command_lists_the_commands_as_a_usage_error(rmgr):
    assert rmgr(code=2).err == rmgr("--help").out == rmgr("help").out


def test_the_overview_fits_a_screen_and_leaves_out_other_systems(rmgr):
    overview = rmgr("help").out
    assert len(overview.splitlines()) < 24
    assert {*listed_in(rmgr, "commands"), *topics(rmgr)} <= set(re.findall(r"[\w-]+", overview))
    assert not {name for each in SYSTEMS for name in listed_in(rmgr, each)} & set(overview.split())


def test_no_help_is_wider_than_80_columns(rmgr):
    assert {"placeholders", *SYSTEMS} <= set(topics(rmgr))
    for words in [[], *([word] for word in topics(rmgr) + command_names(rmgr))]:
        lines = rmgr("help", *words).out.splitlines()
        assert not [line for line in lines if len(line) > 80]


def test_the_help_on_placeholders_is_true(rmgr):
    parts = re.findall(r"^  (\{[./#]+\}) +(\S+)", rmgr("help", "placeholders").out, re.MULTILINE)
    forms, values = zip(*parts)
    tasks = rmgr("submit", "--dry-run", "--json", "--each=-", "echo", *forms, input="data/a.tar.gz")
    assert len(forms) == 5 and tasks.json()[0]["command"] == ["echo", *values]


def test_options_may_precede_a_subcommand_and_its_operands_stay_as_they_are(rmgr):
    assert rmgr("config", "--json", "path").json()["exists"] is False
    rmgr("config", "set", "queues.low.priority", "-5")
    rmgr("config", "set", "worker.labels", '["a", "b"]')
    config = rmgr("config", "--json").json()
    assert (config["queues"]["low"]["priority"], config["worker"]["labels"]) == (-5, ["a", "b"])
    assert "'list'" in rmgr("resource", "drain", "list", code=1).err
    assert "'++'" in rmgr("resource", "drain", "++", code=1).err


def test_dashes_as_a_value_do_not_start_the_new_command_of_edit(rmgr):
    job = rmgr.submit("--hold", "true")
    rmgr("edit", job, "--name", "--", "--", "echo", "--", "-n")
    assert (rmgr.show(job)["name"], rmgr.show(job)["command"]) == ("--", ["echo", "--", "-n"])


def test_version(rmgr):
    assert re.fullmatch(r"rmgr \d+\.\d+\.\d+\n", rmgr("--version").out)


def test_closed_standard_descriptors_do_no_harm(rmgr):
    rmgr.execute(["sh", "-c", "rmgr submit echo hello <&- >&- 2>&-"])
    rmgr.execute(["sh", "-c", "rmgr wait 1 <&- >&- 2>&-"])
    assert rmgr.logs(1) == "hello\n"


FOREIGN = ("sbatch", "srun", "squeue", "scancel", "sacct", "sinfo", "qsub", "qstat")
FOREIGN += ("qacct", "qdel", "qhold", "qrls", "scontrol", "condor_")


def test_every_command_has_help_whose_examples_use_real_options(rmgr):
    for name in command_names(rmgr):
        text = rmgr(name, "--help").out
        assert text == rmgr("help", name).out
        assert text.startswith(f"Usage: rmgr {name} ")
        options, _, examples = text.partition("\nExamples:\n")
        assert "rmgr " in examples
        for option in re.findall(rf"rmgr {name} (--?[\w-]+)", examples):
            # The other systems' options are many, and are listed in docs/.
            assert option in options or name.startswith(FOREIGN)


def test_man_pages_say_what_help_says(rmgr):
    rmgr("--role=manual", rmgr.work)

    def rendered(page):
        result = rmgr.execute(["man", "--warnings", "-l", page], env={"MANWIDTH": 1000})
        assert result.err == ""
        return " ".join(result.out.split())

    overview = rendered("rmgr.1")
    for name in command_names(rmgr):
        assert f"rmgr-{name}(1)" in overview
        page = rendered(f"rmgr-{name}.1")
        for line in rmgr(name, "--help").out.removeprefix("Usage:").splitlines():
            assert line.upper().rstrip(":") in page or " ".join(line.split()) in page
    for topic in set(topics(rmgr)) - {"commands", *SYSTEMS}:
        assert " ".join(rmgr("help", topic).out.split()) in overview

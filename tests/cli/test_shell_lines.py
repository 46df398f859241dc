"""A line means what it means in bash, and a pipeline fails with any stage that was not cut off."""

import json
import shutil

import pytest

COUNT = "python3 -c 'for n in range(10**7): print(n)'"

# The line, its exit code, and what it prints.
PIPELINES = [
    ("zcat nope.gz | wc -l > n", 1, ""),
    ("zcat nope.gz | wc -l && echo next", 1, "0\n"),
    ("zcat nope.gz |& wc -l || echo failed", 0, "1\nfailed\n"),
    ("set -e; zcat nope.gz | cat; echo next", 1, ""),
    ("x=$(zcat nope.gz | wc -l)", 1, ""),
    ("x=`zcat nope.gz | wc -l`", 1, ""),
    ("f() { false | cat; }; export -f f; bash -c f", 1, ""),
    ("for n in 1; do case $n in 0|1) (exit 4) | cat;; esac; done", 4, ""),
    ("false |  # a comment\n  cat", 1, ""),
    ("cat - nope <<END | wc -l\na | b\nEND", 1, "1\n"),
    ("false | cat & wait $!", 1, ""),
    ("IFS=:; set -u; (exit 2) | (exit 3) | cat", 3, ""),
    ("if true; then false | cat; fi", 1, ""),
    ("if false; then :; elif true; then false | cat; else :; fi", 1, ""),
    ("until [ -e f ]; do touch f; false | cat; done", 1, ""),
    ("! false && false | cat", 1, ""),
    ("(echo q; false) | grep -eq", 1, "q\n"),
    ("(echo a; false) | grep a > found || echo failed", 0, "failed\n"),
    ("grep a nope | wc -l", 2, "0\n"),
    ("zcat nope.gz | grep a | wc -l", 1, "0\n"),
    ("(echo a; exit 3) | cat", 3, "a\n"),
    ("(seq 1000000; exit 3) | head -1", 3, "1\n"),
    ("false | yes | head -1", 1, "y\n"),
    ("yes | head -1 | false", 1, ""),
    ("exit 141", 141, ""),
    ("true | (exit 141)", 141, ""),
    ("seq 1000000 | tee >(true) | wc -l > n", 13, ""),
    ("seq 1000000 | head -1", 0, "1\n"),
    ("seq 1000000 | cat | head -1 && echo ok", 0, "1\nok\n"),
    ("x=$(yes | head -1) && echo $x", 0, "y\n"),
    ("set -e; yes | head -1; (yes; yes) | head -1; echo ok", 0, "y\ny\nok\n"),
    ("if yes | grep -q y; then echo found; fi", 0, "found\n"),
    ("while :; do echo y; done | head -1", 0, "y\n"),
    ("{ yes | cat; } | head -1", 0, "y\n"),
    ("seq 300000 > big; tar czf - big | head -c 10 | wc -c", 0, "10\n"),
    ("echo y | xargs yes | head -1", 0, "y\n"),
    (f"{COUNT} | head -1", 0, "0\n"),
    (f"A=1 timeout 60 {COUNT} | cat | head -1 && echo ok", 0, "0\nok\n"),
    ("python3 -c 'print(1); 1/0' | head -1", 1, "1\n"),
    ("python3 -c 'print(1); exit(141)' | cat", 141, "1\n"),
]

# These give exactly what bash gives.
AS_IN_BASH = [
    'echo a > A; : > B; if diff A B | grep -q "<"; then echo differ; else echo same; fi',
    "echo a > A; : > B; diff A B | grep a && echo differ || echo same",
    "echo a > A; : > B; diff A B | grep -c a >/dev/null || echo same",
    "if false; then :; elif true && { false | cat; }; then echo yes; fi",
    "if n=$(false | wc -l); then echo $n; fi",
    "while false | cat; do echo once; break; done; until false | cat; do echo no; break; done",
    "n=$(grep a /dev/null | wc -l) || n=NA; echo $n",
    "LC_ALL=C grep a /dev/null | sort > o && echo next",
    "echo a > A; : > B; set -e; diff A B | wc -l; cmp -s A B | cat",
    "! false | cat",
    "! (false | cat)",
    "(echo a; false) | grep -iq A && (echo a; false) | LC_ALL=C grep a --quiet && echo found",
    "f() { false | cat; }; function g { f; }; if g; then echo yes; fi",
    "ls nope &> log; cat log",
    "source <(echo x=1); [[ $x == 1 ]] && echo {1..3} $'a\\tb' && cat <<< $x",
    "false; echo $? | cat; (exit 3); sh -c \"echo $?\" | cat",
    ": last; true | true; echo $_",
    "echo a | cat\necho $LINENO",
    "[[ b =~ (a|b) && b =~ a|b ]] && echo $((1|2)) $[4|1] ${x:-a|b} 'a|b' a\\|b | cat",
    "echo a >| f; cat f | cat # a | b",
    "shopt -s extglob\ncase b in @(a|b)) echo @(a|b) | cat;; (c|d) ;; esac",
    "a=(1 # it's | )\n $(echo 2 | cat)); echo ${a[@]} | cat",
    "echo $(case a in a|b) echo x | cat;; esac) done fi | cat",
    "x=$(cat <<E | tr a b\na | a\nE\n); echo \"$x\"",
    "cat <<E |\n$(echo a | cat)\nE\ncat",
    'echo "`echo a | cat`" `echo \\`echo b | cat\\``',
    "function f { echo a | cat; }; g() (f | cat); g | cat",
    "for ((i=0; i<2; i++)) do echo $i; done | if true; then cat; fi > f; cat f",
    "set -- a; for x do echo $x | (cat) done",
    "((echo a) | cat); echo b | cat",
    "coproc { echo a | cat > f; }; wait; cat f",
    "time -p echo a | cat",
    "sh -c 'echo a >&2' >/dev/null |& wc -l",
    "sleep 600 & jobs -r | wc -l; echo $(jobs -r | wc -l); kill $!",
    "trap 'echo bye' EXIT; trap | wc -l",
    "trap 'echo error' ERR; true | false; echo $?",
    "set -e; { false; echo no; } | false; echo no",
    "set -e; ! true | true; true | false && true; echo yes",
    "shopt -s lastpipe; seq 2 | read x; echo $x",
    "true | sleep 600 & until [ $(cat /proc/$!/comm) = sleep ]; do :; done; kill $!",
    "yes | head -1; echo ${PIPESTATUS[@]}",
    "set -o pipefail; yes | head -1",
    "set +o pipefail; false | true",
    "echo 'if yes | grep -q y; then echo found; fi' > f; source ./f | cat",
    "echo a |",
]


def results(rmgr, lines):
    """Runs each line in a folder of its own."""
    jobs = []
    for number, line in enumerate(lines):
        (rmgr.work / str(number)).mkdir()
        jobs.append(json.dumps(dict(shell=line, cwd=str(number), output="out", error="err")))
    ids = rmgr("submit", "--stream", "--wait", input="\n".join(jobs), code=None).out.split()
    return [
        (line, rmgr.show(job)["exit_code"], (rmgr.work / f"{number}/out").read_text())
        for number, (line, job) in enumerate(zip(lines, ids, strict=True))
    ]


def test_a_pipeline_fails_with_a_stage_that_was_not_cut_off(rmgr):
    assert results(rmgr, [line for line, _, _ in PIPELINES]) == PIPELINES


def test_other_lines_give_what_bash_gives(rmgr):
    expected = []
    for line in AS_IN_BASH:
        result = rmgr.execute(["bash", "-c", line], code=None)
        expected.append((line, result.code, result.out))
    assert results(rmgr, AS_IN_BASH) == expected


def test_a_failure_that_bash_would_not_have_names_its_stage(rmgr):
    said = "rmgr: a pipeline failed because its stage {} exited with code {}\n".format
    lines = {
        "true | LC_ALL=C grep -s a nope | wc -l": said("2 (grep)", 2),
        "set -eu; (exit 3) | cat && echo next": said(1, 3),
        "python3 -c 'exit(4)' | /bin/false | cat": said("2 (false)", 1),
        "false || false | cat": said("1 (false)", 1),
        "false | cat; true || true": said("1 (false)", 1),
        "false | cat && echo yes || echo no": said("1 (false)", 1),
        "false | cat || true": "",
        "n=$(false | wc -l) || true": "",
        "f() { false | cat; }; f || true": "",
        "false | false": "",
        "yes | head -1": "",
    }
    results(rmgr, lines)
    assert {line: (rmgr.work / f"{n}/err").read_text() for n, line in enumerate(lines)} == lines
    assert "grep -q" in " ".join(rmgr("help", "submit").out.split())


def test_values_stay_text_in_the_forms_of_bash(rmgr):
    line = "cat <(echo {}) - <<< {}; [[ {} == a* ]] && printf %s $'\\'\\t{}\\n' {x,{}}"
    job = rmgr.submit("--wait", "--each", "-", "--shell", line, input="a  $(b)'\n")
    assert rmgr.logs(f"{job}.1") == "a  $(b)'\na  $(b)'\n'\ta  $(b)'\nxa  $(b)'"


def test_edited_lines_notifications_and_scripts_without_an_interpreter_get_bash(rmgr):
    job = rmgr.submit("--hold", "--notify", "false | cat || echo {1..2} > told", "true")
    rmgr("edit", job, "--shell", "echo {1..3}; false | cat")
    rmgr("release", job)
    assert rmgr.wait_for(job)["state"] == "failed" and rmgr.logs(job).startswith("1 2 3\n")
    rmgr("run", "--shell", "until grep -qs '1 2' told; do sleep 0.01; done")
    rmgr.write_script("bare", "").write_text("echo $0 {1..2} $1\n")
    assert rmgr("run", "./bare", "a").out.endswith("bare 1 2 a\n")


def test_bash_reads_no_start_up_file_after_a_submit_over_ssh(rmgr):
    (rmgr.user_home / ".bashrc").write_text("echo rc\n")
    assert rmgr("run", "--shell", "echo a", env={"SSH_CLIENT": "x", "SHLVL": None}).out == "a\n"


def test_a_machine_without_bash_uses_sh(rmgr):
    if rmgr.execute(["unshare", "-m", "true"], code=None).code != 0:
        pytest.skip("hiding bash needs a mount namespace")
    hide = f"mount --bind /dev/null {shutil.which('bash')} && rmgr start"
    rmgr.execute(["unshare", "-m", "sh", "-c", hide])
    assert rmgr("run", "--shell", "echo ${BASH_VERSION-none} | cat").out == "none\n"


def test_an_exported_function_is_refused_with_the_way_to_run_it(rmgr):
    start = "greet() { echo hello $1; }; export -f greet; rmgr run"
    assert "--shell 'greet" in rmgr.execute(["bash", "-c", f"{start} greet"], code=None).err
    assert rmgr.execute(["bash", "-c", f"{start} --shell 'greet you'"]).out == "hello you\n"

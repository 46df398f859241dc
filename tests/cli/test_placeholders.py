"""GNU parallel's placeholders, those that are mistyped, and the braces of other programs."""

import json
import shlex
import shutil

import pytest
from everyday import assert_refusal

NAMES = ["a.txt", "d.x/file", "d/a.tar.gz", ".hidden", "d/.rc", "plain", "d.x/sub/", "/", "/a.b"]
NAMES += ["a.", "..", "../a b.c", "d//e.f", "//a//", "./x", "d/.", "é.ü"]
FORMS = ["{}", "{.}", "{/}", "{//}", "{/.}", "{#}"]


@pytest.fixture
def submit(rmgr):
    (rmgr.work / "t.csv").write_text("sample,file\nA,in/a.fq\nB,in/b.fq\n")
    (rmgr.work / "list").write_text("in/a.fq\nin/b.fq\n")
    return lambda line, **options: rmgr("submit", *shlex.split(line), **options)


def test_the_parts_of_a_path_are_those_of_gnu_parallel(rmgr):
    if not shutil.which("parallel"):
        pytest.skip("GNU parallel is not installed")
    names = "".join(f"{name}\n" for name in NAMES)
    line = "printf '<%s>' " + " ".join(FORMS) + "; echo"
    expected = rmgr.execute(["parallel", "--will-cite", "-k", line], input=names).out
    for command in (["--shell", line], ["printf", "<%s>" * len(FORMS) + "\\n", *FORMS]):
        assert rmgr.logs(rmgr.submit("--wait", "--each", "-", *command, input=names)) == expected


def test_parts_work_in_the_names_of_files_and_in_the_next_step(rmgr, submit):
    (rmgr.work / "in").mkdir()
    for name in "ab":
        (rmgr.work / f"in/{name}.fq").write_text(name)
    submit("--each list -o {.}.log -e 'errors/{#}-{/}' --input {//}/{/.}.fq cat")
    submit("--after-each 1 --send {.}.log --fetch {/.}.out cp {.}.log {/.}.out")
    submit("--after-each 2 -o {/.}.name echo same")
    submit("--table t.csv -o {file/.}.table echo {file//} {sample}")
    rmgr("wait", 1, 2, 3, 4)
    made = ["in/b.log", "errors/2-b.fq", "b.out", "b.name", "b.table"]
    assert [(rmgr.work / name).read_text() for name in made] == ["b", "", "b", "same\n", "in B\n"]


def test_the_position_counts_from_one(rmgr, submit):
    submit("--wait --array 2,4 -o '{#}.log' --shell 'echo {task} $(({#} * 10))'")
    assert [(rmgr.work / f"{n}.log").read_text() for n in (1, 2)] == ["2 10\n", "4 20\n"]


REFUSED = [
    *[(f"--each list echo '{form}'", "GNU parallel") for form in ["{%}", "{1}", "{1.}", "{2/}"]],
    *[(f"--each list echo {{}} 'x{form}'", "GNU parallel") for form in ["{..}", "{+/}", "{1}"]],
    ("--each list echo '{= s/a/b/ =}'", "GNU parallel"),
    ("--each list --shell 'grep -E a {2} > {%.fq}'", "{2} is a form"),
    ("echo ::: a b", "--each FILE"),
    ("--shell 'gzip {} ::: a b'", "--each"),
    ("--table t.csv touch {sample:03d}.out", "has a format or a pattern"),
    ("--table t.csv touch {sample%.txt}", "has a format or a pattern"),
    ("--table t.csv touch {smaple}.out", "did you mean {sample}"),
    ("--table t.csv touch {sample} {colour}", "{{colour}}"),
    ("--table t.csv sh -c 'touch {sample} {colour}.out'", "{colour} is not"),
    ("--table t.csv --shell 'python3 -c \"print(f\\\"\\\")\" {sample} > {colour}'", "{colour}"),
    ("--table t.csv -o {sample}-{colour} echo {sample}", "{colour} is not"),
    ("--table t.csv --fetch {fiel/.} echo {sample}", "did you mean {file}"),
    ("--table t.csv mv {file} {.}.md", "{file}"),
    ("--table t.csv echo {sample} {meta.id}", "{meta.id} is not"),
    ("--table t.csv echo {sample} 'out/{read 2}'", "{read 2} is not"),
    ("--table t.csv --shell 'xargs rm < {file}; touch {colour}'", "{colour} is not"),
    ("--table t.csv echo {}", "line of --each"),
    ("--grid rate=1,2 echo {rate} --seed={seed}", "{seed} is not"),
    ("--array 1-2 echo --seed {}", "{task}"),
    ("--array 1-2 sh -c 'gzip \"{}\"'", "{task}"),
    ("--array 001-003 echo s{task}", "{task:3}"),
    ("--array 1,08-10 --shell 'echo s{task}'", "{task:2}"),
    ("--grid 'seed=1\n2\n3' echo {seed}", "seq -s,"),
    ("--grid lr=1,2 --env LR={lr} printenv LR", "env LR={lr} before the command"),
    ("--array 1-2 --env N={task} --shell 'echo $N'", "export N={task};"),
    ("--table t.csv --shell 'echo ${sample} {file}'", "write {sample} without the $"),
    ("--table t.csv --shell 'echo sample=$sample --file \"$file\"'", "write {sample}"),
    ("--table t.csv sh -c 'echo $sample {file}'", "write {sample}"),
    ("--grid 'n=1,$(id)' sh -c 'echo $(({n} + 1))'", "with the value '$(id)'"),
    ("--array 1-2 echo {sample}", "{sample} is not"),
    ("--each list echo {file}", "{file} is not"),
    ("--grid n=1,2 --shell 'echo {1..{n}}'", "seq 1 {n}"),
    ("--grid seed=1-8 echo {seed}", "seq -s, 1 8"),
    ("touch {task}.out", "not an array"),
    ("touch {}.out", "add --each"),
    ("--shell 'gzip {}'", "add --each"),
    ("-o {jobid}.log true", "{id}"),
    ("--each list perl -ne 'my $seen = {}; print' {}", "write {{}}"),
    ("--each list awk -v a=1 '/^#/ {} END {print NR}'", "write {{}}"),
    ("--each list python3 -c 'print(\"{} s\".format(1))' {}", "write {{}}"),
    ("--each list --shell 'gzip -k'", "add {} where"),
    ("--each list -o {/}.log --shell \"awk '{print $1}'\"", "add {} where"),
    ("--each list sh -c 'gzip -k'", "add {} where"),
    ("--each list env bash -ec 'gzip -k \"$1\"'", "add {} where"),
    ("--each list sh -c 'gzip -k' {}", "add {} where"),
    ("--table t.csv -o {sample}.log true", "uses none of {sample}, {file}"),
    ("--table t.csv --grid k=1,2 echo {k}", "uses none of {sample}, {file}"),
    ("--grid rate=1,2 true", "does not use {rate}"),
]


def test_a_placeholder_that_would_stay_or_a_value_that_would_be_lost_is_refused(submit):
    for line, said in REFUSED:
        assert_refusal(submit(line, code=2), said)


def test_the_task_number_can_be_padded_in_a_command(rmgr, submit):
    for command in ["echo s{task:3} {task}", "--shell 'echo s{task:3} {task}'"]:
        job = int(submit(f"--wait --array 009-010 {command}").out)
        assert rmgr.logs(job) == "s009 9\ns010 10\n"


def test_a_variable_may_have_the_name_of_a_column_if_something_sets_it(submit):
    for line in [
        "--shell 'sample={sample}; echo $sample'",
        "--shell 'for sample in {file}; do echo $sample; done'",
        "--shell 'while IFS= read -r sample; do echo $sample; done < {file}'",
        "--shell 'for ((sample=0; sample<2; sample++)); do echo {file} $sample; done'",
        "--shell '. ./settings; echo $sample {file}'",
        "--shell 'echo ${sample:-none} {file}'",
        "--shell \"awk -v sample=1 '{print $sample}' {file}\"",
        "--env sample=x --shell 'echo $sample {file}'",
        "env sample={sample} sh -c 'echo $sample'",
    ]:
        submit(f"--dry-run --table t.csv {line}")


AWKWARD = ["a  b", "it's", "$(touch run)", '"`touch run`\\', "*", "7"]


def test_values_stay_one_word_in_the_line_of_any_shell(rmgr):
    line = """printf '<%s>' {} "{}" '{}' "$(printf %s {})"; printf '<%s>\\n' {}>&1"""
    for shell in ["sh -c", "bash -euo pipefail -c", "env -i timeout 60 nice bash -ce --"]:
        job = rmgr.submit("--wait", "--each", "-", *shell.split(), line, input="\n".join(AWKWARD))
        assert rmgr.logs(job) == "".join(f"<{value}>" * 5 + "\n" for value in AWKWARD)
    assert not (rmgr.work / "run").exists()


def test_what_a_shell_of_ones_own_did_with_values_still_works(rmgr):
    def output(line, values):
        return rmgr.logs(rmgr.submit("--wait", "--each", "-", "bash", "-c", line, input=values))

    assert output("{}", "echo a | tr a b") == "b\n"
    assert output("cd / && {} | cat", "echo $PWD") == "/\n"
    assert output("echo $(({} + {task})) {1..{}} ${x:-{}}", "2") == "3 1 2 2\n"
    assert output("cat <<'END'\n{}\nEND", "a $b") == "a $b\n"


def test_an_edit_cannot_make_a_value_run(rmgr):
    job = rmgr.submit("--hold", "--each", "-", "echo", input="$(touch run)")
    rmgr("edit", job, "--", "sh", "-c", "echo ${x:-{}}")
    rmgr("release", job)
    assert rmgr.wait_for(job)["state"] == "failed" and "inside ${...}" in rmgr.logs(job)
    assert not (rmgr.work / "run").exists()


def test_directives_that_an_interpreter_hides_get_a_note(rmgr):
    for line in ["#SBATCH -c 2", "#$ -cwd", "#RM --cpus 2"]:
        (rmgr.work / "job.sb").write_text(f"#!/bin/bash\n{line}\ntrue\n")
        said = rmgr("submit", "--hold", "bash", "job.sb").err
        assert f"{line.split()[0]} lines" in said and "'rmgr submit ./job.sb'" in said
    (rmgr.work / "job.sb").write_text("true\n#SBATCH -c 2\n")
    assert "job.sb" not in rmgr("submit", "--hold", "bash", "job.sb").err


# They reach the program as they are written.
FOREIGN = [
    ["awk", "{print}"],
    ["awk", "/a{2}/ {print $1} END {exit}"],
    ["find", ".", "-exec", "cat", "{}", ";"],
    ["xargs", "-I{x}", "echo", "{x}"],
    ["grep", "-E", "a{2} {3}[a-z]{1}x{1,3}\\p{L}"],
    ["sed", "/a/{p}"],
    ["echo", "{print x}", "function f() {return x}"],
    ["sh", "-c", "echo ${HOME} {a,b} {1..3} '{}' $0; exec {fd}>lock"],
    ["echo", '{"a": {}, "b": {"c": 1}}', "%{http_code}", "HEAD^{tree}", "{{.Id}}", "{{ x }}"],
    ["python3", "-c", "x = {}; print(f'{x} {mask} {{y}}', '{} {0}'.format(x))"],
    ["env", "jq", "{name} | {id, file}"],
]


def test_the_braces_of_other_programs_stay(rmgr, submit):
    def command(*words):
        return rmgr("submit", "--dry-run", "--json", *words).json()[0]["command"]

    for words in FOREIGN:
        assert command("--table", "t.csv", *words, "{sample}") == [*words, "A"]
        assert command(*words) == words
    doubled = ["echo", "{{colour}}", "{{1}}", "{{.}}", "{{{x}}}"]
    assert command("--each", "list", *doubled)[1:] == ["{colour}", "{1}", "{.}", "{{x}}", "in/a.fq"]
    assert command("echo", "{{task}}", "{}", "{sample}")[1:] == ["{task}", "{}", "{sample}"]
    assert command("--shell", "echo {} > empty.json")[-1] == "echo {} > empty.json"
    assert command("--each", "list", "sh", "-c", "echo $1", "sh")[-1] == "in/a.fq"


def test_a_value_is_filled_in_where_a_program_can_use_it(rmgr):
    for value, code, printed in [
        ("a", 'my $seen = {{}}; print "{}", ref $seen', "aHASH"),
        ("a", "$_ = 'x'; s/x/{}/; print", "a"),
        ("21", "my $n = {}; print 2 * $n", "42"),
    ]:
        job = rmgr.submit("--wait", "--each", "-", "perl", "-e", code, input=value)
        assert rmgr.logs(job) == printed


def test_edits_and_every_line_of_a_stream_are_checked(rmgr, submit):
    submit("--hold --each list gzip")
    assert_refusal(rmgr("edit", 1, "--shell", "gzip -k", code=1), "add {} where")
    assert_refusal(rmgr("edit", 1, "--", "echo", "{tsak}", code=1), "did you mean {task}")
    lines = [dict(command=["echo", word], grid=dict(rate=[1])) for word in ("{rate}", "{rtae}")]
    result = submit("--stream --hold", input="\n".join(map(json.dumps, lines)), code=1)
    assert result.out == "2\n" and "line 2: {rtae} is not" in result.err

"""What holds for all three dialects: `submit`, files as people save them, and the links."""

import csv
import os
import shutil

import pytest
from harness import REPOSITORY

SAMPLES = REPOSITORY.parent / "shared/job-files"
FILES = {
    "job.sh": "#!/bin/sh\n#SBATCH -c 2 -o out\n\necho done\n",
    "job.sge": "#$ -pe smp 2 -o out -cwd\n\necho done\n",
    "job.sub": "executable = /bin/echo\nargs = done\nrequest_cpus = 2\noutput = out\n\nqueue\n",
}
SAVED = {
    "plain": lambda text: text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "unended": lambda text: text.rstrip().encode(),
}


@pytest.mark.parametrize("name", FILES)
def test_submit_knows_the_file_however_it_was_saved(linked, name):
    for manner, save in SAVED.items():
        linked.write(name, save(FILES[name]))
        job = linked.wait_for(linked.submit(name))
        assert (job["request"]["cpus"], linked.read("out")) == (2, "done\n"), manner
        (linked.work / "out").unlink()


@pytest.mark.parametrize("name", FILES)
def test_our_own_options_win(linked, name):
    linked.write(name, FILES[name])
    job = linked.wait_for(linked.submit("-c", 3, "--name", "ours", "-o", "other", name))
    assert (job["request"]["cpus"], job["name"], linked.read("other")) == (3, "ours", "done\n")


def test_an_unknown_directive_is_wrong_usage_of_submit(linked):
    linked.write("job.sh", "#!/bin/sh\n#SBATCH --bogus\ntrue\n")
    assert "job.sh:2" in linked("submit", "job.sh", code=2).err


def test_a_script_for_two_systems_needs_a_choice(linked):
    linked.write("both", "#!/bin/sh\n#SBATCH -c 2\n#$ -pe smp 3\ntrue\n")
    assert "--dialect" in linked("submit", "both", code=2).err
    assert linked.show(linked.submit("--dialect", "gridengine", "both"))["request"]["cpus"] == 3


def test_lines_that_are_not_read_are_listed(linked):
    text = "#!/bin/sh\n#PBS -N old\n#$ -cwd\ntrue\n#SBATCH -c 2\n"
    for command, lines in {"sbatch": ["#$ -cwd"], "qsub": ["#PBS -N old"]}.items():
        ignored = linked.preview(command, text)["ignored"]
        assert [line.split(": ")[0] for line in ignored] == [*lines, "#SBATCH -c 2"]


def test_advice_in_our_options_says_whose_they_are(linked):
    said = linked.run("qsub", "-pe", "smp", 9, input="true", code=1).err
    assert "'rmgr submit'" in said and "--cpus 4" in said


def test_a_job_finds_our_commands_without_any_link(rmgr):
    rmgr("sbatch", "--wait", "-o", "out", "--wrap", "squeue -h -o %j")
    assert (rmgr.work / "out").read_text() == "wrap\n"


def test_links_leave_other_programs_alone(rmgr):
    other = rmgr.write_script("bin/qstat", "true")
    assert "was not replaced" in rmgr("setup", "links", "bin", "gridengine", code=1).err
    assert sorted(os.listdir(other.parent)) == "qacct qdel qhold qrls qstat qsub".split()
    rmgr("setup", "links", "bin", "--undo")
    assert os.listdir(other.parent) == ["qstat"] and not other.is_symlink()


def test_names_stay_text_in_every_listing(linked):
    linked.submit("--hold", "--name", "a\x1b[2Jb", "echo", "\x1b[2J")
    listings = "squeue; sacct; scontrol show job; qstat; qstat -j 1; qstat -xml; condor_q"
    for line in (listings + "; condor_q -nobatch; condor_q -l; condor_q -af Args").split(";"):
        shown = linked.run(*line.split()).out
        assert "\\x1b" in shown and "\x1b" not in shown, line


def samples():
    table = SAMPLES / "expected.tsv"
    return list(csv.DictReader(table.open(), delimiter="\t")) if table.exists() else []


# Other people's files are not part of the project, so this test exists only beside them.
if samples():

    @pytest.mark.parametrize("row", samples(), ids=lambda row: row["file"])
    def test_files_from_public_repositories(linked, row):
        resources = '[resources]\ncpus = 16\nmemory = "64G"\n'
        card = 'id = "0"\nmake = "other"\nmodel = "any"\nmemory = "8G"\n'
        linked.write_config(f"{resources}[[resources.gpus]]\n{card}")
        for name in "wi il ia mn mi".split():
            linked.write(f"state.{name}.dat", "")
        linked.write("country.us.dat", "")
        shutil.copy(SAMPLES / row["file"], linked.work)
        tasks = linked("submit", "--dry-run", "--json", row["file"]).json()
        request = tasks[0]["request"]
        memory = request["memory_bytes"]
        found = dict(
            tasks=len(tasks),
            cpus_per_task=request["cpus"],
            mem_mib_per_task="-" if request["memory_default"] or not memory else memory // 2**20,
            time_limit_s=int(request["time_limit_s"] or 0) or "-",
            gpus=request["gpus"],
            job_name="-" if tasks[0]["name"] in (row["file"], "true") else tasks[0]["name"],
        )
        assert {key: str(value) for key, value in found.items()} == {key: row[key] for key in found}
        linked("wait", linked.submit(row["file"]))

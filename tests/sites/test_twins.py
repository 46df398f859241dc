"""The same files on a real Slurm, Grid Engine and HTCondor and on us must leave the same behind."""

import re
import subprocess

import pytest
from clusters import GridEngine, HTCondor, Slurm
from harness import wait_until

pytestmark = pytest.mark.slow


def printing(prefix, names):
    return "".join(f'echo "{name}=${{{prefix}{name}-unset}}"\n' for name in names.split())


SLURM_VARIABLES = printing(
    "SLURM_",
    """JOB_NAME SUBMIT_DIR SUBMIT_HOST JOB_NODELIST NODELIST JOB_NUM_NODES NNODES CPUS_ON_NODE
    JOB_CPUS_PER_NODE TASKS_PER_NODE PROCID LOCALID NODEID CPUS_PER_TASK NTASKS NPROCS MEM_PER_NODE
    MEM_PER_CPU NTASKS_PER_NODE ARRAY_TASK_ID ARRAY_TASK_COUNT ARRAY_TASK_MIN ARRAY_TASK_MAX
    ARRAY_TASK_STEP RESTART_COUNT JOB_USER JOB_UID""",
)
STEP = "sh -c 'echo $SLURM_PROCID $SLURM_NTASKS $SLURM_STEP_ID $SLURM_LOCALID'"
# Each has the text of the file `job`, and the words before and after its name.
SLURM = {
    "plain": ("#!/bin/sh\n" + SLURM_VARIABLES + 'echo "$@"; echo e >&2', "", "a -c"),
    "sized": ("#!/bin/sh\n#SBATCH -c2 --mem=100 -J 'a b' # no\n" + SLURM_VARIABLES, "", ""),
    "tasks": ("#!/bin/sh\n#SBATCH -n 2 --mem-per-cpu 50M\n" + SLURM_VARIABLES, "-J flag", ""),
    "array": ("#!/bin/sh\n#SBATCH --array=2-6:4%1\n" + SLURM_VARIABLES, "", ""),
    "names": ("#!/bin/sh\n#SBATCH -a 7 -o %x.%u.%3a.%N.%% -e e%n%t%s\necho o; echo e >&2", "", ""),
    "late": ("#!/bin/sh\n #SBATCH -J a\ntrue\n#SBATCH -J b\necho $SLURM_JOB_NAME; exit 7", "", ""),
    "export": ('#!/bin/sh\necho "$A,$LANG,$B"', "--export=A=1,LANG", ""),
    "folder": ("#!/bin/sh\npwd; cat", "-D sub -i in -o out", ""),
    "steps": (f"#!/bin/sh\n#SBATCH -n2\nsrun -l {STEP} | sort\nsrun -n1 -o s%s {STEP}", "", ""),
    "killed": ("#!/bin/sh\nkill -9 $$", "-o /dev/null", ""),
    "awk": ('#!/usr/bin/awk -f\n#SBATCH -o out\nBEGIN { print "awk" }', "", ""),
    "unknown": ("#!/bin/sh\n#SBATCH --bogus\ntrue", "", ""),
    "bare": ("true", "", ""),
}

SGE_VARIABLES = printing(
    "",
    """JOB_NAME NSLOTS NHOSTS PE HOSTNAME RESTARTED SGE_TASK_ID SGE_TASK_FIRST
    SGE_TASK_LAST SGE_TASK_STEPSIZE SGE_O_WORKDIR SGE_O_HOST SGE_O_HOME A OURS""",
)
GRID_ENGINE = {
    "plain": (SGE_VARIABLES + 'echo "$@"; echo e >&2', "", "a -c"),
    "array": ("#$ -t 2-7:4 -j y\n" + SGE_VARIABLES, "-v A=1", ""),
    "one": (SGE_VARIABLES + "#$ -t 5 -N late", "-V", ""),
    "slots": ("#$ -pe smp 2 -N 'a'\n" + SGE_VARIABLES + "cut -d' ' -f1,2 $PE_HOSTFILE", "-N b", ""),
    "names": ("#$ -o $JOB_NAME.$USER.$HOSTNAME -e sub\necho o; echo e >&2; exit 7", "", ""),
    "appends": ("#$ -o sub/in -j y\necho more", "", ""),
    "input": ("cat", "-i sub/in", ""),
    "again": ("echo $RESTARTED; [ $RESTARTED = 1 ] || exit 99", "-j y", ""),
    "unknown": ("#$ -bogus\ntrue", "", ""),
    "digit": ("true", "-N 1st", ""),
}

SHOW = "executable = show\noutput = out$(Process)\n"
COPY = "executable = make\nshould_transfer_files = YES\noutput = out\n"
HTCONDOR = {
    "old": SHOW + "arguments = a 'b c' \\\"d\\\"\nenvironment = A=1 2;B='x'\nqueue",
    "new": SHOW + "arguments = \"a 'b c' \"\"d\"\" 'it''s' ''\"\nenvironment = \"A='1 2'\"\nqueue",
    "getenv": SHOW + "getenv = OU*\nerror = err\ninput = sub/in\nqueue",
    "in": SHOW + "arguments = $(Step) $(ItemIndex) $(Row) $(x)\nqueue 2 x in [1:] (a, b c)",
    "from": SHOW + "arguments = $(a)-$(b)\nqueue a,b from (\n1 2 3\n4,5\n)",
    "matching": SHOW + "arguments = $Fnx(f) $Fp(f) $Fd(f) $(f)\nqueue f matching files sub/*",
    "macros": SHOW + "n = 7/2\nx = a\nx = $(x)b\n"
    "arguments = $INT(n,%03d) $(x) $(y:z) $SUBSTR(x,1) $CHOICE(1,p,q) $(DOLLAR) $$(Cpus)\nqueue",
    "folder": SHOW + "initialdir = sub\ninput = in\nqueue",
    "copy": COPY + "transfer_input_files = sub/in\nqueue",
    "tree": COPY + "transfer_input_files = sub\ntransfer_output_files = deep, new\nqueue",
    "contents": COPY + "transfer_input_files = sub/\ntransfer_output_files = deep/\nqueue",
    "remap": COPY + 'transfer_output_remaps = "new = sub/renamed"\nqueue',
    "paths": COPY + "transfer_input_files = sub/in\ntransfer_output_files = deep/file\n"
    "preserve_relative_paths = true\nqueue",
    "retry": "executable = /bin/sh\nargs = \"-c 'echo >>runs; exit 3'\"\nmax_retries = 1\nqueue",
    "missing": "executable = gone\nqueue",
    "quote": SHOW + 'arguments = a"b\nqueue',
}
HELPERS = {
    "show": '#!/bin/sh\nprintf "<%s>" "$@" "$A" "$B" "$OURS" "$BATCH_SYSTEM"; pwd; cat; echo e >&2',
    "make": "#!/bin/sh\nfind . -name 'in'; mkdir deep; echo 1 >new; echo 2 >deep/file; exit 4",
    "sub/in": "input\n",
}


def prepare(submitter, side, name, text):
    folder = submitter.work / side / name
    for path, content in {"job": text + "\n", **HELPERS}.items():
        submitter.write_script(folder / path, "").write_text(content)
    subprocess.run(["chown", "-R", f"{submitter.account.pw_name}:", folder.parent], check=True)
    return folder


def left_in(folder, job):
    """Its files, with the job's number and the folder's own name taken out."""
    number = re.compile(rf"(?:(?<=slurm-)|(?<=\.[oe])){job}(?!\d)")
    files = {path: str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}
    return {
        number.sub("ID", name): path.read_text().replace(str(folder), "DIR")
        for path, name in files.items()
        if not re.search(r"\.p[oe]\d+$|^log$", path.name)
    }


def compare(submitter, cases, line_for, outcome):
    """`outcome` waits for a job, and returns how it ended."""
    submitter.env["OURS"] = "set"
    results, started = {"real": {}, "ours": {}}, []
    for side, prefix in (("real", []), ("ours", [submitter.binary])):
        for name, case in cases.items():
            text, words = line_for(case)
            folder = prepare(submitter, side, name, text)
            child = submitter.spawn(prefix + words, cwd=folder)
            started.append((side, prefix, name, folder, child))
    for side, prefix, name, folder, child in started:
        said = submitter.finish(child, code=None, timeout=180)
        job = re.search(r"(?:job|job-array|cluster) (\d+)", said.out)
        ending = outcome(said, job[1], prefix, folder) if job else "refused" * (said.code != 0)
        results[side][name] = {"the ending": ending, **left_in(folder, job and job[1])}
    differences = [
        f"{name}, {part}: ours {ours.get(part)!r}, real {real.get(part)!r}"
        for name in cases
        for ours, real in [(results["ours"][name], results["real"][name])]
        for part in ours.keys() | real.keys()
        if ours.get(part) != real.get(part)
    ]
    assert not differences, "\n".join(differences)


def test_slurm(world):
    submitter, _ = world(Slurm)

    def line_for(case):
        return case[0], ["sbatch", *case[1].split(), "job", *case[2].split()]

    def outcome(said, job, prefix, folder):
        def ask(*words):
            return submitter.execute([*prefix, *words]).out

        wait_until(lambda: not ask("squeue", "-h", "-j", job))
        shown = ask("scontrol", "show", "job", job)
        return said.out.replace(job, "ID"), re.findall(r"\b(?:JobState|ExitCode)=\S+", shown)

    compare(submitter, SLURM, line_for, outcome)


def test_grid_engine(world):
    submitter, _ = world(GridEngine)

    def line_for(case):
        common = "qsub -cwd -S /bin/sh -sync y".split()
        return case[0], [*common, *case[1].split(), "job", *case[2].split()]

    def outcome(said, job, prefix, folder):
        lines = re.sub(rf"(?i)(job|job-array) {job}", r"\1 ID", said.out).splitlines()
        # The real one is silent on a failure.
        return said.code, sorted(line for line in lines if "exit code 7" not in line)

    compare(submitter, GRID_ENGINE, line_for, outcome)


def test_htcondor(world):
    submitter, _ = world(HTCondor)

    def line_for(case):
        return case, ["condor_submit", "log=log", "job"]

    def outcome(said, job, prefix, folder):
        [log] = folder.rglob("log")
        wait_until(lambda: not submitter.execute([*prefix, "condor_q", job, "-af", "ProcId"]).out)
        # The real one must accept our log too.
        assert submitter.execute(["condor_wait", log], timeout=180).out == "All jobs done.\n"
        endings = set(re.findall(r"\(return value.*", log.read_text()))
        return said.out.replace(f" {job}.", " ID."), endings

    compare(submitter, HTCONDOR, line_for, outcome)

"""Types a page's commands into a shell, and compares what they print with what the page shows."""

import re
import select
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from harness import PATIENCE, wait_until

DURATION = r"(?:[\d.]+(?:ms|[smhd]))+"
# What a page shows that differs from run to run, and what may stand there instead.
VARYING = {
    r"(?m:^ *…\n)": r"(?:.*\n)*",
    r"…": r".*",
    r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d": r"[\d-]{10} [\d:]{8}",
    r"\d\d:\d\d:\d\d": r"[\d:]{8}",
    r"\b\d+ms\b|\b\d+\.\ds\b": DURATION,  # measured; limits are round
    rf"(?:(?<=about )|(?<=\(in )){DURATION}": DURATION,
    r"\b\d+K\b|\b\d+\.\dM\b": r"[\d.]+[BKM]",
    r"(?<=pid )\d+": r"\d+",
    r"\bbox\b": r"\S+",
}
# These change nothing, so they can be repeated until the jobs have got as far as the page shows.
LOOKS = re.compile(
    r"(rmgr (queue|history|show|why|logs|status|top|events|resource (list|tree)|pilot (list|sites)"
    r"|squeue|sacct|qstat|qacct|condor_q)|cat)\b"
)


def tidied(text):
    """Columns widen with what is in them."""
    return "".join(" ".join(line.split()) + "\n" for line in text.splitlines() if line.strip())


def agrees(shown, printed):
    parts = re.split("|".join(f"({varying})" for varying in VARYING), tidied(shown))
    period = len(VARYING) + 1
    stand_ins = [None, *VARYING.values()]
    pattern = "".join(
        stand_ins[index % period] or re.escape(part) for index, part in enumerate(parts) if part
    )
    return re.fullmatch(pattern, tidied(printed)) is not None


class Shell:
    """One bash for all that `user` types, so that variables and functions last."""

    def __init__(self, user, folder):
        self.folder = folder
        loop = 'while read -r step; do source "$step" </dev/null &>>"$step.out"; echo $?; done'
        self.bash = user.spawn(["bash", "-c", loop], stdin=subprocess.PIPE, bufsize=0)

    def run(self, command):
        """Returns its exit code, and the file to which it prints."""
        step = Path(tempfile.mkdtemp(dir=self.folder), "step")
        step.parent.chmod(0o777)
        step.write_text(command)
        step.chmod(0o644)
        self.bash.stdin.write(bytes(step) + b"\n")
        output = step.with_suffix(".out")
        ended = select.select([self.bash.stdout], [], [], PATIENCE)[0]
        assert ended, f"this hangs:\n{command}{output.read_text()}"
        return int(self.bash.stdout.readline()), output


class Session:
    def __init__(self, stage):
        self.stage = stage
        self.shells = {}

    def shell(self, prompt):
        if prompt not in self.shells:
            self.shells[prompt] = Shell(self.stage.prompts[prompt], self.stage.rmgr.folder)
        return self.shells[prompt]

    def play(self, step):
        shell = self.shell(step.prompt)
        shown = step.shown and self.stage.localised(step.shown)
        code, output = shell.run(step.command)

        def as_shown():
            return code == step.code and (shown is None or agrees(shown, output.read_text()))

        def as_shown_next_time():
            nonlocal code, output
            code, output = shell.run(step.command)
            return as_shown()

        with suppress(AssertionError):
            if re.search(r" &(\s+#.*)?$", step.command):
                wait_until(as_shown)
            elif LOOKS.match(step.command) and not as_shown():
                wait_until(as_shown_next_time)
        assert as_shown(), (
            f"{step.place}: {step.command}\nshould exit {step.code} and print\n{step.shown or ''}\n"
            f"but exits {code} and prints\n{output.read_text()}"
        )

    def close(self):
        """Ends what the page left running in the background."""
        for shell in self.shells.values():
            shell.run("jobs -p | xargs -r kill; wait")

"""The real bash, zsh and fish, for the tests of `shell-init` and completion."""

import contextlib

import pexpect
from harness import PATIENCE, wait_until

SHELLS = ["bash", "zsh", "fish"]
INIT = 'eval "$(rmgr shell-init)"'
# Its own echo does not match it.
PROMPT = "ready-> "
START_UP = {
    "bash": (".bashrc", "PS1='ready''-> '"),
    "zsh": (".zshrc", "PS1='ready''-> '; bindkey -e"),
    "fish": (".config/fish/config.fish", "function fish_prompt; echo -n 'ready''-> '; end"),
}


def write_start_up(rmgr, shell, *lines):
    name, prompt = START_UP[shell]
    path = rmgr.user_home / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join([prompt, *lines, ""]))
    # Or fish would read every man page in the background.
    (rmgr.user_home / ".local/share/fish/generated_completions").mkdir(parents=True, exist_ok=True)


def run_line(rmgr, shell, line, start_up=(INIT,), **options):
    """Runs one line in an interactive shell that shows no prompt."""
    write_start_up(rmgr, shell, *start_up)
    return rmgr.execute([shell, "-i", "-c", line], start_new_session=True, **options)


class Terminal:
    def __init__(self, rmgr, shell):
        self.rmgr = rmgr
        env = rmgr.environment({"TERM": "xterm"})
        self.child = pexpect.spawn(shell, cwd=rmgr.work, env=env, timeout=PATIENCE)
        self.child.delaybeforesend = None
        self.child.delayafterclose = 0
        self.child.expect_exact(PROMPT)

    def enter(self, keys):
        """Types a line, and returns once it has run."""
        done = self.rmgr.folder / "done"
        self.child.send(f"{keys}\r")
        self.child.send(f"echo >{done}\r")
        wait_until(lambda: self.discard_output() or done.exists(), f"the shell to run {keys!r}")
        done.unlink()

    def completed(self, start):
        """What the line becomes after Tab. It is echoed, never run."""
        result = self.rmgr.folder / "completed"
        control_a = "\x01"
        self.enter(f"{start}\t{control_a}echo >{result} ")
        return result.read_text().strip()

    def discard_output(self):
        with contextlib.suppress(pexpect.TIMEOUT):
            self.child.read_nonblocking(65536, timeout=0)


@contextlib.contextmanager
def terminal(rmgr, shell, *start_up):
    write_start_up(rmgr, shell, *start_up)
    session = Terminal(rmgr, shell)
    try:
        yield session
        session.child.send("exit\r")
        session.child.expect(pexpect.EOF)
    finally:
        session.child.close(force=True)

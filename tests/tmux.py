"""A real terminal: a shell in tmux, on a server and a socket of the test's own."""

import re
from pathlib import Path

from harness import wait_until

PROMPT = "ready$"


class Tmux:
    """The shell is `user`'s, with that user's instance. `rmgr.close` ends the server."""

    def __init__(self, user, columns=100, rows=30):
        self.user = user
        self.socket = user.work / "tmux-socket"
        self.server = user.spawn(["tmux", "-D", "-u", "-f", "/dev/null", "-S", self.socket])
        # The socket is there a moment before it listens.
        ask = ["tmux", "-N", "-S", self.socket, "show-options", "-s"]
        wait_until(lambda: user.execute(ask, code=None).code == 0, "tmux to listen")
        shell = ["env", f"PS1={PROMPT} ", "HISTFILE=", "bash", "--norc", "--noprofile"]
        self("new-session", "-d", "-x", columns, "-y", rows, *shell)
        self.await_prompt()

    def __call__(self, *words):
        return self.user.execute(["tmux", "-N", "-u", "-S", self.socket, *words]).out

    def get(self, variable):
        return self("display-message", "-p", f"#{{{variable}}}").strip()

    def press(self, *keys):
        self("send-keys", *keys)

    def run(self, line):
        self("send-keys", "-l", line + "\r")

    def resize(self, columns, rows):
        self("resize-window", "-x", columns, "-y", rows)

    def screen(self, *options):
        return self("capture-pane", "-p", *options)

    def until(self, condition, what):
        """Returns the first true result of `condition` on the screen."""
        try:
            return wait_until(lambda: condition(self.screen()), what)
        except AssertionError as error:
            raise AssertionError(f"{error}; the screen is:\n{self.screen()}") from None

    def expect(self, pattern):
        """`^` and `$` match at each line."""
        return self.until(lambda screen: re.search(pattern, screen, re.M), repr(pattern))

    def expect_no(self, pattern):
        self.until(lambda screen: not re.search(pattern, screen, re.M), f"no {pattern!r}")

    def await_prompt(self, prompt=PROMPT):
        """Type no sooner: while a program keeps the terminal raw, Enter ends no line for dash."""
        self.expect(rf"{re.escape(prompt)}\s*\Z")

    def program_pid(self):
        shell = self.get("pane_pid")
        return int(Path(f"/proc/{shell}/task/{shell}/children").read_text())

    def top(self, options="", before=""):
        self.run(f"{before} rmgr top {options}")
        self.expect("^Jobs ")
        return self

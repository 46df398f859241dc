"""`rmgr top` keeps to a shared instance's permissions."""

from harness import kill
from tmux import Tmux


def test_another_users_job_is_listed_but_stays_private(lab):
    lab.start()
    lab.owner.submit("--name", "theirs", "--shell", "echo secret; sleep 600")
    lab.other.submit("--name", "mine", "sleep", 600)
    tmux = Tmux(lab.other).top()
    tmux.expect(r"1  lab-owner +theirs +running +-/1 .*\n.*2  lab-other +mine +running +0\.\d/1")
    tmux.press("l")
    tmux.expect("you may not see the output of job 1, which belongs to lab-owner")
    tmux.press("s")
    assert "secret" not in tmux.expect(r"Command +\(private\)").string
    tmux.press("q", "c")
    tmux.expect("Cancel job 1 'theirs' of lab-owner")
    tmux.press("y")
    tmux.expect("you may not change job 1")
    assert lab.show(1)["state"] == "running"

    kill(lab.broker_pid())
    lab.foreground.wait()
    tmux.expect("Out of date: the broker has gone")
    lab.serve()
    tmux.expect("a new broker took over")

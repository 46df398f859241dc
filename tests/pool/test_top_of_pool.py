"""`rmgr top` in a pool."""

from tmux import Tmux


def test_nodes_have_bars_or_a_map_and_a_far_job_is_measured_and_read(pool):
    head = pool.start()
    two = pool.host("two").join()
    one = pool.host("one").share_nothing().join(token=head("token", "create", "--trusted").out)
    tmux = Tmux(head).top()
    tmux.expect(r"^one +\[-+\] 0/2 .*\ntwo +\[-+\] 0/2")
    head("resource", "drain", "two")
    one.ask("submit", "-o", "log", "--shell", "echo from afar; sleep 600")
    tmux.expect(r"^one +\[#+-+\] 1/2 .*\ntwo .*drained")
    tmux.expect(r" one +running +0\.\d/1")
    tmux.press("l")
    tmux.expect("^from afar$")
    assert not (head.work / "log").exists()
    tmux.press("q")
    tmux.resize(80, 12)
    tmux.expect(r"^Nodes +1 drained, 1 in use\n +5d$")
    two.stop()
    tmux.expect(r"^CPUs .* 1/2 booked(.|\n)*^ +5x$")

"""`config set` and `config unset`."""

import socket

import pytest
from everyday import assert_refusal

LIMIT = ("limits.grace", "3s")


def text_of(rmgr):
    return (rmgr.home / "config.toml").read_bytes().decode()


def test_a_setting_takes_effect_at_once_and_can_be_taken_back(rmgr):
    wanted = ["submit", "--use", "downloads=2", "--wait", "true"]
    advice = rmgr(*wanted, code=1).err.split("'")[3]
    assert advice == "rmgr config set resources.counted.downloads 2"
    rmgr.execute(advice.split())
    rmgr(*wanted)
    rmgr("config", "unset", "resources.counted.downloads")
    rmgr(*wanted, code=1)


@pytest.mark.parametrize("before, setting, after", [
    ("", LIMIT, '[limits]\ngrace = "3s"\n'),
    ("# mine", LIMIT, '# mine\n\n[limits]\ngrace = "3s"\n'),
    ("[limits] # a\n#grace = 1\n[pool]\n", LIMIT,
     '[limits] # a\ngrace = "3s"\n#grace = 1\n[pool]\n'),
    ("[limits]\r\ngrace = '10m' # a\r\n", LIMIT, '[limits]\r\ngrace = "3s" # a\r\n'),
    ('\ufefflimits = { tmp_dir = "/é", grace = "1s" }\n', LIMIT,
     '\ufefflimits = { tmp_dir = "/é", grace = "3s" }\n'),
    ('limits.cpu = "hard"\n', LIMIT, 'limits.grace = "3s"\nlimits.cpu = "hard"\n'),
    ("[resources]\ncpus = 16\n", ("resources.cpus", 2), "[resources]\ncpus = 2\n"),
    ("[resources]\ncounted = { a = 1 }\n", ("resources.counted.b", 2),
     "[resources]\ncounted = { b = 2, a = 1 }\n"),
    ("[queues.a]\n", ('queues."b.c".max_time', "01:30:00"),
     '[queues.a]\n\n[queues."b.c"]\nmax_time = "01:30:00"\n'),
    ('[worker]\nlabels = [\n  "a",\n]  # b\n', ("worker.labels", '["c"]'),
     '[worker]\nlabels = ["c"]  # b\n'),
    ("", ("worker.accept", 'user == "a"'), '[worker]\naccept = "user == \\"a\\""\n'),
    ("[offer]\non_mains = false", ("offer.on_mains", "true"), "[offer]\non_mains = true\n"),
    ("[offer]\nidel = 1 # a\n# b\n", ("offer.idel",), "[offer]\n# b\n"),
    ("# a\n", ("offer.idle",), "# a\n"),
])
def test_the_rest_of_the_file_stays_as_it_is(rmgr, before, setting, after):
    (rmgr.home / "config.toml").write_bytes(before.encode())
    rmgr("config", "set" if len(setting) == 2 else "unset", *setting)
    assert text_of(rmgr) == after


@pytest.mark.parametrize("words, code, said", [
    (["offer.idel", "15m"], 1, "rmgr: unknown key 'offer.idel'; did you mean 'idle'?"),
    (["offer.idle", "15"], 1, "15m"),
    (["resources.cpus", "2\nmemory = '1G'"], 1, "whole number"),
    (["limits.grace.long", "1"], 1, "edit "),
    (["idle", "15m"], 2, "TABLE.KEY"),
    (["offer.idle=15m"], 2, "needs KEY VALUE"),
])
def test_a_bad_setting_changes_nothing(rmgr, words, code, said):
    rmgr("config", "set", *LIMIT)
    assert_refusal(rmgr("config", "set", *words, code=code), said)
    assert text_of(rmgr) == '[limits]\ngrace = "3s"\n'


def test_a_broken_file_is_named_by_its_line(rmgr):
    for text in ("\n[limits\n", "\ncolour = 1\n"):
        rmgr.write_config(text)
        assert_refusal(rmgr("config", "set", *LIMIT, code=1), "config.toml, line 2")
        assert text_of(rmgr) == text


def test_a_setting_that_the_broker_refuses_is_taken_back(rmgr):
    rmgr.write_config("# mine\n")
    rmgr("start")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        rmgr("config", "set", "pool.listen", "%s:%d" % taken.getsockname(), code=1)
    assert text_of(rmgr) == "# mine\n"


def test_a_linked_file_keeps_its_link_and_its_mode(rmgr):
    real = rmgr.work / "dotfile"
    real.touch(mode=0o600)
    (rmgr.home / "config.toml").symlink_to(real)
    rmgr("config", "set", *LIMIT)
    assert "3s" in real.read_text() and real.stat().st_mode & 0o777 == 0o600


def test_settings_made_at_once_all_arrive(rmgr):
    names = "abcdefgh"
    for child in [rmgr.popen("config", "set", f"pool.counted.{name}", 1) for name in names]:
        rmgr.finish(child)
    assert rmgr("config", "--json").json()["pool"]["counted"] == dict.fromkeys(names, 1)


def test_a_queue_made_by_a_slip_is_named_and_can_be_removed(rmgr):
    rmgr.write_config('[queues.short]\nmax_time = "1h"\n')
    assert "new queue" not in rmgr("config", "set", "queues.short.max_cpus", 2).err
    before = (rmgr.home / "config.toml").read_text()
    assert "new queue" in rmgr("config", "set", "queues.shrot.max_cpus", 2).err
    rmgr("config", "set", "--", "queues.shrot.priority", -10)
    rmgr("config", "unset", "queues.shrot")
    assert (rmgr.home / "config.toml").read_text().strip() == before.strip()
    assert "is not set" in rmgr("config", "unset", "queues.shrot").err


def test_no_part_of_a_value_is_taken_for_a_comment(rmgr):
    assert_refusal(rmgr("config", "set", "resources.cpus", "1#b", code=1), "cpus")
    rmgr("config", "set", "limits.tmp_dir", '"/tmp/a#b"')
    assert rmgr("config", "--json").json()["limits"]["tmp_dir"] == "/tmp/a#b"
    assert_refusal(rmgr("config", "set", "queues.a.users", "[}", code=1), "users")

"""`simulate`, on traces and on an instance's own history."""

import gzip

import pytest
from everyday import assert_refusal

# Submit time, run time, CPUs and limit. The third can be backfilled, and the fourth never ran.
JOBS = [(0, 100, 3, 100), (10, 500, 4, 50), (20, 30, 1, 60), (30, -1, 1, 60), (40, 9, 5, 60)]
TRACE = "; MaxProcs: 4\n" + "".join(
    f"{number} {at} -1 {run} {cpus} -1 -1 {cpus} {limit} -1 1 7 1 -1 -1 -1 -1 -1\n"
    for number, (at, run, cpus, limit) in enumerate(JOBS, 1)
)


def simulate(rmgr, content, *options, code=0):
    (rmgr.work / "t.swf").write_bytes(content if isinstance(content, bytes) else content.encode())
    return rmgr("simulate", "t.swf", *options, code=code)


def test_the_figures_of_a_small_trace(rmgr):
    fcfs, easy = simulate(rmgr, TRACE, "--policy", "fcfs,easy", "--json").json()
    assert (easy["jobs"], easy["dropped"], easy["max_wait_s"]) == (3, 2, 90)
    assert (fcfs["mean_wait_s"], easy["mean_wait_s"]) == (pytest.approx(220 / 3), 30)
    assert easy["mean_bounded_slowdown"] == pytest.approx((1 + 140 / 50 + 1) / 3)
    assert easy["utilization"] == pytest.approx(530 / 600)
    assert simulate(rmgr, TRACE, "--policy", "easy", "--json", "-c", 8).json()["jobs"] == 4
    (rmgr.work / "short.toml").write_text('[queues.default]\nmax_time = "1m"')
    assert simulate(rmgr, TRACE, "--config", "short.toml", "--json").json()[0]["jobs"] == 2
    rows = simulate(rmgr, TRACE).out.splitlines()[1:]
    assert [row.split()[0] for row in rows] == "fcfs easy hybrid conservative adaptive".split()
    assert not (rmgr.home / "rmgr.db").exists()


@pytest.mark.parametrize(
    "saved",
    [
        gzip.compress(TRACE.encode()),
        "\ufeff" + TRACE.replace("\n", "\r\n"),
        TRACE.replace("\n", "\r"),
        TRACE.replace(" ", "\t ").replace("\n", " \n\n").replace("MaxProcs", "MAXPROCS"),
        "\n".join(reversed(TRACE.splitlines())),
    ],
    ids=["gzip", "windows", "mac", "spaced", "unsorted"],
)
def test_a_trace_as_people_save_it(rmgr, saved):
    assert simulate(rmgr, saved, "--json").json() == simulate(rmgr, TRACE, "--json").json()


@pytest.mark.parametrize(
    "saved, said",
    [
        (TRACE + "6 50 -1 9\n", "line 7: it has 4 fields"),
        (TRACE.replace("500", "5OO"), "line 3: field 4 is '5OO'"),
        (TRACE.replace("500", "1e30"), "line 3: field 4 is out of range"),
        (TRACE.encode("utf-16"), "line 1: this is not plain text"),
        (gzip.compress(TRACE.encode())[:-9], "cut short"),
        ("; nothing\n", "has no job"),
    ],
    ids=["short", "letters", "huge", "utf-16", "truncated", "empty"],
)
def test_a_malformed_line_is_named(rmgr, saved, said):
    assert_refusal(simulate(rmgr, saved, code=1), said)


def test_the_history_is_replayed_with_its_arrays_and_dependencies(rmgr):
    rmgr.write_config("[resources]\ncpus = 2")
    assert_refusal(rmgr("simulate", "--history", code=1), "no job that ran")
    array = rmgr.submit("--array", "1-4", "sleep", "0.1")
    rmgr("wait", rmgr.submit("--after", array, "-c", 2, "true"))
    rmgr("cancel", rmgr.submit("--hold", "true"))
    runs = [task["usage"]["run_s"] for task in rmgr("show", "--json", f"{array}.1-4").json()]
    result = rmgr("simulate", "--history", "--since", "1d", "--policy", "easy", "--json").json()
    assert (result["jobs"], result["dropped"]) == (5, 1)
    fourth_starts = min(min(runs[:2]) + runs[2], max(runs[:2]))
    assert result["max_wait_s"] == pytest.approx(fourth_starts, abs=0.002)

    (rmgr.work / "one.toml").write_text("[queues.default]\nmax_running = 1")
    capped = rmgr("simulate", "--history", "--config", "one.toml", "--policy", "easy", "--json")
    assert capped.json()["max_wait_s"] == pytest.approx(sum(runs[:3]), abs=0.002)

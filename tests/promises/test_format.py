"""No kind of record can be stored that a fixture does not hold. Here alone, tests read SQL."""

import re
import tarfile
from pathlib import Path

import pytest
from harness import REPOSITORY
from machine import DATABASES, FIXTURES, query, schema_of

NEW_FORMAT = "add a step to store/file/migrations.hpp, store it in a *_life.py, and run freeze"
# Where the names of each enum are stored.
STORED = {
    "Condition": "SELECT dependencies FROM jobs",
    "CpuLimit": "SELECT cpu_limit FROM profiles",
    "EventKind": "SELECT event FROM events",
    "JobState": "SELECT state FROM jobs",
    "PilotState": "SELECT state FROM pilots",
    "Preemption": "SELECT preemption FROM attempts",
    "SignalReach": "SELECT warn_reach FROM profiles",
    "Reason": "SELECT reason FROM attempts",
    "Unit": "SELECT bind FROM profiles",
}
# Those that are no kind of record. Some are quoted inside a node's facts or a site's settings.
OTHER_ENUMS = set(
    """Action Cause Channel Confinement DesiredState EfficiencyFlag ErrorKind GpuMake Halt NodeState
    Policy RoutePurpose SiteAction SiteKind SiteState WhenInUse""".split()
)
NEVER_STORED = {"EventKind": {"dispatched", "recalling", "returned"}}
# A job that has ended has no such tasks.
ALWAYS_ZERO = {f"notifications.{state}" for state in ("held", "pending", "running", "paused")}


def enums_in_the_source():
    sources = [path for part in ("core", "store") for path in (REPOSITORY / part).rglob("*.hpp")]
    listing = r"auto names\((\w+) [^)]*\) \{\s*return name_list\((.*?)\);"
    return {
        enum: set(re.findall(r'"(\w+)"', names))
        for source in sources
        for enum, names in re.findall(listing, source.read_text(), re.DOTALL)
    }


@pytest.fixture
def fresh(rmgr):
    rmgr("start")
    return rmgr.status()["database"]


@pytest.fixture
def databases(fresh, rmgr):
    """Those of the fixture for this version's format."""
    ((version,),) = query(fresh, "PRAGMA user_version")
    assert [folder.name for folder in FIXTURES] == [f"format-{n}" for n in range(1, version + 1)]
    with tarfile.open(FIXTURES[-1] / "state.tar.xz") as state:
        for file in (member for member in state if "/rmgr.db" in member.name):
            copy = rmgr.work / file.name
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(state.extractfile(file).read())
    return [Path(f"{rmgr.work}{path}") for path in DATABASES.values()]


def values(databases, sql):
    return [value for database in databases for (value,) in query(database, sql)]


def test_the_schema_changes_only_with_the_format_version(fresh, databases):
    for database in databases:
        assert schema_of(fresh) == schema_of(database), NEW_FORMAT


def test_every_column_of_every_table_has_a_value_in_the_fixture(fresh, databases):
    tables = "sqlite_schema AS t, pragma_table_info(t.name) AS c WHERE t.type = 'table'"
    empty = {
        f"{table}.{column}"
        for table, column in query(fresh, f"SELECT t.name, c.name FROM {tables}")
        if not any(values(databases, f"SELECT [{column}] FROM {table}"))
    }
    assert empty == ALWAYS_ZERO


def test_every_state_reason_and_event_is_in_the_fixture(databases):
    enums = enums_in_the_source()
    assert enums.keys() - OTHER_ENUMS == STORED.keys(), "say whether the new enum is stored"
    for enum, sql in STORED.items():
        stored = set(re.findall(r"[a-z]\w+", " ".join(map(as_text, values(databases, sql)))))
        assert enums[enum] - NEVER_STORED.get(enum, set()) == stored, f"{enum}: {NEW_FORMAT}"


def as_text(value):
    return value.decode() if isinstance(value, bytes) else value or ""

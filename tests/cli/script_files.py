"""Helpers for the tests that edit a script after it was submitted."""

import sqlite3
from contextlib import closing


def write(rmgr, text, name="job.sh"):
    """Overwrites the file in place, as `cat >` does."""
    path = rmgr.work / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def output_of(rmgr, job, *words):
    rmgr(*words or ["release"], job)
    rmgr.wait_for(job)
    return rmgr.logs(job)


def stored_texts(rmgr):
    with closing(sqlite3.connect(f"file:{rmgr.home}/rmgr.db?mode=ro", uri=True)) as database:
        return database.execute("SELECT count(*) FROM scripts").fetchone()[0]

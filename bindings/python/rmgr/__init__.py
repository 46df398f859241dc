"""Submit and watch the jobs of an rmgr instance, and run functions as jobs.

    with rmgr.connect() as client:
        job = client.submit(["gzip", "a"], mem="1G")
        client.wait(job)
"""

from ._call import JobTraceback
from ._client import Client, connect
from ._errors import Error, JobFailed, SubmitError
from ._events import Events
from ._executor import Executor, Future

__all__ = [
    "Client",
    "Error",
    "Events",
    "Executor",
    "Future",
    "JobFailed",
    "JobTraceback",
    "SubmitError",
    "connect",
]

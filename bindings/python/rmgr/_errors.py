from collections.abc import Mapping
from typing import Any


class Error(Exception):
    """`code` is one of the protocol's, such as "not_found", "timeout" or "unreachable"."""

    def __init__(self, code: str, message: str, hint: str | None = None) -> None:
        super().__init__(code, message, hint)
        self.code = code
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}; {self.hint}" if self.hint else self.message


class SubmitError(Error):
    """Some of many jobs were not submitted. It reads as the first of their `errors`.

    `ids` has None for those, and ends early if the broker could take no more.
    """

    def __init__(self, ids: list[int | None], errors: dict[int, Error]) -> None:
        index, first = min(errors.items())
        super().__init__(first.code, f"jobs[{index}]: {first.message}", first.hint)
        self.args = (ids, errors)  # for pickle
        self.ids = ids
        self.errors = errors


class JobFailed(Exception):
    """A function's job ended before it could return or raise. `job["reason"]` says why."""

    def __init__(self, job: dict[str, Any]) -> None:
        super().__init__(job)
        self.job = job

    def __str__(self) -> str:
        job = self.job
        reason = f" ({job['reason']})" if job["reason"] else ""
        detail = f": {job['detail']}" if job["detail"] else ""
        what = f"job {job['id']} {job['state']}{reason} without a result{detail}"
        return f"{what}; see 'rmgr show {job['id']}'"


def error_from(reply: Mapping[str, Any]) -> Error:
    return Error(reply["code"], reply["message"], reply.get("hint"))


def timed_out() -> Error:
    return Error("timeout", "the time ran out")

"""librmgr through ctypes, with the methods of the Python client, so that one test serves both."""

import ctypes
import json
import os
from ctypes import POINTER, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p

from rmgr import Error, SubmitError

SIGNATURES = {
    "connect": (c_void_p, c_char_p),
    "close": (None, c_void_p),
    "error_code": (c_char_p, c_void_p),
    "error_message": (c_char_p, c_void_p),
    "error_hint": (c_char_p, c_void_p),
    "submit": (c_int64, c_void_p, c_void_p, c_void_p),
    "submit_many": (c_int, c_void_p, c_size_t, c_void_p, c_void_p, c_void_p, c_void_p),
    "wait": (c_int, c_void_p, c_int64, c_char_p, c_double),
    "cancel": (c_int, c_void_p, c_int64, c_char_p),
    "show": (c_void_p, c_void_p, c_int64, c_char_p),
    "resources": (c_void_p, c_void_p),
    "next_event": (c_void_p, c_void_p, c_int64, POINTER(c_int64), c_double),
    "request": (c_void_p, c_void_p, c_char_p, c_double),
    "text": (c_char_p, c_void_p, c_char_p),
    "json": (c_char_p, c_void_p, c_char_p),
    "free": (None, c_void_p),
}


def words(texts):
    return (c_char_p * (len(texts) + 1))(*map(os.fsencode, texts))


def option_words(options):
    texts = []
    for key, value in options.items():
        if isinstance(value, dict):
            value = [f"{name}={text}" for name, text in value.items()]
        values = value if isinstance(value, list) else [value]
        texts += [key if item is True else f"{key}={item}" for item in values]
    return words(texts)


def lists(arrays):
    return (POINTER(c_char_p) * len(arrays))(*arrays)


def job_and_tasks(name):
    job, _, tasks = str(name).partition(".")
    return int(job), tasks.encode() or None


def seconds(timeout):
    return -1 if timeout is None else timeout


class CClient:
    def __init__(self, path, instance=None):
        self.library = ctypes.CDLL(path)
        for name, (result, *arguments) in SIGNATURES.items():
            function = getattr(self.library, f"rmgr_{name}")
            function.restype, function.argtypes = result, arguments
        self.handle = self.library.rmgr_connect(instance and os.fsencode(instance))
        if error := self.error():
            self.close()
            raise error

    def close(self):
        self.library.rmgr_close(self.handle)

    def error(self):
        getters = (f"rmgr_error_{part}" for part in ("code", "message", "hint"))
        code, message, hint = (getattr(self.library, name)(self.handle) for name in getters)
        return code and Error(code.decode(), message.decode(), hint.decode() or None)

    def call(self, name, *arguments):
        result = getattr(self.library, f"rmgr_{name}")(self.handle, *arguments)
        error = self.error()
        assert (result in (-1, None)) == bool(error)
        if error:
            raise error
        return result

    def value(self, name, *arguments):
        value = self.call(name, *arguments)
        record = json.loads(self.library.rmgr_json(value, b""))
        for key, text in record.items():
            if isinstance(text, str):
                record[key] = os.fsdecode(self.library.rmgr_text(value, key.encode()))
        self.library.rmgr_free(value)
        return record

    def submit(self, command=None, **options):
        return self.call("submit", command and words(command), option_words(options))

    def submit_many(self, jobs, **defaults):
        jobs = [dict(job) if isinstance(job, dict) else {"command": job} for job in jobs]
        commands = lists([words(job.pop("command", [])) for job in jobs])
        options = lists([option_words(job) for job in jobs])
        ids = (c_int64 * len(jobs))()
        try:
            self.call("submit_many", len(jobs), commands, options, option_words(defaults), ids)
        except Error as first:
            error = SubmitError([id or None for id in ids], {0: first})
            error.message = first.message
            raise error
        return list(ids)

    def wait(self, name, timeout=None):
        return bool(self.call("wait", *job_and_tasks(name), seconds(timeout)))

    def cancel(self, name):
        job, tasks = job_and_tasks(name)
        return [job] * self.call("cancel", job, tasks)

    def show(self, name):
        return self.value("show", *job_and_tasks(name))

    def resources(self):
        return self.value("resources")

    def request(self, op, timeout=None, **keys):
        return self.value("request", json.dumps({"op": op, **keys}).encode(), seconds(timeout))

    def events(self, job=0, *, follow, after=0, last=None, timeout=None):
        return CEvents(self, job, -1 if last == 0 else after, seconds(timeout))


class CEvents:
    def __init__(self, client, job, cursor, timeout):
        self.client, self.job, self.cursor, self.timeout = client, job, cursor, timeout

    def __iter__(self):
        return self

    def __next__(self):
        cursor = c_int64(self.cursor)
        try:
            return self.client.value("next_event", self.job, cursor, self.timeout)
        finally:
            self.cursor = cursor.value

"""Each check passes a true story, and catches each way of doctoring it."""

import pytest

from torture.checks import CHECKS
from torture.evidence import ALWAYS, Evidence, Job

# Label, id, task, attempt, node, and what happened.
MARKS = """\
first 1 1 1 ash start ann 3
first 1 2 1 elm start ann 3
first 1 1 1 ash end 0
each 2 1 1 ash start ann 3
first 1 2 1 elm alive
first 1 2 2 fir start ann 3
each 2 1 1 ash end 0
first 1 2 2 fir end 0
each 2 2 1 ash start ann 3
each 2 2 1 ash end 0
last 3 1 1 ash start ann 3
doomed 4 1 1 ash start bob 3
last 3 1 1 elm alive
unlucky 7 1 1 elm start bob 3
doomed 4 1 1 ash end 7
rescue 6 1 1 fir start bob 3
last 3 1 1 elm alive
last 3 1 1 ash end 0
rescue 6 1 1 fir end 0
nest 8 1 1 head start bob 3
nest/1 1 1 1 head start bob 3
nest/1 1 1 1 head end 0
nest/1 1 2 1 head start bob 3
nest/1 1 2 1 head end 0
nest 8 1 1 head end 0
"""


class Story:
    def __init__(self):
        self.marks = MARKS.splitlines()
        jobs = [
            Job("first", "ann", tasks=2, max_running=2, use="licence", id=1),
            Job("each", "ann", tasks=2, after=("after-each", "first"), id=2),
            Job("last", "ann", cpus=2, use="dongle", after=("after", "each"), id=3),
            Job("doomed", "bob", failures=ALWAYS, retries=0, sheltered=True, id=4),
            Job("skipped", "bob", after=("after", "doomed"), id=5),
            Job("rescue", "bob", after=("after-failure", "doomed"), id=6),
            Job("unlucky", "bob", retries=0, id=7),
            Job("nest", "bob", manner="nesting", inner_tasks=2, id=8),
            Job("unanswered", "bob"),
        ]
        self.jobs = {job.label: job for job in jobs}
        self.records = {}
        for job in jobs[:-1]:
            for task in job.task_numbers:
                record = dict(id=job.id, task=task if job.tasks else None, name=job.label)
                record.update(state="succeeded", reason=None, exit_code=0, attempt=1)
                self.records[job.id, task] = dict(record, delivered=[f"{job.label} {task} 1\n"])
        self.record(1, 2, attempt=2, delivered=["first 2 2\n"])
        self.record(4, 1, state="failed", reason="exit", exit_code=7)
        self.record(5, 1, state="skipped", exit_code=None, attempt=None)
        self.record(7, 1, state="failed", reason="lost", exit_code=None)

    def record(self, job, task, **changes):
        self.records[job, task].update(changes)

    def plan(self, label, **changes):
        vars(self.jobs[label]).update(changes)

    def drop(self, start):
        self.marks = [mark for mark in self.marks if not mark.startswith(start)]

    def put(self, mark, after):
        """Adds it, or moves it if it is there."""
        self.drop(mark)
        self.marks.insert(self.marks.index(after) + 1, mark)

    def reword(self, old, new):
        self.marks = [mark.replace(old, new) for mark in self.marks]

    def findings(self):
        evidence = Evidence(list(self.jobs.values()), self.marks, list(self.records.values()))
        return {check.__name__: "\n".join(check(evidence)) for check in CHECKS.values()}


DOCTORINGS = {
    "lost_jobs": [
        ("3.1 (last) never ran", lambda s: s.drop("last")),
        ("1.2 (first) never ran", lambda s: s.drop("first 1 2 2")),
        ("1.2 (nest/1) never ran", lambda s: s.drop("nest/1 1 2")),
        ("9.1 (unanswered) never ran", lambda s: s.plan("unanswered", id=9)),
        ("7.1 (unlucky) never ran", lambda s: s.plan("unlucky", sheltered=True)),
        ("7.1 (unlucky) never ran", lambda s: s.plan("unlucky", retries=1)),
        ("7.1 (unlucky) never ran", lambda s: s.record(7, 1, reason="signal")),
    ],
    "refused_kinds": [
        (
            "none of 10 'fetched'",
            lambda s: s.jobs.update({n: Job(n, "bob", "fetched") for n in "abcdefghij"}),
        ),
    ],
    "doubled_submits": [
        ("the jobs [6, 9]", lambda s: s.marks.append("rescue 9 1 1 fir start bob 3")),
        ("the jobs [6, 9]", lambda s: s.reword("rescue 6", "rescue 9")),
        ("both have the id 6", lambda s: s.marks.append("unanswered 6 1 1 fir start bob 3")),
    ],
    "repeated_attempts": [
        ("started 2 times", lambda s: s.marks.append("each 2 1 1 elm start ann 3")),
        ("started 2 times", lambda s: s.marks.append("nest/1 1 2 1 head start bob 3")),
        ("no retry left", lambda s: s.marks.append("unlucky 7 1 2 elm start bob 3")),
    ],
    "overlapping_attempts": [
        ("attempt 2 of 1.2", lambda s: s.put("first 1 2 1 elm alive", "each 2 1 1 ash end 0")),
    ],
    "broken_dependencies": [
        ("wait for 1.1", lambda s: s.put("first 1 1 1 ash end 0", "each 2 1 1 ash start ann 3")),
        ("wait for 2.2", lambda s: s.put("each 2 2 1 ash end 0", "last 3 1 1 ash start ann 3")),
        ("wait for 2.2", lambda s: s.marks.append("each 2 2 1 ash alive")),
        ("wait for 2.1", lambda s: s.reword("each 2 1 1 ash end 0", "each 2 1 1 ash end 1")),
        ("wait for 4.1", lambda s: s.drop("doomed")),
        ("should have been skipped", lambda s: s.marks.append("skipped 5 1 1 ash start bob 3")),
    ],
    "double_bookings": [
        ("the CPUs of ash", lambda s: s.plan("doomed", cpus=2)),
        ("the CPUs of elm", lambda s: s.plan("unlucky", cpus=2)),
        ("the dongle of ash", lambda s: s.plan("doomed", use="dongle")),
        ("the places of first", lambda s: s.plan("first", max_running=1)),
        ("the places of nest/1", lambda s: s.put("nest/1 1 1 1 head end 0", s.marks[-2])),
        (
            "the pool's licence",
            lambda s: [s.plan(label, use="licence") for label in ("last", "doomed", "unlucky")],
        ),
    ],
    "false_results": [
        ("3.1 (last) is not in the history", lambda s: s.records.pop((3, 1))),
        ("its code was 7", lambda s: s.record(4, 1, state="succeeded", exit_code=0)),
        ("its code was None", lambda s: s.record(7, 1, state="succeeded", exit_code=0)),
        ("ran again after that", lambda s: s.record(1, 2, attempt=1)),
        ("not as skipped", lambda s: s.record(5, 1, state="cancelled")),
        ("which no fault excuses", lambda s: s.record(4, 1, reason="lost")),
    ],
    "missing_output": [
        ("3.1 wrote", lambda s: s.record(3, 1, delivered=["last 1 1\n", ""])),
        ("1.2 wrote", lambda s: s.record(1, 2, delivered=["first 2 1\n"])),
    ],
    "wrong_inheritances": [
        ("ran as ann", lambda s: s.reword("fir start bob", "fir start ann")),
        ("was given 4 descriptors", lambda s: s.reword("fir start bob 3", "fir start bob 4")),
    ],
    "failed_nests": [
        ("exited with 125", lambda s: s.reword("8 1 1 head end 0", "8 1 1 head end 125")),
    ],
}


def test_the_true_story_passes_every_check():
    assert Story().findings() == dict.fromkeys(DOCTORINGS, "")


@pytest.mark.parametrize(
    "check, words, doctor", [(check, *case) for check in DOCTORINGS for case in DOCTORINGS[check]]
)
def test_a_doctored_story_is_caught(check, words, doctor):
    story = Story()
    doctor(story)
    assert words in story.findings()[check]

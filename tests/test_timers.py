"""A logger gets its `settleMs` to mend whatever a rule would find at rest, and no longer."""

import pytest
from commands import class_adapter
from support import ROOT

from tailproof.check import Subject
from tailproof.spec.scenario import Scenario
from tailproof.variants import play

WRITERS = ROOT / "tests/subjects/late_tidiers.py"
EMIT, FLUSH = {"do": "emit"}, {"do": "flush"}
ROTATIONS = {"do": "emit", "bytes": 900, "count": 6, "paced": True}
CASES = [
    ("RemovesItsSpareCopyLate", "rotating.leftovers", [EMIT, {"do": "kill"}, ROTATIONS, FLUSH]),
    ("TimerGoesOffDuringStats", "rotating.keep", [ROTATIONS, FLUSH, {"do": "kill"}]),
    ("FinishesItsArchiveLate", "rotating.archives", [EMIT]),
    ("RemovesAnEmptyFileLate", "rotating.empty-rotation", [ROTATIONS, FLUSH]),
]


def judge_of(writer, steps, **declares):
    with Subject(tuple(class_adapter("rotating", f"{WRITERS}:{writer}"))).start() as target:
        target.hello.declares.update(declares)
        return play(target, Scenario("rotating", {"maxBytes": 1000, "keep": 3}, steps)).judge


@pytest.mark.parametrize(("writer", "rule", "steps"), CASES)
def test_what_a_timer_mends_in_time_is_no_failure(writer, rule, steps):
    judge = judge_of(writer, steps)
    assert judge.checks[rule] and not judge.failures


@pytest.mark.parametrize(("writer", "rule", "steps"), CASES)
def test_a_timer_that_is_later_than_declared_is_too_late(monkeypatch, writer, rule, steps):
    monkeypatch.setenv("LATER_SECONDS", "3600")
    assert list(judge_of(writer, steps, settleMs=50).failures) == [rule]

"""Loggers with sessions raise no false alarm. `test_named_mutants.py` has a faulty one for each rule."""

import pytest

from tailproof.check import Plan, Subject, check
from tailproof.mutants.sessions import DESIGNS
from tailproof.spec.errors import NoVerdict


def subject(design):
    return Subject(profile="rotating", package=DESIGNS[design].package())


@pytest.mark.parametrize("design", DESIGNS)
def test_no_alarm_for_a_correct_design(design):
    result = check(subject(design), Plan(budget=1))
    assert not result.error and not result.tally.findings
    assert result.tally.checks.keys() >= {"rotating.apart", "rotating.isolation", "rotating.descriptors"}


def test_the_outsider_is_refused_with_the_cause():
    with pytest.raises(NoVerdict, match="needs one active file"):
        check(subject("stopping"), Plan(budget=0, hazards=("outside",)))

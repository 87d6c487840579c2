"""CrossHair proofs about the handler's planner, for all integers."""

import pytest

from tailproof.properties.proving import CONFIRMED, REFUTED, UNDER_MUTMUT, off_by_one, prove
from tailproof.reference import handlers as plan
from tailproof.reference.handlers import APPEND, REFUSE, ROTATE

pytestmark = pytest.mark.skipif(UNDER_MUTMUT, reason="mutmut's wrappers hide the planner from CrossHair")


def a_planned_write_ends_within_the_cap(start: int, fresh_start: int, line: int, cap: int) -> bool:
    """
    pre: start >= 0 and fresh_start >= 0 and line > 0 and cap > 0
    post: __return__
    """
    planned = plan.plan_write(start, fresh_start, line, cap)
    return planned == REFUSE or (fresh_start if planned == ROTATE else start) + line <= cap


def only_a_full_file_is_rotated_and_never_an_empty_one(
    start: int, fresh_start: int, line: int, cap: int
) -> bool:
    """
    pre: start >= 0 and fresh_start >= 0 and line > 0
    post: __return__
    """
    planned = plan.plan_write(start, fresh_start, line, cap)
    return planned != ROTATE or (start + line > cap and start > fresh_start)


def only_a_line_that_fits_no_file_is_refused(start: int, fresh_start: int, line: int, cap: int) -> bool:
    """And without a cap, every line is appended.

    pre: start >= 0 and fresh_start >= 0 and line > 0
    post: __return__
    """
    planned = plan.plan_write(start, fresh_start, line, cap)
    return planned == APPEND if cap <= 0 else planned != REFUSE or fresh_start + line > cap


def files_move_into_an_empty_slot_and_only_the_last_is_emptied(filled: int, backups: int) -> bool:
    """So no rename replaces a file, none goes past the last slot, and a gap saves the oldest.

    pre: filled >= 1 and backups >= 0
    post: __return__
    """
    top = plan.plan_rotation(filled, backups)
    return top == backups < filled or top == filled <= backups


@pytest.mark.parametrize(
    "claim",
    [
        a_planned_write_ends_within_the_cap,
        only_a_full_file_is_rotated_and_never_an_empty_one,
        only_a_line_that_fits_no_file_is_refused,
        files_move_into_an_empty_slot_and_only_the_last_is_emptied,
    ],
)
def test_proof(claim):
    assert prove(claim) == CONFIRMED


@pytest.mark.parametrize(
    ("planner", "old", "new", "claim"),
    [
        ("plan_write", "<= cap:", "<= cap + 1:", a_planned_write_ends_within_the_cap),
        ("plan_write", "<= cap:", "< cap:", only_a_full_file_is_rotated_and_never_an_empty_one),
        ("plan_write", "<= cap else", "< cap else", only_a_line_that_fits_no_file_is_refused),
        (
            "plan_rotation",
            "backups)",
            "backups + 1)",
            files_move_into_an_empty_slot_and_only_the_last_is_emptied,
        ),
    ],
)
def test_an_off_by_one_is_refuted(monkeypatch, planner, old, new, claim):
    monkeypatch.setattr(plan, planner, off_by_one(getattr(plan, planner), old, new))
    assert prove(claim) == REFUTED

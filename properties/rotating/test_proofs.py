"""CrossHair proofs about the handler's planner, for all integers."""

import pytest

from tailproof.properties.proving import CONFIRMED, REFUTED, UNDER_MUTMUT, off_by_one, prove
from tailproof.reference.handlers import size as plan

pytestmark = pytest.mark.skipif(UNDER_MUTMUT, reason="mutmut's wrappers hide the planner from CrossHair")


def a_line_stays_below_the_cap_or_is_alone_in_its_file(size: int, line: int, cap: int) -> bool:
    """
    pre: size >= 0 and line > 0 and cap > 0
    post: __return__
    """
    start = 0 if plan.plan_rollover(size, line, cap) else size
    return start + line < cap or start == 0


def only_a_full_file_is_rotated_and_never_an_empty_one(size: int, line: int, cap: int) -> bool:
    """And without a cap, none is.

    pre: size >= 0 and line > 0
    post: __return__
    """
    return not plan.plan_rollover(size, line, cap) or (cap > 0 and size > 0 and size + line >= cap)


@pytest.mark.parametrize(
    "claim",
    [a_line_stays_below_the_cap_or_is_alone_in_its_file, only_a_full_file_is_rotated_and_never_an_empty_one],
)
def test_proof(claim):
    assert prove(claim) == CONFIRMED


@pytest.mark.parametrize(
    ("old", "new", "claim"),
    [
        ("cap <= size", "cap < size", a_line_stays_below_the_cap_or_is_alone_in_its_file),
        ("size > 0", "size > 1", a_line_stays_below_the_cap_or_is_alone_in_its_file),
        ("size > 0", "size >= 0", only_a_full_file_is_rotated_and_never_an_empty_one),
        ("0 < cap", "0 <= cap", only_a_full_file_is_rotated_and_never_an_empty_one),
    ],
)
def test_an_off_by_one_is_refuted(monkeypatch, old, new, claim):
    monkeypatch.setattr(plan, "plan_rollover", off_by_one(plan.plan_rollover, old, new))
    assert prove(claim) == REFUTED

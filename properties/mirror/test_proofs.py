"""CrossHair proofs about the mirror's planner, for all integers."""

import pytest

from tailproof.properties.proving import CONFIRMED, REFUTED, UNDER_MUTMUT, off_by_one, prove
from tailproof.reference import mirror_plan as plan
from tailproof.reference.mirror_plan import Drops, Room

pytestmark = pytest.mark.skipif(UNDER_MUTMUT, reason="mutmut's wrappers hide the planner from CrossHair")


def a_planned_write_fits_the_cap_and_the_queue(
    size: int, cap: int, queued: int, bound: int, line: int, drop_marker: int, rotation_marker: int
) -> bool:
    """
    pre: size >= 0 and cap > 0 and 0 <= queued <= bound and line > 0
    pre: 0 <= drop_marker <= rotation_marker
    post: __return__
    """
    planned = plan.plan_line(Room(size, cap, queued, bound), Drops(0, 0), line, drop_marker, rotation_marker)
    write = line + (rotation_marker if planned.rotate else drop_marker)
    return not planned.accept or ((0 if planned.rotate else size) + write <= cap and queued + write <= bound)


def only_an_accepted_line_that_does_not_fit_rotates(
    size: int, cap: int, queued: int, bound: int, line: int, drop_marker: int, rotation_marker: int
) -> bool:
    """So a drop never rotates.

    pre: size >= 0 and cap > 0 and 0 <= queued <= bound and line > 0
    pre: 0 <= drop_marker <= rotation_marker
    post: __return__
    """
    planned = plan.plan_line(Room(size, cap, queued, bound), Drops(0, 0), line, drop_marker, rotation_marker)
    return not planned.rotate or (planned.accept and size + drop_marker + line > cap)


def a_line_is_dropped_only_for_want_of_room(
    size: int, cap: int, queued: int, bound: int, line: int, drop_marker: int, rotation_marker: int
) -> bool:
    """
    pre: size >= 0 and cap > 0 and 0 <= queued <= bound and line > 0
    pre: 0 <= drop_marker <= rotation_marker
    post: __return__
    """
    planned = plan.plan_line(Room(size, cap, queued, bound), Drops(0, 0), line, drop_marker, rotation_marker)
    write = line + (drop_marker if size + drop_marker + line <= cap else rotation_marker)
    return planned.accept or write > cap or queued + write > bound


def counts_are_conserved(size: int, cap: int, bound: int, events: int, dropped: int, line: int) -> bool:
    """The line is accepted or counted, never both.

    pre: size >= 0 and cap > 0 and bound > 0 and events >= 0 and dropped >= 0 and line > 0
    post: __return__
    """
    accept, _, drops = plan.plan_line(Room(size, cap, 0, bound), Drops(events, dropped), line, 62, 94)
    stored = 1 if accept else 0
    return drops.events + stored == events + 1 and drops.size + stored * line == dropped + line


@pytest.mark.parametrize(
    "claim",
    [
        a_planned_write_fits_the_cap_and_the_queue,
        only_an_accepted_line_that_does_not_fit_rotates,
        a_line_is_dropped_only_for_want_of_room,
        counts_are_conserved,
    ],
)
def test_proof(claim):
    assert prove(claim) == CONFIRMED


@pytest.mark.parametrize(
    ("planner", "old", "new", "claim"),
    [
        ("fits", "<= room.cap", "<= room.cap + 1", a_planned_write_fits_the_cap_and_the_queue),
        ("fits", "<= room.bound", "<= room.bound + 1", a_planned_write_fits_the_cap_and_the_queue),
        ("fits", "<= room.bound", "< room.bound", a_line_is_dropped_only_for_want_of_room),
        ("plan_line", "> room.cap", ">= room.cap", only_an_accepted_line_that_does_not_fit_rotates),
        ("plan_line", "False, False", "False, rotate", only_an_accepted_line_that_does_not_fit_rotates),
        ("plan_line", "drops.size + line", "drops.size + line - 1", counts_are_conserved),
    ],
)
def test_an_off_by_one_is_refuted(monkeypatch, planner, old, new, claim):
    monkeypatch.setattr(plan, planner, off_by_one(getattr(plan, planner), old, new))
    assert prove(claim) == REFUTED

"""CrossHair proofs about the daemon's planners, for all integers."""

import pytest

from tailproof.properties.proving import CONFIRMED, REFUTED, UNDER_MUTMUT, off_by_one, prove
from tailproof.reference.daemon import plan

pytestmark = pytest.mark.skipif(UNDER_MUTMUT, reason="mutmut's wrappers hide the planner from CrossHair")


def a_planned_write_fits_the_cap(size: int, line: int, cap: int) -> bool:
    """This holds for an inherited file that is over the cap, too.

    pre: size >= 0 and line > 0 and cap > 0
    post: __return__
    """
    action = plan.plan_write(size, line, cap)
    return action == plan.REFUSE or (0 if action == plan.RESET else size) + line <= cap


def nothing_is_given_up_needlessly(size: int, line: int, cap: int) -> bool:
    """A line is refused only if no file could hold it, and the file is emptied only if it must be.

    pre: size >= 0 and line > 0 and cap > 0
    post: __return__
    """
    action = plan.plan_write(size, line, cap)
    if action == plan.REFUSE:
        return line > cap
    return action == plan.APPEND or (action == plan.RESET and size + line > cap)


def a_ring_or_queue_stays_bounded(length: int, limit: int) -> bool:
    """After one more span it is within its limit, and it has evicted only if it is full.

    pre: length >= 0 and limit > 0
    post: __return__
    """
    evicted = plan.plan_eviction(length, limit)
    after = length - evicted + 1
    return 0 <= evicted <= length and after <= limit and (evicted == 0 or after == limit)


def a_batch_stays_bounded(queued: int, limit: int) -> bool:
    """It is also as large as it may be. So it is empty, which ends the sender, only if the queue is.

    pre: queued >= 0 and limit > 0
    post: __return__
    """
    count = plan.plan_batch(queued, limit)
    return 0 <= count <= queued and count <= limit and count in (limit, queued)


def counts_are_conserved(added: int, sent: int, dropped: int, queue: int, batch: int, send: bool) -> bool:
    """One step of an induction, in which a batch is sent or a span is added.

    The invariant: each span that was added is sent, counted as dropped or waiting, and the waiting
    ones fit the queue. The exporter counts what the planner says, but a slice removes only what is there.

    pre: queue > 0 and batch > 0 and sent >= 0 and dropped >= 0
    pre: 0 <= added - sent - dropped <= queue
    post: __return__
    """
    waiting = added - sent - dropped
    if send:
        count = plan.plan_batch(waiting, batch)
        sent, waiting = sent + count, _left_by_a_slice(waiting, count)
    else:
        count = plan.plan_eviction(waiting, queue)
        added, dropped, waiting = added + 1, dropped + count, _left_by_a_slice(waiting, count) + 1
    return added == sent + dropped + waiting and waiting <= queue


def _left_by_a_slice(length, count):
    """The length of a list after `del items[:count]`."""
    return max(0, length - count) if count >= 0 else min(length, -count)


@pytest.mark.parametrize(
    "claim",
    [
        a_planned_write_fits_the_cap,
        nothing_is_given_up_needlessly,
        a_ring_or_queue_stays_bounded,
        a_batch_stays_bounded,
        counts_are_conserved,
    ],
)
def test_proof(claim):
    assert prove(claim) == CONFIRMED


@pytest.mark.parametrize(
    ("planner", "old", "new", "claim"),
    [
        ("plan_write", "<= cap", "<= cap + 1", a_planned_write_fits_the_cap),
        ("plan_write", "> cap", "> cap + 1", a_planned_write_fits_the_cap),
        ("plan_write", "<= cap", "< cap", nothing_is_given_up_needlessly),
        ("plan_write", "> cap", ">= cap", nothing_is_given_up_needlessly),
        ("plan_eviction", "length + 1", "length", a_ring_or_queue_stays_bounded),
        ("plan_eviction", "length + 1", "length + 2", a_ring_or_queue_stays_bounded),
        ("plan_eviction", "length + 1", "length + 2", counts_are_conserved),
        ("plan_eviction", "max(0,", "max(-1,", counts_are_conserved),
        ("plan_batch", "queued, limit)", "queued, limit + 1)", a_batch_stays_bounded),
        ("plan_batch", "queued, limit)", "queued, limit - 1)", a_batch_stays_bounded),
        ("plan_batch", "queued, limit)", "queued + 1, limit)", counts_are_conserved),
    ],
)
def test_an_off_by_one_is_refuted(monkeypatch, planner, old, new, claim):
    monkeypatch.setattr(plan, planner, off_by_one(getattr(plan, planner), old, new))
    assert prove(claim) == REFUTED

"""CrossHair proofs about the sink's planner, for all integers."""

import pytest

from tailproof.properties.proving import CONFIRMED, REFUTED, UNDER_MUTMUT, off_by_one, prove
from tailproof.reference import sink_plan as plan

pytestmark = pytest.mark.skipif(UNDER_MUTMUT, reason="mutmut's wrappers hide the planner from CrossHair")


def appends_fill_a_file_as_far_as_its_cap_allows(size: int, sizes: tuple[int, int, int], cap: int) -> bool:
    """Three lines are offered to a file. It stays within its cap, with no room left for a refused one.

    pre: 0 <= size <= cap and min(sizes) > 0
    post: __return__
    """
    room, refused = cap - size, []
    for line in sizes:
        if plan.fits(cap - room, line, cap):
            room -= line
        else:
            refused.append(line)
    return room >= 0 and all(line > room for line in refused)


def a_trim_lands_within_half(header: int, marker: int, tail: int, line: int, cap: int) -> bool:
    """
    pre: header >= 0 and 0 < marker <= 512 and tail >= 0 and line > 0 and cap > 0
    post: __return__
    """
    if not plan.trim_helps(header, line, cap) or tail > max(plan.tail_budget(header, cap), 0):
        return True
    left = header + marker + tail
    return 2 * left <= cap and left + line <= cap


def the_rewrite_cost_is_amortised(credit: int, size: int, header: int, line: int, cap: int) -> bool:
    """One step of an induction. Each byte handed in earns two of credit, and a trim spends what it writes.

    The invariant: the credit is never negative, and covers what the file has above half.
    It starts at one cap, which covers any file within the cap.

    pre: cap > 0 and 0 <= header <= size <= cap and line > 0
    pre: credit >= 0 and credit >= size - cap // 2
    post: __return__
    """
    credit += 2 * line
    if plan.fits(size, line, cap):
        size += line
    elif plan.trim_helps(header, line, cap):
        written = header + 512 + plan.tail_budget(header, cap)
        credit, size = credit - written, written + line
    return credit >= 0 and credit >= size - cap // 2 and size <= cap


def a_trim_keeps_the_longest_tail(first: int, second: int, third: int, fourth: int, budget: int) -> bool:
    """Of those within the budget, in a file of four events.

    pre: first > 0 and second > 0 and third > 0 and fourth > 0 and budget >= 0
    post: __return__
    """
    sizes = [first, second, third, fourth]
    start = plan.tail_start(sizes, budget)
    kept = sum(sizes[start:])
    longest = start == 0 or kept + sizes[start - 1] > budget
    return 0 <= start <= len(sizes) and kept <= budget and longest


def counts_are_conserved(
    emitted_events: int, emitted_bytes: int, line_sizes: tuple[int, int, int, int], count: int, budget: int
) -> bool:
    """One step of an induction: if the marker and the file add up to what was emitted, they do after a trim.

    The file has up to four events. Their sizes, the budget and the totals so far are any integers.

    pre: 0 <= count <= 4 and budget >= 0
    post: __return__
    """
    on_disk = list(line_sizes)[:count]
    marker_before = emitted_events - len(on_disk), emitted_bytes - sum(on_disk)
    start = plan.tail_start(on_disk, budget)
    dropped_events, dropped_bytes = plan.dropped_after(*marker_before, on_disk, start)
    kept = on_disk[start:]
    return dropped_events + len(kept) == emitted_events and dropped_bytes + sum(kept) == emitted_bytes


@pytest.mark.parametrize(
    "claim",
    [
        appends_fill_a_file_as_far_as_its_cap_allows,
        a_trim_lands_within_half,
        the_rewrite_cost_is_amortised,
        a_trim_keeps_the_longest_tail,
        counts_are_conserved,
    ],
)
def test_proof(claim):
    assert prove(claim) == CONFIRMED


@pytest.mark.parametrize(
    ("planner", "old", "new", "claim"),
    [
        ("fits", "<= cap", "<= cap + 1", appends_fill_a_file_as_far_as_its_cap_allows),
        ("fits", "<= cap", "< cap", appends_fill_a_file_as_far_as_its_cap_allows),
        ("tail_budget", "- MARKER_BYTES", "- MARKER_BYTES + 1", a_trim_lands_within_half),
        ("tail_budget", "- MARKER_BYTES", "- MARKER_BYTES + 1", the_rewrite_cost_is_amortised),
        ("trim_helps", "line <= cap", "line <= cap + 2", a_trim_lands_within_half),
        ("trim_helps", ">= 0", ">= -1", a_trim_lands_within_half),
        ("tail_start", "<= budget", "< budget", a_trim_keeps_the_longest_tail),
        ("dropped_after", "events + start", "start", counts_are_conserved),
        ("dropped_after", "sizes[:start]", "sizes[: start + 1]", counts_are_conserved),
    ],
)
def test_an_off_by_one_is_refuted(monkeypatch, planner, old, new, claim):
    monkeypatch.setattr(plan, planner, off_by_one(getattr(plan, planner), old, new))
    assert prove(claim) == REFUTED

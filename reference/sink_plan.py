"""The sink's decisions, as pure functions of byte counts.

A trim leaves at most half the cap, so the next one is due only when more than the other half has
been handed in. That is why trims cost a bounded number of bytes per event (`sink.amortised`).
"""

MARKER_BYTES = 512  # set aside for the seam marker


def fits(size: int, line: int, cap: int) -> bool:
    return size + line <= cap


def tail_budget(header: int, cap: int) -> int:
    """The bytes of newest events that a trim keeps. Negative if the file is not roomy."""
    return cap // 2 - header - MARKER_BYTES


def trim_helps(header: int, line: int, cap: int) -> bool:
    """Whether a line that does not fit is sure to after a trim. If not, history is kept instead."""
    return tail_budget(header, cap) >= 0 and 2 * line <= cap


def tail_start(sizes: list[int], budget: int) -> int:
    """The index of the oldest line that stays, if the newest may take up `budget` bytes."""
    start = len(sizes)
    while start and sizes[start - 1] <= budget:
        start -= 1
        budget -= sizes[start]
    return start


def dropped_after(events: int, size: int, sizes: list[int], start: int) -> tuple[int, int]:
    """The seam marker's counts, which were `events` and `size`, once the lines before `start` are cut."""
    return events + start, size + sum(sizes[:start])

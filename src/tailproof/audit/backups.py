"""Puts the files of a rotated set in order, and finds the places where one is missing.

Most loggers give the oldest backup the highest number. Some count upwards and prune the low numbers (log4j2),
and some go round from the plain name through the numbers (winston, `rotatelogs -n`). Only the files' first
records tell these apart.
"""

from collections.abc import Iterator, Mapping
from itertools import pairwise

from tailproof.audit.names import PACKED, Member

# The time and the seq of a file's first record, as far as it has them.
Start = tuple[float, ...]


def oldest_first(members: list[Member], starts: Mapping[str, Start]) -> list[Member]:
    dated = sorted((m for m in members if m.stamp), key=lambda m: (m.stamp, m.number or 0))
    if all(starts[m.name] for m in dated):  # within one date, numbers run either way
        dated.sort(key=lambda m: (m.stamp, starts[m.name]))
    rising = sorted((m for m in members if not m.stamp and m.number is not None), key=lambda m: m.number or 0)
    current = [m for m in members if not m.stamp and m.number is None]
    ring = current + rising
    oldest = min(range(len(ring)), key=lambda place: starts[ring[place].name] or (float("inf"),), default=0)
    usual = rising[::-1] + current
    for order in usual, rising + current, ring[oldest:] + ring[:oldest]:
        known = [starts[m.name] for m in order if starts[m.name]]
        if known == sorted(known):
            return dated + order
    return dated + usual


def missing(ordered: list[Member]) -> Iterator[tuple[Member, str]]:
    """A file beside each hole in the numbers, and what is missing. A day without a file is no hole."""
    numbered = sorted((m for m in ordered if m.number is not None), key=lambda m: (m.stamp, m.number or 0))
    if _counts_down_to_current(ordered):
        numbered.insert(0, ordered[-1])
    for lower, higher in pairwise(numbered):
        first, last = (lower.number or 0) + 1, (higher.number or 0) - 1
        if lower.stamp == higher.stamp and first <= last:
            which = f"backup {first} is" if first == last else f"backups {first} to {last} are"
            yield lower, f"{which} missing between {lower.name} and {higher.name}"


def _counts_down_to_current(ordered: list[Member]) -> bool:
    """Whether the newest backup should be number 1."""
    numbers = [m.number for m in ordered if m.number is not None and not m.stamp]
    if not numbers or ordered[-1].number is not None:
        return False
    if len(numbers) > 1:
        return numbers[0] > numbers[-1]
    return PACKED.sub("", ordered[-2].name) == f"{ordered[-1].name}.{numbers[0]}"

"""Reads the markers in which a logger counts what it has dropped.

The pattern is the target's, so it is run under a time limit, and only on lines that have no record.

Under `each`, a marker may be cut away in its turn, or be copied to another file. To count it once, it
is known by its count and its *place*: the number of the last record that was stored before it.
"""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import Literal

import regex

from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import File
from tailproof.spec.rules.rotating.contents import Contents, Logs
from tailproof.spec.rules.rotating.records import PIECE, START, LogRecord

MATCH_SECONDS = 1.0  # of CPU time, for one line
MOST_REPEATS = 100_000  # compiling spells a counted repeat out, which takes memory
MOST_DIGITS = 18


def _bad(pattern: str, why: str) -> NoVerdict:
    return NoVerdict(f"the marker's pattern {pattern!r} {why}")


@lru_cache(maxsize=16)
def _compiled(pattern: str) -> "regex.Pattern[str]":
    counts = [max(1, int(count)) for count in regex.findall(r"\{\s*(\d+)", pattern)]
    of_groups = [max(1, int(count)) for count in regex.findall(r"\)\s*\{\s*(\d+)", pattern)]
    if prod(of_groups) * max(counts, default=1) > MOST_REPEATS:
        raise _bad(pattern, "has counts of repeats that are too large. Write + or * in their place")
    try:
        compiled = regex.compile(pattern)
    except (regex.error, ValueError, KeyError, RecursionError) as error:
        raise _bad(pattern, f"is not a regular expression: {error}") from None
    if "events" not in compiled.groupindex:
        raise _bad(pattern, r"has no group named events, such as (?P<events>\d+)")
    return compiled


class MarkerFormat:
    """Raises NoVerdict for a pattern that cannot serve."""

    def __init__(self, pattern: str, counts: Literal["total", "each"]) -> None:
        self.counts = counts
        self._pattern = _compiled(pattern)

    def count_in(self, line: bytes) -> int | None:
        """None if the line is not a marker."""
        if not line or PIECE.search(line):
            return None
        text, pattern = line.decode(errors="replace").removesuffix("\r"), self._pattern
        try:
            match = pattern.search(text, timeout=MATCH_SECONDS)
        except (TimeoutError, MemoryError):
            why = f"takes too long on the line {text!r:.80}. Does it have a repeat within a repeat?"
            raise _bad(pattern.pattern, why) from None
        if not match:
            return None
        events = match["events"] or ""
        if not (events.isdecimal() and len(events) <= MOST_DIGITS):
            raise _bad(pattern.pattern, f"takes {events!r:.40} for the count in {text!r:.80}")
        return int(events)

    def counts_in(self, logs: Logs) -> list[int]:
        lines = (line for contents in logs.values() for line in _ended_lines(contents))
        return [count for count in map(self.count_in, lines) if count is not None]


def _ended_lines(contents: Contents) -> list[bytes]:
    return contents.text.split(b"\n")[:-1]


class MarkersSeen:
    """Every marker that has been in a log file."""

    def __init__(self, records: Sequence[LogRecord]) -> None:
        self._records = records
        self._markers: Counter[tuple[int, int]] = Counter()  # by place and count
        self._read: dict[int, File | None] = {}

    @property
    def events(self) -> int:
        return sum(count for _place, count in self._markers.elements())

    def look(self, logs: Logs, marker: MarkerFormat) -> None:
        for inode, contents in logs.items():
            if self._read.get(inode) is not contents.file:
                self._markers |= self._placed(contents, marker)
        self._read = {inode: contents.file for inode, contents in logs.items()}

    def _placed(self, contents: Contents, marker: MarkerFormat) -> Counter[tuple[int, int]]:
        whole = contents.whole
        earlier = [record for record in self._records if not whole or record.number < whole[0].number]
        place = next((record.number for record in reversed(earlier) if record.seen), 0)
        found: Counter[tuple[int, int]] = Counter()
        for line in _ended_lines(contents):
            if start := START.search(line):
                place = int(start[1])
            elif (count := marker.count_in(line)) is not None:
                found[place, count] += 1
        return found

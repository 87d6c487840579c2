"""Finds the periods that are missing from a series of dated files.

Only a regular series can show one: at least half of its files are one period apart. Even there a log may just
have had nothing to say, so `rotating.py` lets the records overrule the names.
"""

import re
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from tailproof.audit.names import Member

DAY = 86400
_UNITS = {60: "minute", 3600: "hour", DAY: "day", 7 * DAY: "week", 30 * DAY: "month"}
_TOLERANCE = 1 / 14  # of a period: months differ in length, and so do days when daylight saving changes
_SATURDAY = 5


class Gap(NamedTuple):
    """Before a file. `missing` is None if it has no date, so that only its records can tell."""

    seconds: int  # of one period
    missing: int | None
    between: str

    def describe(self, count: int) -> str:
        unit = _UNITS[self.seconds]
        return f"{f'a {unit} is' if count == 1 else f'{count} {unit}s are'} missing between {self.between}"


def gaps_before(ordered: list[Member]) -> dict[str, Gap]:
    """By the name of the file that follows each."""
    dated = [(member, time) for member in ordered if (time := _time_of(member.stamp))]
    pairs = [(older, newer) for older, newer in pairwise(dated) if newer[1] > older[1]]
    lengths = [(newer[1] - older[1]).total_seconds() for older, newer in pairs]
    # Files that a size has rotated may lie one minute apart by chance, so those need more evidence.
    least = 1 if all(not time.minute and not time.second for _, time in dated) else 2
    for period in _UNITS:
        regular = sum(abs(length - period) <= period * _TOLERANCE for length in lengths)
        if regular >= max(least, len(lengths) / 2):
            break
    else:
        return {}
    gaps = {
        newer.name: Gap(period, count, f"{older.name} and {newer.name}")
        for ((older, began), (newer, _)), length in zip(pairs, lengths, strict=True)
        if (count := round(length / period) - 1) > 0 and not (period == DAY and _is_a_weekend(began, count))
    }
    if ordered[-1] is not dated[-1][0] and ordered[-2] is dated[-1][0]:
        gaps[ordered[-1].name] = Gap(period, None, f"{ordered[-2].name} and {ordered[-1].name}")
    return gaps


def _is_a_weekend(day_before: datetime, days: int) -> bool:
    return all((day_before + timedelta(days=n + 1)).weekday() >= _SATURDAY for n in range(min(days, 3)))


def _time_of(stamp: str) -> datetime | None:
    digits = re.sub(r"\D", "", stamp)
    try:
        if stamp.startswith("@") or not stamp:
            return None
        if stamp == digits and len(digits) in (10, 13) and not re.match(r"(19|20)\d\d[01]\d[0-3]", digits):
            return datetime.fromtimestamp(int(digits[:10]), UTC)
        clock = digits[8:14] if len(digits) != 18 else ""  # logrotate's -%Y%m%d-%s
        return datetime.fromisoformat(f"{digits[:6]}{digits[6:8] or '01'}T{clock:0<6}Z")
    except ValueError:
        return None

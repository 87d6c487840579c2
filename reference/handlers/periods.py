"""Divides time into periods by the calendar, so that every process finds the same ones."""

import time
from bisect import bisect_right
from datetime import datetime, timedelta
from typing import NamedTuple

HOUR = 3600


class Period(NamedTuple):
    """In seconds since 1970. `end` belongs to the next period."""

    start: int
    end: int


def period_at(moment: int, length: int, offset: int, utc: bool) -> Period:
    """A period begins whenever the clock on the wall is `offset` past a multiple of `length` since 1970."""
    on_the_wall = moment + (0 if utc else time.localtime(moment).tm_gmtoff)
    elapsed = (on_the_wall - offset) % length
    if utc or length <= HOUR:  # an hour that daylight saving repeats has periods of its own
        return Period(moment - elapsed, moment - elapsed + length)
    # A longer period stretches or shrinks with daylight saving, and may then begin later or end sooner.
    starts = [_first_moment_at(on_the_wall - elapsed + step * length) for step in (-1, 0, 1, 2)]
    following = bisect_right(starts, moment)
    return Period(starts[following - 1], starts[following])


def _first_moment_at(on_the_wall: int) -> int:
    """A local time that daylight saving skips, such as 02:30, comes as much later, at 03:30."""
    return int((datetime(1970, 1, 1) + timedelta(seconds=on_the_wall)).timestamp())

"""The periods by which a logger rotates, and where they begin and end in a time zone."""

from bisect import bisect_left
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Literal, Self

from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import Json

HOUR = 3600
DAY = 24 * HOUR
# In seconds. Months and years have their greatest length, so that waiting that long always ends one.
UNITS = {
    "second": 1,
    "minute": 60,
    "hour": HOUR,
    "half-day": 12 * HOUR,
    "day": DAY,
    "week": 7 * DAY,
    "month": 31 * DAY,
    "year": 366 * DAY,
}
_MONTHS = {"month": 1, "year": 12}
_EPOCH = datetime(1970, 1, 1)
_FIRST_MONDAY = datetime(1970, 1, 5)


@dataclass(frozen=True)
class Period:
    unit: str
    count: int = 1
    counted_from: Literal["calendar", "file", "start"] = "calendar"
    offset: float = 0  # seconds by which a period of the calendar begins late, as the zone's clocks show it
    utc: bool = False
    grace: float = 0  # seconds

    @classmethod
    def from_json(cls, declares: Json) -> Self | None:
        """The period in valid declarations, if they have one."""
        if "period" not in declares:
            return None
        count, _, unit = declares["period"].removesuffix("s").rpartition(" ")
        period = cls(
            unit,
            int(count or 1),
            declares.get("periodFrom", "calendar"),
            declares.get("periodOffsetMs", 0) / 1000,
            declares.get("zone") == "utc",
            declares.get("graceMs", 0) / 1000,
        )
        if period.seconds > UNITS["year"] and (period.unit != "month" or period.count > 12):
            raise NoVerdict(f"a period may be a year at most, not {declares['period']}")
        for key, seconds in ("graceMs", period.grace), ("periodOffsetMs", period.offset):
            if seconds >= period.seconds:
                raise NoVerdict(f"{key} must be shorter than the period, which is {period}")
        if period.offset and period.counted_from != "calendar":
            raise NoVerdict('periodOffsetMs needs "periodFrom": "calendar"')
        return period

    def __str__(self) -> str:
        return f"one {self.unit}" if self.count == 1 else f"{self.count} {self.unit}s"

    @property
    def seconds(self) -> int:
        return self.count * UNITS[self.unit]

    def number_at(self, time: float, zone: tzinfo) -> int:
        """Which period of the calendar this is. An hour that daylight saving repeats has the same numbers."""
        shown = datetime.fromtimestamp(time, UTC if self.utc else zone).replace(tzinfo=None)
        shown -= timedelta(seconds=self.offset)
        if self.unit in _MONTHS:
            return (shown.year * 12 + shown.month - 1) // (_MONTHS[self.unit] * self.count)
        return (shown - (_FIRST_MONDAY if self.unit == "week" else _EPOCH)) // timedelta(seconds=self.seconds)

    def next_start(self, time: float, zone: tzinfo) -> int:
        """The first second after `time` that lies in another period of the calendar."""
        number = self.number_at(time, zone)
        seconds = range(int(time) + 1, int(time) + self.seconds + 1)
        if self.number_at(seconds[-1], zone) == number:  # daylight saving has made this one longer
            seconds = range(seconds[-1], seconds[-1] + 2 * HOUR)
        return seconds[bisect_left(seconds, True, key=lambda each: self.number_at(each, zone) != number)]

    def ends_between(self, earlier: float, later: float, zone: tzinfo) -> int:
        """How many periods can have ended between two times."""
        if self.counted_from == "calendar":
            return self.number_at(later + self.grace, zone) - self.number_at(earlier - self.grace, zone)
        return int((later - earlier) // self.seconds) + 1

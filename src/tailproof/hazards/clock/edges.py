"""The moments at which loggers get the time wrong."""

from datetime import datetime
from typing import NamedTuple

from tailproof.spec.rules.rotating.periods import DAY


class Edge(NamedTuple):
    name: str
    at: str
    zone: str

    @property
    def time(self) -> float:
        return datetime.fromisoformat(self.at).timestamp()


EDGES = (
    Edge("daylight saving begins", "2031-03-09T03:00:00-04:00", "America/New_York"),
    Edge("daylight saving ends", "2031-11-02T01:00:00-05:00", "America/New_York"),
    Edge("the end of a year", "2031-01-01T00:00:00+01:00", "Europe/Berlin"),
    Edge("a leap day", "2032-02-29T00:00:00-08:00", "America/Los_Angeles"),
    Edge("noon, in a zone of half hours", "2031-06-18T12:00:00+05:30", "Asia/Kolkata"),
    Edge("the month gains a digit", "2031-10-01T00:00:00+09:00", "Asia/Tokyo"),
    Edge("the end of a February of 28 days", "2031-03-01T00:00:00+00:00", "UTC"),
    Edge("the end of a leap year", "2033-01-01T00:00:00-10:00", "Pacific/Honolulu"),
    Edge("midnight, 14 hours ahead of UTC", "2031-08-01T00:00:00+14:00", "Pacific/Kiritimati"),
    Edge("daylight saving skips midnight", "2018-11-04T01:00:00-02:00", "America/Sao_Paulo"),
    Edge(
        "daylight saving repeats the hour before midnight", "2019-02-16T23:00:00-03:00", "America/Sao_Paulo"
    ),
)

# Where a clock is set, or a logger stays idle: far from any of the edges.
ORDINARY = Edge("an ordinary day", "2031-05-15T00:00:00-07:00", "America/Phoenix")

# Idle times after which the hour, the weekday, the day of the month or the whole date is the same again.
RECURRENCES = (DAY / 2, DAY, 7 * DAY, 31 * DAY, 366 * DAY)

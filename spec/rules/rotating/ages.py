"""Questions about the ages of records and files, for a logger that declares retention by age."""

from collections.abc import Iterable

from tailproof.spec.rules.rotating.contents import Contents, Logs
from tailproof.spec.rules.rotating.log import Log
from tailproof.spec.rules.rotating.periods import DAY
from tailproof.spec.rules.rotating.records import LogRecord

ROUNDING = 1  # seconds: many loggers know the time of a file only to the second
SHORTEST = {"month": 28 / 31, "year": 365 / 366}  # of the length by which an age is counted


def age_at_deletion(log: Log, record: LogRecord) -> float:
    return log.timeline.deleted_at.get(record, log.timeline.now) - log.timeline.aging_since(record)


def too_young(log: Log, deleted: Iterable[LogRecord]) -> list[LogRecord]:
    """Those of these records whose age does not explain their deletion: all, under any other retention."""
    if log.declared.retention != "age":
        return list(deleted)
    period, timeline = log.declared.period, log.timeline
    least = log.instance.max_age - ROUNDING
    if period:
        least = least * SHORTEST.get(period.unit, 1) - period.grace

    def is_too_young(record: LogRecord) -> bool:
        age, since = age_at_deletion(log, record), timeline.aging_since(record)
        return age < least and age + timeline.shift_between(since, since + age) < least

    return list(filter(is_too_young, deleted))


def overdue(log: Log, logs: Logs, chance: float) -> list[Contents] | None:
    """The files that the logger should have removed at the time `chance`. None if it has had none to remove.

    Loggers date a file by its last write, by its rotation or by the end of its period. The latest counts.
    """
    timeline, period = log.timeline, log.declared.period_or_day
    if log.declared.retention != "age" or not log.has_clock or log.keep_changed or timeline.went_back:
        return None
    limit = chance - log.instance.max_age - period.seconds - period.grace - ROUNDING
    if timeline.generation_began.get(2, chance) >= limit:
        return None
    limit -= timeline.shift_between(limit, chance)

    def is_overdue(contents: Contents) -> bool:
        generation = max((record.generation or 0 for record in contents.whole), default=0)
        left_at = timeline.generation_began.get(generation + 1, chance) if generation else chance
        return max(left_at, timeline.written_at.get(contents, chance)) < limit

    files = list(filter(is_overdue, logs.values()))
    return files if len(files) > log.interruptions else []


def duration(seconds: float) -> str:
    """Such as `3 days` or `1.5 hours`."""
    units = ("day", DAY), ("hour", 3600), ("minute", 60), ("second", 1)
    unit, size = next((each for each in units if seconds >= each[1]), units[-1])
    amount = f"{int(max(seconds, 0) / size * 100) / 100:g}"
    return f"{amount} {unit}" + "s" * (amount != "1")

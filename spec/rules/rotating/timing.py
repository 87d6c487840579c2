"""The rules of time: `rotating.period`, `.early`, `.age`, `.expiry` and `.prompt-expiry`."""

from itertools import takewhile

from tailproof.spec.rules.checks import HELD, Check, Checkers, Checks
from tailproof.spec.rules.rotating.ages import age_at_deletion, duration, overdue, too_young
from tailproof.spec.rules.rotating.log import Log
from tailproof.spec.rules.rotating.moments import AtRest, Grew
from tailproof.spec.rules.rotating.periods import HOUR, Period
from tailproof.spec.rules.rotating.records import LogRecord, listed, named

ROUNDING = 1  # seconds: many loggers count a period from a time that they have rounded to the second

checkers = Checkers()


@checkers.rule("rotating.period", Grew)
def no_file_mixes_periods(grew: Grew) -> Checks:
    log, timeline, period = grew.log, grew.log.timeline, grew.log.declared.period
    if not period or not log.has_clock or (log.author and period.counted_from != "calendar"):
        return
    records = grew.contents.whole
    if not records or timeline.is_excused(last := records[-1]):
        return
    judged = (each for each in records if not timeline.is_excused(each))
    if period.counted_from == "calendar":
        first = next(judged)
        mixed = _is_in_an_earlier_period(log, period, first, last)
        expected = f"the records of {period} in each file"
    else:  # a restart may begin the period anew
        first = next(filter(log.instance.owns, judged), last)
        mixed = _is_over_a_period(log, period, timeline.taken_at(first), timeline.handed_at[last])
        expected = f"a new file within {period}"
    if mixed:
        yield Check(False, expected, f"{_dated(log, first)} and {_dated(log, last)} in {grew.contents.name}")
    elif (
        period.counted_from == "file"
        and len(records) > 1
        and _is_over_a_period(
            log,
            period,
            written := timeline.written_at.get(grew.contents, timeline.now),
            timeline.handed_at[last],
        )
    ):
        seen = f"{_dated(log, last)} in {grew.contents.name}, last written at {timeline.show(written)}"
        yield Check(False, expected, seen)
    elif timeline.handed_at[last] - timeline.handed_at[log.records[0]] >= period.seconds:
        yield HELD  # until then, a logger that ignores the time might do as well


def _periods_of(log: Log, period: Period, record: LogRecord) -> list[int] | None:
    """The numbers of the first and last period that the record may count for. None if that is still open."""
    timeline = log.timeline
    earliest, latest = timeline.handed_at[record] - period.grace, timeline.taken_at(record) + period.grace
    if latest == float("inf"):
        return None
    return sorted(period.number_at(time, timeline.zone) for time in (earliest, latest))


def _is_in_an_earlier_period(log: Log, period: Period, record: LogRecord, than: LogRecord) -> bool:
    timeline = log.timeline
    later = timeline.handed_at[than] - period.grace
    if period.offset:  # daylight saving may skip or repeat the very time at which a period begins
        later -= timeline.shift_between(later - 2 * HOUR, later + HOUR)
    own = _periods_of(log, period, record)
    return own is not None and own[-1] < period.number_at(later, timeline.zone)


def _is_over_a_period(log: Log, period: Period, earlier: float, later: float) -> bool:
    excess = later - earlier - period.seconds - period.grace - ROUNDING
    return excess > 0 and excess > log.timeline.shift_between(earlier, later)


def _dated(log: Log, record: LogRecord) -> str:
    return f"record {record.number} ({log.timeline.show(log.timeline.handed_at[record])})"


@checkers.rule("rotating.early", AtRest)
def no_rotation_comes_before_its_time(rest: AtRest) -> Checks:
    log, period = rest.log, rest.log.declared.period
    if not period or not log.has_clock or rest.faulted or log.author:
        return
    for before, after in log.timeline.new_rotations:
        if not log.timeline.is_excused(before) and _had_room(log, before, after):
            seen = f"a new file between {_dated(log, before)} and {_dated(log, after)}"
            yield Check(not _is_early(log, period, before, after), f"each file to last {period}", seen)


def _had_room(log: Log, before: LogRecord, after: LogRecord) -> bool:
    """Whether the cap is far from explaining a rotation between these two records."""
    if log.declared.cap == "none":
        return True
    earlier = reversed(log.records[: before.number])
    filling = takewhile(lambda record: record.generation in (before.generation, None), earlier)
    return sum(map(log.longest, [*filling, after])) * 2 <= log.instance.cap


def _is_early(log: Log, period: Period, before: LogRecord, after: LogRecord) -> bool:
    timeline = log.timeline
    began, ended = timeline.handed_at[before], timeline.taken_at(after)
    if period.counted_from == "calendar":
        numbers = {*(_periods_of(log, period, before) or ()), *(_periods_of(log, period, after) or ())}
        return len(numbers) == 1 and not timeline.shift_between(began - 2 * HOUR, ended + HOUR)
    # Any one period may be short, as it may have been counted from before this instance.
    earlier = reversed(log.records[log.instance.earlier_records : before.number])
    last_before = next((each for each in earlier if each.generation != before.generation), None)
    if not last_before or timeline.is_excused(last_before) or log.declared.cap != "none":
        return False
    return ended - timeline.handed_at[last_before] + period.grace < period.seconds / 2


@checkers.rule("rotating.age", AtRest)
def nothing_goes_before_its_age(rest: AtRest) -> Checks:
    log = rest.log
    if log.declared.retention != "age" or log.declared.total or not log.has_clock:
        return
    if rest.faulted or log.keep_changed or not (deleted := log.deleted(log.logs)):
        return
    if young := too_young(log, deleted):
        age = duration(min(age_at_deletion(log, record) for record in young))
        seen = f"{named(young)} deleted, the last at an age of {age}{log.elsewhere(young)}"
        yield Check(False, f"each record to be kept for {duration(log.instance.max_age)}", seen)
    else:
        yield HELD


@checkers.rule("rotating.expiry", AtRest)
def old_files_go_at_a_rotation_or_a_start(rest: AtRest) -> Checks:
    chances = rest.log.timeline.chances
    return _gone_by(rest.log, min(chances.start, chances.rotation), "a start and a rotation", None)


@checkers.rule("rotating.prompt-expiry", AtRest)
def old_files_go_with_each_new_file(rest: AtRest) -> Checks:
    return _gone_by(rest.log, rest.log.timeline.chances.new_file, "a new file", "rotating.expiry")


def _gone_by(log: Log, chance: float, what: str, unless: str | None) -> Checks:
    if (files := overdue(log, log.logs, chance)) is not None:
        oldest = min((log.timeline.written_at[each] for each in files), default=chance)
        seen = (
            f"{listed(sorted(each.name for each in files))} still there after {what}, "
            f"{duration(log.timeline.now - oldest)} after the last write"
        )
        expected = f"files older than {duration(log.instance.max_age)} to be removed"
        yield Check(not files, expected, seen, unless=unless, awaits_timers=True)

"""When each record was handed in, stored and deleted, by the writer's wall clock.

A history gives times only for requests, replies and quiet moments, and not for file calls. So whatever
happens to a file is dated by the next of these, which is the latest that it can have happened.
"""

from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo

from tailproof.spec.rules.rotating.contents import Contents, Logs
from tailproof.spec.rules.rotating.declared import Declared
from tailproof.spec.rules.rotating.directory import Directory
from tailproof.spec.rules.rotating.instance import Instance
from tailproof.spec.rules.rotating.records import LogRecord


@dataclass
class ChancesToPrune:
    """The latest times at which a logger could have removed old files, since the last fault or kill."""

    start: float = 0  # of an instance that has gone on to store a record
    rotation: float = 0  # from a file that the same instance had written to
    new_file: float = 0  # by a rotation or at a start


class Timeline:
    def __init__(self, declared: Declared, directory: Directory) -> None:
        self.now = 0.0
        self.zone: tzinfo = UTC
        self.handed_at: dict[LogRecord, float] = {}
        self.went_back = False  # the clock was set back, or daylight saving has repeated some periods
        # The rest is kept only for a logger that declares a period or retention by age.
        self.deleted_at: dict[LogRecord, float] = {}
        self.written_at: dict[Contents, float] = {}  # each file's latest change
        self.generation_began: dict[int, float] = {}
        # The records on either side of each rotation that the newest instance has made since its last rest.
        self.new_rotations: list[tuple[LogRecord, LogRecord]] = []
        self.chances = ChancesToPrune()
        self.had_idle_period = False  # a period may have passed without a record
        self._declared, self._directory = declared, directory
        self._taken_at: dict[LogRecord, float] = {}
        self._unseen: list[LogRecord] = []
        self._files = directory.files
        self._data: dict[Contents, bytes] = {}
        self._present: set[LogRecord] = set()
        self._opened_at = self._first_opened_at = 0.0
        self._last_stored: LogRecord | None = None  # by the newest instance
        self._set_back_to: list[tuple[int, float]] = []  # after how many records, and to what time
        self._excused_records, self._excused_until = 0, 0.0

    # What the observer tells it.

    def note_clock_set(self, time: float, zone: str) -> None:
        period = self._declared.period
        if self._first_opened_at and time < self.now:
            self.went_back = True
            self._set_back_to.append((len(self.handed_at), time))
            self.excuse()
        self.now, self.zone = time, ZoneInfo(zone)
        if self._first_opened_at and period and period.counted_from != "calendar":
            self.excuse()  # it may well count on a monotonic clock

    def note_open(self) -> None:
        self._opened_at, self._last_stored, self.new_rotations = self.now, None, []
        self._first_opened_at = self._first_opened_at or self.now

    def note_handed_in(self, records: list[LogRecord]) -> None:
        period, previous = self._declared.period, self._latest_record_time()
        if (
            period
            and previous
            and period.number_at(self.now, self.zone) < period.number_at(previous, self.zone)
        ):
            self.went_back = True
        self.handed_at |= dict.fromkeys(records, self.now)
        if self._declared.is_timed:
            self._unseen += records

    def note_rest(self) -> None:
        self.new_rotations = []

    def note_interruption(self) -> None:
        self.chances = ChancesToPrune()

    def excuse(self) -> None:
        """No rule asks which file has the records so far, or those of the next period's length."""
        if period := self._declared.period:
            self._excused_records = len(self.handed_at)
            self._excused_until = max(self._excused_until, self.now + period.seconds)

    def advance(self, time: float, instance: Instance, *, quiet: bool = False) -> None:
        """`quiet` says that the logger has done all that it will do unprompted with its records."""
        self.now = time
        if not self._declared.is_timed:
            return
        for record in self._unseen:
            if record.seen or (quiet and not instance.outage):
                self._taken_at.setdefault(record, time)
            if record.seen:
                self._note_stored(record, instance)
        self._unseen = [record for record in self._unseen if not record.seen]
        if self._files is not self._directory.files:
            self._files = self._directory.files
            self._note_changes(self._directory.logs)
        self.had_idle_period = self.had_idle_period or self._is_idle()

    def _note_stored(self, record: LogRecord, instance: Instance) -> None:
        is_healthy = instance.owns(record) and not instance.outage and instance.open
        if record.generation and record.generation not in self.generation_began:
            self.generation_began[record.generation] = self.now
            if is_healthy:
                self.chances.new_file = self.handed_at[record]
            if is_healthy and self._last_stored:
                self.chances.rotation = self.handed_at[record]
                self.new_rotations.append((self._last_stored, record))
        if is_healthy:
            self.chances.start, self._last_stored = self._opened_at, record
        if self._declared.retention == "age":
            self._present.add(record)

    def _note_changes(self, logs: Logs) -> None:
        self.written_at = {
            each: self.written_at[each] if self._data.get(each) == each.data else self.now
            for each in logs.values()
        }
        self._data = {each: each.data for each in logs.values()}
        if self._declared.retention == "age":
            present = logs.present()
            self.deleted_at |= dict.fromkeys(self._present - present, self.now)
            self._present = present

    def _latest_record_time(self) -> float | None:
        return next(reversed(self.handed_at.values()), None)

    def _is_idle(self) -> bool:
        period, latest = self._declared.period, self._latest_record_time()
        if not period or not self._first_opened_at:
            return False
        if period.counted_from != "calendar":  # a record in each period comes a moment over a period apart
            return self.now - (latest or self._first_opened_at) > period.seconds * (1.01 if latest else 1)
        return period.ends_between(latest or self._first_opened_at, self.now, self.zone) > bool(latest)

    # What rules ask.

    def taken_at(self, record: LogRecord) -> float:
        """The latest time at which the logger may have chosen the record's file."""
        return self._taken_at.get(record, float("inf")) + self._declared.settle_seconds

    def is_in_the_period_of(self, record: LogRecord, time: float) -> bool:
        """Whether it is certain that the record belongs to the calendar period of this later time."""
        period = self._declared.period
        if not period or period.counted_from != "calendar":
            return False
        times = self.handed_at[record] - period.grace, time + period.grace
        return len({period.number_at(each, self.zone) for each in times}) == 1

    def is_excused(self, record: LogRecord) -> bool:
        return record.number <= self._excused_records or self.handed_at[record] < self._excused_until

    def aging_since(self, record: LogRecord) -> float:
        """A write after the clock was set back makes a whole file look as old as that write."""
        earlier = (time for records, time in self._set_back_to if record.number <= records)
        return min([self.handed_at[record], *earlier])

    def shift_between(self, earlier: float, later: float) -> float:
        """By how many seconds daylight saving has moved the zone's clocks, in either direction."""
        before, after = (
            datetime.fromtimestamp(time, self.zone).replace(tzinfo=UTC) for time in (earlier, later)
        )
        return abs(round((after - before).total_seconds() - (later - earlier)))

    def show(self, time: float) -> str:
        """For a message: on the clock that the logger goes by."""
        utc = self._declared.period and self._declared.period.utc
        return datetime.fromtimestamp(time, UTC if utc else self.zone).strftime("%Y-%m-%d %H:%M:%S %Z")

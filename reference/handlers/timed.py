"""The handler that rotates by time.

All that the writers of a log share is the time at which it was last modified. That says which period
the file belongs to, so each writer sees to it that its records leave that time within the period.
"""

import datetime
import logging
import logging.handlers
import os
import time
from collections.abc import Callable
from contextlib import suppress

from .dated_names import Backup, DatedNames
from .files import can_rotate
from .open_file import OpenFile
from .periods import HOUR, Period, period_at
from .writing import WritingHandler

DAY = 24 * HOUR
FIRST_MONDAY = 4  # days into 1970
CLOCK_SKEW = 5  # seconds by which a clock may fall back into the previous period without a rotation


class TimedRotatingFileHandler(WritingHandler, logging.handlers.TimedRotatingFileHandler):
    """Takes the standard library's arguments and hooks. Any number of processes may share the log.

    Periods follow the calendar: with `when="H"`, each begins on the hour. `sync` makes `flush` and `close`
    wait for the disk.
    """

    _file_period = Period(0, 0)
    _record_is_in_period = False  # as of the latest `_lock_the_log`

    def __init__(
        self,
        filename: str | os.PathLike[str],
        when: str = "h",
        interval: int = 1,
        backupCount: int = 0,
        encoding: str | None = None,
        delay: bool = False,
        utc: bool = False,
        atTime: datetime.time | None = None,
        errors: str | None = None,
        *,
        sync: bool = False,
    ) -> None:
        if interval <= 0:
            raise ValueError(f"interval must be more than 0, not {interval!r}")
        standard = {
            "when": when,
            "interval": interval,
            "backupCount": backupCount,
            "utc": utc,
            "atTime": atTime,
        }
        super().__init__(
            TimedRotatingFileHandler, delay, filename, encoding=encoding, errors=errors, **standard
        )
        self._own_state.sync = sync
        try:
            self._learn_the_period(os.stat(self.baseFilename))
        except OSError:
            self._enter_period(time.time())

    def shouldRollover(self, record: logging.LogRecord) -> bool:
        """Whether the log has records of a period that is over, or that the clock was set back from."""
        if self._is_in_period() or not can_rotate(self.baseFilename):
            return False
        self._learn_the_period(status := os.stat(self.baseFilename))
        return status.st_size > 0 and not self._is_in_period()

    def getFilesToDelete(self) -> list[str]:
        """The oldest backups, beyond `backupCount`."""
        paths = [backup.path for backup in self._dated_names().found() if self._is_pruned(backup)]
        return paths[: -self.backupCount]

    # The log's period.

    def _is_in_period(self) -> bool:
        return self._file_period.start - CLOCK_SKEW <= time.time() < self.rolloverAt

    def _is_far_from_rotation(self, size: int) -> bool:
        return self._is_in_period()

    def _lock_the_log(self) -> OpenFile:
        file = super()._lock_the_log()
        if file.is_log and not 0 < file.size == file.dated_size:
            self._learn_the_period(os.fstat(file.fd))
        self._record_is_in_period = self._is_in_period()
        return file

    def _learn_the_period(self, status: os.stat_result) -> None:
        """A file that has only grown keeps its period, even if a program that does not rotate wrote last."""
        file = self._known_file
        is_open = file.matches(status)
        has_grown = is_open and 0 < file.dated_size <= status.st_size
        if not has_grown or self._has_own_rotation():  # a hook may have emptied the file in between
            self._enter_period(status.st_mtime if status.st_size else time.time())
        if is_open:
            file.dated_size = status.st_size

    def _enter_period(self, moment: float) -> None:
        """Within one period `rolloverAt` is left alone, as the application may have set it."""
        if not self._file_period.start <= moment < self._file_period.end:
            period = self._period_at(int(moment))
            self._file_period, self.rolloverAt = period, period.end

    def _period_at(self, moment: int) -> Period:
        if self._overrides("computeRollover"):
            end = self.computeRollover(moment)
            return Period(min(moment, end - self.interval), end)
        offset = 0
        if self.when == "MIDNIGHT" or self.when.startswith("W"):
            at = self.atTime
            offset = at.hour * HOUR + at.minute * 60 + at.second if at else DAY  # the end of the day
        if self.when.startswith("W"):
            offset += (FIRST_MONDAY + self.dayOfWeek) * DAY
        return period_at(moment, self.interval, offset, self.utc)

    def _after_writing(self, file: OpenFile) -> None:
        if file.is_log and self._record_is_in_period:
            file.dated_size = self._keep_modified_in_period(file.fd)

    def _keep_modified_in_period(self, file: int | str) -> int:
        """A write may be slow, and the clock of files lags by a few milliseconds. Returns the file's size."""
        size = 0
        with suppress(OSError):  # only its owner may set a file's times
            status, (start, end) = os.stat(file), self._file_period
            size = status.st_size
            if not start <= status.st_mtime < end:
                os.utime(file, (status.st_atime, start if status.st_mtime < start else end - 1))
        return size

    # Rotating.

    def _with_hooks_in_line(self, rotate: Callable[[], None]) -> None:
        super()._with_hooks_in_line(rotate)
        self._enter_period(time.time())
        self.rolloverAt = self._file_period.end
        if self._has_hooks():  # whatever they have left in the log must not cause another rotation
            self._keep_modified_in_period(self.baseFilename)

    def _move_files(self) -> None:
        """Backups are removed last, so a rotation that fails costs none."""
        state, path = self._own_state, self._dated_names().next_path(self._is_pruned)
        self.rotate(self.baseFilename, path)
        state.kept[path] = state.kept.pop(self.baseFilename)
        for old in self.getFilesToDelete() if self.backupCount > 0 else ():  # rotating.keep
            with suppress(FileNotFoundError):  # the lock has moved with the log, so another may be at it too
                os.unlink(old)
            state.removed += state.kept.pop(old, 0)

    def _dated_names(self) -> DatedNames:
        start = self._file_period.start
        if self._overrides("computeRollover"):
            start = self._file_period.end - self.interval  # as the standard handler has it
        date = time.strftime(self.suffix, (time.gmtime if self.utc else time.localtime)(start))
        return DatedNames(self._backup_path, self.suffix, date)

    def _backup_path(self, date: str) -> str:
        return os.fspath(self.rotation_filename(f"{self.baseFilename}.{date}"))

    def _is_pruned(self, backup: Backup) -> bool:
        """Only names of this handler's, and none that the standard one would keep (rotating.bystanders)."""
        return (
            self.backupCount > 0
            and os.path.dirname(backup.path) == os.path.dirname(self.baseFilename)
            and (not backup.extension or self._has_own_rotation())
            and bool(self.extMatch.fullmatch(backup.date + backup.extension))
        )

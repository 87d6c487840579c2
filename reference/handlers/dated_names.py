"""The names of backups that carry a date.

A date can come again: daylight saving repeats an hour, a clock is set back, or `doRollover` is called
twice. The later backup then gets a number, as in `app.log.2031-11-02_01_001`.
"""

import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from .files import exists


class Backup(NamedTuple):
    """The fields are in the order by which backups sort, oldest first."""

    parsed_date: tuple[int, ...]
    date: str
    number: int
    extension: str  # which a rotator or a cron job has added, such as ".gz"
    path: str


class DatedNames:
    def __init__(self, path_for: Callable[[str], str], date_format: str, date: str) -> None:
        """`path_for` gives a backup's path from its date, and `date` is that of the next backup."""
        self._path_for, self._date_format, self._date = path_for, date_format, date

    def found(self) -> list[Backup]:
        """Oldest first. A namer may put anything around the date, so the next name serves as the pattern."""
        directory, name = os.path.split(self._path_for(self._date))
        before, date, after = map(re.escape, name.rpartition(self._date))
        if not date:
            return []
        any_date = re.sub(r"[^\W_]+", r"[^\\W_]+", date)  # any letters and digits, and the same punctuation
        pattern = re.compile(rf"{before}({any_date})(?:_(\d{{3,}}))?{after}(\.\w+)?")
        matches = filter(None, map(pattern.fullmatch, os.listdir(directory or os.curdir)))
        return sorted(
            Backup(self._parse(date), date, int(number or 0), extension or "", os.path.join(directory, name))
            for name, date, number, extension in (match.group(0, 1, 2, 3) for match in matches)
        )

    def next_path(self, is_pruned: Callable[[Backup], bool]) -> str:
        """A free name that sorts after every backup which is to be pruned before it.

        So after a clock was set back, it has the newest date so far rather than its own.
        """
        date, number = self._date, 0
        with suppress(PermissionError, FileNotFoundError):  # a rotator may yet make the directory
            for backup in self.found():
                if backup.date == date or (is_pruned(backup) and backup[:2] > (self._parse(date), date)):
                    date, number = backup.date, backup.number + 1
        while exists(path := self._numbered(date, number)):
            number += 1
        return path

    def _numbered(self, date: str, number: int) -> str:
        """The number goes in afterwards, as a namer may expect nothing but a date."""
        directory, name = os.path.split(self._path_for(date))
        before, found, after = name.rpartition(date)
        mark = f"_{number:03}" if number else ""
        return os.path.join(directory, before + date + mark + after if found else name + mark)

    def _parse(self, date: str) -> tuple[int, ...]:
        try:
            return time.strptime(date, self._date_format)[:6]
        except ValueError:  # such as for "%s", which leaves the text to sort by
            return ()

"""A wall clock and a time zone for the tests of the handler that rotates by time."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from unittest import mock

NEW_YORK = "EST5EDT,M3.2.0,M11.1.0"  # in 2031 it skips 02:00 on 9 March, and repeats 01:00 on 2 November


def moment(text: str) -> int:
    """From ISO 8601, in local time unless it has an offset."""
    return int(datetime.fromisoformat(text).timestamp())


class Clock:
    now: float = 0

    def set(self, text: str) -> None:
        self.now = moment(text)


@contextmanager
def stopped_clock(zone: str = NEW_YORK) -> Iterator[Clock]:
    """It moves only when it is set. Files that `os.write` changes get its time."""
    clock, real_write = Clock(), os.write

    def write(fd: int, data: bytes) -> int:
        written = real_write(fd, data)
        utime(fd, (clock.now, clock.now))
        return written

    utime, before = os.utime, (time.time, os.write)
    try:
        with mock.patch.dict(os.environ, TZ=zone):
            time.tzset()
            clock.set("2031-06-10 12:00")  # a Tuesday
            time.time, os.write = lambda: clock.now, write  # type: ignore[assignment]
            yield clock
    finally:
        time.time, os.write = before
        time.tzset()

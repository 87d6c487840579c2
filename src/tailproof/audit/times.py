"""Finds the time of a line of anyone's log, as milliseconds since 1970.

A time without a zone is read as UTC. Only spellings that cannot be misread are known: 01/02/2026 is not.
"""

import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from tailproof.audit.reader import STDIN, Line, Reading, Unreadable
from tailproof.spec.history import Json

_KEYS = ("ts", "time", "timestamp", "@timestamp", "Timestamp", "@t", "asctime", "datetime", "date", "t")
_MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
_MONTH = "|".join(_MONTHS)
_CLOCK = r"(\d\d:\d\d:\d\d(?:[.,]\d{1,9})?)"
_ISO = re.compile(rf"(\d{{4}})[-/](\d\d)[-/](\d\d)[T_ ] ?{_CLOCK} ?(Z|[+-]\d\d:?\d\d\b)?", re.ASCII)
_ACCESS_LOG = re.compile(rf"\[(\d\d)/({_MONTH})/(\d{{4}}):{_CLOCK} ([+-]\d{{4}})", re.ASCII)
_CTIME = re.compile(rf"(?:\[?\w{{3}} )?({_MONTH}) ([ \d]\d) {_CLOCK}(?: (\d{{4}})\])?", re.ASCII)
_TAI64N = re.compile(r"@40000000([0-9a-f]{8})([0-9a-f]{8})")
_TAIL_BYTES = 64 * 1024
_SEARCHED = 100  # characters; a time further on belongs to the message


def time_of(line: Line, written: datetime) -> float | None:
    """`written` is when the file last changed. It supplies the year that syslog leaves out."""
    if line.value is not None:
        return time_of_object(line.value, written)
    return _time_in(line.data[:_SEARCHED].decode("latin-1"), written)


def time_of_object(value: Json, written: datetime) -> float | None:
    match value:
        case {"record": {"time": {"timestamp": stamp}}} | {"t": {"$date": stamp}}:  # loguru, MongoDB
            pass
        case _:
            stamp = next((value[key] for key in _KEYS if key in value), None)
    if isinstance(stamp, str):
        return _time_in(stamp[:_SEARCHED], written)
    if isinstance(stamp, int | float):
        # From 2001 to 2286, the size of the number tells seconds from milli-, micro- and nanoseconds.
        for per_second in 1, 10**3, 10**6, 10**9:
            if 10**9 * per_second <= stamp < 10**10 * per_second:
                return stamp * 1000 / per_second
    return None


def _time_in(text: str, written: datetime) -> float | None:
    if found := _TAI64N.match(text):
        return (int(found[1], 16) - 10) * 1000 + int(found[2], 16) / 10**6  # the label runs 10 s ahead
    if found := _CTIME.match(text):
        month = _MONTHS.index(found[1]) + 1
        year = found[4] or written.year - (month > written.month + 1)
        return _instant(f"{year}-{month:02}-{int(found[2]):02}T{found[3]}Z")
    if found := _ACCESS_LOG.search(text):
        return _instant(f"{found[3]}-{_MONTHS.index(found[2]) + 1:02}-{found[1]}T{found[4]}{found[5]}")
    if found := _ISO.search(text):
        return _instant(f"{found[1]}-{found[2]}-{found[3]}T{found[4]}{found[5] or 'Z'}")
    return None


def _instant(iso: str) -> float | None:
    try:
        return round(datetime.fromisoformat(iso).timestamp() * 1000, 3)
    except ValueError:
        return None


def last_time_in(path: Path) -> float | None:
    """The time of the last line that has one. Only an archive is read from its start."""
    reading, written = Reading(path, last_bytes=_TAIL_BYTES), last_written(path)
    last = None
    with suppress(Unreadable):  # the audit of the file will say so
        for line in reading:
            last = time_of(line, written) or last
    return last


def last_written(path: Path) -> datetime:
    return datetime.now(UTC) if path is STDIN else datetime.fromtimestamp(path.stat().st_mtime, UTC)

"""Tells from a file's content what kind of log it is, if any."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tailproof.audit.backups import Start
from tailproof.audit.mirror import marker_kind
from tailproof.audit.names import PACKED
from tailproof.audit.reader import ARCHIVE_SUFFIXES, STDIN, Line, Reading, Unreadable
from tailproof.audit.sequence import seq_of
from tailproof.audit.sink import SinkAudit
from tailproof.audit.times import last_written, time_of
from tailproof.spec.history import Json

_LOG_NAME = re.compile(r"(^|[._-])logs?([._-]|$)|\.(ndjson|jsonl|out|err)$|^(current|syslog|messages)$", re.I)
# Binary, mostly NULs, and in the case of lastlog sparse and up to terabytes long.
_LOGIN_RECORDS = re.compile(r"([ubw]tmp|lastlog|faillog|tallylog)([.-]\d.*)?")
_CONTROL = re.compile(rb"[\0-\6\x0e-\x1a\x1c-\x1f]")


@dataclass(frozen=True)
class Glance:
    """What the first lines show."""

    profile: str | None = None  # of sink, mirror and daemon
    reads_like_a_log: bool = False
    start: Start = ()
    first_time: float | None = None
    unreadable: str | None = None  # why


def has_log_name(name: str) -> bool:
    return bool(_LOG_NAME.search(name))


def glance(reading: Reading) -> Glance:
    path = reading.path
    if _LOGIN_RECORDS.fullmatch(path.name):
        return Glance(unreadable="binary login records")
    if (packed := PACKED.search(path.name)) and packed[0].lower() not in ARCHIVE_SUFFIXES:
        return Glance(unreadable=f"a {packed[0]} archive; unpack it first")
    try:
        lines = [line for line in reading.head() if not line.nuls]
    except Unreadable as error:
        return Glance(unreadable=str(error))
    if not reading.bad_archive and _is_binary(lines):
        return Glance(unreadable="binary, or text in UTF-16 or UTF-32; convert it to UTF-8")
    objects = [line.value for line in lines if line.value is not None]
    written = last_written(path)
    times = [time for line in lines if (time := time_of(line, written)) is not None]
    seqs = [seq for value in objects if (seq := seq_of(value)) is not None]
    reads_like_a_log = len(objects) > 1 or 4 * len(times) > len(lines)
    return Glance(_profile(path, objects), reads_like_a_log, (*times[:1], *seqs[:1]), next(iter(times), None))


def _is_binary(lines: list[Line]) -> bool:
    sample = b"".join(line.data[:1000] for line in lines)
    return len(_CONTROL.findall(sample)) > 4 + len(sample) // 20


def _profile(path: Path, objects: list[Json]) -> str | None:
    """A mirror's events may look like anything, so only a marker shows one, wherever in the file it is."""
    if any(map(marker_kind, objects)):
        return "mirror"
    shapes = Counter(map(_profile_by_shape, objects))
    shape = shapes.most_common(1)[0][0] if shapes else None
    if shape == "mirror":
        return shape if path is not STDIN and _has_a_marker(path) else None
    return shape


def _has_a_marker(path: Path) -> bool:
    with suppress(Unreadable):  # the audit of the file will say so
        return any(line.value and marker_kind(line.value) for line in Reading(path))
    return False


def _profile_by_shape(value: Json) -> str | None:
    if SinkAudit.recognises(value):
        return "sink"
    if "traceId" in value and "spanId" in value and "startedAt" in value:
        return "daemon"
    return "mirror" if "kind" in value else None

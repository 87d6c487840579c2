"""The sink: one file per session, written synchronously and trimmed from the head.

The file is the state. Every emit asks it for its size, and every trim reads the running
counts from its marker, so a restart or a failed call leaves nothing to get out of step.

Several processes may share the directory, which each locks for the length of an event. A lock on
the file would not outlast a trim, which replaces it, and a lock file would break `sink.one-file`.
"""

import fcntl
import io
import json
import logging
import os
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from .lifetime import watch
from .lines import encode, encode_if_json, ends_in_fragment, write_all
from .sink_plan import dropped_after, fits, tail_budget, tail_start, trim_helps

DEFAULT_MAX_BYTES = 10 * 1024 * 1024

HEADER = "session_started"
MARKER = "trace_truncated"
NO_MARKER = {"type": MARKER, "seq": 0, "ts": 0, "reason": "size cap", "droppedEvents": 0, "droppedBytes": 0}

SAFE_SESSION = re.compile(r"[A-Za-z0-9_-][A-Za-z0-9_.-]{0,199}")  # sink.confined
FILE_FLAGS = os.O_RDWR | os.O_APPEND | os.O_CREAT
FILE_MODE = 0o666
TEMP_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
TEMP_MODE = 0o600  # until it gets the mode of the file that it replaces
TEMP_SUFFIX = ".tmp"  # one name per session, so that a trim reuses what a kill left (sink.tidy)

UNSAFE = "session %r is not recorded: its id is not safe as a file name"
NOT_JSON = "session %r has events that JSON cannot hold"
TOO_LARGE = "session %r has events that are too large for its file"
WRITE_FAILED = "session %r lost events: its file could not be written"
TRIM_FAILED = "session %r is no longer recorded: its file could not be trimmed"

_decode = json.JSONDecoder().decode
_log = logging.getLogger(__name__)


class Sink:
    """Appends each event to `<directory>/<sessionId>.ndjson`. No disk failure reaches the caller."""

    def __init__(self, directory: str | os.PathLike[str], max_bytes: int = DEFAULT_MAX_BYTES) -> None:
        self._directory = os.fspath(directory)
        self._cap = max_bytes
        self._lock = threading.Lock()
        self._warned: set[tuple[str, str]] = set()
        self._cleaned: set[str] = set()  # sessions whose file a trim has rid of all but events
        self._lost = 0
        watch(self)

    def emit(self, event: Mapping[str, Any]) -> None:
        """Store the event, or count it as lost."""
        session, line = _session_of(event), encode_if_json(event)
        with self._lock:
            try:
                problem = self._store(session, line)
            except OSError:  # common.no-throw
                problem = WRITE_FAILED
            if not problem:
                return
            self._lost += 1
            if (session, problem) in self._warned:
                return
            self._warned.add((session, problem))
        _log.warning(problem, session)  # without the lock, since a logging handler may emit into this sink

    def stats(self) -> dict[str, int]:
        with self._lock:
            return {"warnings": len(self._warned), "lostEvents": self._lost}

    def flush(self) -> None:
        """Nothing is buffered."""

    def close(self) -> None:
        """No file stays open between events."""

    def _after_fork(self) -> None:
        self._lock = threading.Lock()

    def _store(self, session: str, line: bytes) -> str | None:
        """Store the line, or return the warning that says why not."""
        if (session, TRIM_FAILED) in self._warned:  # sink.degrade
            return TRIM_FAILED
        if not SAFE_SESSION.fullmatch(session):
            return UNSAFE
        if not line:
            return NOT_JSON
        if len(line) > self._cap:  # sink.oversize
            return TOO_LARGE
        directory = self._open_directory()
        try:
            _flock(directory, fcntl.LOCK_EX)
            return self._append(session, line)
        finally:
            _flock(directory, fcntl.LOCK_UN)  # closing would not do, if another thread has forked meanwhile
            os.close(directory)

    def _append(self, session: str, line: bytes) -> str | None:
        path = f"{self._directory}/{session}.ndjson"
        fd = self._open(path)
        try:
            status = os.fstat(fd)
            size = status.st_size
            if ends_in_fragment(fd, size):  # common.torn-tail
                size = _read(fd, size).rfind(b"\n") + 1
                os.ftruncate(fd, size)
            if fits(size, len(line), self._cap):
                write_all(fd, line)
                return None
            content = _read(fd, size)
        finally:
            os.close(fd)
        trim = _trimmed(content, session, line, self._cap, clean=session in self._cleaned)
        if not trim:
            return TOO_LARGE
        kept, cut = trim
        if not _replace(path, kept, status.st_mode):
            return TRIM_FAILED
        self._cleaned.add(session)
        self._lost += cut
        return None

    def _open(self, path: str) -> int:
        return os.open(path, FILE_FLAGS, FILE_MODE)

    def _open_directory(self) -> int:
        try:
            return os.open(self._directory, os.O_RDONLY)
        except FileNotFoundError:
            os.makedirs(self._directory, exist_ok=True)
        return os.open(self._directory, os.O_RDONLY)


def _session_of(event: object) -> str:
    """Empty, and so unsafe, if the event names none."""
    match event:
        case {"sessionId": str(session)}:
            return session
    return ""


def _flock(fd: int, operation: int) -> None:
    try:  # noqa: SIM105, as `suppress` would cost as much as the call
        fcntl.flock(fd, operation)
    except OSError:
        pass  # a filesystem without locks still serves one process


def _read(fd: int, size: int) -> bytes:
    return os.pread(fd, size, 0)


def _lines(content: bytes) -> Iterator[memoryview]:
    """As views, since holding a copy of megabytes is what makes a trim slow."""
    view, start = memoryview(content), 0
    for size in map(len, io.BytesIO(content)):
        yield view[start : start + size]
        start += size


def _parse(line: memoryview) -> dict[str, Any]:
    """Empty for a fragment."""
    try:
        value = _decode(bytes(line).decode())
    except RecursionError:  # nested too deeply to be read
        return {}
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def _trimmed(
    content: bytes, session: str, incoming: bytes, cap: int, *, clean: bool
) -> tuple[bytes, int] | None:
    """The content after a trim, with `incoming`, and how many events it cuts. None if it would not help."""
    marker: dict[str, Any] = {**NO_MARKER, "sessionId": session}
    header, events = b"", []
    lines = _lines(content)
    for number, line in enumerate(lines):
        value = _parse(line)
        if number == 0 and value.get("type") == HEADER:  # sink.header
            header = bytes(line)
            marker |= _place_of(value)
        elif value.get("type") == MARKER:
            if "droppedEvents" in value:  # otherwise a legacy marker, which just goes (sink.legacy)
                marker |= _counts_of(value) | _place_of(value)
        elif value:
            events.append(line)
            if clean:  # parsing the rest would take most of a trim's time
                events += lines
    if not trim_helps(len(header), len(incoming), cap):
        return None

    sizes = list(map(len, events))
    cut = tail_start(sizes, tail_budget(len(header), cap))
    if cut:  # sink.counts, sink.order
        counts = dropped_after(marker["droppedEvents"], marker["droppedBytes"], sizes, cut)
        marker["droppedEvents"], marker["droppedBytes"] = counts
        marker |= _place_of(_parse(events[cut - 1]))
    return b"".join([header, encode(marker), *events[cut:], incoming]), cut


def _counts_of(marker: dict[str, Any]) -> dict[str, int]:
    """A count that is missing or no number starts again at 0."""
    return {key: marker[key] for key in ("droppedEvents", "droppedBytes") if type(marker.get(key)) is int}


def _place_of(value: dict[str, Any]) -> dict[str, Any]:
    """Another writer's line may have a NaN here, which must not get into the marker."""
    place = {key: value[key] for key in value.keys() & {"seq", "ts"}}
    return place if encode_if_json(place) else {}


def _replace(path: str, content: bytes, mode: int) -> bool:
    """Swap in the new content by one rename (sink.atomic), or leave the file as it was."""
    temp = path + TEMP_SUFFIX
    try:
        fd = os.open(temp, TEMP_FLAGS, TEMP_MODE)
        try:
            os.fchmod(fd, mode)
            write_all(fd, content)
            os.fsync(fd)  # power.keeps-data: or the rename could reach the disk before the content
        finally:
            os.close(fd)
        os.replace(temp, path)
    except OSError:
        with suppress(OSError):
            os.unlink(temp)
        return False
    return True

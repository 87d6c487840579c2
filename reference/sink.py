"""The sink: one file per session, written synchronously and trimmed from the head.

The file is the state. Every emit asks it for its size, and every trim reads the running
counts from its marker, so a restart or a failed call leaves nothing to get out of step.

Several processes may share the directory, which each locks for the length of an event. A lock on
the file would not outlast a trim, which replaces it, and a lock file would break `sink.one-file`.
"""

import hashlib
import io
import json
import logging
import os
import re
import stat
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from .interrupts import Descriptors, holding, in_a_writer, in_turn, with_descriptors
from .lifetime import Writer, watch
from .lines import absolute, encode, encode_event, ends_in_fragment, write_all
from .sink_plan import dropped_after, fits, tail_budget, tail_start, trim_helps
from .values import to_json, to_text

DEFAULT_MAX_BYTES = 10 * 1024 * 1024
RETRY_SECONDS = 60  # after a failed trim (sink.degrade)

HEADER = "session_started"
MARKER = "trace_truncated"
NO_MARKER = {"type": MARKER, "seq": 0, "ts": 0, "reason": "size cap", "droppedEvents": 0, "droppedBytes": 0}
MAX_COPIED_BYTES = {"sessionId": 220, "seq": 60, "ts": 60}  # so that a marker stays within its 512

SAFE_SESSION = re.compile(r"[A-Za-z0-9_-][A-Za-z0-9_.-]{0,199}")  # sink.confined
FILE_FLAGS = os.O_RDWR | os.O_APPEND | os.O_CREAT
FILE_MODE = 0o666
TEMP_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
TEMP_MODE = 0o600  # until it gets the mode of the file that it replaces
SUFFIX = ".ndjson"
TEMP_SUFFIX = ".tmp"  # one name per session, so that a trim reuses what a kill left (sink.tidy)

NO_SESSION = "events are lost: their sessionId is %r"
TOO_LARGE = "session %r has events that are too large for its file"
WRITE_FAILED = "session %r lost events: its file could not be written"
TRIM_FAILED = "session %r is not recorded for a minute: its file could not be trimmed"

_decode = json.JSONDecoder().decode
_log = logging.getLogger(__name__)


class Sink(Writer):
    """Appends each event to `<directory>/<sessionId>.ndjson`. No disk failure reaches the caller.

    With `max_sessions`, each new session removes the `.ndjson` files beyond that number, oldest first.
    """

    def __init__(
        self,
        directory: str | os.PathLike[str],
        max_bytes: int = DEFAULT_MAX_BYTES,
        max_sessions: int | None = None,
    ) -> None:
        if max_sessions is not None and max_sessions < 1:
            raise ValueError("max_sessions must be at least 1, or None to keep all")
        self._max_sessions = max_sessions
        self._directory = absolute(directory)
        self._cap = max_bytes
        self._lock = threading.RLock()
        self._warned: set[tuple[str | None, str]] = set()
        self._retry_at: dict[str, float] = {}  # for each session whose last trim failed
        self._cleaned: set[str] = set()  # sessions whose file a trim has rid of all but events
        self._lost = 0
        watch(self)

    def emit(self, event: Mapping[str, Any]) -> None:
        """Store the event, or count it as lost."""
        # A logging handler may emit each warning into this sink. If that could warn too, it might never end.
        in_turn(self._emit, _session_of(event), encode_event(event), not in_a_writer())

    def stats(self) -> dict[str, int]:
        return {"warnings": len(self._warned), "lostEvents": self._lost}

    def flush(self) -> None:
        """Nothing is buffered."""

    def close(self) -> None:
        """No file stays open between events."""

    def _after_fork(self) -> None:
        self._lock = threading.RLock()

    def _emit(self, session: str | None, line: bytes, may_warn: bool) -> None:
        if problem := holding(self._lock, self._store_or_count, session, line, may_warn):
            # Without the lock, for which a logging handler in another thread may be waiting.
            _log.warning(problem, session)

    def _store_or_count(self, session: str | None, line: bytes, may_warn: bool) -> str | None:
        """The warning that is due, if any."""
        try:
            problem = NO_SESSION if session is None else self._store(session, line)
        except OSError:  # common.no-throw
            problem = WRITE_FAILED
        if not problem:
            return None
        self._lost += 1
        if not may_warn or (session, problem) in self._warned:
            return None
        self._warned.add((session, problem))
        return problem

    def _store(self, session: str, line: bytes) -> str | None:
        """Store the line, or return the warning that says why not."""
        if session in self._retry_at and time.monotonic() < self._retry_at[session]:  # sink.degrade
            return TRIM_FAILED
        if len(line) > self._cap:  # sink.oversize
            return TOO_LARGE
        return with_descriptors(self._append, session, line)

    def _append(self, descriptors: Descriptors, session: str, line: bytes) -> str | None:
        path = f"{self._directory}/{_file_stem(session)}{SUFFIX}"
        descriptors.lock(self._directory)
        fd = descriptors.open(path, FILE_FLAGS, FILE_MODE)
        status = os.fstat(fd)
        size, ending = status.st_size, b""
        if ends_in_fragment(fd, size):  # common.torn-tail
            size, ending = _mend(fd, size)
        if fits(size + len(ending), len(line), self._cap):
            _write_line(fd, ending + line)
            if self._max_sessions and not size:  # only now, so that a session that fails destroys nothing
                with suppress(OSError):  # the event is stored, and the next new session tries again
                    _remove_old_sessions(path, self._max_sessions - 1)
            return None
        content = _read(fd, size) + ending
        trim = _trimmed(content, session, line, self._cap, clean=session in self._cleaned)
        if not trim:
            return TOO_LARGE
        kept, cut = trim
        if not _replace(path, kept, status.st_mode):
            self._retry_at[session] = time.monotonic() + RETRY_SECONDS
            return TRIM_FAILED
        self._lost += cut
        self._cleaned.add(session)
        return None


def _session_of(event: object) -> str | None:
    """A session is known by its id's text, so a `UUID` and its string are one session."""
    match event:
        case {"sessionId": session} if session is not None:
            return session if type(session) is str else to_text(session)
    return None


def _file_stem(session: str) -> str:
    """The id if it is safe. Otherwise its harmless characters, a `~`, which no safe id has, and its hash."""
    if SAFE_SESSION.fullmatch(session):
        return session
    readable = "_".join(re.findall("[A-Za-z0-9]+", session[:64]))
    return f"{readable}~{hashlib.sha256(ascii(session).encode()).hexdigest()[:32]}"


def _remove_old_sessions(current: str, others_kept: int) -> None:
    """A file that a failed write has left empty goes before any that has events."""
    directory = os.path.dirname(current)
    paths = [f"{directory}/{name}" for name in os.listdir(directory) if name.endswith(SUFFIX)]
    files = {path: os.lstat(path) for path in paths if path != current}
    others = [path for path, status in files.items() if stat.S_ISREG(status.st_mode)]
    others.sort(key=lambda path: (not files[path].st_size, -files[path].st_mtime_ns))
    for path in reversed(others[others_kept:]):
        with suppress(FileNotFoundError):
            os.unlink(path + TEMP_SUFFIX)
        os.unlink(path)


def _mend(fd: int, size: int) -> tuple[int, bytes]:
    """Remove a torn last line, unless it lacks only its newline. The new size, and the ending still owed."""
    last = _read(fd, size).rpartition(b"\n")[2]
    if _parse(last):
        return size, b"\n"
    os.ftruncate(fd, size - len(last))
    return size - len(last), b""


def _write_line(fd: int, data: bytes) -> None:
    try:
        while data:
            data = data[os.write(fd, data) :]
    except OSError:
        if data != b"\n":  # otherwise the event is stored, and the next one ends its line
            raise


def _read(fd: int, size: int) -> bytes:
    return os.pread(fd, size, 0)


def _lines(content: bytes) -> Iterator[memoryview]:
    """As views, since holding a copy of megabytes is what makes a trim slow."""
    view, start = memoryview(content), 0
    for size in map(len, io.BytesIO(content)):
        yield view[start : start + size]
        start += size


def _parse(line: bytes | memoryview) -> dict[str, Any]:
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
    marker: dict[str, Any] = {**NO_MARKER, "sessionId": _file_stem(session)}
    marker |= _copied(_parse(incoming), "sessionId")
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
    return _copied(value, "seq", "ts")


def _copied(value: dict[str, Any], *keys: str) -> dict[str, Any]:
    """Those of a line's fields that a marker has room for. Another writer's line may have a NaN in them."""
    fields = {key: to_json(value[key]) for key in keys if key in value}
    return {key: field for key, field in fields.items() if len(encode(field)) <= MAX_COPIED_BYTES[key]}


def _replace(path: str, content: bytes, mode: int) -> bool:
    """Swap in the new content by one rename (sink.atomic), or leave the file as it was."""
    temp = path + TEMP_SUFFIX
    try:
        with_descriptors(_write_temp, temp, content, mode)
        os.replace(temp, path)
    except BaseException as error:  # an interrupt leaves no temp file either
        with suppress(OSError):
            os.unlink(temp)
        if isinstance(error, OSError):
            return False
        raise
    return True


def _write_temp(descriptors: Descriptors, temp: str, content: bytes, mode: int) -> None:
    fd = descriptors.open(temp, TEMP_FLAGS, TEMP_MODE)
    os.fchmod(fd, mode)
    write_all(fd, content)
    os.fsync(fd)  # power.keeps-data: or the rename could reach the disk before the content

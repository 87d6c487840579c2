"""A small logger with a file for each session, which keeps every rule of spec/sessions.md.

The files are its only state: a session is as old as its file, and as full. It removes old sessions only
once a new one has stored a record, so a session that fails has destroyed nothing.
"""

import hashlib
import os
from contextlib import suppress

SUFFIX = ".log"
DECLARES = {
    "sessions": True,
    "files": ["*" + SUFFIX],
    "cap": "hard",
    "full": "stop",
    "oversize": "dropped",
    "onFault": {"write": "drop", "rotate": "drop"},
}


class Logger:
    def __init__(self, directory: str, max_bytes: int, keep: int) -> None:
        self._directory, self._cap, self._keep = directory, max_bytes, keep
        self._errors = 0

    def emit(self, record: str, session: str) -> None:
        stem = hashlib.sha256(session.encode()).hexdigest()[:16]  # rotating.confined, rotating.apart
        try:
            self._write(f"{self._directory}/{stem}{SUFFIX}", record.encode() + b"\n")
        except OSError:
            self._errors += 1  # rotating.reported

    def stats(self) -> dict[str, int]:
        return {"errors": self._errors}

    def _write(self, path: str, line: bytes) -> None:
        if len(line) > self._cap:
            self._errors += 1
            return
        fd = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o644)
        try:
            size = os.fstat(fd).st_size
            torn = size and os.pread(fd, 1, size - 1) != b"\n"
            data = b"\n" + line if torn else line  # common.torn-tail
            if size + len(data) > self._cap:  # rotating.cap
                self._overflow(path, fd, data)
            else:
                _write_all(fd, data)
        finally:
            os.close(fd)
        if not size:
            self._prune(path)

    def _overflow(self, path: str, fd: int, data: bytes) -> None:
        self._errors += 1  # a full session is a loss too

    def _prune(self, current: str) -> None:
        paths = [f"{self._directory}/{name}" for name in os.listdir(self._directory) if name.endswith(SUFFIX)]
        others = {path: os.stat(path) for path in paths if path != current}
        # A file that a failed write has left empty goes before any that has records.
        newest_first = sorted(others, key=lambda path: (not others[path].st_size, -others[path].st_mtime_ns))
        for path in newest_first[self._keep - 1 :]:  # rotating.keep
            with suppress(FileNotFoundError):
                os.unlink(path)


def _write_all(fd: int, data: bytes) -> None:
    while data:
        data = data[os.write(fd, data) :]

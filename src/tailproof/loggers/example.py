"""A small logger that keeps every rule of the `rotating` profile. spec/rotating.md has the rules.

It is the base of the rotating mutants. The one to ship is `tailproof.reference.handlers.RotatingFileHandler`.

The active file is `app.log`. A rotation renames it to `app.log.N` with the next higher N, so it takes one
call, and only after that removes the oldest file. A rotation that fails has then destroyed nothing.
"""

import os
from contextlib import suppress

NAME = "app.log"
DECLARES = {
    "files": [NAME + "*"],
    "cap": "hard",
    "oversize": "whole",
    "onFault": {"write": "drop", "rotate": "drop"},
}


class Logger:
    def __init__(self, directory: str, max_bytes: int, keep: int) -> None:
        self._directory, self._cap, self._keep = directory, max_bytes, keep
        self._path = os.path.join(directory, NAME)
        self._fd: int | None = None
        self._errors = 0

    def emit(self, record: str) -> None:
        try:
            self._write(record.encode() + b"\n")
        except OSError:
            self._errors += 1  # rotating.reported
            self.close()  # rotating.recovers: the next record starts from what is on disk

    def stats(self) -> dict[str, int]:
        return {"errors": self._errors}

    def close(self) -> None:
        fd, self._fd = self._fd, None
        if fd is not None:
            with suppress(OSError):
                os.close(fd)

    def _write(self, line: bytes) -> None:
        fd = self._open()
        size = os.fstat(fd).st_size
        torn = size and os.pread(fd, 1, size - 1) != b"\n"
        newline = b"\n" if torn else b""  # common.torn-tail
        if size and size + len(newline + line) > self._cap:  # rotating.cap
            self._rotate()
            fd, newline = self._open(), b""
        data = newline + line
        while data:
            data = data[os.write(fd, data) :]

    def _is_displaced(self, fd: int) -> bool:
        try:
            return os.stat(self._path).st_ino != os.fstat(fd).st_ino
        except FileNotFoundError:
            return True

    def _open(self) -> int:
        if self._fd is not None and self._is_displaced(self._fd):  # outside.recovers
            self.close()
        if self._fd is None:
            self._fd = os.open(self._path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o644)
        return self._fd

    def _rotate(self) -> None:
        suffixes = (name.removeprefix(NAME + ".") for name in os.listdir(self._directory))
        numbers = sorted(int(suffix) for suffix in suffixes if suffix.isdecimal())
        numbers.append(max(numbers, default=0) + 1)
        self.close()
        os.replace(self._path, f"{self._path}.{numbers[-1]}")
        for number in numbers[: max(0, len(numbers) - self._keep + 1)]:  # rotating.keep
            os.unlink(f"{self._path}.{number}")

"""A size-capped log file for `logging`, in place of `logging.handlers.RotatingFileHandler`.

This file needs only the standard library and a POSIX system, and can be copied alone. Names in
comments, such as `rotating.cap`, are the rules of tailproof that the code beside them keeps.

The disk is the state. For each record the handler takes a lock that all processes share, asks the
log's path for its inode and size, rotates if the record does not fit, and appends it. So another
writer, logrotate, a failed call or a kill leaves nothing to get out of step. Nothing is buffered.

The files stand in *slots*: 0 is `app.log`, 1 is `app.log.1` or `app.log.1.gz`, and so on. A rotation
moves files up only as far as the first empty slot, and empties the last slot only if there is none.
One that was interrupted has left an empty slot, so trying again destroys nothing more.
"""

import fcntl
import locale
import logging
import os
import stat
import weakref
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

LOG_FLAGS = os.O_RDWR | os.O_APPEND | os.O_CREAT  # appending leaves no hole after a truncation
LOCK_FLAGS = os.O_RDWR | os.O_CREAT
TEMP_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW
MODE = 0o666  # less the umask
GZIP_FORMAT = 31  # zlib's `wbits`
CHUNK_BYTES = 256 * 1024

LOCK_CHECKED_EVERY = 32  # records; a look at the lock file for each would cost a tenth of the speed
TRY_LOCK = fcntl.LOCK_EX | fcntl.LOCK_NB
# Another writer's turn is over sooner than a sleeping process wakes up, so tries come before a wait.
FURTHER_TRIES = [TRY_LOCK] * 19 + [fcntl.LOCK_EX]

APPEND, ROTATE, REFUSE = "append", "rotate", "refuse"
TOO_LARGE = "a record of %d bytes does not fit in a file of maxBytes=%d"


def plan_write(start: int, fresh_start: int, line: int, cap: int) -> str:
    """What to do with a line that would begin at `start` in this file, and at `fresh_start` in a new one."""
    if cap <= 0 or start + line <= cap:
        return APPEND
    return ROTATE if fresh_start + line <= cap else REFUSE


def plan_rotation(filled: int, backups: int) -> int:
    """The slot that is emptied, and up to which files then move. The slots below `filled` have files."""
    return min(filled, backups)


class RotatingFileHandler(logging.FileHandler):
    """Takes the standard library's arguments. `maxBytes` is a hard cap, even if `backupCount` is 0.

    `compress` gzips each new backup, and `sync` makes `flush` and `close` wait for the disk.
    A record that cannot be stored goes to `handleError`, and is counted in `stats`.
    """

    # With `logging`'s own there would be over 30 attributes, and then CPython finds each of them more slowly.
    __slots__ = ("_busy", "_deferred", "_end", "_fd", "_handed_in", "_inode", "_lock_fd", "_pid", "_written")

    lock: Any  # the threads' lock, which `logging` holds around `emit`
    namer = rotator = property()  # not supported, so setting one raises

    def __init__(
        self,
        filename: str | os.PathLike[str],
        mode: str = "a",
        maxBytes: int = 0,
        backupCount: int = 0,
        encoding: str | None = None,
        delay: bool = False,
        errors: str | None = None,
        *,
        compress: bool = False,
        sync: bool = False,
    ) -> None:
        self.maxBytes, self.backupCount = maxBytes, max(backupCount, 0)
        self.compress, self.sync = compress, sync
        self._codec = locale.getencoding() if encoding is None or encoding == "locale" else encoding
        self._codec_errors = errors or "backslashreplace"
        self._mark = "".encode(self._codec)  # the byte order mark, if the encoding has one
        self._fd: int | None = None
        self._lock_fd: int | None = None
        self._inode: int | None = None  # of `_fd`
        self._end: int | None = None  # the size of `_fd` after this handler's last write, if that was whole
        self._handed_in = self._written = self._removed = self._failures = 0
        self._kept: Counter[str] = Counter()  # this handler's records in each file, as of its last rotation
        self._begin_in_this_process()
        mode = "a" if maxBytes > 0 else mode  # as in the standard library
        super().__init__(filename, mode, encoding, delay=True, errors=errors)
        self._directory, name = os.path.split(self.baseFilename)
        self._lock_path = os.path.join(self._directory, f".{name}.lock")  # hidden from globs for logs
        self._temp_path = os.path.join(self._directory, f".{name}.tmp")  # one name: rotating.leftovers
        _writers.add(self)
        if "w" in mode:
            os.close(os.open(self.baseFilename, LOG_FLAGS | os.O_TRUNC, MODE))
        if not delay:  # so that a wrong path fails at start-up
            self._fd, _ = self._open_log()

    def emit(self, record: logging.LogRecord) -> None:
        if self._busy:  # a signal handler or a finalizer logs, in the middle of this thread's own turn
            self._deferred.append(record)
            return
        self._handed_in += 1
        try:
            if record.process != self._pid:  # cheaper than asking for the id again
                self._notice_a_fork()
            line = self._encode(self.format(record) + self.terminator)
            try:
                self._begin_turn()
                self._append(line)
            finally:
                self._end_turn()
        except Exception:
            self._failures += 1
            self.handleError(record)  # rotating.reported

    def doRollover(self) -> None:
        """Rotate now, unless the file is empty or no backups are kept."""
        with self.lock:
            self._notice_a_fork()
            try:
                self._begin_turn()
                self._roll_over()
            finally:
                self._end_turn()

    def flush(self) -> None:
        """With `sync`, make the records so far safe from a loss of power, or raise."""
        with self.lock:
            if self.sync and self._fd is not None:
                os.fsync(self._fd)
                self._sync_directory()

    def close(self) -> None:
        with self.lock:
            try:
                self.flush()
            finally:
                self._close_log()
                self._close_lock()
                super().close()

    def stats(self) -> dict[str, int]:
        """`droppedEvents` were never written. `lostEvents` adds those that rotation has since removed."""
        with self.lock:
            return {
                "errors": self._failures,
                "droppedEvents": self._handed_in - self._written,
                "lostEvents": self._handed_in - self._written + self._removed,
            }

    # Taking turns with other processes.

    def _begin_in_this_process(self) -> None:
        """A descriptor that came through a fork shares its lock with the parent, and so excludes nobody."""
        self._close_lock()
        self._pid, self._busy = os.getpid(), False
        self._deferred: list[logging.LogRecord] = []

    def _notice_a_fork(self) -> None:
        if self._pid != os.getpid():  # servers written in C fork without Python's hooks
            self._begin_in_this_process()

    def _begin_turn(self) -> None:
        self._busy = True
        if self._lock_fd is None or not self._handed_in % LOCK_CHECKED_EVERY:
            self._renew_lock()
        if self._lock_fd is not None:
            try:
                fcntl.flock(self._lock_fd, TRY_LOCK)
            except OSError:
                _wait_for_lock(self._lock_fd)

    def _end_turn(self) -> None:
        try:
            if self._lock_fd is not None:
                fcntl.flock(self._lock_fd, fcntl.LOCK_UN)
        except OSError:
            pass
        self._busy = False
        while self._deferred:
            self.emit(self._deferred.pop(0))

    def _renew_lock(self) -> None:
        """If someone has removed the lock file, then others lock a new one."""
        if self._lock_fd is None or not os.fstat(self._lock_fd).st_nlink:
            self._close_lock()
            self._lock_fd = self._open_lock()

    def _open_lock(self) -> int | None:
        """None in a directory that is closed to this process, where it cannot rotate either."""
        with suppress(PermissionError):
            return os.open(self._lock_path, LOCK_FLAGS, MODE)
        with suppress(FileNotFoundError):
            return os.open(self._lock_path, os.O_RDONLY)  # another user's
        return None

    def _close_lock(self) -> None:
        fd, self._lock_fd = self._lock_fd, None
        _close(fd)

    # The files.

    def _encode(self, text: str) -> bytes:
        return text.encode(self._codec, self._codec_errors).removeprefix(self._mark)

    def _append(self, line: bytes) -> None:
        try:
            status = os.stat(self.baseFilename)
        except FileNotFoundError:
            status = None
        fd = self._fd
        if fd is not None and status and status.st_size == self._end and status.st_ino == self._inode:
            start, data = status.st_size, line  # it is as this handler left it
        else:
            fd, size = self._follow_path(status)
            lead = self._lead_at(fd, size)
            start, data = size + len(lead), lead + line
        plan = plan_write(start, len(self._mark), len(line), self.maxBytes)  # rotating.cap
        if plan == APPEND:
            self._end = None
            if (stored := os.write(fd, data)) != len(data):
                self._finish_write(fd, data[stored:])
            self._written += 1
            self._end = start + len(line)
        elif plan == ROTATE:
            self._rotate()
            self._append(line)
            if self.compress and self.backupCount:
                self._compress()  # last, so that its failure costs no record
        else:
            raise ValueError(TOO_LARGE % (len(line), self.maxBytes))

    def _finish_write(self, fd: int, rest: bytes) -> None:
        try:
            while rest:
                rest = rest[os.write(fd, rest) :]
        except OSError:
            if rest == self._encode(self.terminator):  # the next write supplies that
                self._written += 1
            raise

    def _follow_path(self, status: os.stat_result | None = None) -> tuple[int, int]:
        """A descriptor of the file that is at the path now, and its size. `status` may spare an `open`."""
        if self._fd is None or status is None or status.st_ino != self._inode:  # outside.recovers
            if self.sync and self._fd is not None:
                os.fsync(self._fd)  # `flush` will no longer reach it
            self._close_log()
            self._fd, status = self._open_log()
        return self._fd, status.st_size

    def _lead_at(self, fd: int, size: int) -> bytes:
        """What must precede the next line."""
        if not size:
            return self._mark
        newline = self._encode(self.terminator)  # common.torn-tail
        whole = os.pread(fd, len(newline), max(size - len(newline), 0)) == newline
        return b"" if whole else newline

    def _open_log(self) -> tuple[int, os.stat_result]:
        fd = os.open(self.baseFilename, LOG_FLAGS, MODE)
        try:
            status = os.fstat(fd)
        except OSError:
            _close(fd)
            raise
        self._inode, self._end = status.st_ino, None
        return fd, status

    def _close_log(self) -> None:
        fd, self._fd = self._fd, None
        _close(fd)

    def _roll_over(self) -> None:
        _, size = self._follow_path()
        if size and self.backupCount:
            self._rotate()
            self._follow_path()
            if self.compress:
                self._compress()

    def _rotate(self) -> None:
        self._kept[self.baseFilename] += self._written - self._removed - self._kept.total()
        names = self._names()
        if self.backupCount and len(self._endings_in(1, names)) > 1:
            self._compress()  # the last one was interrupted
            names = self._names()
        filled = 1
        while self._endings_in(filled, names):
            filled += 1
        top = plan_rotation(filled, self.backupCount)
        for ending in self._endings_in(top, names):  # rotating.keep
            os.unlink(self._path_of(top) + ending)
            self._removed += self._kept.pop(self._path_of(top) + ending, 0)
        for slot in reversed(range(top)):
            for ending in self._endings_in(slot, names):
                old, new = self._path_of(slot) + ending, self._path_of(slot + 1) + ending
                os.rename(old, new)
                self._kept[new] = self._kept.pop(old, 0)

    def _names(self) -> set[str]:
        names, name = set(os.listdir(self._directory)), os.path.basename(self.baseFilename)
        if name not in names and os.path.exists(self.baseFilename):  # on a filesystem that ignores case
            names.add(name)
        return names

    def _path_of(self, slot: int) -> str:
        return f"{self.baseFilename}.{slot}" if slot else self.baseFilename

    def _endings_in(self, slot: int, names: set[str]) -> list[str]:
        """Only these exact names are ever touched (rotating.bystanders)."""
        endings = ("", ".gz") if self.compress and slot else ("",)
        return [ending for ending in endings if os.path.basename(self._path_of(slot)) + ending in names]

    def _compress(self) -> None:
        """The archive gets its name once it is whole and on the disk, and only then does the backup go."""
        backup = self._path_of(1)
        try:
            _gzip(backup, self._temp_path)
            os.rename(self._temp_path, backup + ".gz")  # rotating.archives
        except OSError:
            with suppress(OSError):
                os.unlink(self._temp_path)
            raise
        self._sync_directory()  # power.keeps-data
        os.unlink(backup)
        self._kept[backup + ".gz"] = self._kept.pop(backup, 0)

    def _sync_directory(self) -> None:
        with _opened(self._directory, os.O_RDONLY) as fd:
            os.fsync(fd)


def _gzip(source: str, target: str) -> None:
    with (
        _opened(source, os.O_RDONLY) as plain,
        _opened(target, TEMP_FLAGS, stat.S_IMODE(os.fstat(plain).st_mode)) as packed,
    ):
        packer = zlib.compressobj(wbits=GZIP_FORMAT)
        while chunk := os.read(plain, CHUNK_BYTES):
            _write_all(packed, packer.compress(chunk))
        _write_all(packed, packer.flush())
        os.fsync(packed)


@contextmanager
def _opened(path: str, flags: int, mode: int = MODE) -> Iterator[int]:
    fd = os.open(path, flags, mode)
    try:
        yield fd
    finally:
        os.close(fd)


def _write_all(fd: int, data: bytes) -> None:
    while data:
        data = data[os.write(fd, data) :]


def _wait_for_lock(fd: int) -> None:
    for operation in FURTHER_TRIES:
        try:
            fcntl.flock(fd, operation)
            return
        except OSError:
            pass  # it is taken; or the filesystem has no locks, and still serves one process


def _close(fd: int | None) -> None:
    if fd is not None:
        with suppress(OSError):  # the descriptor is gone whatever close reports
            os.close(fd)


def _after_fork() -> None:
    """At once, or a child that never logs would keep the lock alive if its parent died holding it."""
    for handler in _writers:
        handler._begin_in_this_process()


_writers: weakref.WeakSet[RotatingFileHandler] = weakref.WeakSet()
os.register_at_fork(after_in_child=_after_fork)

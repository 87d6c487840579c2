"""The lock that keeps the processes of one log apart."""

import fcntl
import os
import sys
import time
from contextlib import suppress

from .files import opened

PWRITE_APPENDS = sys.platform == "linux"  # to a file that was opened for appending

TRY_LOCK = fcntl.LOCK_EX | fcntl.LOCK_NB
LEAST_MARK, MARK_BYTES = 2**30, 3  # every filesystem can seek that far
QUICK_TRIES = 20  # another writer's turn is over sooner than a sleeping process wakes up
SLOW_TRIES, PAUSE_SECONDS = 1000, 0.002  # counted, so that time in which this process is stopped is free


def is_held(path: str) -> bool:
    try:
        with opened(path, os.O_RDONLY) as fd:
            fcntl.flock(fd, TRY_LOCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


class FileLock:
    """An `flock`, on a descriptor of its own because hooks close the stream and forked children share it.

    The descriptor's position is set to a random `mark`. That tells it from any other that gets its number.
    """

    fd = mark = -1
    inode: int | None = None  # while it is open
    held = is_readable = _is_writable = _is_shared = False
    _gave_up_on: int | None = None  # an inode

    def open(self, path: str) -> bool:
        """In any way that is allowed. If none is, the descriptor stays as it was."""
        for access in os.O_RDWR, os.O_WRONLY, os.O_RDONLY:
            with suppress(OSError):
                fd = os.open(path, access | os.O_APPEND | os.O_NONBLOCK)
                try:
                    inode = os.fstat(fd).st_ino
                    mark = os.lseek(fd, LEAST_MARK + int.from_bytes(os.urandom(MARK_BYTES)), os.SEEK_SET)
                except OSError:
                    os.close(fd)
                    raise
                self.close()
                self.is_readable, self._is_writable = access != os.O_WRONLY, access != os.O_RDONLY
                self._is_shared = False
                self.fd, self.mark, self.inode = fd, mark, inode
                return True
        return False

    def is_open(self) -> bool:
        try:
            if self.inode is not None and os.lseek(self.fd, 0, os.SEEK_CUR) == self.mark:
                return True
        except OSError as error:
            if not error.errno:
                raise  # it comes from a signal handler
        self.inode, self.held = None, False
        return False

    def close(self) -> None:
        if self.is_open():
            self.release()
            self.inode = None
            with suppress(OSError):  # the descriptor is gone whatever `close` reports
                os.close(self.fd)

    def stop_sharing(self, path: str) -> None:
        """A descriptor that came through a fork shares its `flock` with the parent, and excludes nobody."""
        self.held = False
        self._is_shared = self.is_open() and not self.open(path)

    def acquire(self) -> bool:
        """False if the holder seems to be stopped. That is waited for once, and not for each record."""
        self.held = self.inode is not None
        for attempt in range(QUICK_TRIES + (0 if self._gave_up_on == self.inode else SLOW_TRIES)):
            if attempt >= QUICK_TRIES:
                time.sleep(PAUSE_SECONDS)
            try:
                self._call(TRY_LOCK)
            except (BlockingIOError, PermissionError):
                continue
            except OSError:
                pass  # where there are no locks, one process is still served
            self._gave_up_on = None
            return True
        self._gave_up_on = self.inode
        return False

    def release(self) -> None:
        if self.held:
            with suppress(OSError):
                self._call(fcntl.LOCK_UN)
            self.held = False

    def _call(self, operation: int) -> None:
        if self.inode is not None:  # `lockf` belongs to the process, so it still keeps forked children apart
            (fcntl.lockf if self._is_shared else fcntl.flock)(self.fd, operation)

    def can_append_to(self, inode: int | None) -> bool:
        usable = self.is_readable and self._is_writable and not self._is_shared
        return PWRITE_APPENDS and usable and self.inode == inode != self._gave_up_on

"""The handler that rotates by size.

A rotation moves backups up only as far as the first free number, and removes the oldest only if none
is free. One that was interrupted has left a number free, so trying again destroys nothing more. The
log itself moves last, because the lock is on it.
"""

import fcntl
import logging
import logging.handlers
import os
from collections.abc import Callable
from contextlib import suppress

from .archives import replace_by_archive
from .files import can_rotate, ends_with, exists
from .lock import TRY_LOCK
from .open_file import OpenFile
from .taking_turns import turns
from .writing import WritingHandler

LONGEST_HEADER = 512  # bytes that a hook may be expected to write into each new file
AMPLE_ROOM = 16 * 1024  # bytes below the cap, for the records that others are just about to write


def plan_rollover(size: int, line: int, cap: int) -> bool:
    """Whether a line needs a new file. As in the standard library, it does if it would just reach the cap."""
    return 0 < cap <= size + line and size > 0


class RotatingFileHandler(WritingHandler, logging.handlers.RotatingFileHandler):
    """Takes the standard library's arguments and hooks. Any number of processes may share the log.

    `compress` gzips each new backup, and `sync` makes `flush` and `close` wait for the disk.
    """

    # Subclasses of the standard handler may have a method of this name.
    compress = property(
        lambda self: self._own_state.compress, lambda self, on: setattr(self._own_state, "compress", on)
    )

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
        super().__init__(
            RotatingFileHandler, delay, filename, mode, maxBytes, backupCount, encoding, errors=errors
        )
        self._own_state.compress, self._own_state.sync = compress, sync

    def __setattr__(self, name: str, value: object) -> None:
        """The value may be a hook or another stream, so the next record takes no short cut."""
        super().__setattr__(name, value)
        with suppress(AttributeError):  # it is still being made
            self._known_file.is_quick = False

    def shouldRollover(self, record: logging.LogRecord) -> bool:
        """Whether the record would take the file to `maxBytes`, counted in bytes."""
        in_hand = self._own_state.in_hand
        if in_hand and in_hand[0] is record:
            return plan_rollover(in_hand[1], in_hand[2], self.maxBytes)
        file = self._current_file()
        if self.maxBytes <= 0 or not can_rotate(self.baseFilename):
            return False
        if file.is_log and (size := os.stat(self.baseFilename).st_size):
            return plan_rollover(size, len(file.encode(self.format(record) + self.terminator)), self.maxBytes)
        return bool(super().shouldRollover(record))

    def _append_quickly(self, text: str, thread: int) -> bool:
        """A whole turn in the fewest calls, for the usual record. False if it has not been written."""
        file, lock, state = self._known_file, self._log_lock, self._own_state
        if not file.is_quick:
            return False
        line, fd, written = text.encode(file.encoding, file.errors), lock.fd, False
        later: list[Callable[[], None]] = []
        try:
            try:
                turns[thread] = later
                if not state.backlog and os.lseek(fd, 0, os.SEEK_CUR) == lock.mark:  # `lock.is_open()`
                    lock.held = True
                    # On one line, as Python 3.11 guards no line that holds only a nested `try`.
                    try: fcntl.flock(fd, TRY_LOCK)  # noqa: E701  # fmt: skip
                    except BlockingIOError:  # with several writers, a third of all records come here
                        if not lock.acquire():
                            raise
                    file.stream.flush()
                    status = os.stat(self.baseFilename)
                    size = status.st_size
                    end = size + len(line)
                    if (
                        status.st_ino == file.inode
                        and not 0 < self.maxBytes <= end
                        and (size == file.end or ends_with(fd, size, file.encode(self.terminator)))
                    ):
                        if (stored := os.pwrite(fd, line, size)) < len(line):  # `write` would move the mark
                            self._write_directly(self._current_file(), line[stored:])
                        written, file.end = True, end
                        state.written += 1
                    fcntl.flock(fd, fcntl.LOCK_UN)
                    lock.held = False
            except (OSError, ValueError) as error:
                if not getattr(error, "errno", None) and not file.stream.closed:
                    raise  # it comes from a signal handler
                lock.release()
            del turns[thread]
        finally:
            if thread in turns or later:
                self._end_turn(thread, later)
        return written

    def _is_far_from_rotation(self, size: int) -> bool:
        return self.maxBytes <= 0 or size + AMPLE_ROOM <= self.maxBytes

    def _after_writing(self, file: OpenFile) -> None:
        if file.is_direct:
            is_plain = type(self) is RotatingFileHandler and not self._overrides("shouldRollover")
            file.is_quick = is_plain and self._log_lock.can_append_to(file.inode)
        if self._own_state.to_compress and file.may_rotate:
            self._compress_new_backups()

    # Rotating.

    def _keeps_backups(self) -> bool:
        return self.backupCount > 0

    def _may_rotate_again(self, rotated: list[OpenFile]) -> bool:
        """Other processes may have filled the new file at once. But a hook may do that each time anew."""
        file = self._known_file
        if not self._has_hooks():
            return file.is_log
        is_new = file.inode != rotated[0].inode
        return len(rotated) == 1 and is_new and file.size > max(LONGEST_HEADER, self.maxBytes // 2)

    def _lock_and_rotate(self) -> None:
        super()._lock_and_rotate()
        if self._own_state.to_compress and self._lock_the_log().may_rotate:
            self._compress_new_backups()

    def _move_files(self) -> None:
        state, log = self._own_state, self.baseFilename
        if len(self._endings(first := self._numbered_path(1))) > 1:
            self._replace_by_archive(first)  # that was interrupted
        paths, endings = [log, first], [[], self._endings(first)]
        while endings[-1] and len(paths) <= self.backupCount:
            paths.append(self._numbered_path(len(paths)))
            endings.append(self._endings(paths[-1]))
        top = len(paths) - 1
        for ending in endings[top]:  # rotating.keep
            with suppress(FileNotFoundError):  # a clean-up job may just have removed it (outside.cap)
                os.unlink(paths[top] + ending)
            state.removed += state.kept.pop(paths[top] + ending, 0)
        for number in reversed(range(1, top)):
            for ending in endings[number]:
                with suppress(FileNotFoundError):
                    os.rename(paths[number] + ending, paths[number + 1] + ending)
                state.kept[paths[number + 1] + ending] = state.kept.pop(paths[number] + ending, 0)
        if self._own_state.compress:
            state.to_compress.add(os.lstat(log).st_ino)
        self.rotate(log, first)
        state.kept[first] = state.kept.pop(log)

    def _numbered_path(self, number: int) -> str:
        return os.fspath(self.rotation_filename(f"{self.baseFilename}.{number}"))

    def _endings(self, path: str) -> list[str]:
        """The forms in which a backup exists. Only these exact names are touched (rotating.bystanders)."""
        return [
            ending for ending in (("", ".gz") if self._own_state.compress else ("",)) if exists(path + ending)
        ]

    def _compress_new_backups(self) -> None:
        """They are known by their inodes, because another process may have moved them on since."""
        inodes, self._own_state.to_compress = self._own_state.to_compress, set()
        for number in range(1, self.backupCount + 1):
            path = self._numbered_path(number)
            if not inodes or not (endings := self._endings(path)):
                break
            if "" in endings and (inode := os.lstat(path).st_ino) in inodes:
                inodes.remove(inode)
                self._replace_by_archive(path)

    def _replace_by_archive(self, backup: str) -> None:
        temp_name = f".{os.path.basename(self.baseFilename)}.tmp"  # always the same: rotating.leftovers
        replace_by_archive(backup, temp_name)
        self._own_state.kept[backup + ".gz"] = self._own_state.kept.pop(backup, 0)

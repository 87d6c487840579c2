"""The `mirror` profile: two capped files behind a bounded queue. spec/mirror.md has the rules.

`emit` works on a plan of the disk, never on the disk. It knows the size that the current file is
going to have, so it can accept, drop or rotate at once, and a rotation is no more than a new `_File`
to queue lines on.

Two threads make the disk catch up. Each takes the next file in line, renames the one before it out
of the way, and writes to it until it is complete. With two, a stalled write to the old file does not
hold up the new one. One lock guards all state, and these threads never hold it during a write.

The plan is true only while nobody else changes the files. After a fork, or once the current file has
been removed, it serves only to bound the queue: the threads hand the lines to `SharedFiles`, which
rotates by the real size. A forked child does that within `emit`, as it may end by `os._exit`.
"""

import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

from .interrupts import Descriptors, holding, in_turn
from .lifetime import Writer, close_with_the_worker, watch
from .lines import absolute, encode_event, ends_in_fragment, write_all
from .mirror_files import (
    CURRENT,
    FLAGS,
    MODE,
    OLD,
    Line,
    SharedFiles,
    Tally,
    drop_counts,
    drop_marker,
    rotation_marker,
)
from .mirror_plan import NO_DROPS, Drops, Room, fits, plan_line

MAX_FILE_BYTES = 64 * 1024 * 1024
MAX_QUEUED_BYTES = 16 * 1024 * 1024
QUIET_SECONDS = 60  # between two warnings of one cause

LOSING = "the mirror in %s is losing events: %s"
NO_ROOM = "they are too large for a file, or the queue is full"
NO_MAPPING = "they are not mappings"
FAILED = "its file has failed: %s"
CLOSED = "it is closed"

_log = logging.getLogger(__name__)


class _Queued(NamedTuple):
    end: int  # its offset in the file, with the line
    size: int  # of the line, without a marker; 0 for the marker at close
    drops: Drops  # before it


class _File(Tally):
    """One file's life, from the first line queued for it."""

    def __init__(self, rotations: int, planned: bool) -> None:
        super().__init__(rotations)
        self.planned = planned  # if not, its lines go to `SharedFiles`
        self.size = 0  # with `unwritten`
        self.unwritten = bytearray()
        self.lines: deque[_Queued] = deque()  # that are not yet whole on disk

    def settled(self) -> int:
        """The offset up to which everything is written or given up."""
        return self.size - len(self.unwritten)


class Mirror(Writer):
    """Mirrors events into `directory`. Any thread, signal handler or forked child may call any method."""

    def __init__(
        self,
        directory: str | os.PathLike[str],
        max_file_bytes: int = MAX_FILE_BYTES,
        max_queued_bytes: int = MAX_QUEUED_BYTES,
    ) -> None:
        if min(max_file_bytes, max_queued_bytes) < 1:
            raise ValueError("max_file_bytes and max_queued_bytes must be at least 1")
        self._directory = absolute(directory)
        self._path, self._old_path = (os.path.join(self._directory, name) for name in (CURRENT, OLD))
        self._cap, self._bound = max_file_bytes, max_queued_bytes
        self._closed = False
        self._begin(_File(0, planned=True))
        try:
            fd = self._resume()
        except OSError as error:  # common.no-throw
            self._call(self._give_up, self._current, error)
        else:
            for first in [(self._current, fd)], []:
                self._threads.append(threading.Thread(target=self._work, args=(first,), daemon=True))
                self._threads[-1].start()
        watch(self)
        close_with_the_worker(self)

    def emit(self, event: Mapping[str, object]) -> None:
        """Queue the event or drop it. Only in a forked child does this wait for the disk (`mirror.async`)."""
        in_turn(self._call, self._accept, encode_event(event))

    def flush(self) -> None:
        """Wait until each line accepted so far is written or its file has failed (`mirror.flush`)."""
        in_turn(self._call, self._flush)

    def stats(self) -> dict[str, int]:
        """The counts. `lostEvents` includes lines that are still queued, so flush first."""
        on_disk = list(self._on_disk)  # and no lock, which a signal handler must not wait for
        kept = sum(file.events for file in on_disk)
        return {
            **drop_counts(self._drops),
            "rotations": on_disk[-1].rotations,  # mirror.counts: made, not planned
            "lostEvents": self._handed_in - kept,
        }

    def close(self) -> None:
        """Write what is queued, mark the last drops and close the files."""
        in_turn(self._close)

    def _begin(self, file: _File) -> None:
        """Set up what belongs to one process."""
        self._lock = threading.RLock()
        self._changed = threading.Condition(self._lock)
        self._renaming = threading.Lock()  # rotations happen one at a time, in order
        self._current = file
        self._unopened: deque[_File] = deque()
        self._unfinished = deque([file])
        self._on_disk: deque[Tally] = deque([file], maxlen=2)
        self._shared = SharedFiles(self._directory, self._cap, self._on_disk)
        self._head_start = Descriptors()  # see `_share`
        self._queued = self._handed_in = 0
        self._drops = self._marked = NO_DROPS
        self._failure = ""  # why it is off
        self._warnings: deque[str] = deque()
        self._quiet_until: dict[str, float] = {}
        self._threads: list[threading.Thread] = []

    def _call(self, action: Callable[..., None], *arguments: object) -> None:
        """Run the action under the lock, and then log the warnings that are due.

        The mirror's own threads never log: a logging handler may be waiting for them in `flush`.
        """
        holding(self._lock, action, *arguments)
        if self._warnings:
            with suppress(IndexError):  # another thread may take the last one
                while True:
                    _log.warning(LOSING, self._directory, self._warnings.popleft())

    def _close(self) -> None:
        self._call(self._end)
        for thread in self._threads:
            thread.join()
        self._call(self._flush)  # for its warning, if the last write has failed

    def _before_fork(self) -> None:
        if self._current.planned:
            in_turn(holding, self._lock, self._share)

    def _after_fork(self) -> None:
        """The child is an instance of its own, with no threads. What is queued is the parent's to write."""
        self._begin(_File(0, planned=False))

    # The plan. These are called with the lock held.

    def _accept(self, line: bytes) -> None:
        if self._closed:
            self._warn(CLOSED)
            return
        self._handed_in += 1
        if self._failure:  # mirror.stays-off
            self._warn(self._failure)
            return
        if not line:  # lost, but no drop: it has no size for a marker to tell of
            self._warn(NO_MAPPING)
            return
        current = self._current
        if_appended = drop_marker(self._drops, self._marked)
        if_rotated = rotation_marker(current.size, current.rotations + 1, self._drops)
        plan = plan_line(self._room(), self._drops, len(line), len(if_appended), len(if_rotated))
        self._drops = plan.drops
        file = _File(current.rotations + 1, current.planned) if plan.rotate else current
        if plan.accept:
            self._enqueue(file, if_rotated if plan.rotate else if_appended, line)
        else:
            self._warn(NO_ROOM)

    def _flush(self) -> None:
        goals = [(file, file.size) for file in self._unfinished]
        self._changed.wait_for(lambda: all(file.settled() >= size for file, size in goals))

    def _end(self) -> None:
        self._flush()  # first, so that the queue has room for the marker
        marker = drop_marker(self._drops, self._marked)
        if marker and not (self._closed or self._failure) and fits(self._room(), len(marker)):
            self._enqueue(self._current, marker, b"")
        self._closed = True
        self._changed.notify_all()

    def _share(self) -> None:
        """Plan no more. What is queued is still written as planned, and a child waits for that."""
        if self._current.planned and not (self._closed or self._failure):
            if self._queued:
                with suppress(OSError):
                    self._head_start.lock(self._directory)
            self._make_current(_File(self._current.rotations, planned=False))

    def _room(self) -> Room:
        return Room(self._current.size, self._cap, self._queued, self._bound)

    def _warn(self, cause: str) -> None:
        now = time.monotonic()
        if now >= self._quiet_until.get(cause, now):
            self._quiet_until[cause] = now + QUIET_SECONDS
            self._warnings.append(cause)

    def _enqueue(self, file: _File, marker: bytes, line: bytes) -> None:
        if not self._threads:  # in a forked child
            self._write_now(line)
            return
        write = marker + line
        queued = _Queued(file.size + len(write), len(line), self._drops)
        change = file, len(file.unwritten), write, queued, self._queued + len(write)
        try:
            self._apply(*change)
        except BaseException:  # from a signal handler, which must not leave the change half made
            self._apply(*change)
            raise

    def _apply(self, file: _File, start: int, write: bytes, line: _Queued, queued: int) -> None:
        """Doing this twice is the same as doing it once."""
        file.unwritten[start:] = write
        file.size, self._queued = line.end, queued
        self._marked = line.drops  # mirror.drop-marker: a marker of either kind tells of all drops
        _append_once(file.lines, line)
        self._make_current(file)

    def _make_current(self, file: _File) -> None:
        if file is not self._current:
            _append_once(self._unopened, file)
            _append_once(self._unfinished, file)
            self._current = file
        self._changed.notify_all()

    def _write_now(self, line: bytes) -> None:
        try:
            self._drop(self._shared.append([Line(line, self._drops)]))
        except OSError as error:
            self._give_up(self._current, error)
        self._marked = self._shared.marked

    def _drop(self, lines: list[Line]) -> None:
        """Count the lines for which the real files had no room."""
        for line in lines:
            if line.data:
                self._drops = Drops(self._drops.events + 1, self._drops.size + len(line.data))
                self._warn(NO_ROOM)

    def _dequeue(self, file: _File, count: int) -> None:
        del file.unwritten[:count]
        self._queued -= count
        self._changed.notify_all()

    def _give_up(self, file: _File, error: OSError) -> None:
        self._dequeue(file, len(file.unwritten))  # mirror.isolation: this file's share, no more
        cause = FAILED % error
        self._warn(cause)
        if file is self._current:
            self._failure = cause

    def _abandon_plan(self) -> None:
        for file in self._newest, *self._unopened:
            file.planned = False

    # The disk.

    def _resume(self) -> int:
        """Open the file that an earlier instance may have left."""
        try:
            fd = os.open(self._path, FLAGS, MODE)
        except FileNotFoundError:
            os.makedirs(self._directory, exist_ok=True)
            fd = os.open(self._path, FLAGS, MODE)
        try:
            status = os.fstat(fd)
            size = status.st_size
            if size < self._cap and ends_in_fragment(fd, size):  # common.torn-tail
                write_all(fd, b"\n")
                size += 1
        except OSError:
            os.close(fd)
            raise
        self._current.size = size
        self._newest, self._inode = self._current, status.st_ino
        return fd

    def _work(self, first: list[tuple[_File, int | None]]) -> None:
        for file, fd in chain(first, iter(self._next_file, None)):
            try:
                if fd is not None:
                    self._drain(file, fd)
                if not file.planned:
                    self._drain_shared(file)
            except OSError as error:
                with self._changed:
                    self._give_up(file, error)
            with self._changed:
                self._unfinished.remove(file)
                self._changed.notify_all()
        with self._changed:
            self._head_start.close()

    def _next_file(self) -> tuple[_File, int | None] | None:
        """Wait for a fresh file to be due, and open it if it is planned. None if no more will be."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._unopened or self._closed)
                if not self._unopened:
                    return None
            with self._renaming:
                if self._unopened:  # unless the other thread was quicker
                    return self._rotate()

    def _rotate(self) -> tuple[_File, int | None] | None:
        self._look_at_the_path()
        with self._changed:
            file = self._unopened.popleft()
        if not file.planned:
            return file, None
        try:
            os.replace(self._path, self._old_path)
            self._on_disk.append(file)
            self._newest = file
            fd = os.open(self._path, FLAGS, MODE)
        except FileNotFoundError:  # removed this very moment
            with self._changed:
                file.planned = False
                self._abandon_plan()
            return file, None
        except OSError as error:
            with self._changed:
                self._give_up(file, error)
                while self._unopened:  # no later file can be reached either
                    self._give_up(self._unopened.popleft(), error)
            return None
        with suppress(OSError):  # then the file is taken for another's, which only costs time
            self._inode = os.fstat(fd).st_ino
        return file, fd

    def _look_at_the_path(self) -> None:
        """Give up the plan if the file was removed, moved or replaced. Called with `_renaming` held."""
        try:
            changed = os.stat(self._path).st_ino != self._inode
        except OSError as error:
            changed = isinstance(error, FileNotFoundError)
        if changed:
            with self._changed:
                self._abandon_plan()

    def _drain(self, file: _File, fd: int) -> None:
        """Write whatever is queued, again and again, until the file is complete or the plan is given up."""
        try:
            while batch := self._next_batch(file):
                with self._renaming:
                    self._look_at_the_path()
                if not file.planned:
                    return
                self._write(file, fd, batch)
        finally:
            with suppress(OSError):  # the descriptor is gone whatever close reports
                os.close(fd)

    def _write(self, file: _File, fd: int, batch: bytes) -> None:
        while batch:
            count = os.write(fd, batch)
            self._count_written(file, count)
            batch = batch[count:]

    def _count_written(self, file: _File, count: int) -> None:
        with self._changed:
            self._dequeue(file, count)
            while file.lines and file.lines[0].end <= file.settled():
                line = file.lines.popleft()
                file.events += bool(line.size)
                self._shared.marked = max(self._shared.marked, line.drops)

    def _drain_shared(self, file: _File) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._unfinished[0] is file)
            self._head_start.close()
        while self._next_batch(file):
            with self._changed:
                batch, start, queued = bytes(file.unwritten), file.settled(), list(file.lines)
                file.lines.clear()
            lines = [Line(batch[end - start - size : end - start], drops) for end, size, drops in queued]
            too_large = self._shared.append(lines)
            with self._changed:
                self._drop(too_large)
                self._dequeue(file, len(batch))

    def _next_batch(self, file: _File) -> bytes:
        with self._changed:
            self._changed.wait_for(lambda: file.unwritten or file is not self._current or self._closed)
            return bytes(file.unwritten)


def _append_once(items: deque[Any], item: object) -> None:
    if not items or items[-1] is not item:
        items.append(item)

"""The `mirror` profile: two capped files behind a bounded queue. spec/mirror.md has the rules.

`emit` works on a model of the disk, never on the disk. It knows the size that the current file is
going to have, so it can accept, drop or rotate at once, and a rotation is no more than a new `_File`
to queue lines on.

Two threads make the disk catch up. Each takes the next file in line, renames the one before it out
of the way, and writes to it until it is complete. With two, a stalled write to the old file does not
hold up the new one. One lock guards all state, and is never held during a file call.
"""

import os
import threading
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from itertools import chain

from .lifetime import watch
from .lines import encode, encode_if_json, ends_in_fragment, write_all
from .mirror_plan import Drops, Room, fits, plan_line

MAX_FILE_BYTES = 64 * 1024 * 1024
MAX_QUEUED_BYTES = 16 * 1024 * 1024

_CURRENT, _OLD = "events.jsonl", "events.1.jsonl"
_FLAGS, _MODE = os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600


class _File:
    """One file's life, from the first line queued for it."""

    def __init__(self, rotations: int) -> None:
        self.rotations = rotations  # that it takes to get to this file
        self.size = 0  # with `unwritten`
        self.unwritten = bytearray()
        self.ends: deque[int] = deque()  # the offset at which each unwritten event ends
        self.events = 0  # whole on disk

    def settled(self) -> int:
        """The offset up to which everything is written or given up."""
        return self.size - len(self.unwritten)


class Mirror:
    """Mirrors events into `directory`, which must exist. Any thread may call any method.

    It is closed at exit. In a forked child it is off, and counts each event as lost: only one process
    can know the size that the file is going to have.
    """

    def __init__(
        self,
        directory: str | os.PathLike[str],
        max_file_bytes: int = MAX_FILE_BYTES,
        max_queued_bytes: int = MAX_QUEUED_BYTES,
    ) -> None:
        if min(max_file_bytes, max_queued_bytes) < 1:
            raise ValueError("max_file_bytes and max_queued_bytes must be at least 1")
        self._path, self._old_path = os.path.join(directory, _CURRENT), os.path.join(directory, _OLD)
        self._cap, self._bound = max_file_bytes, max_queued_bytes
        self._changed = threading.Condition()
        self._rotating = threading.Lock()  # rotations happen one at a time, in order
        self._current = _File(0)
        self._unopened: deque[_File] = deque()
        self._unfinished = [self._current]
        self._on_disk = deque([self._current], maxlen=2)
        self._queued = self._handed_in = 0
        self._drops = self._marked = Drops(0, 0)
        self._closed = self._off = False
        self._threads: list[threading.Thread] = []
        try:
            fd = self._resume()
        except OSError:  # common.no-throw
            self._off = True
        else:
            for first in [(self._current, fd)], []:
                self._threads.append(threading.Thread(target=self._work, args=(first,), daemon=True))
                self._threads[-1].start()
        watch(self)

    def emit(self, event: Mapping[str, object]) -> None:
        """Queue the event or drop it. This never waits for the disk (`mirror.async`)."""
        line = encode_if_json(event)
        with self._changed:
            if self._closed:
                return
            self._handed_in += 1
            if not line:  # lost, but no drop: it has no size for a marker to tell of
                return
            if self._off:  # mirror.stays-off
                return
            drop_marker, rotation_marker = self._drop_marker(), self._rotation_marker()
            plan = plan_line(self._room(), self._drops, len(line), len(drop_marker), len(rotation_marker))
            self._drops = plan.drops
            if plan.rotate:
                self._current = _File(self._current.rotations + 1)
                self._unopened.append(self._current)
                self._unfinished.append(self._current)
            if plan.accept:
                self._enqueue((rotation_marker if plan.rotate else drop_marker) + line)
                self._current.ends.append(self._current.size)

    def flush(self) -> None:
        """Wait until each line accepted so far is written or its file has failed (`mirror.flush`)."""
        with self._changed:
            goals = [(file, file.size) for file in self._unfinished]
            self._changed.wait_for(lambda: all(file.settled() >= size for file, size in goals))

    def stats(self) -> dict[str, int]:
        """The counts. `lostEvents` includes lines that are still queued, so flush first."""
        with self._changed:
            return {
                **self._drop_counts(),
                "rotations": self._on_disk[-1].rotations,  # mirror.counts: made, not planned
                "lostEvents": self._handed_in - sum(file.events for file in self._on_disk),
            }

    def close(self) -> None:
        """Write what is queued, mark the last drops and close the files."""
        self.flush()  # first, so that the queue has room for the marker
        with self._changed:
            marker = self._drop_marker()
            if not (self._closed or self._off) and fits(self._room(), len(marker)):
                self._enqueue(marker)
            self._closed = True
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()

    def _after_fork(self) -> None:
        """What is queued is the parent's to write."""
        self._changed = threading.Condition()
        self._threads, self._unfinished, self._off = [], [], True
        self._handed_in = sum(file.events for file in self._on_disk)

    # The model. These are called with the lock held.

    def _room(self) -> Room:
        return Room(self._current.size, self._cap, self._queued, self._bound)

    def _drop_counts(self) -> dict[str, int]:
        return {"droppedEvents": self._drops.events, "droppedBytes": self._drops.size}

    def _drop_marker(self) -> bytes:
        if self._drops == self._marked:
            return b""
        return encode({"kind": "mirror-dropped", **self._drop_counts()})

    def _rotation_marker(self) -> bytes:
        rotation = {"rotatedBytes": self._current.size, "rotations": self._current.rotations + 1}
        return encode({"kind": "mirror-rotated", **rotation, **self._drop_counts()})

    def _enqueue(self, write: bytes) -> None:
        self._current.unwritten += write
        self._current.size += len(write)
        self._queued += len(write)
        self._marked = self._drops  # mirror.drop-marker: a marker of either kind tells of all drops
        self._changed.notify_all()

    def _dequeue(self, file: _File, count: int) -> None:
        del file.unwritten[:count]
        self._queued -= count
        self._changed.notify_all()

    def _give_up(self, file: _File) -> None:
        self._dequeue(file, len(file.unwritten))  # mirror.isolation: this file's share, no more
        if file is self._current:
            self._off = True

    # The disk.

    def _resume(self) -> int:
        """Open the file that an earlier instance may have left."""
        fd = os.open(self._path, _FLAGS, _MODE)
        try:
            size = os.fstat(fd).st_size
            if size < self._cap and ends_in_fragment(fd, size):  # common.torn-tail
                write_all(fd, b"\n")
                size += 1
        except OSError:
            os.close(fd)
            raise
        self._current.size = size
        return fd

    def _work(self, first: list[tuple[_File, int]]) -> None:
        for file, fd in chain(first, iter(self._rotate, None)):
            try:
                self._drain(file, fd)
            except OSError:
                with self._changed:
                    self._give_up(file)
            with suppress(OSError):  # the descriptor is gone whatever close reports
                os.close(fd)
            with self._changed:
                self._unfinished.remove(file)

    def _rotate(self) -> tuple[_File, int] | None:
        """Wait for a fresh file to be due, and open it. None if no more will be."""
        with self._rotating:
            with self._changed:
                self._changed.wait_for(lambda: self._unopened or self._closed)
                if not self._unopened:
                    return None
                file = self._unopened.popleft()
            try:
                os.replace(self._path, self._old_path)
                with self._changed:
                    self._on_disk.append(file)
                return file, os.open(self._path, _FLAGS, _MODE)
            except OSError:
                with self._changed:
                    self._give_up(file)
                    while self._unopened:  # no later file can be reached either
                        self._give_up(self._unopened.popleft())
                return None

    def _drain(self, file: _File, fd: int) -> None:
        """Write whatever is queued, in one call, again and again until the file is complete."""
        while batch := self._next_batch(file):
            count = os.write(fd, batch)
            with self._changed:
                self._dequeue(file, count)
                while file.ends and file.ends[0] <= file.settled():
                    file.ends.popleft()
                    file.events += 1

    def _next_batch(self, file: _File) -> bytes:
        with self._changed:
            self._changed.wait_for(lambda: file.unwritten or file is not self._current or self._closed)
            return bytes(file.unwritten)

"""The mirror's two files: their markers, and how to write them when others change them too."""

import os
import re
from collections import deque
from typing import NamedTuple

from .interrupts import Descriptors, with_descriptors
from .lines import encode, ends_in_fragment, write_all
from .mirror_plan import NO_DROPS, Drops

CURRENT, OLD = "events.jsonl", "events.1.jsonl"
FLAGS, MODE = os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600

MARKER_BYTES = 200  # no marker is longer
ROTATIONS = re.compile(rb'\{"kind":"mirror-rotated","rotatedBytes":\d+,"rotations":(\d+),')
ATTEMPTS = 5  # to write, while someone keeps removing the files


def drop_counts(drops: Drops) -> dict[str, int]:
    return {"droppedEvents": drops.events, "droppedBytes": drops.size}


def drop_marker(drops: Drops, marked: Drops) -> bytes:
    """Empty if an earlier marker has told of all the drops."""
    return b"" if drops == marked else encode({"kind": "mirror-dropped", **drop_counts(drops)})


def rotation_marker(size: int, rotations: int, drops: Drops) -> bytes:
    return encode(
        {"kind": "mirror-rotated", "rotatedBytes": size, "rotations": rotations, **drop_counts(drops)}
    )


class Tally:
    """What one instance has done to one file."""

    def __init__(self, rotations: int) -> None:
        self.rotations = rotations  # that it takes to get to this file
        self.events = 0  # whole on disk


class Line(NamedTuple):
    data: bytes  # empty if only a marker is to be written
    drops: Drops  # before it


class SharedFiles:
    """Writes under the directory's lock, and goes by the size that the file really has."""

    def __init__(self, directory: str, cap: int, on_disk: deque[Tally]) -> None:
        self._directory, self._cap, self._on_disk = directory, cap, on_disk
        self._path, self._old_path = os.path.join(directory, CURRENT), os.path.join(directory, OLD)
        self.marked = NO_DROPS  # by the last marker written

    def append(self, lines: list[Line]) -> list[Line]:
        """Write the lines, and return those that fit neither the current nor a fresh file."""
        unwritten, too_large = deque(lines), []
        attempts = ATTEMPTS
        while unwritten:
            try:
                too_large += with_descriptors(self._fill_or_rotate, unwritten)
            except FileNotFoundError:
                attempts -= 1
                if not attempts:
                    raise
        return too_large

    def _fill_or_rotate(self, descriptors: Descriptors, lines: deque[Line]) -> list[Line]:
        descriptors.lock(self._directory)
        fd = descriptors.open(self._path, FLAGS, MODE)
        size = os.fstat(fd).st_size
        ending = b"\n" if ends_in_fragment(fd, size) else b""  # common.torn-tail
        if self._fill(fd, ending, self._cap - size, lines):
            return []
        # The processes take turns to rotate, so only the file knows how often they have.
        earlier = ROTATIONS.match(os.pread(fd, MARKER_BYTES, 0))
        rotations = int(earlier[1]) if earlier else self._on_disk[-1].rotations
        marker = rotation_marker(size, rotations + 1, lines[0].drops)
        if len(marker) + len(lines[0].data) > self._cap:  # mirror.fit-first
            return [lines.popleft()]
        os.replace(self._path, self._old_path)
        self._on_disk.append(Tally(self._on_disk[-1].rotations + 1))
        self.marked = lines[0].drops
        self._fill(descriptors.open(self._path, FLAGS, MODE), marker, self._cap, lines)
        return []

    def _fill(self, fd: int, start: bytes, room: int, lines: deque[Line]) -> bool:
        """Write `start` and as many lines as fit, and take them off `lines`. False if none fits."""
        batch, marked, taken = bytearray(start), self.marked, []
        for line in lines:
            write = drop_marker(line.drops, marked) + line.data
            if len(batch) + len(write) > room:
                break
            batch += write
            marked = line.drops
            taken.append(line)
        if taken:
            write_all(fd, bytes(batch))
            self.marked = marked
        for line in taken:
            self._on_disk[-1].events += bool(line.data)
            lines.popleft()
        return bool(taken)

"""Follows a mirror's files through renames, and cuts what they gain into lines. It judges nothing."""

from collections import deque
from dataclasses import dataclass, field

from tailproof.spec.history import File, Files, Json
from tailproof.spec.lines import is_count, parse, split
from tailproof.spec.rules.mirror.terms import CURRENT, OLD

EMPTY = File(0, "file", 0, 0, b"")


@dataclass(slots=True, eq=False)
class Event:
    index: int  # among all that the scenario has emitted
    value: Json
    size: int
    late: bool  # emitted after `close`
    before_any_fault: bool = False
    offered: bool = False  # it was in the data of a write that failed or was short
    stored: bool = False

    @property
    def number(self) -> int:
        return self.index + 1


@dataclass(slots=True)
class Line:
    data: bytes
    end: int  # its offset in the file
    after_fragment: bool
    glued: bool  # to that fragment
    marker: Json | None = None
    event: Event | None = None


@dataclass(slots=True)
class Gap:
    """Lines may be missing here, and nobody is to blame."""

    may_be_off: bool  # otherwise the mirror must go on, and the next rotation marker tells where it stands


@dataclass(eq=False)
class Generation:
    """One file, from being current until it is replaced."""

    number: int  # of rotations that led to it
    emitted_before: int  # events that had been emitted when its predecessor was renamed
    inode: int | None = None
    size: int = 0
    fragment: int = 0  # bytes at its end that nobody is going to complete
    partial: bytes = b""  # the start of a line that is still being written
    unjudged: deque[Line | Gap] = field(default_factory=deque)
    newest_event: int = 0  # its number
    whole_events: int = 0
    doubtful_events: int = 0

    failed: bool = False  # some call on it has
    failed_as_current: bool = False
    shortened: bool = False
    remainder: bytes = b""  # of a failed or short write, until that is resumed
    given_up_at: int | None = None  # events emitted by the first quiet after its failure

    _seen: File = EMPTY
    _after_fragment: bool = False
    _glued: bool = False

    def inherit(self, file: File) -> None:
        self.inode, self.size, self._seen = file.inode, file.size, file
        self.fragment = len(file.data) - file.data.rfind(b"\n") - 1

    def abandon_line(self) -> None:
        """What follows does not continue the failed write."""
        self.doubtful_events += parse(self.partial) is not None
        self.fragment += len(self.partial)
        self.partial = self.remainder = b""
        self.unjudged.append(Gap(may_be_off=self.failed_as_current))

    def continues_in(self, file: File) -> bool:
        """Whether the file has every whole line that this one had."""
        whole = self._seen.data[: self._seen.data.rfind(b"\n") + 1]
        if file.whole and self._seen.whole:
            return file.data.startswith(whole)
        return file.size >= self.size - self.fragment - len(self.partial)

    def growth(self, file: File | None, written: bytes) -> bytes | None:
        """What has been appended, given the file now and what a call stored. None if lines were destroyed."""
        if file is None:
            return written
        if file is self._seen:
            return b""
        before = self._seen
        if written and file.size == self.size + len(written):
            self._seen = file
            return written
        if not self.continues_in(file):
            return None
        self._seen = file
        unended = self.fragment + len(self.partial)
        rewritten = file.whole and (not file.data.startswith(before.data) or self._line_over_fragment(file))
        if file.size < self.size or rewritten:
            self.size -= unended  # the fragment was removed
            self._owe_again(self.partial)
            self.fragment, self.partial, self._after_fragment = 0, b"", True
        return file.data[max(0, len(file.data) - (file.size - self.size)) :]

    def roll_back(self, file: File) -> bytes:
        """Forget the lines that the file no longer has. Returns what stands in their place."""
        kept = 0
        for line in split(self._seen.data):
            if not (line.endswith(b"\n") and file.data.startswith(line, kept)):
                break
            kept += len(line)
        for entry in list(self.unjudged):
            if isinstance(entry, Line) and entry.end > kept:
                self.unjudged.remove(entry)
                if entry.event:
                    entry.event.stored = False  # so it may be written again
        self.unjudged.append(Gap(may_be_off=True))
        self.doubtful_events, self.whole_events = self.doubtful_events + self.whole_events, 0
        self._owe_again(self._seen.data[kept:])
        self.size, self._seen, self.newest_event = kept, file, 0
        self.fragment, self.partial = 0, b""
        self._after_fragment = self._glued = False
        return file.data[kept:]

    def _owe_again(self, removed: bytes) -> None:
        """To resume a write whose start was taken back is to write that start again too."""
        if self.remainder:
            self.remainder = removed + self.remainder

    def _line_over_fragment(self, file: File) -> bool:
        """A fragment such as `{` may have been removed for a line that starts with the same bytes."""
        line = file.data[self.size - self.fragment :].partition(b"\n")[0] if self.fragment else b""
        return len(line) > self.fragment and parse(line) is not None

    def append(self, data: bytes) -> list[Line]:
        """The lines that this data completes."""
        if data and self.fragment:
            self.fragment, self._after_fragment, self._glued = 0, True, not data.startswith(b"\n")
            if not self._glued:
                data, self.size = data[1:], self.size + 1
        end = self.size - len(self.partial)
        self.size += len(data)
        pieces, lines = split(self.partial + data), []
        self.partial = pieces.pop() if pieces and not pieces[-1].endswith(b"\n") else b""
        for piece in pieces:
            end += len(piece)
            lines.append(Line(piece, end, self._after_fragment, self._glued))
            self._after_fragment = self._glued = False
        return lines


class Trail:
    """The generations of one instance, oldest first."""

    def __init__(self, files: Files, emitted: int) -> None:
        self.generations = [Generation(0, emitted)]
        self.by_inode: dict[int | None, Generation] = {}
        self.renames = 0
        self.old = files.get(OLD)  # as found
        if CURRENT in files:
            self.current.inherit(files[CURRENT])
            self.by_inode[self.current.inode] = self.current

    @property
    def current(self) -> Generation:
        return self.generations[-1]

    @property
    def old_inode(self) -> int | None:
        """Of the file that came before the current one."""
        if len(self.generations) > 1:
            return self.generations[-2].inode
        return self.old.inode if self.old else None

    def follow_inodes(self, files: Files, emitted: int) -> None:
        """After a file call."""
        current, found = self.current, files.get(CURRENT)
        if current.inode is not None and (not found or found.inode != current.inode):
            renamed = any(file.inode == current.inode for file in files.values())
            self.renames += renamed
            if renamed or current.size > current.fragment + len(current.partial):
                self.generations.append(Generation(self.renames, emitted))
            else:  # it held no whole line, so removing it is one way to remove a fragment
                current.growth(EMPTY, b"")
                current.inode = None
        if found and self.current.inode is None:
            self._bind(self.current, found)

    def follow_content(self, files: Files, emitted: int) -> None:
        """Where calls are not seen, inodes are reused and whole generations can come and go unnoticed."""
        old, found = files.get(OLD, EMPTY), files.get(CURRENT, EMPTY)
        known = self.old or EMPTY
        if OLD in files and (old.inode, old.data) != (known.inode, known.data):
            number = _rotations_in(old)
            follows = self.current.continues_in(old) and (self.current.size or number <= self.renames)
            if not follows:
                self.current.unjudged.append(Gap(may_be_off=False))
                self.current.inode = None
                self.renames = max(number, self.renames + 1)
                self.generations.append(Generation(self.renames, emitted))
            self.by_inode.clear()
            self._bind(self.current, old)
            self.renames += 1
            self.generations.append(Generation(self.renames, emitted))
            self.old = old
        if CURRENT in files:
            self._bind(self.current, found)

    def _bind(self, generation: Generation, file: File) -> None:
        generation.inode = file.inode
        self.by_inode[file.inode] = generation


def _rotations_in(file: File) -> int:
    rotations = (parse(file.data.partition(b"\n")[0]) or {}).get("rotations")
    return rotations if is_count(rotations) else 0

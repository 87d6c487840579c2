"""What the mirror's observer tells of. Each moment holds facts, and the checkers judge them."""

from dataclasses import dataclass
from enum import Enum, auto

from tailproof.spec.history import Files, Json
from tailproof.spec.rules.mirror.files import Event, Line
from tailproof.spec.rules.mirror.terms import LARGEST_MARKER, Conditions, Drops


@dataclass(slots=True)
class UnderConditions:
    """A moment at which the conditions decide which rule answers. See `charging.py`."""

    conditions: Conditions


# Requests.


@dataclass(slots=True)
class EmittedDuringHold:
    """An `emit` met a held write."""

    returned: bool


@dataclass(slots=True)
class Flushed:
    """`flush` or `close` has returned."""

    op: str
    held: list[str | None]  # names of files that have not failed, and to which a line is being written


# Calls and lines, as they happen.


@dataclass(slots=True)
class Grew(UnderConditions):
    before: int
    size: int


@dataclass(slots=True)
class GrewOutOfSight:
    """A large file has gained more than a history keeps of it."""

    tail: bytes


@dataclass(slots=True)
class Queued(UnderConditions):
    """This many bytes were provably accepted and unwritten at one time."""

    size: int
    after_event: int | None  # its number; None if the bytes are the data of one write


@dataclass(slots=True)
class LinesDestroyed:
    """A file has lost whole lines, and no rotation replaced it."""

    before: int
    size: int
    faulted: bool


class Content(Enum):
    EVENT = auto()
    MARKER = auto()
    REPEATED_EVENT = auto()
    EMPTY = auto()
    UNKNOWN = auto()


@dataclass(slots=True)
class LineEnded:
    line: Line
    content: Content
    hole: int  # NUL bytes before it, as a write beyond the end leaves them
    faulted: bool


@dataclass(slots=True)
class MarkerAfterClose:
    line: Line
    instance_faulted: bool


@dataclass(slots=True)
class EventWritten:
    event: Event
    follows: int  # the number of the event before it in its file, or 0
    was_flushed: bool  # a `flush` or `close` that had to wait for it has returned
    file_failed: bool
    old_file_failed: bool
    faulted: bool


@dataclass(slots=True)
class EmittedWhileOff:
    event: Event
    failure: str  # "opening", "writing" or "renaming"


# At rest.


@dataclass(slots=True)
class Rested:
    files: Files
    old_inode: int | None  # of the file that has to be the old one, if that is known
    stored_without_fault: bool  # the instance has stored an event, and no fault has fired


@dataclass(slots=True)
class FileRested:
    """A file has been written to since the last rest."""

    unended: bytes  # what follows its last newline
    may_be_torn: bool  # a write to it was short, or may have been


# What the account finds at a rest, in the order of the lines.


@dataclass(slots=True)
class Accepted(UnderConditions):
    """An event has its line."""


@dataclass(slots=True)
class Missing(UnderConditions):
    """An event has no line, and no failure can have cost it."""

    event: Event
    write: int  # the largest size that its write may have had
    queued: int  # the most that the mirror may have believed to be unwritten
    counted: bool  # the stats have enough drops to cover every missing event

    @property
    def fits(self) -> bool:
        return self.write <= min(self.conditions.cap, self.conditions.bound - self.queued)

    @property
    def vanished(self) -> bool:
        """Nothing suggests that it was dropped."""
        return self.fits and not self.counted


@dataclass(slots=True)
class Abandoned:
    """An event has no line, though it was due in a file that has not failed. A later file has."""

    event: Event
    had_room: bool  # in the queue and in that file


@dataclass(slots=True)
class StoredOutOfTurn:
    """An event stands in a later file than one that was emitted after it."""

    event: Event
    follows: int
    faulted: bool


@dataclass(slots=True)
class MarkersDue:
    """The place for a drop marker: before an event that did not rotate, or at `close`."""

    found: list[Json]
    owed: list[Json]
    before: Event | None


@dataclass(slots=True)
class Rotated(UnderConditions):
    old_size: int
    fullest: int  # the largest size that the mirror may have taken the old file to have
    write: int | None  # the size of the write that it was made for, if there is one
    dropped: list[Event]  # since the last line, and before the rename

    @property
    def needed(self) -> bool:
        return self.write is not None and self.fullest + self.write > self.conditions.cap

    @property
    def for_a_drop(self) -> bool:
        """Whether a dropped line explains it better than a slip in sizing the write does."""
        room = self.conditions.cap - self.old_size - LARGEST_MARKER
        if self.needed or (self.write is not None and self.write > room):
            return False
        return any(event.size > room for event in self.dropped)


@dataclass(slots=True)
class DroppedInPlace:
    """The last events were dropped, and no rotation followed."""


@dataclass(slots=True)
class FreshFileBegun:
    markers: list[Json]  # before its first event
    true_marker: Json


@dataclass(slots=True)
class FreshFileLeftEmpty(UnderConditions):
    """A mirror that is on has rotated, and written nothing since."""


@dataclass(slots=True)
class DropsTold:
    """The stats, or the first rotation marker after a failure, say how much was dropped."""

    source: str
    told: Drops
    least: Drops
    most: Drops
    unless: str | None  # the rule that would explain wrong counts


@dataclass(slots=True)
class StatsRead:
    stats: Json
    renames: int | None  # None if some may have gone unseen

"""What the sink's observer tells of. A trim, which has the most to it, is in `trim.py`."""

from dataclasses import dataclass
from enum import Enum, auto

from tailproof.spec.history import File, Json
from tailproof.spec.rules.sink.content import Content, Line
from tailproof.spec.rules.sink.session import Exchange, Session, WarningsDue

# The directory.


@dataclass(slots=True)
class Resized:
    """A session's file has another size than after the previous call."""

    name: str
    old: int
    new: int
    cap: int
    cause: str


@dataclass(slots=True)
class Listed:
    """An emit has ended, and there has been no fault, kill or unsafe id."""

    others: list[str]  # files in `dir` that are no session's


@dataclass(slots=True)
class MadeOutside:
    """An emit with an unsafe session id made a file outside `dir`."""

    name: str


@dataclass(slots=True)
class UnsafeEmitEnded:
    death: str | None  # how the process ended, if it did so by itself


@dataclass(slots=True)
class LargeFileEmitted:
    """An emit without a fault, to a file of which only size and tail are known."""

    before: File
    after: File
    exchange: Exchange
    cap: int
    probes_default: bool  # the config has no cap, and the file is close to the default one

    @property
    def fits(self) -> bool:
        return self.before.size + self.exchange.size <= self.cap

    @property
    def appended(self) -> bool:
        return self.after.size == self.before.size + self.exchange.size

    def describe(self) -> str:
        before, size = self.before.size, self.exchange.size
        return f"a file of {self.after.size} bytes, where it had {before} before the {size}-byte event"


# Lines that are new in a file.


@dataclass(slots=True)
class EventAppeared:
    line: Line
    handed: tuple[Json, int] | None  # the session's event with that number, and its size
    again: bool
    behind_fragment: bool

    @property
    def is_as_handed_in(self) -> bool:
        return self.handed == (self.line.value, self.line.size)


class Origin(Enum):
    """How a line that is not whole came about."""

    TORN = auto()  # a short write or a kill left it
    GLUED = auto()  # a whole event or marker was written directly behind a fragment
    FOREIGN = auto()  # it holds bytes that start no line, such as a hole of NULs
    UNEXPLAINED = auto()


@dataclass(slots=True)
class FragmentAppeared:
    line: Line
    origin: Origin


# One request's change to one file.


@dataclass(slots=True)
class Change:
    """Several moments carry it. If the request's event is another session's, `exchange` has none."""

    session: Session
    exchange: Exchange
    before: Content
    after: Content
    cap: int
    fresh: list[Line]  # the lines that are new
    trimmed: bool

    @property
    def stored(self) -> bool:
        number = self.exchange.number
        return number in self.session.stored or number in self.session.doubtful

    @property
    def touched(self) -> bool:
        return self.stored or self.trimmed

    @property
    def fits(self) -> bool:
        return self.before.mended_size + self.exchange.size <= self.cap

    @property
    def promised(self) -> bool:
        """Whether `sink.tail` says that the event is stored."""
        small = self.exchange.size <= self.cap // 2 < self.before.file.size
        return self.fits or (small and self.before.is_roomy(self.cap))


@dataclass(slots=True)
class Appended:
    """The file has new lines, and was not trimmed."""

    change: Change
    faulted: bool  # a fault or kill so far in the scenario


@dataclass(slots=True)
class Rewritten:
    """A trim, or another replacement of the file, without a fault."""

    trim_bytes: int  # what all of them have written
    handed_bytes: int
    cap: int


@dataclass(slots=True)
class TrimBrokeOff:
    """A fault or kill left the start of a trim's new content in the session's file."""

    change: Change


# What became of an event.


class Circumstance(Enum):
    """What came before an event that had to be stored, and so which rule promises it."""

    ORDINARY = auto()
    OTHER_SESSION_FAULTED = auto()
    TEMP_FILE_LEFT = auto()
    AFTER_OVERSIZE = auto()
    RESUMED = auto()


@dataclass(slots=True)
class StoreDue:
    change: Change
    circumstance: Circumstance
    faulted: bool  # a fault or kill so far in the scenario


@dataclass(slots=True)
class OversizeEmitted:
    change: Change


@dataclass(slots=True)
class TrimFailed:
    """A fault hit a trim that had begun, and no trim took place."""

    change: Change


@dataclass(slots=True)
class AfterFailedTrim:
    """A later request of the same instance concerned the session."""

    change: Change
    threw: bool  # during that trim, or since


@dataclass(slots=True)
class WarningsRead:
    due: WarningsDue
    earlier: int  # `stats.warnings` at the previous rest
    now: object

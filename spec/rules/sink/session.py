"""What the observer knows: of a session, of the pending request, and of the warnings that are due."""

import math
from dataclasses import dataclass, field
from enum import Enum, auto

from tailproof.spec.history import Json
from tailproof.spec.rules.sink.content import EMPTY, Content, Counts
from tailproof.spec.rules.sink.interim import Interim


class Standing(Enum):
    """What the current instance owes a session."""

    RECORDING = auto()  # all that `sink.tail` promises
    FAULTED = auto()  # nothing: after a fault outside a trim, or that minute, it may stop or go on
    STOPPED = auto()  # silence for a minute, as a trim has failed
    STOPPED_AND_THREW = auto()  # silence, but the exception may have kept it from noting that
    UNRELIABLE = auto()  # nothing: it threw or lost an event, and further losses have the same cause


class LeftBy(Enum):
    KILL = auto()
    FAULT = auto()


@dataclass
class Session:
    """Lasts as long as the session's file."""

    id: str
    content: Content = EMPTY
    # Events, by their number.
    handed: dict[int | None, tuple[Json, int]] = field(default_factory=dict)  # each with its size
    stored: set[int | None] = field(default_factory=set)  # ever
    doubtful: set[int | None] = field(default_factory=set)  # may count as stored or as lost

    cut: Counts = field(default_factory=Counts)  # what the seam marker must count
    slack: Counts = field(default_factory=Counts)  # what it may count as well
    handed_bytes: int = 0  # under the current cap
    trim_bytes: int = 0
    leftovers: dict[str, LeftBy] = field(default_factory=dict)  # temp files, by name

    # These last for one instance.
    standing: Standing = Standing.RECORDING
    stopped_at: float = 0  # when the event was handed in whose trim failed last
    refused: bool = False  # an event for its size, so that the one warning has been due
    last_was_oversize: bool = False
    found_full: bool = False  # and not yet seen to go on recording

    @property
    def is_stopped(self) -> bool:
        return self.standing in (Standing.STOPPED, Standing.STOPPED_AND_THREW)

    def begin_instance(self, cap: int) -> None:
        self.standing = Standing.RECORDING
        self.refused = self.last_was_oversize = False
        self.found_full = self.content.file.size >= cap


@dataclass(slots=True)
class Exchange:
    """One request, from its sending to its reply or the end of the process. It sums its calls up."""

    event: Json | None = None  # of an emit with a safe session id
    number: int | None = None  # of the event
    began: float = 0  # in seconds
    ended: float = 0  # if it was answered
    size: int = 0  # of the event's line
    unsafe: bool = False  # an emit with an unsafe session id
    faulted: bool = False
    tore: bool = False  # a write was short, or may have been
    killed: bool = False
    threw: bool = False
    made_calls: bool = False
    began_trim: bool = False  # it tried to create a file that is no session's
    written: int = 0  # bytes, to any file
    interims: dict[str, Interim] = field(default_factory=dict)  # by the name of the file


class WarningCause(Enum):
    REFUSAL = "the session's refusals for size"
    FAILED_TRIM = "the failed trim"
    STOPPED = "a session that has stopped"


@dataclass(slots=True)
class WarningsDue:
    """How many warnings the requests since the last rest should have logged."""

    least: int = 0
    most: float = 0
    cause: WarningCause | None = None  # None if no rule speaks of them

    def allow_any_more(self) -> None:
        self.most = math.inf

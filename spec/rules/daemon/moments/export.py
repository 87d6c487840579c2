"""Moments of export. The record `PostAnswered` is told as a moment too."""

from dataclasses import dataclass
from enum import Enum, auto

from tailproof.spec.history import Hung, Posted
from tailproof.spec.rules.daemon.model import Cause, Limit, Span


@dataclass(slots=True)
class RequestArrived:
    post: Posted
    endpoint: str
    ever_on: bool  # either switch
    wrong_switch: Cause | None


@dataclass(slots=True)
class RedirectFollowed:
    post: Posted


@dataclass(slots=True)
class BatchArrived:
    spans: int
    limit: Limit


@dataclass(slots=True)
class SentUnqueued:
    """It was recorded while the setting was off."""

    span: Span


@dataclass(slots=True)
class SentAfterFailing:
    span: Span
    answer: str  # to the batch that it was in before


@dataclass(slots=True)
class SentAfterDiscard:
    span: Span


@dataclass(slots=True)
class SentOutOfOrder:
    span: Span
    previous: Span  # sent before it, and recorded no earlier


@dataclass(slots=True)
class SentFromBeyondQueue:
    """It waited behind a request with a whole queue of newer spans."""

    span: Span
    limit: Limit


@dataclass(slots=True)
class Evicted:
    """A span was passed over, with a whole queue of newer ones behind it."""

    limit: Limit


@dataclass(slots=True)
class Discarded:
    """The setting went off, with spans waiting behind a request."""


@dataclass(slots=True)
class RequestsOpen:
    """While the process is quiet."""

    count: int


@dataclass(slots=True)
class GivenUp:
    """The daemon closed the connection of a request, with the setting on and before `close`."""

    time: float
    arrived: float
    sure_until: float  # its deadline cannot have expired before this
    limit: Limit


class Miscount(Enum):
    """What explains a wrong `exportErrors`."""

    ARITHMETIC = auto()  # no choice of whole batches gives that number
    MISJUDGED = auto()  # a batch was taken for a success, or for a failure, that was none


@dataclass(slots=True)
class FailuresCounted:
    """`exportErrors` is above 0, and agrees with the batches that failed."""


@dataclass(slots=True)
class FailuresMiscounted:
    errors: int
    nearest: int  # of the right values
    batches: list[tuple[int, str]]  # the latest ones: how many spans, and their answer
    kind: Miscount
    overdue: bool  # too few, and a request is still open after its deadline
    limit: Limit


@dataclass(slots=True)
class NeverSent:
    """A queued span is overdue, or was passed over although the queue had room."""

    span: Span
    passed_over: bool
    counted_as_evicted: bool
    after_failure: bool
    limit: Limit  # of the queue


@dataclass(slots=True)
class RecordedBesideStall:
    """A short request recorded spans while the collector left an export unanswered."""

    op: str
    seconds: float
    deadline: float
    outlasted_export: bool


@dataclass(slots=True)
class ClosedBesideStall:
    """`close` returned, with spans still to send to a collector that misbehaves."""

    seconds: float
    deadline: float
    grace: float


@dataclass(slots=True)
class RecordingHung:
    """While the collector misbehaves."""

    hung: Hung


@dataclass(slots=True)
class CloseHung:
    """With spans still to send to a collector that misbehaves."""

    hung: Hung

"""Moments at which the daemon replies, and what its reports say."""

from dataclasses import dataclass

from tailproof.spec.history import Json, Reply
from tailproof.spec.rules.daemon.model import Cause, Limit, Span


@dataclass(slots=True)
class RepliedWithToken:
    """Any reply of an instance that was given a token."""

    reply: Reply


@dataclass(slots=True)
class EndpointTried:
    config: Json
    reply: Reply


@dataclass(slots=True)
class FlagsParsed:
    fields: Json  # argv and env
    body: Json


@dataclass(slots=True)
class CommandAnswered:
    command: Json
    connection: str  # its kind
    refusals: set[str]  # the codes that it may get; none if it is to be carried out
    body: Json


@dataclass(slots=True)
class Reported:
    """The result of `stats` or of a query."""

    report: Json


@dataclass(slots=True)
class SwitchReported:
    field: str
    shown: object
    position: bool  # by the requests so far
    cause: Cause
    after: str  # the latest change, in words
    wrong_switch: Cause | None


@dataclass(slots=True)
class ExporterReported:
    shown: object
    has_endpoint: bool


@dataclass(slots=True)
class RingUnreadable:
    """A report's `spans` is not a list of objects."""

    shown: object


@dataclass(slots=True)
class RingReported:
    shown: list[Span]
    recorded: list[Span]
    limit: Limit


@dataclass(slots=True)
class QueryAnswered:
    query: Json
    shown: list[Span]
    ring: list[Span]


@dataclass(slots=True)
class TwiceInRing:
    span: Span


@dataclass(slots=True)
class SeenNowhere:
    """A span that belongs in the ring is not there, nor in the file, nor at the collector."""

    span: Span
    write_failed: bool  # the report counts write errors, and this may be one
    wrong_switch: Cause | None


@dataclass(slots=True)
class CountersReported:
    counters: Json


@dataclass(slots=True)
class DroppedReported:
    dropped: int
    from_ring: int
    invalid: int
    least_from_queue: int
    most_from_queue: int
    exporting: bool  # so that the bounds depend on time


@dataclass(slots=True)
class WriteErrorsReported:
    """At rest."""

    errors: int
    least: int  # of the spans that were not wholly written
    most: int
    only_oversize: bool  # no fault has fired, and a recent line was larger than the cap

"""Moments at which a copy of a span turns up: in a report, in the file or at the collector."""

from dataclasses import dataclass

from tailproof.spec.history import Json, WireSpan
from tailproof.spec.rules.daemon.model import Cause, Fate, Span


@dataclass(slots=True)
class Stray:
    """A copy of something that this instance did not have to record."""

    span: Span | None  # None if it is like nothing that was handed in
    copy: Json
    where: str
    any_invalid: bool  # the instance has been given invalid metadata
    wrong_switch: Cause | None

    def of_fate(self, fate: Fate) -> Span | None:
        return self.span if self.span and self.span.fate is fate else None


@dataclass(slots=True)
class Copied:
    """A span's first copy, or one that differs from the first."""

    span: Span
    copy: Json
    where: str
    foreign: bool  # it has a key from outside the schema, or error text
    as_given: bool  # it has the name, metadata, operation and status that were handed in
    fits_schema: bool


@dataclass(slots=True)
class Recopied:
    """A copy that is sound by itself differs from the first."""

    span: Span
    copy: Json


@dataclass(slots=True)
class Identified:
    """A span's ids are known."""

    span: Span
    trace: str
    span_id: str
    parent: str | None
    first_with_id: Span


@dataclass(slots=True)
class TurnIdentified:
    """The ids of a turn are seen again, in itself or in a child."""

    turn: Span
    witness: Span
    ids: tuple[str, str]
    earlier_ids: tuple[str, str]


@dataclass(slots=True)
class RootIdentified:
    """A span outside any turn, and without a parent."""

    span: Span
    trace: str
    session: str | None
    first_session: str | None  # that had this trace id
    first_trace: str | None  # that its session had


@dataclass(slots=True)
class Timed:
    span: Span
    started_at: float
    duration: float
    exact_clock: bool


@dataclass(slots=True)
class Exported:
    span: Span
    wire: WireSpan
    attributes: Json  # by the names that a span has for them


@dataclass(slots=True)
class ExportedUnknown:
    """Neither its attributes nor its id say which span it is."""

    wire: WireSpan


@dataclass(slots=True)
class BothCopiesSeen:
    span: Span
    copy: Json
    wire: WireSpan

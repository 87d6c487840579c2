"""Moments in the life of `trace.jsonl`."""

from dataclasses import dataclass

from tailproof.spec.history import Files
from tailproof.spec.rules.daemon.model import Cause, Limit, Span
from tailproof.spec.rules.daemon.terms import TRACE


@dataclass(slots=True)
class BytesStored:
    """In any file, by an instance that was given a token."""

    name: str
    data: bytes


@dataclass(slots=True)
class Grown:
    """The file has new bytes, whoever handed them in."""

    before: int
    size: int
    limit: Limit


@dataclass(slots=True)
class Emptied:
    size: int  # before, with the newline that a fragment lacked
    incoming: int  # at most this many bytes came between the last line before and the end of the first after
    limit: Limit


@dataclass(slots=True)
class TailKept:
    """The start of the file has gone, and its end has stayed."""

    size: int


@dataclass(slots=True)
class SpanStored:
    span: Span
    line: bytes


@dataclass(slots=True)
class SpanStoredAgain:
    span: Span
    line: bytes
    across_reset: bool  # its first line went when the file was emptied


@dataclass(slots=True)
class LineAfterFragment:
    """A whole line follows a fragment, or has taken its place."""


@dataclass(slots=True)
class LineGlued:
    """A span starts directly behind a fragment."""

    line: bytes


@dataclass(slots=True)
class LineGarbled:
    """A line that is neither an object nor a fragment that a fault left."""

    line: bytes


@dataclass(slots=True)
class EndsInFragment:
    """At rest."""

    fragment: bytes
    torn: bytes | None  # what a short write or a kill left there


@dataclass(slots=True)
class WrittenAfterFault:
    """A span that came after a fault, and that no fault hit, is whole in the file."""


@dataclass(slots=True)
class NeverWritten:
    """At rest, a span has no line, and neither a fault, its size nor a reset explains that."""

    span: Span
    file_size: int
    near_cap: bool  # its line may have called for a reset
    after_failure: bool
    wrong_switch: Cause | None


@dataclass(slots=True)
class ModeSeen:
    """At rest, after the instance has written a span."""

    mode: int


@dataclass(slots=True)
class RestedWhileOff:
    """Both switches have always been off, and the instance found no file."""

    file_exists: bool
    wrong_switch: Cause | None


@dataclass(slots=True)
class RestedAfterSpans:
    """The switches have decided on some spans, and each has had time to turn up."""


@dataclass(slots=True)
class Planted:
    """A link or a FIFO at the file's path."""

    files: Files  # when it was put there
    meets_every_span: bool  # the instance has no descriptor of an earlier file

    @property
    def kind(self) -> str:
        return {"file": "hard link", "fifo": "FIFO"}.get(self.files[TRACE].kind, self.files[TRACE].kind)

    @property
    def is_symlink(self) -> bool:
        return self.files[TRACE].kind == "symlink"


@dataclass(slots=True)
class RestedBesidePlanted:
    planted: Planted
    changed: list[str]  # of the names where links lead
    refused: int  # spans that have met it
    write_errors: object


@dataclass(slots=True)
class UpsetByPlanted:
    """The daemon threw, hung or died, with a FIFO or a hard link at the path."""

    planted: Planted
    how: str
    timing: bool = False

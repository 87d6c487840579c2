"""The moments that the `rotating` rules speak of. Each is to be judged at once: its `log` moves on."""

from dataclasses import dataclass

from tailproof.spec.rules.rotating.contents import Contents
from tailproof.spec.rules.rotating.log import Log
from tailproof.spec.rules.rotating.records import LogRecord


@dataclass(slots=True)
class Moment:
    log: Log
    faulted: bool  # a fault or kill so far in the scenario


@dataclass(slots=True)
class Grew(Moment):
    """A log file has gained bytes that are not the copy of another file."""

    contents: Contents
    newest: LogRecord


@dataclass(slots=True)
class CloseReplied(Moment):
    """`close` has returned. Work may still go on in the background."""


@dataclass(slots=True)
class AtRest(Moment):
    """The logger is at rest, after `flush` or `close`."""

    closed: bool


@dataclass(slots=True)
class Finished(Moment):
    """The instance will write and report no more: it is at rest after `close`, or `close` hangs."""

"""What is known of one instance of a mirror. The observer, its reader and its account share this."""

from enum import Enum, auto

from tailproof.spec.history import Files, Json
from tailproof.spec.rules.mirror.files import Event, Generation, Trail
from tailproof.spec.rules.mirror.outage import Outage
from tailproof.spec.rules.mirror.terms import LARGEST_MARKER, Conditions


class Stage(Enum):
    OPEN = auto()
    CLOSED = auto()  # `close` has returned
    ACCOUNTED_FOR = auto()  # and the rest that followed is judged
    GONE = auto()  # killed, or its files were replaced, or none has been opened yet


class Instance:
    def __init__(self, config: Json, files: Files, events: list[Event]) -> None:
        self.stage = Stage.OPEN
        self.conditions = Conditions.of(config)
        self.trail = Trail(files, len(events))
        self.outage = Outage(self.conditions, self.trail)
        self.began_empty = not files
        self.touched: dict[Generation, None] = {}  # an ordered set: those written to since the last rest

        self.events = events  # of the whole scenario. The next four are counts of them.
        self.earlier = len(events)  # emitted to earlier instances
        self.returned = len(events)  # whose `emit` has returned
        self.flushed = len(events)  # emitted before a `flush` or `close` that has returned
        self.newest_stored = len(events)  # up to the one that was written last

    @property
    def closed(self) -> bool:
        return self.stage in (Stage.CLOSED, Stage.ACCOUNTED_FOR)

    def rotation_may_be_due(self) -> bool:
        """Whether the mirror may already look on the file that failed as rotated out."""
        current, cap = self.trail.current, self.conditions.cap
        unwritten = self.events[self.newest_stored :]
        most = sum(event.size + LARGEST_MARKER for event in unwritten if event.size <= cap)
        return not current.failed_as_current or current.size + most > cap

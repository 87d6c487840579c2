"""One session of a logger: its records, its files, and when it was last written.

Designs differ on what makes a session recent. One looks at the time of its file, and another at the last
call of `emit`, even if that record was refused. So a session has two times, between which every design
puts it: `earliest` and `latest`. It is surely newer than another only if the two ranges do not meet.
"""

import json
import math
from dataclasses import dataclass, field
from enum import Enum, auto

from tailproof.spec.rules.rotating.contents import Logs
from tailproof.spec.rules.rotating.cuts import Cuts
from tailproof.spec.rules.rotating.markers import MarkersSeen
from tailproof.spec.rules.rotating.records import LogRecord

TICK_SECONDS = 0.01  # the coarsest step in which Linux advances the times of files
MOST_ID_SHOWN = 30  # characters, in a message


class Trouble(Enum):
    """Which calls had failed by the time that a session lost records."""

    NONE = auto()
    OTHER_SESSIONS = auto()  # only those that wrote the files of other sessions
    ANY = auto()


@dataclass(slots=True)
class Receipt:
    """How things stood when a record was handed in."""

    session: "Session"
    time: float
    burst: int  # the number of the first record in its request
    size: int  # of the session's files
    removals: int  # of the session, so far
    stored_after: float = math.inf  # how many records had been handed in when it reached a file


@dataclass(eq=False)
class Session:
    id: str
    records: list[LogRecord] = field(default_factory=list)
    unseen: set[LogRecord] = field(default_factory=set)  # on their way, refused, or lost
    logs: Logs = field(default_factory=Logs)  # the files that hold its records, or last did
    present: set[LogRecord] = field(default_factory=set)
    largest: int = 0  # the most bytes that its files have had since it was last removed
    has_notice: bool = False  # its file has told of dropped records

    earliest: float = -math.inf  # when its newest stored record was handed in
    earliest_at_rest: float = -math.inf  # a kill or a fault may undo what the logger has noted since
    latest: float = -math.inf  # when it last got a record, or its files last changed

    removals: int = 0  # how often all its records went at once
    lost: set[LogRecord] = field(default_factory=set)  # stored and gone, but not by a rightful removal
    removed_early: str | None = None  # if the whole session went when it should not: why not, in words
    trouble: Trouble = Trouble.NONE  # at its latest loss
    cuts: Cuts = field(default_factory=Cuts)

    def __post_init__(self) -> None:
        self.markers = MarkersSeen(self.records)

    def __str__(self) -> str:
        half = MOST_ID_SHOWN // 2
        shown = self.id if len(self.id) <= MOST_ID_SHOWN else f"{self.id[:half]}...{self.id[-half:]}"
        return f"session {json.dumps(shown)}"

    @property
    def size(self) -> int:
        return sum(contents.size for contents in self.logs.values())

    def may_be_written_since(self, time: float) -> bool:
        return self.latest + TICK_SECONDS > time

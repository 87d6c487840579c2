"""A history: everything seen from outside while one scenario ran, as a stream of records.

Records reach a judge one at a time, in the order in which they happened. They are all that a rule
may know about an implementation.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Json = dict[str, Any]

CallKind = Literal[
    "open", "stat", "read", "write", "mkdir", "rename", "unlink", "truncate", "chmod", "fsync", "link"
]

# What a file is to its profile. Faults name files by role, because temp names are free.
Role = Literal["log", "old", "other", "dir"]

# Of a larger file, a history keeps the size and the last TAIL_BYTES.
WHOLE_FILE_BYTES = 2 * 1024 * 1024
TAIL_BYTES = 64 * 1024


@dataclass(frozen=True, slots=True)
class File:
    inode: int  # never reused within a scenario while file calls are seen
    kind: Literal["file", "dir", "symlink", "fifo"]
    size: int
    mode: int
    data: bytes

    @property
    def whole(self) -> bool:
        return len(self.data) == self.size


# By path relative to `dir`. Names that start with "../" lie outside it, in the scratch directory.
Files = Mapping[str, File]


@dataclass(frozen=True, slots=True)
class Setting:
    """What holds for a whole history."""

    features: frozenset[str]
    declares: Json
    sees_calls: bool  # False under the portable injector: no Call or Held records
    in_process: bool  # True if time is simulated and Quiet is exact


class Record:
    """One thing that happened."""

    __slots__ = ()


@dataclass(slots=True)
class Stepped(Record):
    """The scenario's next step begins."""

    index: int
    step: Json


@dataclass(slots=True)
class Placed(Record):
    """The harness put a file there, while no instance was open."""

    name: str
    files: Files


@dataclass(slots=True)
class Request(Record):
    op: str
    fields: Json
    time: float  # seconds since the epoch, just before sending


@dataclass(slots=True)
class Reply(Record):
    op: str
    body: Json
    time: float
    files: Files

    @property
    def ok(self) -> bool:
        return bool(self.body["ok"])


@dataclass(slots=True)
class Waiting(Record):
    """The pending request has no reply, and the process is quiet while a write is held."""

    op: str


@dataclass(slots=True)
class Call(Record):
    """A file call under the scratch directory has ended."""

    kind: CallKind
    name: str | None  # at the time of the call; None for a file that has lost its name
    target: str | None = None  # of a rename or link
    inode: int | None = None  # of `name` before the call, or of the file that an open made
    creates: bool = False  # an open with O_CREAT
    data: bytes = b""  # what a write offered
    stored: int = 0  # how much of `data` reached the file
    errno: int = 0  # calls that change nothing report injected errors only
    injected: bool = False  # the harness failed or shortened this call
    files: Files = field(default_factory=dict)  # after the call

    @property
    def short(self) -> bool:
        return self.kind == "write" and not self.errno and self.stored < len(self.data)


@dataclass(slots=True)
class Held(Record):
    """A write is held. Its release is the same `call` object, recorded with its result."""

    call: Call


@dataclass(slots=True)
class Hindered(Record):
    """The portable injector set a real obstacle. Any call may fail from here on, unseen."""

    what: Literal["read-only", "size-limit"]


@dataclass(slots=True)
class Healed(Record):
    """Every armed fault and obstacle is gone."""


@dataclass(slots=True)
class Quiet(Record):
    """No thread can run. Timers are invisible, so work may still be waiting for one."""

    files: Files
    held: int  # writes that are being held
    time: float


@dataclass(slots=True)
class Rest(Record):
    """`flush` or `close` has replied, nothing is held and the process is quiet."""

    files: Files
    stats: Json | None  # None if `stats` threw
    closed: bool
    descriptors: list[str] | None  # open under `dir`; looked at only after `close`


@dataclass(slots=True)
class Killed(Record):
    """The harness killed the process: the instance is over."""

    files: Files


@dataclass(slots=True)
class Died(Record):
    """The process ended by itself: the instance is over."""

    how: str
    files: Files


@dataclass(slots=True)
class Hung(Record):
    """A request got no reply although nothing was held. The scenario ends here."""

    op: str
    seconds: float


@dataclass(slots=True)
class Stderr(Record):
    data: bytes

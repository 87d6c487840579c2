"""A history: everything seen from outside while one scenario ran, as a stream of records.

Records reach a judge one at a time, in the order in which they happened. They are all that a rule
may know about an implementation. A record's `actor` is the writer that it is about: the number of
one adapter process, with its descendants, counted from 0. Under the hazard `threads` it is a thread.
"""

import errno as errnos
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from tailproof.spec.steps.step import Step

Json = dict[str, Any]

CallKind = Literal[
    "open", "stat", "read", "write", "mkdir", "rename", "unlink", "truncate", "chmod", "fsync", "link",
    "lock", "unlock",  # seen only under the hazard `peers`
]  # fmt: skip

# A file's data, its data and metadata, or the whole filesystem.
Sync = Literal["data", "file", "filesystem"]

# What a file is to its profile. Faults name files by role, because temp names are free.
Role = Literal["log", "old", "other", "dir"]

HungState = Literal["asleep", "retrying", "busy", "writing", "locked"]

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
    has_clock: bool = True  # False if the writers cannot be given the virtual clock
    stanzas: Mapping[str, Json] = field(default_factory=dict)  # of the user's logrotate config, by path


@dataclass(slots=True)
class Stepped:
    """The scenario's next step begins."""

    index: int
    step: "Step"


@dataclass(slots=True)
class ClockSet:
    """The writers' wall clock shows `time`, because the scenario begins or the clock alone has been set."""

    time: float
    zone: str


@dataclass(slots=True)
class Placed:
    """The harness put a file there, while no instance was open."""

    name: str
    files: Files
    time: float | None = field(default=None, kw_only=True)  # that the file was given, if that is known


def thread_name(actor: int) -> str:
    """The threads that serve requests count from 1, and those that the logger has started from -1."""
    return f"thread {actor}" if actor > 0 else f"background {-actor}" if actor else "main thread"


# What became of the active file or the directory; of a backup; or of a file that logrotate has rotated.
Tampering = Literal[
    "removed", "moved", "created", "truncated", "copied",
    "pruned",
    "renumbered", "superseded", "expired",
]  # fmt: skip


@dataclass(slots=True)
class Tampered(Placed):
    """Someone else has changed a file, or the directory if `name` is ".", perhaps under an open instance."""

    how: Tampering
    target: str | None = None  # the file's new name, or that of its copy
    signal_follows: bool = True  # False if it is known that no `reopen` will tell the logger of this
    midway: bool = False  # the logger was stopped before a file call, and not at rest

    @property
    def displaces(self) -> bool:
        """Whether the logger has to open its file again."""
        return self.how in ("removed", "moved") or self.name == "."

    @property
    def concerns_the_logger(self) -> bool:
        """False for logrotate's work on copies and on rotated files."""
        return self.how not in ("copied", "renumbered", "superseded", "expired")

    def describe(self) -> str:
        if self.name == ".":
            return f"the directory was {self.how}"
        if self.target and not self.target.startswith("../moved"):
            return f"{self.name} was {'copied' if self.how == 'copied' else 'moved'} to {self.target}"
        words = {"moved": "moved away", "created": "created anew", "truncated": "truncated"}
        return f"{self.name} was {words.get(self.how, 'removed')}"


@dataclass(slots=True)
class Request:
    op: str
    fields: Json
    time: float  # seconds since the epoch on the writers' clock, just before sending
    actor: int = 0


@dataclass(slots=True)
class Reply:
    op: str
    body: Json
    time: float
    files: Files
    actor: int = 0

    @property
    def ok(self) -> bool:
        return bool(self.body["ok"])


@dataclass(slots=True)
class Waiting:
    """The pending request has no reply, as a write is held or the writer waits for a peer."""

    op: str
    actor: int = 0


@dataclass(slots=True)
class Call:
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
    actor: int = 0
    offset: int | None = None  # where a write's data went, or the length that a truncate asked for
    flags: int = 0  # of an open, or of the descriptor that a write went through
    sync: Sync | None = None  # what an fsync, or a write that syncs itself, made durable

    @property
    def short(self) -> bool:
        return self.kind == "write" and not self.errno and self.stored < len(self.data)

    @property
    def what(self) -> str:
        """Such as `rename app.log to app.log.1`."""
        return f"{self.kind} {self.name or '(unlinked)'}" + (f" to {self.target}" if self.target else "")

    @property
    def error(self) -> str:
        return errnos.errorcode.get(self.errno, str(self.errno))


@dataclass(slots=True)
class Held:
    """A call is held or paused. Its release is the same `call` object, recorded with its result."""

    call: Call


@dataclass(slots=True)
class Hindered:
    """The portable injector set a real obstacle. Any call may fail from here on, unseen."""

    what: Literal["read-only", "size-limit"]


@dataclass(slots=True)
class Healed:
    """Every armed fault and obstacle is gone."""


@dataclass(slots=True)
class Quiet:
    """No thread can run, though work may still be waiting for a timer."""

    files: Files
    held: int  # writes that are being held
    time: float


@dataclass(slots=True)
class Rest:
    """`flush` or `close` has replied, nothing is held and the process is quiet."""

    files: Files
    stats: Json | None  # None if `stats` threw
    closed: bool
    descriptors: list[str] | None  # open under `dir`; looked at only after `close`


@dataclass(slots=True)
class Descriptors:
    """The files under `dir` that the quiet writer has open, once for each descriptor."""

    names: list[str]
    sessions: int = 0  # that the instance has written, if it has sessions


@dataclass(slots=True)
class Killed:
    """The harness killed the process: the instance is over."""

    files: Files
    actor: int = 0


@dataclass(slots=True)
class PowerLost:
    """The power failed: the instance is over, and the next one finds `files`."""

    live: Files  # as the writer saw them last
    files: Files
    damage: Mapping[str, str]  # by name in `files`: what became of its unsynced data, such as "empty"
    undone: list[Call]  # the changes to the directory that did not persist


@dataclass(slots=True)
class Died:
    """The process ended by itself: the instance is over."""

    how: str
    files: Files
    actor: int = 0


@dataclass(slots=True)
class Hung:
    """A request got no reply although nothing was held. The scenario ends here."""

    op: str
    seconds: float
    state: HungState = "asleep"
    certain: bool = False  # no slowness of the machine could explain it
    actor: int = 0


@dataclass(slots=True)
class Stderr:
    data: bytes
    actor: int = 0


@dataclass(slots=True)
class Measured:
    """The resident memory of the writer's processes in a flood. Stage 0 is just before it."""

    stage: int
    handed_in: int  # bytes so far
    resident: int


# What the collector sees.


@dataclass(frozen=True, slots=True)
class WireSpan:
    """A span of an OTLP request, decoded."""

    name: str
    trace_id: str
    span_id: str
    parent_id: str
    kind: int
    start_ns: int
    end_ns: int
    code: int
    attributes: Json  # key to a str, int or bool; anything else is None


@dataclass(slots=True)
class Posted:
    """A whole HTTP request has reached the collector. It is open until `PostAnswered` or `PostAbandoned`."""

    number: int
    method: str
    target: str
    headers: list[tuple[str, str]]  # names in lower case
    body: bytes
    spans: list[WireSpan]
    flaw: str | None  # why it is not valid OTLP/HTTP
    redirected: bool  # it came to the address that a redirect named
    time: float


@dataclass(slots=True)
class PostAnswered:
    number: int
    answer: str
    succeeds: bool  # what `daemon.export-failure` makes of this answer, if it comes in time
    time: float
    not_before: float | None = None  # the time that its `Retry-After` names


@dataclass(slots=True)
class PostAbandoned:
    """The client closed the connection of an open request."""

    number: int
    time: float


@dataclass(slots=True)
class CollectorChanged:
    """The collector changes its ways. A healthy one accepts each request at once."""

    healthy: bool
    time: float
    refusing: bool = False  # nothing listens on its port


@dataclass(slots=True)
class Overheard:
    """The start of what came to a listener that must get no plain request: a proxy, or an `https` port."""

    on: Literal["proxy", "https"]
    endpoint: str  # as `host:port`
    data: bytes


Record = (
    Stepped
    | ClockSet
    | Placed
    | Request
    | Reply
    | Waiting
    | Call
    | Held
    | Hindered
    | Healed
    | Quiet
    | Rest
    | Descriptors
    | Killed
    | PowerLost
    | Died
    | Hung
    | Stderr
    | Measured
    | Posted
    | PostAnswered
    | PostAbandoned
    | CollectorChanged
    | Overheard
)

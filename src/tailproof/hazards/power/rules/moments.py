"""What the rules of `power` are shown."""

from dataclasses import dataclass


@dataclass(slots=True)
class Loss:
    """Records that a crash state lacks, for one reason."""

    numbers: set[int]
    too_early: str  # the call or reply that came before the sync
    unsynced: str  # the file, or the directory
    outcome: str  # what the loss of power made of that


@dataclass(slots=True)
class SafeRecordsSought:
    """The power has failed while the writer kept records that had been safe."""

    loss: Loss | None


@dataclass(slots=True)
class AcknowledgedRecordsSought:
    """The same, of records that a durable writer had acknowledged."""

    request: str
    loss: Loss | None


@dataclass(slots=True)
class WrittenLate:
    """Records of a durable writer have reached a file only after it acknowledged them."""

    request: str
    numbers: set[int]


@dataclass(slots=True)
class SurvivorsSought:
    """A new instance is at rest, and has had no need to make room."""

    destroyed: set[int]
    plain_rule: str  # that a writer breaks if it does so without a loss of power too


@dataclass(slots=True)
class WroteBehindDamage:
    """The loss of power left a file without its last newline, and a new instance has written since."""

    name: str = ""
    damage: bytes = b""  # the unended line
    glued: bytes = b""  # what was added to that line, if it needs one of its own


@dataclass(slots=True)
class LogGrew:
    name: str
    size: int
    cap: int
    plain_rule: str


@dataclass(slots=True)
class NewRecordSought:
    """A new instance is at rest, and the last record that it was handed is one that it has to store."""

    number: int
    written: bool
    plain_rule: str

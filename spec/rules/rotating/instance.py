"""One logger object, from its `open` on, and the faults that it has met."""

from dataclasses import dataclass, field
from enum import Enum, auto

from tailproof.spec.rules.rotating.declared import Policy
from tailproof.spec.rules.rotating.records import LogRecord


class Health(Enum):
    UNHARMED = auto()  # no fault has hit the instance
    FAILING = auto()  # one has, and no `heal` has followed
    HEALED = auto()


@dataclass
class Outage:
    """From a fault until the next `heal`. It stays the instance's latest until another fault hits."""

    at_risk: set[LogRecord]  # on disk when it began
    generations_before: int
    cleared_after: int | None = None  # the last record emitted before the `heal`
    next_burst_end: int | None = None  # the last record of the first burst after the `heal`


@dataclass
class Instance:
    cap: int
    keep: int
    earlier_records: int  # how many went to earlier instances
    inherited: set[int]  # the inodes of the log files that it found
    open: bool = True
    close_replied: bool = False  # it stays `open` until it has then come to rest
    inherited_bytes: int = 0
    max_age: float = 0  # in seconds, under retention by age
    outage: Outage | None = None
    policies: set[Policy] = field(default_factory=set)  # declared for the faults that it has met
    grows_until: int = 0  # the last record that may pass the cap because of a fault that has been cleared
    errors: int = 0  # in its latest stats
    errors_current: bool = False  # no record or fault has come since those stats
    reported: bool = False  # it has told of trouble on some channel, after a fault

    @property
    def health(self) -> Health:
        if self.outage is None:
            return Health.UNHARMED
        return Health.FAILING if self.outage.cleared_after is None else Health.HEALED

    @property
    def policies_in_force(self) -> set[Policy]:
        """What the logger has declared for the faults that are not yet cleared."""
        return self.policies if self.health is Health.FAILING else set()

    def owns(self, record: LogRecord) -> bool:
        return record.number > self.earlier_records

"""Follows a flood in constant memory.

A profile's observer keeps every event. So it sees a history only up to the first measurement, and
from there on this one takes over, for the flood is the end of its scenario.
"""

from dataclasses import dataclass
from typing import ClassVar

from tailproof.spec.history import Call, Died, Held, Hindered, Hung, Killed, Measured, Record, Reply
from tailproof.spec.rules.memory.growth import RECORD_STAGES, Growth, Stage
from tailproof.spec.rules.observer import Answered, Observer


@dataclass(slots=True)
class Flooded:
    """A flood is over, and its outage did hit the writer."""

    growth: Growth


class FloodObserver(Observer):
    """Goes before a profile's observer among the bases of a class."""

    stages: ClassVar[tuple[Stage, ...]] = RECORD_STAGES
    growth: Growth | None = None
    disk_is_down = False  # a call has been failed or held in the flood

    def see(self, record: Record) -> None:
        if self.growth:
            self._see_in_flood(record, self.growth)
        elif isinstance(record, Measured):
            self.growth, self.hazard_struck = Growth(self.stages, record), True
        else:
            super().see(record)  # type: ignore[safe-super]

    def _see_in_flood(self, record: Record, growth: Growth) -> None:
        match record:
            case Measured():
                growth.add(record)
            case Call(injected=True) | Held() | Hindered():
                self.disk_is_down = True
            case Reply() if self.disk_is_down or not record.ok:
                self.tell(Answered(record, after_fault=True, may_throw=False))
            case Died() | Hung():
                self.tell(record)
            case Killed() if self.disk_is_down:
                self.tell(Flooded(growth))

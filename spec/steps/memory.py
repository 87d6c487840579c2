"""The step of the hazard `memory`. `memory.md` says what it does."""

from dataclasses import dataclass
from typing import Literal, get_args

from tailproof.spec.history import Json
from tailproof.spec.steps.common import Fault, Hold, Kill
from tailproof.spec.steps.rotating import Emit
from tailproof.spec.steps.step import Step

DiskState = Literal["full", "stalled", "dead"]
DISK_STATES: tuple[DiskState, ...] = get_args(DiskState)

TRICKLE = Emit(count=20)  # written down, it is a step of every profile that has this hazard


@dataclass(frozen=True, kw_only=True)
class Flood(Step):
    do = "flood"
    hazard = "memory"
    takes_seconds = True
    disk: DiskState = "full"

    @property
    def is_fault(self) -> bool:
        return True

    @property
    def ends_process(self) -> bool:
        return True

    @property
    def outage(self) -> Fault | Hold:
        if self.disk == "stalled":
            return Hold(lasting=True)
        if self.disk == "dead":
            return Fault(errno="EIO", spreads=True)
        return Fault(call="write", errno="ENOSPC", lasting=True)

    def without_hazard(self) -> list[Step]:
        """The same outage, with little input."""
        return [self.outage, TRICKLE, TRICKLE, Kill()]

    def spelt_out(self) -> Json:
        return {"disk": self.disk} | super().spelt_out()


STEPS: tuple[type[Step], ...] = (Flood,)

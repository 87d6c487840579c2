"""Follows a flood (much input while the disk is down) without keeping its events.

A profile's observer keeps every event. So it sees a history only up to the first measurement, and
from there on this one takes over, for the flood is the end of its scenario.
"""

from dataclasses import dataclass
from typing import ClassVar

from tailproof.hazards.memory.rules.growth import MIB, RECORD_STAGES, SPAN_STAGES, Growth, Stage
from tailproof.spec.history import Call, Died, Held, Hindered, Hung, Killed, Measured, Record, Reply
from tailproof.spec.rules.checks import Check, Checkers, Checks
from tailproof.spec.rules.hazard import HazardObserver
from tailproof.spec.rules.observer import Answered, Observer


@dataclass(slots=True)
class Flooded:
    """A flood is over, and its outage did hit the writer."""

    growth: Growth


checkers = Checkers()


@checkers.rule("memory.bounded", Flooded)
def memory_levels_off(flooded: Flooded) -> Checks:
    first, last = flooded.growth.first, flooded.growth.last
    yield Check(
        not flooded.growth.follows_the_input,
        "resident memory to level off while the disk is down",
        f"a rise from {first.resident // MIB:,} to {last.resident // MIB:,} MiB"
        f" as {last.handed_in // MIB:,} MiB were handed in, with no sign of an end",
    )


class FloodObserver(HazardObserver[Observer]):
    hazard = "memory"
    needs_looks = False
    checkers = checkers
    renamed: ClassVar[dict[str, str]] = {
        "common.no-throw": "memory.no-throw",
        "common.no-hang": "memory.no-hang",
    }
    stages: ClassVar[tuple[Stage, ...]] = RECORD_STAGES
    growth: Growth | None = None  # from the first measurement on
    disk_is_down = False  # a call has been failed or held in the flood

    def see(self, record: Record) -> None:
        if self.growth or isinstance(record, Measured):
            super().see(record)
        else:
            self.forward(record)

    def otherwise(self, record: Record) -> None:
        """Nothing of a flood is passed on."""

    def on_measured(self, measured: Measured) -> None:
        if self.growth:
            self.growth.add(measured)
        else:
            self.growth = Growth(self.stages, measured)
            self.strike()

    def on_call(self, call: Call) -> None:
        self.disk_is_down |= call.injected

    def on_held(self, record: Held | Hindered) -> None:
        self.disk_is_down = True

    on_hindered = on_held

    def on_reply(self, reply: Reply) -> None:
        if self.disk_is_down or not reply.ok:
            self.tell(Answered(reply, after_fault=True, may_throw=False))

    def on_died(self, record: Died | Hung) -> None:
        self.tell(record)

    on_hung = on_died

    def on_killed(self, record: Killed) -> None:
        if self.growth and self.disk_is_down:
            self.tell(Flooded(self.growth))


class SpanFloodObserver(FloodObserver):
    stages = SPAN_STAGES

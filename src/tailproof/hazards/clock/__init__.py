"""The hazard `clock`: daylight saving, the edges of the calendar, and a clock that somebody sets."""

from tailproof.hazards.clock.machine import ClockMachine
from tailproof.hazards.clock.player import ClockPlayer
from tailproof.hazards.clock.rules import ClockObserver
from tailproof.hazards.clock.sweep import ClockSweep
from tailproof.hazards.hazard import Hazard

HAZARD = Hazard(
    name="clock",
    observers={"rotating": ClockObserver},
    player=ClockPlayer,
    machine=ClockMachine,
    sweep=ClockSweep,
    needs_clock=True,
)

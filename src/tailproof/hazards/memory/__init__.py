"""The hazard `memory`: the disk stays down while records keep coming."""

from tailproof.hazards.hazard import Hazard
from tailproof.hazards.memory.machine import FloodMachine
from tailproof.hazards.memory.player import FloodPlayer
from tailproof.hazards.memory.rules.observer import FloodObserver, SpanFloodObserver
from tailproof.hazards.memory.sweep import FloodSweep

HAZARD = Hazard(
    name="memory",
    observers={"rotating": FloodObserver, "mirror": FloodObserver, "daemon": SpanFloodObserver},
    player=FloodPlayer,
    machine=FloodMachine,
    sweep=FloodSweep,
    keeps_profile_machine=True,
    needs_processes=True,
)

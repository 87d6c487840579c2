"""The hazard `power`: the power fails, and only what had reached the disk is left."""

from tailproof.hazards.hazard import Hazard
from tailproof.hazards.power.machine import PowerMachine
from tailproof.hazards.power.player import PowerPlayer
from tailproof.hazards.power.rules import profiles
from tailproof.hazards.power.sweep import PowerSweep

HAZARD = Hazard(
    name="power",
    observers={
        "sink": profiles.SinkPowerObserver,
        "mirror": profiles.MirrorPowerObserver,
        "daemon": profiles.DaemonPowerObserver,
        "rotating": profiles.RotatingPowerObserver,
    },
    player=PowerPlayer,
    machine=PowerMachine,
    sweep=PowerSweep,
    needs_calls=True,
)

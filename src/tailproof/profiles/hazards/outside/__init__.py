"""The profiles under the hazard `outside`."""

from dataclasses import replace

from tailproof.profiles import rotating
from tailproof.profiles.hazards.outside.run import OutsideRun
from tailproof.profiles.hazards.outside.sweep import OutsideSweep
from tailproof.properties.outside.machine import OutsideMachine

VARIANTS = (
    replace(rotating.PROFILE, hazard="outside", run=OutsideRun, machine=OutsideMachine, sweep=OutsideSweep),
)

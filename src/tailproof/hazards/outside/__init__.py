"""The hazard `outside`: logrotate, or someone with a shell, changes a logger's files."""

from tailproof.hazards.hazard import Hazard
from tailproof.hazards.outside.interventions import with_users_stanza
from tailproof.hazards.outside.machine import OutsideMachine
from tailproof.hazards.outside.player import OutsidePlayer
from tailproof.hazards.outside.rules.observer import OutsideObserver
from tailproof.hazards.outside.sweep import OutsideSweep

HAZARD = Hazard(
    name="outside",
    observers={"rotating": OutsideObserver},
    player=OutsidePlayer,
    machine=OutsideMachine,
    sweep=OutsideSweep,
    keeps_profile_machine=True,
    adapt=with_users_stanza,
)

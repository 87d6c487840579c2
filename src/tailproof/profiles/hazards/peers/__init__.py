"""The profiles under the hazard `peers`."""

from dataclasses import replace

from tailproof.profiles import rotating, sink
from tailproof.profiles.hazards.peers.run import RotatingPeersRun, SinkPeersRun
from tailproof.profiles.hazards.peers.sweep import ScheduleSweep
from tailproof.profiles.profile import Profile
from tailproof.properties.peers.machine import RotatingPeersMachine, SinkPeersMachine

VARIANTS: tuple[Profile, ...] = tuple(
    replace(profile, hazard="peers", run=run, machine=machine, sweep=ScheduleSweep, needs_calls=True)
    for profile, run, machine in (
        (rotating.PROFILE, RotatingPeersRun, RotatingPeersMachine),
        (sink.PROFILE, SinkPeersRun, SinkPeersMachine),
    )
)

"""The hazard `peers`: several processes share one log."""

from tailproof.hazards.hazard import Hazard
from tailproof.hazards.peers.machine import PeersMachine
from tailproof.hazards.peers.player import PeersPlayer
from tailproof.hazards.peers.rules.rotating import RotatingPeersObserver
from tailproof.hazards.peers.rules.sink import SinkPeersObserver
from tailproof.hazards.peers.sweep import SwitchSweep

HAZARD = Hazard(
    name="peers",
    observers={"rotating": RotatingPeersObserver, "sink": SinkPeersObserver},
    player=PeersPlayer,
    machine=PeersMachine,
    sweep=SwitchSweep,
    has_several_writers=True,
    needs_calls=True,
)

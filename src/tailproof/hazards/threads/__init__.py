"""The hazard `threads`: several threads of one process call one instance."""

from tailproof.hazards.hazard import Hazard
from tailproof.hazards.threads.machine import ThreadsMachine
from tailproof.hazards.threads.player import ThreadsPlayer
from tailproof.hazards.threads.rules.mirror import MirrorThreadsObserver
from tailproof.hazards.threads.rules.rotating import RotatingThreadsObserver
from tailproof.hazards.threads.rules.sink import SinkThreadsObserver
from tailproof.hazards.threads.sweep import ThreadSweep

HAZARD = Hazard(
    name="threads",
    observers={
        "rotating": RotatingThreadsObserver,
        "sink": SinkThreadsObserver,
        "mirror": MirrorThreadsObserver,
    },
    player=ThreadsPlayer,
    machine=ThreadsMachine,
    sweep=ThreadSweep,
    has_threads=True,
    needs_calls=True,
    needs_processes=True,
    needs_feature="concurrent",
)

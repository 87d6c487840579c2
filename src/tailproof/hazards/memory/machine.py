"""The random search under `memory`: a flood at the end of whatever the profile's machine has led up to."""

from hypothesis import strategies as st
from hypothesis.stateful import initialize

from tailproof.properties.invariants import headline
from tailproof.properties.machine import Machine
from tailproof.spec.steps.memory import DISK_STATES, DiskState, Flood


class FloodMachine(Machine):
    """A flood ends its scenario, so it is drawn first and played last."""

    @initialize(disk=st.sampled_from(DISK_STATES))
    def choose_the_outage(self, disk: DiskState) -> None:
        self.endings.append(lambda: self.play(Flood(disk=disk)))

    @headline("memory.bounded")
    def memory_levels_off(self) -> None:
        """Memory stays bounded, however much is emitted while the disk is down."""

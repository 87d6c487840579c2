"""A machine that can only write, for any profile. A hazard that needs no more adds its rules to this one."""

from hypothesis import strategies as st
from hypothesis.stateful import initialize

from tailproof.properties.machine import Machine

MOST_STEP_BYTES = 400_000
MOST_BYTES = 8 * 1024 * 1024  # in one scenario; half of what a scenario may emit


class WritingMachine(Machine):
    _written = 0  # bytes

    @initialize(
        cap=st.sampled_from([1200, 2000, 2000, 3000, 4096]) | st.integers(1100, 2500),
        keep=st.sampled_from([3, 3, 2, 2, 4, 1]),
    )
    def open(self, cap: int, keep: int) -> None:
        self._drawn_cap = cap
        self.begin(self.bench.variant.run.sized_config(cap, keep))

    @property
    def cap(self) -> int:
        """The size limit of a file. A logger may have needed a larger one than was drawn."""
        return int(self.run.config.get("maxBytes", self._drawn_cap))

    def write(self, size: int, count: int = 1, text: str = "ascii") -> None:
        if count := self.count_within_limits(size, count):
            self.play(self.run.sized_emit(size, count, text))

    def count_within_limits(self, size: int, count: int) -> int:
        """How many of these records the scenario's limits allow. They are counted as written."""
        count = min(count, max(1, MOST_STEP_BYTES // max(size, 1)))
        self._written += size * count
        return count if size > 0 and self._written <= MOST_BYTES else 0

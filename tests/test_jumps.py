"""A wait ends soon in real time, even if the writer never goes quiet."""

from types import SimpleNamespace

import pytest

from tailproof.engine.jumps import BUSY_SECONDS, MOST_BUSY_JUMPS, Jumps

DAY = 86_400


class Spinning:
    """A driver whose writer logs in a loop, as PostgreSQL does while it gets no new descriptor."""

    busy_factor = 10

    def __init__(self):
        self.gate = SimpleNamespace(changes=0, fired=0, bytes_written=lambda: 0)
        self.worked = self.skipped = 0.0

    def serve(self, timeout):
        self.gate.changes += 1
        self.worked += 0.1
        return True

    def monotonic(self):
        return self.worked + self.skipped

    def next_timer(self, least_tick):
        return 1.0

    def advance(self, seconds):
        self.skipped += seconds


def test_a_day_passes_over_a_writer_that_spins():
    driver = Spinning()
    Jumps(driver, driver.serve).let_pass(DAY, until=lambda: False)
    assert driver.monotonic() == pytest.approx(DAY)
    assert driver.worked < (MOST_BUSY_JUMPS + 2) * BUSY_SECONDS * driver.busy_factor

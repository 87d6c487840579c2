"""A decorator that runs a test with the mirror's threads simulated, on real files.

The test is then deterministic, and a deadlock fails it at once. The mirror's threads run only while
the test waits, as in `flush`.
"""

from functools import wraps
from unittest import mock

from tailproof.faults.simulated.threads import Scheduler
from tailproof.reference import interrupts, mirror


def simulated(test):
    @wraps(test)
    def run(**fixtures):
        scheduler, ended = Scheduler(), []
        modules = scheduler.modules(lambda: 1_800_000_000.0)
        threading = modules["threading"]
        with (
            mock.patch.multiple(mirror, **modules),
            mock.patch.object(interrupts, "threading", threading),
        ):
            scheduler.spawn(lambda: ended.append(test(**fixtures)))
            while scheduler.run_one(until=float("inf")):
                pass
            crash = scheduler.crash
            scheduler.halt()
        if crash:
            raise crash
        assert ended, "deadlock"

    return run

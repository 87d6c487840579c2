"""Keeps account of one wait for a process: how long it has slept, and when it last got anywhere."""

import time
from collections.abc import Callable

from tailproof.engine.target import Stuck
from tailproof.faults.gate import Gate

BUSY_PATIENCES = 10  # a process that is visibly at work gets this much longer before it counts as hung
CERTAIN_SECONDS = 3.0  # of sleep, by `common.no-hang`. A slow machine makes no process sleep.
RUNAWAY_BYTES = 160 * 1024 * 1024  # written in one wait; more than the copy of any file that is placed
SAMPLE_SECONDS = 0.02  # between two looks at whether a process that owes a reply is asleep
LONGEST_SAMPLE_SECONDS = 0.25  # of a longer gap we know nothing: the whole machine may have been paused


class WaitAccount:
    """How a wait has gone so far. Progress is a change to a file."""

    def __init__(self, gate: Gate, clock: Callable[[], float] = time.monotonic) -> None:
        self._gate, self._clock = gate, clock
        self._now = self._began = self._progress_at = self._sampled_at = clock()
        self._changes, self._fired = gate.changes, gate.fired
        self._bytes_before: int | None = None
        self._measured_at = self._now
        self.asleep = 0.0  # seconds since the last progress

    @property
    def seconds(self) -> float:
        return self._now - self._began

    @property
    def fruitless(self) -> float:
        """Seconds since the last progress."""
        return self._now - self._progress_at

    @property
    def failures(self) -> int:
        """Calls that were failed since the last progress."""
        return self._gate.fired - self._fired

    @property
    def is_due_a_sample(self) -> bool:
        return self._now - self._sampled_at >= SAMPLE_SECONDS

    def sample(self, *, asleep: bool) -> None:
        self.asleep += asleep * min(self._now - self._sampled_at, LONGEST_SAMPLE_SECONDS)
        self._sampled_at = self._now

    def update(self) -> None:
        """Raises Stuck if the writer writes without end."""
        gate, self._now = self._gate, self._clock()
        if self._changes != gate.changes:
            self._changes, self._fired, self.asleep = gate.changes, gate.fired, 0.0
            self._progress_at = self._sampled_at = self._now
        if self._now - self._measured_at >= SAMPLE_SECONDS:
            self._measured_at, written = self._now, gate.bytes_written()
            self._bytes_before = written if self._bytes_before is None else self._bytes_before
            if written - self._bytes_before > RUNAWAY_BYTES:
                raise Stuck(self.seconds, "writing", certain=True)

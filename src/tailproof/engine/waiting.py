"""Measures one wait for a writer: how long it has slept, and when it last made progress."""

from collections.abc import Callable

from tailproof.faults.gate import Gate
from tailproof.spec.history import HungState

CERTAIN_SECONDS = 3.0  # asleep for this long, a writer breaks `common.no-hang` however slow the machine is
RUNAWAY_BYTES = 160 * 1024 * 1024  # written in one wait; more than it takes to copy any file of a scenario
SAMPLE_SECONDS = 0.02  # between two looks at whether a process that owes a reply is asleep
LONGEST_SAMPLE_SECONDS = 0.25  # a longer gap is not counted in full, as the machine may have been paused


class Timeout(Exception):
    """A request got no reply although no call was held, or the writer writes without end.

    It is `certain` if a slow machine cannot explain it.
    """

    def __init__(self, seconds: float, state: HungState = "asleep", *, certain: bool = False) -> None:
        self.seconds, self.state, self.certain = seconds, state, certain


class Stopwatch:
    """Times one wait. Progress is any change to a file. The figures date from the last `update`."""

    def __init__(self, gate: Gate, clock: Callable[[], float]) -> None:
        self._gate, self._clock = gate, clock
        self._now = self._began = self._progress_at = self._sampled_at = self._measured_at = clock()
        self._changes, self._fired = gate.changes, gate.fired
        self._fired_at_jump = gate.fired
        self._bytes_before: int | None = None
        self.asleep = 0.0  # seconds of sleep since the last progress
        self._skipped = 0.0  # the part of that which the clock has jumped over

    @property
    def seconds(self) -> float:
        return self._now - self._began

    @property
    def since_progress(self) -> float:
        return self._now - self._progress_at

    @property
    def failed_calls(self) -> int:
        """How many faults have fired since the last progress."""
        return self._gate.fired - self._fired

    @property
    def is_retrying(self) -> bool:
        """Whether a call has failed since the last jump that was counted."""
        return self._gate.fired > self._fired_at_jump

    @property
    def needs_sample(self) -> bool:
        return self._now - self._sampled_at >= SAMPLE_SECONDS

    def sample(self, *, asleep: bool) -> None:
        """If the writer is asleep, count the time since the last sample as sleep."""
        self.asleep += asleep * min(self._now - self._sampled_at, LONGEST_SAMPLE_SECONDS)
        self._sampled_at = self._now

    def count_jump(self, seconds: float) -> None:
        """The clock has jumped while the writer was asleep."""
        self.asleep, self._skipped = self.asleep + seconds, self._skipped + seconds
        self._sampled_at += seconds
        self._fired_at_jump = self._gate.fired
        self.update()

    def has_slept_through(self, patience: float) -> bool:
        """Part of the sleep must be real, as the writer may be waiting for a process that is not ours."""
        return self.asleep > patience and self.asleep - self._skipped > min(patience, CERTAIN_SECONDS) / 2

    def slept_too_long(self, state: HungState) -> Timeout:
        return Timeout(self.seconds, state, certain=self.asleep > CERTAIN_SECONDS)

    def update(self) -> None:
        """Read the clock and note any progress. Raises Timeout if the writer writes without end."""
        gate, self._now = self._gate, self._clock()
        if self._changes != gate.changes:
            self._changes, self._fired = gate.changes, gate.fired
            self.asleep = self._skipped = 0.0
            self._progress_at = self._sampled_at = self._now
        if self._now - self._measured_at >= SAMPLE_SECONDS:
            self._measured_at, written = self._now, gate.bytes_written()
            self._bytes_before = written if self._bytes_before is None else self._bytes_before
            if written - self._bytes_before > RUNAWAY_BYTES:
                raise Timeout(self.seconds, "writing", certain=True)

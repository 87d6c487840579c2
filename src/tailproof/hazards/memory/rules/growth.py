"""Decides whether resident memory grows with a flood: much input while the disk is down.

A flood has four stages. In the first two, buffers fill and heaps find their size, so growth there
is no failure, while no growth is a pass. A leak has to go on through the last two. Only peaks are
compared, so the moment at which a garbage collector runs does not matter.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from tailproof.spec.history import Measured

KIB, MIB = 1024, 1024 * 1024
EARLY_STAGES = 2
LARGE_RISE = 48 * MIB  # a heap that has grown by this much may pause, and still hold a leak


@dataclass(frozen=True)
class Stage:
    events: int
    event_bytes: int

    @property
    def size(self) -> int:
        return self.events * self.event_bytes


# Large events cost few calls. Small ones then fill a queue that is bounded by a count.
RECORD_STAGES = (*[Stage(1536, 64 * KIB)] * 2, *[Stage(24_576, 4 * KIB)] * 2)

SPAN_BYTES = 480  # a span with every key of its metadata has at least as many
SPAN_STAGES = tuple(Stage(spans, SPAN_BYTES) for spans in (8192, 12_288, 81_920, 204_800))


class Growth:
    def __init__(self, stages: Sequence[Stage], first: Measured) -> None:
        self.first = self.last = first
        self._sizes = [stage.size for stage in stages]
        self._peaks = [first.resident]  # before each stage that has begun, and now
        self._curve = [(0, first.resident)]  # the input and the peak at each measurement

    def add(self, measured: Measured) -> None:
        self.last = measured
        if measured.stage == len(self._peaks):
            self._peaks.append(self._peaks[-1])
        self._peaks[-1] = max(self._peaks[-1], measured.resident)
        self._curve.append((measured.handed_in, self._peaks[-1]))

    def _rise_after(self, stages: int) -> int:
        return self._peaks[-1] - self._peaks[stages]

    @property
    def is_suspect(self) -> bool:
        """Whether so much of the input may have been kept that the flood has to go on."""
        return self.is_rising or self._rise_after(0) >= max(LARGE_RISE, self.last.handed_in // 4)

    @property
    def is_rising(self) -> bool:
        window = self._sizes[EARLY_STAGES - 1]
        then = max(0, self.last.handed_in - window)
        peak_then = max(peak for handed_in, peak in self._curve if handed_in <= then)
        return (self._peaks[-1] - peak_then) * 2 >= window

    @property
    def follows_the_input(self) -> bool:
        """Whether memory has grown with the input through the last two stages. Once true, it stays so."""
        stages = len(self._sizes)
        return (
            self.last.stage == stages
            and self._rise_after(EARLY_STAGES) * 2 >= sum(self._sizes[EARLY_STAGES:])
            and self._rise_after(stages - 1) * 4 >= self._sizes[-1]
        )

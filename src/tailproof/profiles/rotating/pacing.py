"""Makes time pass in scenarios that were written for a logger that rotates by size.

Time passes in proportion to the bytes that are handed in, so a period ends about where a file would have been
full. Every scenario then makes a logger with a period rotate, and one that keeps its files by age prune.
"""

from dataclasses import replace

from tailproof.spec.rules.rotating.declared import Declared
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps.common import MOST_WAITED_SECONDS, Begin, Close, Flush, Restart, Wait
from tailproof.spec.steps.peers import PeerEmit, Resume
from tailproof.spec.steps.rotating import Emit
from tailproof.spec.steps.step import Step


def with_time(scenarios: dict[str, Scenario], declared: Declared, *, are_bases: bool) -> dict[str, Scenario]:
    """For a logger that rotates only by time, time is added to each scenario.

    Any other needs them as they are too, and gets a second copy of each that has a fault or a hazard, or that
    a sweep starts from. In that copy a period ends before a file is full.
    """
    if declared.period and declared.cap == "none":
        return {name: _paced(each, declared, 1) for name, each in scenarios.items()}
    copies = {
        f"{name}-by-time": _paced(each, declared, 1 / 2 if declared.period else 1)
        for name, each in scenarios.items()
        if are_bases or any(step.is_fault or step.ends_process or step.hazard for step in each.typed_steps())
    }
    return scenarios | {name: each for name, each in copies.items() if each not in scenarios.values()}


def _paced(scenario: Scenario, declared: Declared, caps_a_period: float) -> Scenario:
    steps = scenario.typed_steps()
    if any(isinstance(step, Begin) or step.takes_seconds for step in steps):
        return scenario  # it sees to the time itself, or is about something else
    pacer = Pacer(declared, int(scenario.config["maxBytes"] * caps_a_period))
    return scenario.with_steps([each.as_json() for step in steps for each in pacer.steps_for(step)])


class Pacer:
    """Adds time to the steps of one scenario, which it is given in order."""

    def __init__(self, declared: Declared, bytes_a_period: int) -> None:
        self._period_ms = declared.period_or_day.seconds * 1000
        self._bytes_a_period = bytes_a_period
        self._ms_left = MOST_WAITED_SECONDS * 1000 // 2  # months soon add up to what a scenario may wait
        self._filled = 0  # bytes that several writers have been handed in this period
        self._paused: set[int] = set()  # writers; none is left in the middle of a call for a whole period

    def with_gaps(self, emit: Emit) -> Emit:
        request = emit.bytes if emit.paced or emit.then else sum(emit.sizes)
        requests_a_period = max(1, self._bytes_a_period // max(request, 1))
        gap_ms = emit.gap_ms or -(-self._period_ms // requests_a_period)
        requests = len(emit.sizes) if emit.paced or emit.then else 1
        return replace(emit, gap_ms=gap_ms if self._can_afford(gap_ms * requests) else 0)

    def _can_afford(self, ms: int) -> bool:
        self._ms_left -= ms
        return self._ms_left >= 0

    def steps_for(self, step: Step) -> list[Step]:
        match step:
            case Emit():
                return [self.with_gaps(step)]
            case PeerEmit():
                return self._with_waits(step)
            case Wait() if not self._can_afford(step.ms):
                return []
            case Resume(pause_before=None):
                self._paused.discard(step.writer)
            case Flush() | Close() | Restart():
                self._paused.clear()
        return [step]

    def _with_waits(self, emit: PeerEmit) -> list[Step]:
        """A wait goes before each record that would not fit in the period, unless a writer is paused."""
        steps: list[Step] = []
        left, size = emit.count, max(emit.bytes, 1)
        while left:
            needed = size * (left if emit.pause_before else 1)  # so that the pause meets a rotation
            if self._filled + needed > self._bytes_a_period and not self._paused:
                steps += self.steps_for(Wait(ms=self._period_ms))
                self._filled = 0
            fitting = max(1, (self._bytes_a_period - self._filled) // size)
            count = left if emit.pause_before or self._paused else min(left, fitting)
            steps.append(replace(emit, count=count))
            left, self._filled = left - count, self._filled + count * size
        if emit.pause_before:
            self._paused.add(emit.writer)
        return steps

"""The fault sweep: every file call of a base scenario is faulted in turn, then every pair of calls.

Playing a base shows its calls, and each gets a job for every fault that fits it. Playing such a job
shows the calls of the recovery, and each of those gets a job with both faults. Jobs wait in one
queue, the most telling first.

A kill leaves only files. So the kills that leave the same files share one job, which counts for all.
"""

import heapq
import itertools
import zlib
from collections.abc import Callable
from dataclasses import astuple, dataclass, field, replace
from enum import IntEnum

from tailproof.engine.run import Run
from tailproof.engine.sweep_points import PlannedFault, Point, Trace, faults_at
from tailproof.engine.target import Target
from tailproof.faults.gate import Recorder
from tailproof.spec.history import Json
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps.common import Heal

Player = Callable[[Scenario, Recorder | None], Run]

_LOOKING = ("stat", "read", "fsync")


class Stage(IntEnum):
    BASE = 0
    SINGLE = 1
    KILL = 2
    PAIR_IN_NEW_CODE = 3  # the second call is one that only the first fault brought about
    PAIR_IN_SAME_STEP = 4
    PAIR_WITH_A_KILL = 5
    PAIR = 6


@dataclass
class Coverage:
    """A point is one fault on one call. It has been tried if the fault really fired."""

    points: int = 0
    points_tried: int = 0
    pairs: int = 0  # known so far: they are found by trying their first fault
    pairs_tried: int = 0
    waiting: int = 0  # scenarios not yet played

    def __add__(self, other: "Coverage") -> "Coverage":
        return Coverage(*map(sum, zip(astuple(self), astuple(other), strict=True)))


@dataclass(frozen=True)
class Units:
    """What reports call the points and pairs of a sweep, each in the singular and the plural."""

    point: tuple[str, str]
    pair: tuple[str, str] | None = None  # if the sweep has any


@dataclass(order=True)
class _Job:
    stage: Stage
    serial: int
    base: int = field(compare=False)
    faults: tuple[PlannedFault, ...] = field(compare=False)
    weight: int = field(compare=False)  # the points or pairs that it stands for
    pair_weight: int = field(compare=False)  # those of them that begin pairs


def _with_faults(base: Scenario, faults: tuple[PlannedFault, ...]) -> tuple[Scenario, list[int | None]]:
    """The scenario, and for each of its steps the index in the base, if it has one."""
    steps: list[tuple[Json, int | None]] = []
    for index, step in enumerate(base.steps):
        here = [fault.step for fault in faults if fault.point.step == index]
        steps += [*((fault.as_json(), None) for fault in here), (step, index)]
        if any(fault.spreads for fault in here):
            steps.append((Heal().as_json(), None))
    if any(fault.step.ends_process for fault in faults):  # so that a restart follows even the last step
        steps += [(step, None) for step in base.steps if step["do"] == "emit"][-1:]
    return base.with_steps([step for step, _ in steps]), [origin for _, origin in steps]


def _begins_pairs(fault: PlannedFault) -> bool:
    """Any other kill leaves the same files as one after the latest change does."""
    if fault.step.ends_process:
        return fault.step.effect == "kill-after" and fault.point.call not in _LOOKING
    return not fault.step.spreads


def _share_number(base: int, fault: PlannedFault) -> int:
    """Like calls of one step begin about as many pairs, so they are dealt to the processes in turn."""
    like_calls = base, fault.point.step, replace(fault.step, nth=1)
    return zlib.crc32(repr(like_calls).encode()) + fault.point.nth


class Sweep:
    """`mine` picks this process's share of the jobs, from a number that is the same in every process."""

    units = Units(("fault point", "fault points"), ("pair of faults", "pairs of faults"))

    def __init__(
        self,
        target: Target,
        bases: list[Scenario],
        play: Player,
        mine: Callable[[int], bool] = lambda number: True,
        *,
        pairs: bool = True,
    ) -> None:
        self.coverage = Coverage()
        self._target, self._bases, self._play, self._mine, self._pairs = target, bases, play, mine, pairs
        self._queue: list[_Job] = []
        self._serial = itertools.count()
        self._plain: dict[int, set[Point]] = {}  # each base's calls when nothing fails
        for index in range(len(bases) if target.setting.sees_calls else 0):
            self._add(Stage.BASE, index, ())

    @property
    def next_stage(self) -> Stage | None:
        return self._queue[0].stage if self._queue else None

    @property
    def has_single_faults(self) -> bool:
        """Whether any scenario with fewer than two faults is still waiting."""
        return bool(self._queue) and len(self._queue[0].faults) < 2

    def _add(
        self, stage: Stage, base: int, faults: tuple[PlannedFault, ...], weight: int = 1, pair_weight: int = 0
    ) -> None:
        heapq.heappush(self._queue, _Job(stage, next(self._serial), base, faults, weight, pair_weight))
        self.coverage.waiting += 1
        self.coverage.points += weight * (len(faults) == 1)
        self.coverage.pairs += weight * (len(faults) == 2)

    def advance(self) -> bool:
        """Play the next scenario. False if there was none left."""
        if not self._queue:
            return False
        job = heapq.heappop(self._queue)
        scenario, origins = _with_faults(self._bases[job.base], job.faults)
        trace = Trace(self._target, origins)
        run = self._play(scenario, trace.see if len(job.faults) < 2 else None)  # a pair begins no more jobs
        self.coverage.waiting -= 1
        added = [step for step, origin in zip(run.steps, origins, strict=False) if origin is None]
        fired = [step for step in added if any(step is each for each in run.gate.fired_steps)]
        all_fired = len(fired) == len(job.faults)
        if not job.faults:
            self._plain[job.base] = set(trace.points)
            self._add_singles(job.base, trace)
        elif len(job.faults) == 2:
            self.coverage.pairs_tried += job.weight * all_fired
        elif all_fired:
            self.coverage.points_tried += job.weight
            if self._pairs and job.pair_weight and trace.first_fault is not None and not run.cut_off:
                self._add_pairs(job, trace.points[trace.first_fault :])
        return True

    def _add_singles(self, base: int, trace: Trace) -> None:
        alike: dict[object, list[PlannedFault]] = {}
        for fault in (fault for point in trace.points for fault in faults_at(point, second=False)):
            alike.setdefault(trace.crash_state(fault) if fault.step.ends_process else fault, []).append(fault)
        for first, *others in alike.values():
            if self._mine(_share_number(base, first)):
                stage = Stage.KILL if first.step.ends_process else Stage.SINGLE
                self._add(stage, base, (first,), 1 + len(others), sum(map(_begins_pairs, [first, *others])))

    def _add_pairs(self, job: _Job, recovery: list[Point]) -> None:
        (first,) = job.faults
        for point in recovery:
            if first.step.ends_process:
                stage = Stage.PAIR_WITH_A_KILL
            elif point not in self._plain[job.base]:
                stage = Stage.PAIR_IN_NEW_CODE
            else:
                stage = Stage.PAIR_IN_SAME_STEP if point.step == first.point.step else Stage.PAIR
            for second in faults_at(point, second=True):
                self._add(stage, job.base, (first, second), job.pair_weight)

"""The fault sweep: every file call of a base scenario is faulted in stage, then every pair of calls.

A call is named by its step, its kind, the role of its file and how many such calls the step has
made. Calls on other files do not change that name, so neither does another order of threads.
"""

import heapq
import itertools
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum

from tailproof.engine.run import Run
from tailproof.engine.target import Target
from tailproof.faults.gate import Recorder
from tailproof.spec.history import Call, Json, Killed, Record, Stepped
from tailproof.spec.scenario import Scenario

Player = Callable[[Scenario, Recorder], Run]

_ERRNOS = {"write": "ENOSPC", "mkdir": "ENOSPC", "open": "EMFILE", "rename": "EACCES", "unlink": "EACCES"}
_LOOKING = ("stat", "read", "fsync")
MOST_CALLS_OF_A_KIND = 40  # in one step; beyond that a target is looping, and the calls are all alike


class Stage(IntEnum):
    """Single faults before pairs, and the cheapest and most telling first. A kill costs a new process."""

    BASE = 0
    SINGLE = 1
    KILL_AFTER_A_CHANGE = 2
    KILL = 3
    PAIR_IN_NEW_CODE = 4  # the second call is one that only the first fault brought about
    PAIR_IN_SAME_STEP = 5
    PAIR = 6
    PAIR_WITH_A_KILL = 7


@dataclass(frozen=True)
class Point:
    step: int  # of the base
    call: str
    file: str
    nth: int


@dataclass(frozen=True)
class Fault:
    point: Point
    fields: Json

    @property
    def kills(self) -> bool:
        return "kill" in self.fields.get("effect", "")

    @property
    def step(self) -> Json:
        point = self.point
        return {"do": "fault", "call": point.call, "file": point.file, "nth": point.nth, **self.fields}


@dataclass
class Coverage:
    """A point is one fault on one call. It has been tried if the fault really fired."""

    points: int = 0
    points_tried: int = 0
    pairs: int = 0  # known so far: they are found by trying their first fault
    pairs_tried: int = 0
    waiting: int = 0  # scenarios not yet played


@dataclass(order=True)
class _Job:
    stage: Stage
    serial: int
    base: int = field(compare=False)
    faults: tuple[Fault, ...] = field(compare=False)


def _faults_at(point: Point, *, second: bool) -> Iterator[Fault]:
    errno = _ERRNOS.get(point.call, "EIO")
    yield Fault(point, {"errno": errno})
    if point.call == "write":
        yield Fault(point, {"effect": "short", "errno": errno})
    if not second:
        yield Fault(point, {"errno": errno, "spreads": True})
        if point.call == "write":
            yield Fault(point, {"effect": "short"})
            yield Fault(point, {"effect": "short", "errno": errno, "keep": -1})
        yield from (Fault(point, {"effect": effect}) for effect in ("kill-before", "kill-after"))


def _scenario(base: Scenario, faults: tuple[Fault, ...]) -> Scenario:
    steps: list[Json] = []
    for index, step in enumerate(base.steps):
        here = [fault for fault in faults if fault.point.step == index]
        steps += [*(fault.step for fault in here), step]
        if any(fault.fields.get("spreads") for fault in here):
            steps.append({"do": "heal"})
    if any(fault.kills for fault in faults):  # so that a restart follows even a kill in the last step
        steps += [dict(step) for step in base.steps if step["do"] == "emit"][-1:]
    return base.with_steps(steps)


class _Trace:
    """The calls of one run, by name."""

    def __init__(self, target: Target, base: Scenario, played: Scenario) -> None:
        self._played = [*played.steps, {}]
        self.points: list[Point] = []
        self.first_fault: int | None = None  # where in `points` the recovery begins
        self._target = target
        self._indices = {id(step): index for index, step in enumerate(base.steps)}
        self._step: int | None = None
        self._seen: Counter[tuple[str, object]] = Counter()

    def see(self, record: Record) -> None:
        if isinstance(record, Stepped):
            self._step, self._seen = self._indices.get(id(self._played[record.index])), Counter()
        elif isinstance(record, Call) and self._step is not None and record.kind != "link":
            roles = sorted(map(str, self._target.gate.roles(record)))
            self._seen.update((record.kind, role) for role in roles)
            if roles and (nth := self._seen[record.kind, roles[0]]) <= MOST_CALLS_OF_A_KIND:
                self.points.append(Point(self._step, record.kind, roles[0], nth))
        if self.first_fault is None and (
            isinstance(record, Killed) or (isinstance(record, Call) and record.injected)
        ):
            self.first_fault = len(self.points)


class Sweep:
    """`mine` picks this process's share of the points, from a number that is the same in every process."""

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
        self._kills: list[_Job] = []  # apart, so that other jobs can pass them while a new process starts
        self._serial = itertools.count()
        self._plain: dict[int, set[Point]] = {}  # each base's calls when nothing fails
        for index in range(len(bases) if target.setting.sees_calls else 0):
            self._add(Stage.BASE, index, ())

    @property
    def next_stage(self) -> Stage | None:
        queue = self._next_queue()
        return queue[0].stage if queue else None

    @property
    def has_single_faults(self) -> bool:
        """Whether any scenario with fewer than two faults is still waiting."""
        return any(len(queue[0].faults) < 2 for queue in (self._queue, self._kills) if queue)

    def _next_queue(self) -> list[_Job]:
        if not (self._kills and self._queue):
            return self._kills or self._queue
        kill, other = self._kills[0], self._queue[0]
        kill_is_due = len(kill.faults) < len(other.faults) or (
            kill < other and self._target.can_restart_at_once
        )
        return self._kills if kill_is_due else self._queue

    def _add(self, stage: Stage, base: int, faults: tuple[Fault, ...]) -> None:
        queue = self._kills if faults and faults[0].kills else self._queue
        heapq.heappush(queue, _Job(stage, next(self._serial), base, faults))
        self.coverage.waiting += 1
        self.coverage.points += len(faults) == 1
        self.coverage.pairs += len(faults) == 2

    def advance(self) -> bool:
        """Play the next scenario. False if there was none left."""
        if not (queue := self._next_queue()):
            return False
        job = heapq.heappop(queue)
        base = self._bases[job.base]
        scenario = _scenario(base, job.faults)
        trace = _Trace(self._target, base, scenario)
        run = self._play(scenario, trace.see)
        self.coverage.waiting -= 1
        ours = [step for step in run.gate.fired_steps if step not in base.typed_steps()]
        all_fired = len(ours) == len(job.faults)
        if not job.faults:
            self._plain[job.base] = set(trace.points)
            self._add_singles(job.base, trace.points)
        elif len(job.faults) == 2:
            self.coverage.pairs_tried += all_fired
        elif all_fired:
            self.coverage.points_tried += 1
            if self._pairs and trace.first_fault is not None and not run.observer.gave_up:
                self._add_pairs(job, trace.points[trace.first_fault :])
        return True

    def _add_singles(self, base: int, points: list[Point]) -> None:
        for fault in (fault for point in points for fault in _faults_at(point, second=False)):
            if self._mine(zlib.crc32(repr((base, fault)).encode())):
                changes = fault.fields.get("effect") == "kill-after" and fault.point.call not in _LOOKING
                stage = Stage.KILL_AFTER_A_CHANGE if changes else Stage.KILL if fault.kills else Stage.SINGLE
                self._add(stage, base, (fault,))

    def _add_pairs(self, job: _Job, recovery: list[Point]) -> None:
        (first,) = job.faults
        # The other kills leave the same files as one after the latest change does.
        if job.stage == Stage.KILL or first.fields.get("spreads"):
            return
        for point in recovery:
            if first.kills:
                stage = Stage.PAIR_WITH_A_KILL
            elif point not in self._plain[job.base]:
                stage = Stage.PAIR_IN_NEW_CODE
            else:
                stage = Stage.PAIR_IN_SAME_STEP if point.step == first.point.step else Stage.PAIR
            for second in _faults_at(point, second=True):
                self._add(stage, job.base, (first, second))

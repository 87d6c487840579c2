"""The one queue of everything that a check has yet to play.

Jobs go by stage. Within a stage each belongs to a *lane*, such as the sweep of one hazard, and a lane's
jobs go by their rank. The first stages take the lanes in order. In those that the budget limits, the lane
that has had the least time goes next, so that none is starved.
"""

import heapq
import itertools
import time
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from enum import IntEnum, auto


class Stage(IntEnum):
    SAVED = auto()  # scenarios that earlier checks have saved
    FIXED = auto()  # scenarios that come with tailproof
    BASES = auto()  # the scenarios from which sweeps are planned
    SINGLES = auto()  # of a sweep: one fault, change or switch at a time
    SEARCH = auto()  # the random search, and a sweep's pairs
    DONE = auto()  # no job is left

    @property
    def is_budgeted(self) -> bool:
        return self >= Stage.SINGLES


@dataclass(order=True)
class Job:
    stage: Stage
    rank: tuple[int, ...]  # the lowest goes first, and of equal ones the oldest
    serial: int
    lane: Hashable = field(compare=False)
    work: Callable[[], object] = field(compare=False)  # it may add further jobs


class Schedule:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._lanes: dict[Hashable, list[Job]] = {}  # each is a heap
        self._seconds: defaultdict[tuple[Hashable, Stage], float] = defaultdict(float)
        self._serial = itertools.count()

    def add(
        self, lane: Hashable, stage: Stage, work: Callable[[], object], rank: tuple[int, ...] = ()
    ) -> None:
        heapq.heappush(self._lanes.setdefault(lane, []), Job(stage, rank, next(self._serial), lane, work))

    @property
    def stage(self) -> Stage:
        """That of the next job."""
        return min((jobs[0].stage for jobs in self._lanes.values() if jobs), default=Stage.DONE)

    def advance(self, admits: Callable[[Job], bool] = lambda job: True) -> bool:
        """Take the next job, and do it unless `admits` turns it down. False if there was none."""
        if not (heads := [jobs[0] for jobs in self._lanes.values() if jobs]):
            return False
        lane = min(heads, key=lambda job: (job.stage, self._seconds[job.lane, job.stage])).lane
        job, began = heapq.heappop(self._lanes[lane]), self._clock()
        if admits(job):
            job.work()
        if job.stage.is_budgeted:
            self._seconds[lane, job.stage] += self._clock() - began
        return True

    def run_through(self, last: Stage = Stage.SEARCH) -> None:
        """Do every job up to and including those of this stage."""
        while self.stage <= last:
            self.advance()

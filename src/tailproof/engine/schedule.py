"""The one queue of everything that a check has yet to play.

Each job belongs to a stage, and to a *lane* such as the sweep of one hazard. A lane's jobs go by stage and
then by rank. The first stages take the lanes in order. In the later ones, which a budget limits, the lane
that has had the least time goes next, so that none is starved. Those stages follow one another, unless the
schedule is `interleaved`: then they share the time from the start, by their `WEIGHTS`.
"""

import heapq
import itertools
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from enum import IntEnum, auto


class Stage(IntEnum):
    SAVED = auto()  # scenarios that earlier checks have saved
    FIXED = auto()  # scenarios that come with tailproof
    BASES = auto()  # the scenarios from which sweeps are planned
    LIVES = auto()  # life cycles (restarts), long runs and real kills
    SINGLES = auto()  # a sweep's scenarios with one fault, outside change or switch of writers
    SEARCH = auto()  # the random search, and a sweep's scenarios with two of those
    DONE = auto()  # no job is left

    @property
    def is_budgeted(self) -> bool:
        return self >= Stage.LIVES

    @property
    def is_required(self) -> bool:
        """Whether a check that leaves one of its jobs undone has been cut short."""
        return self <= Stage.SINGLES


WEIGHTS = {Stage.LIVES: 2, Stage.SINGLES: 6, Stage.SEARCH: 1}


@dataclass(order=True)
class Job:
    stage: Stage
    rank: tuple[int, ...]  # the lowest goes first, and of equal ones the oldest
    serial: int
    lane: Hashable = field(compare=False)
    work: Callable[[], object] = field(compare=False)  # it may add further jobs


class Schedule:
    def __init__(self, clock: Callable[[], float] = time.monotonic, *, interleaved: bool = False) -> None:
        self._clock, self._interleaved = clock, interleaved
        self._lanes: dict[Hashable, list[Job]] = {}  # each is a heap
        self._seconds: defaultdict[tuple[Hashable, Stage], float] = defaultdict(float)
        self._added: Counter[tuple[Hashable, Stage]] = Counter()
        self._taken: Counter[tuple[Hashable, Stage]] = Counter()
        self._serial = itertools.count()

    def add(
        self, lane: Hashable, stage: Stage, work: Callable[[], object], rank: tuple[int, ...] = ()
    ) -> None:
        heapq.heappush(self._lanes.setdefault(lane, []), Job(stage, rank, next(self._serial), lane, work))
        self._added[lane, stage] += 1

    @property
    def stage(self) -> Stage:
        """The earliest stage that still has a job."""
        return min((jobs[0].stage for jobs in self._lanes.values() if jobs), default=Stage.DONE)

    def advance(self, admits: Callable[[Job], bool] = lambda job: True) -> bool:
        """Take the next job, and do it unless `admits` turns it down. False if there was none."""
        if not (heads := [jobs[0] for jobs in self._lanes.values() if jobs]):
            return False
        lane = min(heads, key=self._priority).lane
        job, began = heapq.heappop(self._lanes[lane]), self._clock()
        if admits(job):
            job.work()
        self._seconds[lane, job.stage] += self._clock() - began
        self._taken[lane, job.stage] += 1
        return True

    def _priority(self, job: Job) -> tuple[int, float]:
        if not job.stage.is_budgeted:
            return job.stage, 0
        if self._interleaved:
            return Stage.LIVES, sum(self._seconds[job.lane, stage] / WEIGHTS[stage] for stage in WEIGHTS)
        return job.stage, self._seconds[job.lane, job.stage]

    def seconds_of_required_jobs(self) -> float:
        """Estimate the time for the required jobs that wait, from the pace of their lane or of all lanes."""
        usual = sum(self._seconds.values()) / max(self._taken.total(), 1)
        return sum(
            (added - self._taken[key])
            * (self._seconds[key] / self._taken[key] if self._taken[key] else usual)
            for key, added in self._added.items()
            if key[1].is_required
        )

    def run_through(self, last: Stage = Stage.SEARCH) -> None:
        """Do every job up to and including those of this stage."""
        while self.stage <= last:
            self.advance()

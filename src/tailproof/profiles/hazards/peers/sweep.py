"""The sweep of schedules: two writers' requests, interleaved in every way that needs up to two switches.

A base is a scenario in which writers emit one after the other. Any two neighbouring steps of different
writers are a *meeting*, and the bases fill their files so that appends meet appends, rotations and trims.
In a meeting of A and B, the schedules are:

    one switch     A is paused before a call. B runs until it is done or waits. A goes on, then B.
    a kill         the same, but A is killed, perhaps with the lock in its hand.
    two switches   B is paused too, before one of its own calls; or, if B waits, A is paused again.

Playing a schedule shows the calls that the next switch can name. Meetings with the same steps and calls
as an earlier one come last. A point of `Coverage` is a schedule with one switch or a kill,
and a pair is one with two switches.
"""

import heapq
import itertools
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import IntEnum, auto

from tailproof.engine.sweep import Coverage, Player, Stage, Sweep, Units
from tailproof.engine.sweep_points import MOST_CALLS_OF_A_KIND
from tailproof.engine.target import Target
from tailproof.spec.history import Call, CallKind, Held, Record, Stepped, Waiting
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps.common import Flush
from tailproof.spec.steps.peers import PeerKill, Resume, TurnStep
from tailproof.spec.steps.step import Step

STEPS_AFTER = 2  # of the base, to show what a meeting has left in the writers' memory
_LOOKING = ("stat", "read", "fsync", "chmod")
_CHANGING = ("write", "rename", "unlink", "truncate", "link")
_UNNAMING = ("rename", "unlink")

Pause = tuple[CallKind, int]


class Rank(IntEnum):
    """The most telling first. A check finishes those up to KILL before it searches at random."""

    BASE = 0
    AT_A_LOCK = auto()  # A is paused before it; and B perhaps before a write, once a file has lost its name
    ONE_SWITCH = auto()  # before a call that is more than a look, with no lock held as far as calls show
    OTHER_ONE_SWITCH = auto()
    TWO_SWITCHES = auto()  # B had not waited; A is paused before more than a look, and B before a change
    KILL = auto()
    LIKE_AN_EARLIER_MEETING = auto()
    OTHER_TWO_SWITCHES = auto()
    OTHER_KILL = auto()


@dataclass(frozen=True)
class _Schedule:
    base: int
    at: int = 0  # the index of A's step
    first: Pause | None = None  # of A
    second: Pause | None = None  # of B
    again: Pause | None = None  # of A, when it goes on
    kill: bool = False

    @property
    def switches(self) -> int:
        return sum(pause is not None for pause in (self.first, self.second, self.again))

    def steps(self, base: list[Step]) -> list[Step]:
        if not self.first:
            return base
        a, b = base[self.at : self.at + 2]
        assert isinstance(a, TurnStep) and isinstance(b, TurnStep)
        then = PeerKill(writer=a.writer) if self.kill else _paused(Resume(writer=a.writer), self.again)
        meeting = [_paused(a, self.first), _paused(b, self.second), then, Resume(writer=b.writer), Flush()]
        return base[: self.at] + meeting + base[self.at + 2 :][:STEPS_AFTER]


def _paused(step: TurnStep, pause: Pause | None) -> Step:
    return replace(step, pause_before=pause[0], nth=pause[1]) if pause else step


def _shape(step: TurnStep) -> TurnStep:
    return replace(step, writer=0)


@dataclass(order=True)
class _Job:
    rank: Rank
    serial: int
    schedule: _Schedule = field(compare=False)


class _Trace:
    """The calls of each step, as the pauses that would name them."""

    def __init__(self) -> None:
        self.calls: defaultdict[int, list[Pause]] = defaultdict(list)
        self.pauses = 0
        self.waited: set[int] = set()  # steps
        self._step = 0
        self._seen: Counter[CallKind] = Counter()

    def see(self, record: Record) -> None:
        if isinstance(record, Stepped):
            self._step, self._seen = record.index, Counter()
        elif isinstance(record, Call):
            self._seen[record.kind] += 1
            if self._seen[record.kind] <= MOST_CALLS_OF_A_KIND:
                self.calls[self._step].append((record.kind, self._seen[record.kind]))
        elif isinstance(record, Held):
            self.pauses += 1
        elif isinstance(record, Waiting):
            self.waited.add(self._step)


class ScheduleSweep(Sweep):
    units = Units(
        ("schedule with one switch", "schedules with one switch"),
        ("schedule with two switches", "schedules with two switches"),
    )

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
        self._bases, self._play, self._mine, self._pairs = bases, play, mine, pairs
        self._jobs: list[_Job] = []
        self._serial = itertools.count()
        self._meetings: set[object] = set()  # by their calls
        for index in range(len(bases)):
            self._plan(Rank.BASE, _Schedule(index))

    @property
    def next_stage(self) -> Stage | None:
        if not self._jobs:
            return None
        if self._jobs[0].rank == Rank.BASE:
            return Stage.BASE
        return Stage.SINGLE if self.has_single_faults else Stage.PAIR

    @property
    def has_single_faults(self) -> bool:
        return bool(self._jobs) and self._jobs[0].rank <= Rank.KILL

    def _plan(self, rank: Rank, schedule: _Schedule) -> None:
        heapq.heappush(self._jobs, _Job(rank, next(self._serial), schedule))
        self.coverage.waiting += 1
        self.coverage.points += schedule.switches == 1
        self.coverage.pairs += schedule.switches == 2

    def advance(self) -> bool:
        if not self._jobs:
            return False
        job, trace = heapq.heappop(self._jobs), _Trace()
        schedule, base = job.schedule, self._bases[job.schedule.base]
        steps = schedule.steps(base.typed_steps())
        self._play(base.with_steps([step.as_json() for step in steps]), trace.see)
        self.coverage.waiting -= 1
        if not schedule.switches:
            self._plan_meetings(schedule.base, steps, trace)
        elif trace.pauses == schedule.switches == 2:
            self.coverage.pairs_tried += 1
        elif trace.pauses == schedule.switches:
            self.coverage.points_tried += 1
            if self._pairs and not schedule.kill:
                self._plan_second_switches(job, trace)
        return True

    def _plan_meetings(self, base: int, steps: list[Step], trace: _Trace) -> None:
        for at, (a, b) in enumerate(itertools.pairwise(steps)):
            if not (isinstance(a, TurnStep) and isinstance(b, TurnStep)) or a.writer == b.writer:
                continue
            calls = trace.calls[at]
            is_new = self._is_new((_shape(a), tuple(calls), _shape(b), tuple(trace.calls[at + 1])))
            kills_are_new = self._is_new(tuple(calls))
            locked = False
            for previous, pause in itertools.pairwise([("stat", 0), *calls]):
                # A lock may have gone with a file that was renamed or removed.
                locked = previous[0] == "lock" or (locked and previous[0] not in ("unlock", *_UNNAMING))
                schedule = _Schedule(base, at, pause)
                if not self._mine(zlib.crc32(repr(schedule).encode())):
                    continue
                rank = Rank.OTHER_ONE_SWITCH if locked or pause[0] in _LOOKING else Rank.ONE_SWITCH
                rank = Rank.AT_A_LOCK if pause[0] == "lock" else rank
                self._plan(rank if is_new else Rank.LIKE_AN_EARLIER_MEETING, schedule)
                if previous[0] not in _LOOKING:  # or the kill leaves what an earlier one does
                    telling = kills_are_new and previous[0] not in ("open", "unlock")
                    self._plan(Rank.KILL if telling else Rank.OTHER_KILL, replace(schedule, kill=True))

    def _is_new(self, likeness: object) -> bool:
        is_new = likeness not in self._meetings
        self._meetings.add(likeness)
        return is_new

    def _plan_second_switches(self, job: _Job, trace: _Trace) -> None:
        schedule = job.schedule
        waited = schedule.at + 1 in trace.waited
        assert schedule.first
        promising = job.rank <= Rank.OTHER_ONE_SWITCH and not waited and schedule.first[0] not in _LOOKING
        name_is_gone = False  # perhaps that of the file which A is about to lock
        # Pausing a writer before its first call is the same as not running it.
        for previous, pause in itertools.pairwise(trace.calls[schedule.at + 1]):
            name_is_gone |= previous[0] in _UNNAMING
            if job.rank == Rank.AT_A_LOCK and name_is_gone and pause[0] == "write":
                rank = Rank.AT_A_LOCK
            else:
                rank = Rank.TWO_SWITCHES if promising and pause[0] in _CHANGING else Rank.OTHER_TWO_SWITCHES
            self._plan(rank, replace(schedule, second=pause))
        if waited:
            for pause in trace.calls[schedule.at + 2][1:]:
                self._plan(Rank.OTHER_TWO_SWITCHES, replace(schedule, again=pause))

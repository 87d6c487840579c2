"""The sweep of schedules: two writers' requests, interleaved in every way that needs up to two switches.

Under the hazard `threads` the writers are threads, which are never killed.
A *switch* pauses one writer in the middle of a request, and lets another run. The sweep starts from *bases*,
scenarios in which writers emit one after the other. Any two neighbouring steps of different writers are a
*meeting*, and the bases fill their files so that appends meet appends, rotations and trims. In a meeting of
A and B, the schedules are:

    one switch     A is paused before a call. B runs until it is done or waits. A goes on, then B.
    a kill         the same, but A is killed, perhaps while it holds a lock.
    two switches   B is paused too, before one of its own calls; or, if B waits, A is paused again.

Playing a schedule shows the calls that the next switch can name. Meetings with the same steps and calls
as an earlier one come last. A point of `Coverage` is a schedule with one switch or a kill,
and a pair is one with two switches.
"""

import itertools
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from functools import partial

from tailproof.engine.fault_points import MOST_CALLS_OF_A_KIND
from tailproof.engine.schedule import Stage
from tailproof.engine.sweep import Sweep, Units, share_number
from tailproof.spec.history import Call, CallKind, Held, Stepped, Waiting
from tailproof.spec.listener import Listener
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps.common import Flush
from tailproof.spec.steps.step import Step
from tailproof.spec.steps.turns import TurnStep

STEPS_AFTER = 2  # further steps of the base, which show any stale state that a meeting has left
_READ_ONLY = ("stat", "read", "fsync", "chmod")
_CHANGING = ("write", "rename", "unlink", "truncate", "link")
_REMOVING_A_NAME = ("rename", "unlink")

Pause = tuple[CallKind, int]


class Rank(IntEnum):
    """The likeliest races go first. Of the pairs, a check with no budget finishes those up to KILL."""

    AT_A_LOCK = auto()  # A is paused before it locks; B perhaps before a write after a rename or unlink
    ONE_SWITCH = auto()  # before a call that does more than read, and with no lock seen to be held
    OTHER_ONE_SWITCH = auto()
    TWO_SWITCHES = auto()  # B had not waited; A is paused before more than a read, and B before a change
    KILL = auto()
    LIKE_AN_EARLIER_MEETING = auto()
    OTHER_TWO_SWITCHES = auto()
    OTHER_KILL = auto()


@dataclass(frozen=True)
class _Schedule:
    base: Scenario
    at: int  # the index of A's step
    first: Pause  # of A
    second: Pause | None = None  # of B
    again: Pause | None = None  # of A, when it goes on
    kill: bool = False

    @property
    def switches(self) -> int:
        return sum(pause is not None for pause in (self.first, self.second, self.again))

    def scenario(self) -> Scenario:
        base = self.base.typed_steps()
        a, b = base[self.at : self.at + 2]
        assert isinstance(a, TurnStep) and isinstance(b, TurnStep)
        then = a.killing() if self.kill else _paused(a.resuming(), self.again)
        assert then
        meeting = [_paused(a, self.first), _paused(b, self.second), then, b.resuming(), Flush()]
        steps = base[: self.at] + meeting + base[self.at + 2 :][:STEPS_AFTER]
        return self.base.with_steps([step.as_json() for step in steps])


def _paused(step: TurnStep, pause: Pause | None) -> Step:
    return replace(step, pause_before=pause[0], nth=pause[1]) if pause else step


def _shape(step: TurnStep) -> str:
    """The step, whoever takes it."""
    return repr({key: value for key, value in step.as_json().items() if key not in ("writer", "thread")})


class _Trace(Listener):
    """The calls of each step, as the pauses that would name them."""

    def __init__(self) -> None:
        self.calls: defaultdict[int, list[Pause]] = defaultdict(list)
        self.pauses = 0
        self.waited: set[int] = set()  # steps
        self._step = 0
        self._seen: Counter[CallKind] = Counter()

    def on_stepped(self, record: Stepped) -> None:
        self._step, self._seen = record.index, Counter()

    def on_call(self, call: Call) -> None:
        self._seen[call.kind] += 1
        if self._seen[call.kind] <= MOST_CALLS_OF_A_KIND:
            self.calls[self._step].append((call.kind, self._seen[call.kind]))

    def on_held(self, record: Held) -> None:
        self.pauses += 1

    def on_waiting(self, record: Waiting) -> None:
        self.waited.add(self._step)


class SwitchSweep(Sweep):
    units = Units(
        ("schedule with one switch", "schedules with one switch"),
        ("schedule with two switches", "schedules with two switches"),
    )

    def begin(self) -> None:
        self._meetings: set[object] = set()  # by their calls

    def _plan(self, rank: Rank, schedule: _Schedule) -> None:
        is_pair = schedule.switches == 2
        stage = Stage.SEARCH if is_pair and rank > Rank.KILL else Stage.SINGLES
        self.add(stage, partial(self._try, rank, schedule), (rank,), points=not is_pair, pairs=is_pair)

    def _try(self, rank: Rank, schedule: _Schedule) -> None:
        trace = _Trace()
        self.play(schedule.scenario(), trace.see)
        if trace.pauses == schedule.switches == 2:
            self.coverage.pairs_tried += 1
        elif trace.pauses == schedule.switches:
            self.coverage.points_tried += 1
            if self.with_pairs and not schedule.kill:
                self._plan_second_switches(rank, schedule, trace)

    def find_points(self, base: Scenario) -> None:
        steps, trace = base.typed_steps(), _Trace()
        self.play(base, trace.see)
        for at, (a, b) in enumerate(itertools.pairwise(steps)):
            if not (isinstance(a, TurnStep) and isinstance(b, TurnStep)) or a.actor == b.actor:
                continue
            calls = trace.calls[at]
            is_new = self._is_new((_shape(a), tuple(calls), _shape(b), tuple(trace.calls[at + 1])))
            kills_are_new = self._is_new(tuple(calls))
            locked = False
            for previous, pause in itertools.pairwise([("stat", 0), *calls]):
                # A lock may have gone with a file that was renamed or removed.
                locked = previous[0] == "lock" or (
                    locked and previous[0] not in ("unlock", *_REMOVING_A_NAME)
                )
                schedule = _Schedule(base, at, pause)
                if not self.mine(share_number(schedule)):
                    continue
                rank = Rank.OTHER_ONE_SWITCH if locked or pause[0] in _READ_ONLY else Rank.ONE_SWITCH
                rank = Rank.AT_A_LOCK if pause[0] == "lock" else rank
                self._plan(rank if is_new else Rank.LIKE_AN_EARLIER_MEETING, schedule)
                if a.killing() and previous[0] not in _READ_ONLY:  # or it leaves what an earlier kill does
                    promising = kills_are_new and previous[0] not in ("open", "unlock")
                    self._plan(Rank.KILL if promising else Rank.OTHER_KILL, replace(schedule, kill=True))

    def _is_new(self, likeness: object) -> bool:
        is_new = likeness not in self._meetings
        self._meetings.add(likeness)
        return is_new

    def _plan_second_switches(self, first_rank: Rank, schedule: _Schedule, trace: _Trace) -> None:
        waited = schedule.at + 1 in trace.waited
        promising = first_rank <= Rank.OTHER_ONE_SWITCH and not waited and schedule.first[0] not in _READ_ONLY
        name_is_gone = False  # perhaps that of the file which A is about to lock
        # Pausing a writer before its first call is the same as not running it.
        for previous, pause in itertools.pairwise(trace.calls[schedule.at + 1]):
            name_is_gone |= previous[0] in _REMOVING_A_NAME
            if first_rank == Rank.AT_A_LOCK and name_is_gone and pause[0] == "write":
                rank = Rank.AT_A_LOCK
            else:
                rank = Rank.TWO_SWITCHES if promising and pause[0] in _CHANGING else Rank.OTHER_TWO_SWITCHES
            self._plan(rank, replace(schedule, second=pause))
        if waited:
            for pause in trace.calls[schedule.at + 2][1:]:
                self._plan(Rank.OTHER_TWO_SWITCHES, replace(schedule, again=pause))

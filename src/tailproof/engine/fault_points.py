"""Names each file call of a run as a *point*, and lists the faults that the sweep tries at each.

A call is named by its step, its kind, the role of its file and how many such calls the step has
made. Calls on other files do not change that name, so neither does another order of threads.
The *base* is the scenario into which the faults are inserted.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

from tailproof.engine.run import Run
from tailproof.engine.sweep import Play
from tailproof.spec.history import Call, CallKind, Files, Json, Killed, Placed, Record, Request, Role, Stepped
from tailproof.spec.listener import Listener
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps.common import Fault, Heal

MOST_CALLS_OF_A_KIND = 40  # in one step; beyond that a writer is looping, and the calls are all alike

_ERRNOS = {"write": "ENOSPC", "mkdir": "ENOSPC", "open": "EMFILE", "rename": "EACCES", "unlink": "EACCES"}


@dataclass(frozen=True)
class Point:
    step: int  # an index into the base's steps
    call: CallKind
    file: Role
    nth: int
    only_kills: bool = False  # its file is no log, so the call is never failed


@dataclass(frozen=True)
class PlannedFault:
    point: Point
    step: Fault


def faults_at(point: Point, *, second: bool) -> Iterator[PlannedFault]:
    """The faults to try at a point. As the `second` of a pair, only a plain failure or short write is."""
    fault = Fault(call=point.call, file=point.file, nth=point.nth)
    if point.only_kills:  # the files before it are those after the previous call
        return iter(() if second else [PlannedFault(point, replace(fault, effect="kill-after"))])
    failure = replace(fault, errno=_ERRNOS.get(point.call, "EIO"))
    steps = [failure]
    if point.call == "write":
        steps.append(replace(failure, effect="short"))
    if not second:
        steps.append(replace(failure, spreads=True))
        if point.call == "write":
            steps += [replace(fault, effect="short"), replace(failure, effect="short", keep=-1)]
        steps += [replace(fault, effect="kill-before"), replace(fault, effect="kill-after")]
    return (PlannedFault(point, step) for step in steps)


def with_faults(base: Scenario, faults: tuple[PlannedFault, ...]) -> tuple[Scenario, list[int | None]]:
    """The base with these faults added, and each step's index in the base, or None for an added step."""
    steps: list[tuple[Json, int | None]] = []
    for index, step in enumerate(base.steps):
        here = [fault.step for fault in faults if fault.point.step == index]
        steps += [*((fault.as_json(), None) for fault in here), (step, index)]
        if any(fault.spreads for fault in here):
            steps.append((Heal().as_json(), None))
    if any(fault.step.ends_process for fault in faults):  # so that a restart follows even the last step
        steps += [(step, None) for step in base.steps if step["do"] == "emit"][-1:]
    return base.with_steps([step for step, _ in steps]), [origin for _, origin in steps]


def faults_fired(run: Run, origins: list[int | None]) -> int:
    """How many of the faults that `with_faults` added have fired in the run."""
    added = [step for step, origin in zip(run.steps, origins, strict=False) if origin is None]
    return sum(any(step is fired for fired in run.gate.fired_steps) for step in added)


def _contents(files: Files) -> object:
    return frozenset((name, file.mode, file.data) for name, file in files.items())


class Trace(Listener):
    """Collects the points of a run from its history. `origins` is as `with_faults` returns it."""

    def __init__(self, run: Run, origins: list[int | None], history: list[Record]) -> None:
        self.run, self.origins = run, origins
        self.points: list[Point] = []
        self.first_fault: int | None = None  # where in `points` the recovery begins
        self._step: int | None = None
        self._seen: Counter[tuple[CallKind, Role]] = Counter()
        self._requests = 0
        self._files: Files = {}
        self._around: dict[Point, tuple[int, Files, Files]] = {}  # requests so far; files before and after
        for record in history:
            self.see(record)

    @classmethod
    def of(cls, play: Play, base: Scenario, faults: tuple[PlannedFault, ...]) -> Self:
        scenario, origins = with_faults(base, faults)
        history: list[Record] = []
        return cls(play(scenario, history.append), origins, history)

    def on_request(self, request: Request) -> None:
        self._requests += 1

    def on_stepped(self, record: Stepped) -> None:
        self._step = self.origins[record.index] if record.index < len(self.origins) else None
        self._seen = Counter()

    def on_placed(self, placed: Placed) -> None:
        self._files = placed.files

    def on_killed(self, record: Killed) -> None:
        self._note_fault()

    def on_call(self, call: Call) -> None:
        only_kills = self.run.gate.is_only_a_kill_point(call)
        roles: list[Role] = ["other"] if only_kills else sorted(self.run.gate.faultable_roles(call))
        if self._step is not None and roles:
            for role in roles:
                self._seen[call.kind, role] += 1
            nth = self._seen[call.kind, roles[0]]
            if nth <= MOST_CALLS_OF_A_KIND and (not only_kills or call.files != self._files):
                self.points.append(Point(self._step, call.kind, roles[0], nth, only_kills))
                self._around[self.points[-1]] = self._requests, self._files, call.files
        self._files = call.files
        if call.injected:
            self._note_fault()

    def _note_fault(self) -> None:
        if self.first_fault is None:
            self.first_fault = len(self.points)

    def recovery(self) -> Iterator[tuple[Point, int]]:
        """Each point after the first fault, last to first, with a hash of the writer's state there.

        The state is all that can be seen of it: the files before the call, and every call from there to
        the end of the run with the files after it.
        """
        future = 0
        for point in reversed(self.points[self.first_fault :] if self.first_fault is not None else []):
            _, before, after = self._around[point]
            future = hash((point.step, point.call, point.file, _contents(after), future))
            yield point, hash((_contents(before), future))

    def files_left_by(self, kill: PlannedFault) -> Files:
        _, before, after = self._around[kill.point]
        return before if kill.step.effect == "kill-before" else after

    def crash_state(self, kill: PlannedFault) -> object:
        """A key that is equal for two kills that leave the same files within the same request."""
        requests, _, _ = self._around[kill.point]
        made_dir = kill.point.call == "mkdir" and kill.step.effect == "kill-after"  # `files` cannot show that
        return kill.point.step, requests, made_dir, frozenset(self.files_left_by(kill).items())

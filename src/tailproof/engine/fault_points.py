"""The calls of a run as points that a fault can name, and the faults that the sweep tries at each.

A call is named by its step, its kind, the role of its file and how many such calls the step has
made. Calls on other files do not change that name, so neither does another order of threads.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from tailproof.engine.run import Run
from tailproof.spec.history import Call, CallKind, Files, Killed, Placed, Record, Request, Role, Stepped
from tailproof.spec.listener import Listener
from tailproof.spec.steps.common import Fault

MOST_CALLS_OF_A_KIND = 40  # in one step; beyond that a writer is looping, and the calls are all alike

_ERRNOS = {"write": "ENOSPC", "mkdir": "ENOSPC", "open": "EMFILE", "rename": "EACCES", "unlink": "EACCES"}


@dataclass(frozen=True)
class Point:
    step: int  # of the base
    call: CallKind
    file: Role
    nth: int


@dataclass(frozen=True)
class PlannedFault:
    point: Point
    step: Fault


def faults_at(point: Point, *, second: bool) -> Iterator[PlannedFault]:
    """The second fault of a pair is only a plain failure or short write."""
    fault = Fault(call=point.call, file=point.file, nth=point.nth)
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


class Trace(Listener):
    """The points of a run. `origins` has, for each of its steps, the index in the base, if it has one."""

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
        if self._step is not None and (roles := sorted(self.run.gate.faultable_roles(call))):
            for role in roles:
                self._seen[call.kind, role] += 1
            if (nth := self._seen[call.kind, roles[0]]) <= MOST_CALLS_OF_A_KIND:
                self.points.append(Point(self._step, call.kind, roles[0], nth))
                self._around[self.points[-1]] = self._requests, self._files, call.files
        self._files = call.files
        if call.injected:
            self._note_fault()

    def _note_fault(self) -> None:
        if self.first_fault is None:
            self.first_fault = len(self.points)

    def crash_state(self, kill: PlannedFault) -> object:
        """Equal for two kills that leave the same files within the same request."""
        requests, before, after = self._around[kill.point]
        files = before if kill.step.effect == "kill-before" else after
        made_dir = kill.point.call == "mkdir" and kill.step.effect == "kill-after"  # `files` cannot show that
        return kill.point.step, requests, made_dir, frozenset(files.items())

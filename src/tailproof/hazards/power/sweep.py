"""The sweep of `power`: a new instance on each state that a loss of power can leave in a base.

A base is some steps, a `lose-power` step, and the steps of the recovery. Playing it once gives its
history, and from that come the states after each call and each step that goes before the loss. Most
of them can arise at several points. Each is visited once, from the point at which the most records are
*owed*, which means that the rules require them to survive.

States that lack an owed record go first, since they are sure to break a rule. The others take turns
by their shape, so that a short budget still sees each kind of leftover and each kind of damage.

Each base is also played with one of its syncs failed. Of the states that follow, only those that lack an
owed record are visited.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from tailproof.engine.run import Run
from tailproof.engine.schedule import Stage
from tailproof.engine.sweep import Sweep, Units, share_number
from tailproof.hazards.power.rules.observer import PowerObserver
from tailproof.hazards.power.rules.storage import Storage, Stored
from tailproof.spec.history import Call, PowerLost, Record, Stepped
from tailproof.spec.rules.judge import Judge
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps.common import Fault
from tailproof.spec.steps.power import LosePower

MOST_CHANGES_IN_A_STEP = 60  # beyond that a writer works in tiny pieces, which are all alike
MOST_UNDONE = 24


@dataclass(frozen=True)
class Visit:
    step: int  # of the base; the power fails in it if the loss has `after`, and else before it
    loss: LosePower
    missing: int  # owed records that the state lacks
    owed: int
    shape: frozenset[tuple[str, str]]


def shape_of(lost: PowerLost) -> frozenset[tuple[str, str]]:
    """The kinds of name that a state has, each with the kind of byte in which a damaged file ends."""

    def ending(last: bytes) -> str:
        return repr(last) if last in b"\0\n}" else "text" if last.isascii() else "binary"

    return frozenset(
        (re.sub(r"\d+", "0", name), ending(file.data[-1:]) if name in lost.damage else "")
        for name, file in lost.files.items()
    )


def losses(storage: Storage) -> Iterator[LosePower]:
    """For each number of undone directory changes, every damage: to all unsynced files, and to each."""
    for undo in range(min(len(storage.layouts), MOST_UNDONE + 1)):
        dirty = storage.dirty(undo)
        for only, hit in [(None, dirty), *((number, [each]) for number, each in enumerate(dirty, 1))]:
            loss = LosePower(undo=undo, only=only)
            yield from (loss, replace(loss, unsynced="nuls"), replace(loss, unsynced="whole"))
            for keep in _cuts(hit[0]) if len(hit) == 1 else [0]:
                yield replace(loss, unsynced="cut", keep=keep)


def _cuts(stored: Stored) -> list[int]:
    """How many unsynced bytes to keep, for a cut at each kind of place, such as inside a character."""
    data = stored.live.data[stored.unsynced_from :]
    last_line = data.rfind(b"\n", 0, -1) + 1
    places = [0, last_line, last_line + 1, (last_line + len(data)) // 2, len(data) - 2, len(data) - 1]
    inside_a_character = (at for at in range(last_line, len(data)) if 0x80 <= data[at] < 0xC0)
    places += [next(inside_a_character, 0), data.find(b"}", last_line) + 1]
    return sorted({at for at in places if 0 <= at < len(data)})


def visits(observer: PowerObserver[Any], history: list[Record]) -> list[Visit]:
    """A visit for each distinct state before the history's `lose-power` step. `observer` must be new."""
    found: dict[object, Visit] = {}
    storage = observer.promises.storage

    def look(step: int, after: int) -> None:
        owed = observer.promises.owed()
        for loss in losses(storage):
            lost = storage.outcome(loss)
            missing = owed - observer.format.held(lost.files)
            visit = Visit(step, replace(loss, after=after), len(missing), len(owed), shape_of(lost))
            state = frozenset((name, file.data) for name, file in lost.files.items())
            best = found.setdefault(state, visit)
            if (visit.missing, visit.owed) > (best.missing, best.owed):
                found[state] = visit

    step = changes_before_step = 0
    for record in history:
        if isinstance(record, Stepped):
            step, changes_before_step = record.index, storage.changes
            look(step, 0)
            if isinstance(record.step, LosePower):
                break
        changes = storage.changes
        observer.see(record)
        if changes < storage.changes <= changes_before_step + MOST_CHANGES_IN_A_STEP:
            look(step, storage.changes - changes_before_step)
    return list(found.values())


def with_a_failed_sync(base: Scenario, run: Run, history: list[Record]) -> Iterator[Scenario]:
    """The base with a failed sync added, for each step before the loss and each kind of name it syncs."""
    step, names = 0, list[str]()
    for record in history:
        if isinstance(record, Stepped):
            if isinstance(record.step, LosePower):
                return
            step, names = record.index, []
        elif isinstance(record, Call) and record.kind == "fsync" and run.gate.faultable_roles(record):
            names.append(re.sub(r"\d+", "0", record.name or ""))
            if names.count(names[-1]) == 1:
                fault = Fault(call="fsync", nth=len(names)).as_json()
                yield base.with_steps([*base.steps[:step], fault, *base.steps[step:]])


def scenario_of(base: Scenario, visit: Visit) -> Scenario:
    recovery = [step["do"] for step in base.steps].index(LosePower.do) + 1
    struck = base.steps[visit.step : visit.step + 1] if visit.loss.after else []
    return base.with_steps([*base.steps[: visit.step], visit.loss.as_json(), *struck, *base.steps[recovery:]])


class PowerSweep(Sweep):
    """A point is one crash state. There are no pairs: a second loss of power is left to random search."""

    units = Units(("crash state", "crash states"))

    def begin(self) -> None:
        self._shapes: Counter[object] = Counter()
        self._found_a_loss = False

    def find_points(self, base: Scenario) -> None:
        history: list[Record] = []
        run = self.play(base, history.append)
        if run.refused:
            return
        for visit in self._visits(run, history):
            if self.mine(share_number(base, visit.step, visit.loss)):
                self._plan(base, visit)
        for scenario in with_a_failed_sync(base, run, history):
            if self.mine(share_number(scenario)):
                self.add(Stage.SINGLES, partial(self._fail_a_sync, scenario), (False, 0, 0), points=1)

    def _visits(self, run: Run, history: list[Record]) -> list[Visit]:
        observer = Judge(run.rules, self.setting, [type(run.judge.hazards["power"])]).hazards["power"]
        assert isinstance(observer, PowerObserver)
        return sorted(visits(observer, history), key=lambda visit: -visit.owed)

    def _fail_a_sync(self, scenario: Scenario) -> None:
        history: list[Record] = []
        run = self.play(scenario, history.append)
        self.coverage.points_tried += bool(run.gate.fired_steps)
        if loss := next((visit for visit in self._visits(run, history) if visit.missing), None):
            self._plan(scenario, loss)

    def _plan(self, base: Scenario, visit: Visit) -> None:
        # One state that is known to lose records is played whatever the budget, as the bases are.
        stage = Stage.BASES if visit.missing and not self._found_a_loss else Stage.SINGLES
        self._found_a_loss |= bool(visit.missing)
        self._shapes[visit.shape] += 1
        damaged = sum(bool(ending) for _, ending in visit.shape)
        rank = not visit.missing, self._shapes[visit.shape], damaged
        self.add(stage, partial(self._visit, scenario_of(base, visit)), rank, points=1)

    def _visit(self, scenario: Scenario) -> None:
        self.coverage.points_tried += self.play(scenario, None).players["power"].strikes > 0

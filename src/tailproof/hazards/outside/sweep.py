"""The sweep of the hazard `outside`. `interventions.py` lists what the outsider does; this says when.

A base is a scenario that emits one record a step, so it has every size of the active file and every number of
backups. The points are:

- each simple intervention after each step of the base, and then every pair of those;
- each badly timed one, and each simple one night after night, early in the base;
- a change just before each file call of the base, and of the logger's answer to an earlier change;
- the rest of a paused change just before each file call of the record that follows.

More records follow, to show the effect. A point at which the outsider finds nothing to do is not counted.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from tailproof.engine.fault_points import MOST_CALLS_OF_A_KIND
from tailproof.engine.schedule import Stage
from tailproof.engine.sweep import Sweep, Units, share_number
from tailproof.hazards.outside import interventions
from tailproof.hazards.outside.interventions import Intervention
from tailproof.hazards.outside.player import OutsidePlayer
from tailproof.spec.history import Call, CallKind, Record, Stepped
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps.common import Flush
from tailproof.spec.steps.outside import FinishChange, Logrotate, OutsiderTurn, Reopen
from tailproof.spec.steps.rotating import Emit
from tailproof.spec.steps.step import Step

EARLY = 2  # steps of a base, after which the logger has a file with a record
NIGHTS = 12  # enough for a leak at every other change to show, and for a count to reach two digits
SMALL_RECORDS = Emit(bytes=30, count=4, paced=True)  # more than the grace period excuses


class Point(NamedTuple):
    after: int  # how many steps of the base precede it
    intervention: Intervention


def _with_points(base: Scenario, points: Sequence[Point]) -> list[Step]:
    steps: list[Step] = []
    for played, step in enumerate(base.typed_steps()[: points[-1].after], 1):
        steps += [step, *(each for point in points if point.after == played for each in point.intervention)]
    return steps


def _scenario(base: Scenario, steps: Sequence[Step]) -> Scenario:
    return base.with_steps([step.as_json() for step in steps])


class OutsideSweep(Sweep):
    units = Units(
        ("outside change", "outside changes"), ("pair of outside changes", "pairs of outside changes")
    )

    def find_points(self, base: Scenario) -> None:
        early = base.typed_steps()[:EARLY]
        for intervention in interventions.badly_timed(self.setting):
            self._add_single(base, [*early, *intervention])
        for intervention in interventions.simple(self.setting):
            self._add_single(base, [*early, *(*intervention, SMALL_RECORDS) * NIGHTS])
        for point in self._points_from(base, 1):
            self._add_single(base, _with_points(base, [point]), point)
        if self.setting.sees_calls:
            self._add_midway_points(base)

    def _points_from(self, base: Scenario, first: int) -> Iterator[Point]:
        for after in range(first, len(base.steps) + 1):
            yield from (Point(after, each) for each in interventions.simple(self.setting))

    # Points between two file calls.

    def _add_midway_points(self, base: Scenario) -> None:
        steps, changes = base.typed_steps(), interventions.midway(self.setting)
        early, record = steps[:EARLY], steps[EARLY - 1]
        self._add_before_calls(base, [], steps, changes)
        for run, *_ in changes:
            if isinstance(run, Logrotate) and run.stanza.get("script"):
                answer = [Reopen(), record]
                self._add_before_calls(base, [*early, replace(run, late=True)], answer, changes[:2])
        for change in interventions.paused(self.setting):
            finish = (FinishChange(), *interventions.signal_after(change))
            self._add_before_calls(base, [*early, change], [record], [finish])

    def _add_before_calls(
        self, base: Scenario, opening: list[Step], steps: list[Step], changes: list[Intervention]
    ) -> None:
        """Play `opening` and `steps`, and add each change before each call that one of the latter makes."""
        calls = self._calls_by_step(_scenario(base, opening + steps))[len(opening) :]
        swept = set()
        for index, (step, kinds) in enumerate(zip(steps, calls, strict=False)):
            # Most records are written by the same calls as the one before, and need no points of their own.
            if (signature := (step.do, steps[index - 1].do if index else None, *kinds)) in swept:
                continue
            swept.add(signature)
            for kind, nth in _numbered(kinds):
                for first, *rest in changes:
                    assert isinstance(first, OutsiderTurn)
                    turn = replace(first, before=kind, nth=nth)
                    self._add_single(base, [*opening, *steps[:index], turn, step, *rest])

    def _calls_by_step(self, scenario: Scenario) -> list[list[CallKind]]:
        calls: list[list[CallKind]] = []

        def note(record: Record) -> None:
            if isinstance(record, Stepped):
                calls.append([])
            elif isinstance(record, Call):
                calls[-1].append(record.kind)

        self.play(scenario, note)
        return calls

    # Playing.

    def _add_single(self, base: Scenario, steps: list[Step], begins_pairs: Point | None = None) -> None:
        if self.mine(share_number(base, steps)):
            self.add(Stage.SINGLES, partial(self._try_single, base, steps, begins_pairs), points=1)

    def _try_single(self, base: Scenario, steps: list[Step], first: Point | None) -> None:
        tried = self._try(base, steps)
        self.coverage.points -= tried is None
        self.coverage.points_tried += bool(tried)
        if tried and first and self.with_pairs:
            for second in self._points_from(base, first.after):
                self.add(Stage.SEARCH, partial(self._try_pair, base, first, second), pairs=1)

    def _try_pair(self, base: Scenario, *points: Point) -> None:
        tried = self._try(base, _with_points(base, points))
        self.coverage.pairs -= tried is None
        self.coverage.pairs_tried += bool(tried)

    def _try(self, base: Scenario, steps: list[Step]) -> bool | None:
        """Whether every turn of the outsider was taken. None if one of them had nothing to do."""
        # Small records first, so that a hole is seen before it is rotated out. Then every file is replaced.
        ending: list[Step] = [SMALL_RECORDS, Flush()]
        if self.setting.declares["cap"] != "none":
            size, count = base.config["maxBytes"] * 2 // 5, 2 * base.config["keep"] + 2
            ending.append(Emit(bytes=size, count=count, paced=True))
        run = self.play(_scenario(base, steps + ending), None)
        player = run.players.get("outside")
        if isinstance(player, OutsidePlayer) and not player.turns_missed and not run.refused:
            return True
        return False if run.cut_off or run.refused else None


def _numbered(kinds: list[CallKind]) -> Iterator[tuple[CallKind, int]]:
    seen: Counter[CallKind] = Counter()
    for kind in kinds:
        seen[kind] += 1
        if seen[kind] <= MOST_CALLS_OF_A_KIND:
            yield kind, seen[kind]

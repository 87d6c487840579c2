"""The sweep of the hazard `outside`: each intervention after each step of a base, and then every pair.

A base has one record a step, so that an intervention meets every filling of the active file and every
number of backups. Behind the last intervention come the steps that show what it did. Where there is no
file for an intervention to change, that place is no point.
"""

import zlib
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from tailproof.engine.sweep import Player, Stage, Sweep, Units
from tailproof.engine.target import Target
from tailproof.profiles.hazards.outside.run import OutsideRun
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps.common import Flush
from tailproof.spec.steps.outside import INTERVENTIONS
from tailproof.spec.steps.rotating import Emit
from tailproof.spec.steps.step import Step


class Point(NamedTuple):
    after: int  # so many steps of the base
    intervention: tuple[Step, ...]


def _with_interventions(base: Scenario, points: tuple[Point, ...]) -> Scenario:
    steps: list[Step] = []
    for played, step in enumerate(base.typed_steps()[: points[-1].after], 1):
        steps += [step, *(each for point in points if point.after == played for each in point.intervention)]
    # Small records first, so that a hole is seen before it is rotated out. Then every file is replaced.
    steps += [Emit(bytes=30, count=4, paced=True), Flush()]
    steps += [Emit(bytes=base.config["maxBytes"] * 2 // 5, count=2 * base.config["keep"] + 2, paced=True)]
    return base.with_steps([step.as_json() for step in steps])


class OutsideSweep(Sweep):
    units = Units(
        ("outside change", "outside changes"), ("pair of outside changes", "pairs of outside changes")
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
        super().__init__(target, [], play, mine, pairs=pairs)
        self._waiting: deque[tuple[Scenario, tuple[Point, ...]]] = deque()
        for base in bases:
            self._plan(base, ())

    @property
    def next_stage(self) -> Stage | None:
        return (Stage.SINGLE, Stage.PAIR)[len(self._waiting[0][1]) - 1] if self._waiting else None

    @property
    def has_single_faults(self) -> bool:
        return self.next_stage == Stage.SINGLE

    def _plan(self, base: Scenario, earlier: tuple[Point, ...]) -> None:
        """Queue each intervention at each place from that of the earlier one on."""
        for after in range(earlier[-1].after if earlier else 1, len(base.steps) + 1):
            for intervention in INTERVENTIONS:
                point = Point(after, intervention)
                if earlier or self._mine(zlib.crc32(repr((base, point)).encode())):
                    self._waiting.append((base, (*earlier, point)))
                    self._count_known((*earlier, point), 1)
        self.coverage.waiting = len(self._waiting)

    def _count_known(self, points: tuple[Point, ...], more: int) -> None:
        if len(points) == 1:
            self.coverage.points += more
        else:
            self.coverage.pairs += more

    def advance(self) -> bool:
        if not self._waiting:
            return False
        base, points = self._waiting.popleft()
        self.coverage.waiting = len(self._waiting)
        run = self._play(_with_interventions(base, points), lambda record: None)
        assert isinstance(run, OutsideRun)
        if run.changes_made < len(points):
            if not run.cut_off and not run.refused:
                self._count_known(points, -1)
        elif len(points) == 2:
            self.coverage.pairs_tried += 1
        else:
            self.coverage.points_tried += 1
            if self._pairs and not run.cut_off:
                self._plan(base, points)
        return True

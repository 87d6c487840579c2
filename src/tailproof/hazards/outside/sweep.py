"""The sweep of the hazard `outside`: each intervention after each step of a base, and then every pair.

An intervention is a change from outside, such as moving the log away. A base is a scenario that emits one
record a step, so an intervention meets every size of the active file and every number of backups. More
records follow, to show the effect. An intervention that finds no file to change is not counted as a point.
"""

from functools import partial
from typing import NamedTuple

from tailproof.engine.schedule import Stage
from tailproof.engine.sweep import Sweep, Units, share_number
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps.common import Flush
from tailproof.spec.steps.outside import INTERVENTIONS
from tailproof.spec.steps.rotating import Emit
from tailproof.spec.steps.step import Step


class Point(NamedTuple):
    after: int  # how many steps of the base precede it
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

    def find_points(self, base: Scenario) -> None:
        self._plan(base, ())

    def _plan(self, base: Scenario, earlier: tuple[Point, ...]) -> None:
        """Add each intervention at each place from that of the earlier one on."""
        for after in range(earlier[-1].after if earlier else 1, len(base.steps) + 1):
            for intervention in INTERVENTIONS:
                point = Point(after, intervention)
                work = partial(self._try, base, (*earlier, point))
                if earlier:
                    self.add(Stage.SEARCH, work, pairs=1)
                elif self.mine(share_number(base, point)):
                    self.add(Stage.SINGLES, work, points=1)

    def _try(self, base: Scenario, points: tuple[Point, ...]) -> None:
        run = self.play(_with_interventions(base, points), None)
        all_made = run.players["outside"].strikes == len(points)
        had_no_file = not (all_made or run.cut_off or run.refused)
        if len(points) == 2:
            self.coverage.pairs -= had_no_file
            self.coverage.pairs_tried += all_made
            return
        self.coverage.points -= had_no_file
        self.coverage.points_tried += all_made
        if all_made and self.with_pairs and not run.cut_off:
            self._plan(base, points)

"""The sweep of the hazard `memory`: each kind of disk outage, after each step of a short scenario."""

import itertools
from functools import partial

from tailproof.engine.schedule import Stage
from tailproof.engine.sweep import Sweep, Units
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps.memory import DISK_STATES, Flood


class FloodSweep(Sweep):
    """A flood ends its scenario, so there are no pairs."""

    units = Units(("flood", "floods"))

    def begin(self) -> None:
        self._numbers = itertools.count()

    def find_points(self, base: Scenario) -> None:
        for after in range(len(base.steps), 0, -1):
            for disk in DISK_STATES[::-1] if self.setting.sees_calls else DISK_STATES[:1]:
                scenario = base.with_steps([*base.steps[:after], Flood(disk=disk).as_json()])
                if self.mine(next(self._numbers)):
                    self.add(Stage.SINGLES, partial(self._flood, scenario), points=1)

    def _flood(self, scenario: Scenario) -> None:
        self.coverage.points_tried += self.play(scenario, None).players["memory"].strikes

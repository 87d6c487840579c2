"""The sweep of the hazard `memory`: each outage begins after each step of a base."""

from collections import deque
from collections.abc import Callable

from tailproof.engine.sweep import Player, Stage, Sweep, Units
from tailproof.engine.target import Target
from tailproof.profiles.hazards.memory.flood import FloodRun
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps.memory import DISK_STATES, Flood


class FloodSweep(Sweep):
    """A flood ends its scenario, so there are no pairs."""

    units = Units(("flood", "floods"))

    def __init__(
        self,
        target: Target,
        bases: list[Scenario],
        play: Player,
        mine: Callable[[int], bool] = lambda number: True,
        *,
        pairs: bool = True,
    ) -> None:
        super().__init__(target, [], play)
        scenarios = [
            base.with_steps([*base.steps[:after], Flood(disk=disk).as_json()])
            for base in bases
            for after in range(len(base.steps), 0, -1)
            for disk in (DISK_STATES[::-1] if target.setting.sees_calls else DISK_STATES[:1])
        ]
        self._waiting = deque(each for number, each in enumerate(scenarios) if mine(number))
        self.coverage.points = self.coverage.waiting = len(self._waiting)

    @property
    def next_stage(self) -> Stage | None:
        return Stage.SINGLE if self._waiting else None

    @property
    def has_single_faults(self) -> bool:
        return bool(self._waiting)

    def advance(self) -> bool:
        if not self._waiting:
            return False
        run = self._play(self._waiting.popleft(), lambda record: None)
        assert isinstance(run, FloodRun)
        self.coverage.waiting -= 1
        self.coverage.points_tried += run.observer.disk_is_down
        return True

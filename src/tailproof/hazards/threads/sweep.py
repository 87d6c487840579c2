"""The sweep of `threads`: the schedules of `peers` between threads, and then free-running bursts."""

from functools import partial

from tailproof.engine.schedule import Stage
from tailproof.engine.sweep import Units, share_number
from tailproof.hazards.peers.sweep import Rank, SwitchSweep
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps.threads import Burst

TIMES = 4  # that each base with a burst is played

# A failure under a chosen schedule replays exactly, so the likely schedules get the first chance to show it.
AFTER_TWO_SWITCHES = Rank.TWO_SWITCHES, 1


class ThreadSweep(SwitchSweep):
    units = Units(
        ("one-switch schedule or burst of threads", "one-switch schedules and bursts of threads"),
        ("two-switch schedule of threads", "two-switch schedules of threads"),
    )

    def find_points(self, base: Scenario) -> None:
        steps = base.typed_steps()
        if "reopen" not in self.setting.features and any("reopen" in step.describe() for step in steps):
            return
        if not any(isinstance(step, Burst) for step in steps):
            super().find_points(base)
            return
        for time in range(TIMES):
            if self.mine(share_number(base, time)):
                self.add(Stage.SINGLES, partial(self._burst, base), (*AFTER_TWO_SWITCHES, time), points=1)

    def _burst(self, base: Scenario) -> None:
        self.coverage.points_tried += bool(self.play(base, None).judge.struck)

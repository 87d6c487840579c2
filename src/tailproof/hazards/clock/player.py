"""The steps of the hazard `clock`."""

from tailproof.engine.player import Player
from tailproof.engine.run import Run
from tailproof.hazards.clock.rules import ClockObserver
from tailproof.spec.steps.clock import SetClock
from tailproof.spec.steps.step import Step


class ClockPlayer(Player[Run, ClockObserver]):
    def perform(self, step: Step) -> bool:
        self.strikes += step.hazard == "clock"
        if isinstance(step, SetClock):
            run = self.run
            run.drain()
            run.settle()
            run.simulation.set_clock(run.simulation.now() + step.by_ms / 1000)
        return isinstance(step, SetClock)  # the run plays `begin-near` as the `begin` that it is

"""Long runs: hundreds of rotations with no fault, for counters that wrap and names that sort wrongly.

Each starts from a short scenario, its base, whose last step emits a few records. That step is played once to
learn the writer's pace, and then again with its `count` raised as far as the pace allows. Two more instances
follow, a short one first, in case the writer's state has grown too large or its numbers have run too far.
"""

import itertools
import math
import time
from functools import partial

from tailproof.engine.schedule import Stage
from tailproof.engine.sweep import Sweep, Units
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps.common import MOST_WAITED_SECONDS, Restart

LENGTHS = (1050, 320, 110)  # rotations: each is a little past a round number
LEAST_OF_FIRST_BASE = 320  # rotations, however slow the writer is, unless a budget forbids it
USUAL_SECONDS = 30.0  # the limit for a run; ample, so that a busy machine seldom shortens one
SHARE_OF_BUDGET = 1 / 3  # the most that one run may take of what is left
LARGER_SAMPLE = 20  # times as many records, for a writer that looks at its file's size only now and then
MOST_RECORDS = 10_000  # in one step
MOST_BYTES = 480 * 1024 * 1024  # likewise, so that under the largest cap a scenario stays within its limit
MOST_MILLISECONDS = MOST_WAITED_SECONDS * 1000 // 2  # likewise


class LongRunSweep(Sweep):
    units = Units(("long run", "long runs"))
    folder = "long-runs"

    def begin(self) -> None:
        self._numbers = itertools.count()

    def find_points(self, base: Scenario) -> None:
        number = next(self._numbers)
        # Without a cap, only time brings more rotations.
        if self.mine(number) and (self.setting.declares.get("cap") != "none" or "gapMs" in base.steps[-1]):
            least = 0 if number else LEAST_OF_FIRST_BASE
            self.add(Stage.LIVES, partial(self._try, base.with_steps(base.steps[-1:]), least), points=1)

    def _try(self, short: Scenario, least: int) -> None:
        (step,) = short.steps
        most = min(MOST_RECORDS, MOST_MILLISECONDS // step.get("gapMs", 1))
        for sample in step["count"], min(step["count"] * LARGER_SAMPLE, most):
            began = time.monotonic()
            run = self.play(short.with_steps([step | {"count": sample}]), None)
            rotations = sample if run.rotations() is None else run.rotations()
            if run.refused or run.cut_off or (rotations or 0) > 1:
                break
        if run.refused or run.cut_off or not rotations or rotations < 2:
            self.coverage.points -= not run.cut_off  # this writer has no such run
            return
        pace = (time.monotonic() - began) / rotations
        seconds = min(USUAL_SECONDS, self.seconds_left() * SHARE_OF_BUDGET)
        length = next((each for each in LENGTHS if each * pace <= seconds), 0)
        if length < least and least * pace <= self.seconds_left():
            length = least
        if length < (least or LENGTHS[-1]):
            # It is not played. The check has been cut short if it would have been without a budget.
            self.coverage.required_waiting += bool(least) or LENGTHS[-1] * pace <= USUAL_SECONDS
            return
        count = min(math.ceil(length * sample / rotations), most, MOST_BYTES // step["bytes"])
        restart = Restart().as_json()
        steps = [step | {"count": count}, restart, step | {"count": 1}, restart, step]
        run = self.play(short.with_steps(steps), None)
        self.coverage.points_tried += not run.cut_off

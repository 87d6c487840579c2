"""Gives each kind of crash state a real kill, after which the writer has to fill many more files.

A crash state is the files that a kill leaves. For speed, the sweep of faults may only *act out* a kill, and
keep the process with its pid and memory. That hides a stale pid file or lock. A real kill is slow, so this
sweep makes one for each *kind* of state: the same names apart from digits, and the same files empty or torn.
"""

import re
from functools import partial

from tailproof.engine.fault_points import PlannedFault, Trace, faults_at, faults_fired, with_faults
from tailproof.engine.run import Run
from tailproof.engine.schedule import Stage
from tailproof.engine.sweep import Sweep, Units, share_number
from tailproof.spec.history import Files
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps.common import Flush, Restart

RECORDS_AFTER = 20  # of nearly half the cap: enough to replace every file, and for files to pile up
MOST_BYTES_AFTER = 6 * 1024 * 1024  # so that under the largest cap a scenario stays within its limit


def kind_of_state(files: Files) -> list[tuple[str, bool, bool]]:
    return sorted(
        (re.sub(r"\d+", "0", name), not file.size, file.data.endswith(b"\n")) for name, file in files.items()
    )


class RealKillSweep(Sweep):
    """The `play` function that it is given must really kill the process."""

    units = Units(("kind of crash state", "kinds of crash state"))

    def begin(self) -> None:
        self._kinds: set[int] = set()

    def find_points(self, base: Scenario) -> None:
        if not self.setting.sees_calls or self.setting.in_process:  # in-process kills are never acted out
            return
        trace = Trace.of(self.play, base, ())
        kills = [each for point in trace.points for each in faults_at(point, second=False)]
        for kill in (each for each in kills if each.step.ends_process):
            kind = share_number(kind_of_state(trace.files_left_by(kill)))
            if kind not in self._kinds and self.mine(kind):
                self.add(Stage.LIVES, partial(self._try, _with_a_long_life(base, trace.run), kill), points=1)
            self._kinds.add(kind)

    def _try(self, base: Scenario, kill: PlannedFault) -> None:
        scenario, origins = with_faults(base, (kill,))
        self.coverage.points_tried += faults_fired(self.play(scenario, None), origins)


def _with_a_long_life(base: Scenario, run: Run) -> Scenario:
    size = (run.defaults | base.config)[run.cap_key] * 45 // 100
    count = min(RECORDS_AFTER, MOST_BYTES_AFTER // size)
    life = run.sized_emit(size, count, "ascii"), Flush(), Restart(), run.sized_emit(size, 3, "ascii")
    return base.with_steps([*base.steps, *(step.as_json() for step in life)])

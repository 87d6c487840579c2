"""The sweep of faults: every file call of a base is faulted in turn, and then every pair of calls.

Playing a base shows its calls, and each gets a job for every fault that fits it. Playing such a job shows
the calls of the recovery, and each of those gets a job with both faults.

A kill leaves only files. So the kills that leave the same files share one job, which counts for them all.
"""

from dataclasses import replace
from enum import IntEnum, auto
from functools import partial

from tailproof.engine.fault_points import PlannedFault, Point, Trace, faults_at, faults_fired, with_faults
from tailproof.engine.schedule import Stage
from tailproof.engine.sweep import Sweep, Units, share_number
from tailproof.spec.scenario import Scenario

_READ_ONLY_CALLS = ("stat", "read", "fsync")


class PairRank(IntEnum):
    """The pairs that are most likely to show a bug go first."""

    IN_NEW_CODE = auto()  # the second call is one that only the first fault brought about
    IN_SAME_STEP = auto()
    WITH_A_KILL = auto()
    OTHER = auto()


class FaultSweep(Sweep):
    units = Units(("fault point", "fault points"), ("pair of faults", "pairs of faults"))

    def find_points(self, base: Scenario) -> None:
        if not self.setting.sees_calls:
            return
        trace = Trace.of(self.play, base, ())
        alike: dict[object, list[PlannedFault]] = {}
        for fault in (fault for point in trace.points for fault in faults_at(point, second=False)):
            alike.setdefault(trace.crash_state(fault) if fault.step.ends_process else fault, []).append(fault)
        for faults in alike.values():
            first = faults[0]
            # Like calls of one step begin about as many pairs, so they are dealt to the processes in turn.
            if self.mine(share_number(base, first.point.step, replace(first.step, nth=1)) + first.point.nth):
                work = partial(self._try_single, base, faults, set(trace.points))
                self.add(Stage.SINGLES, work, (first.step.ends_process,), points=len(faults))

    def _try_single(self, base: Scenario, alike: list[PlannedFault], plain_calls: set[Point]) -> None:
        first = alike[0]
        trace = Trace.of(self.play, base, (first,))
        if not faults_fired(trace.run, trace.origins):
            return
        self.coverage.points_tried += len(alike)
        weight = sum(map(_begins_pairs, alike))
        if not (self.with_pairs and weight) or trace.first_fault is None or trace.run.cut_off:
            return
        for point in trace.points[trace.first_fault :]:
            rank = _rank_of_pair(first, point, plain_calls)
            for second in faults_at(point, second=True):
                work = partial(self._try_pair, base, (first, second), weight)
                self.add(Stage.SEARCH, work, (rank,), pairs=weight)

    def _try_pair(self, base: Scenario, faults: tuple[PlannedFault, ...], weight: int) -> None:
        scenario, origins = with_faults(base, faults)
        self.coverage.pairs_tried += weight * (faults_fired(self.play(scenario, None), origins) == 2)


def _begins_pairs(fault: PlannedFault) -> bool:
    """Any other kill leaves the same files as one just after the latest change does."""
    if fault.step.ends_process:
        return fault.step.effect == "kill-after" and fault.point.call not in _READ_ONLY_CALLS
    return not fault.step.spreads


def _rank_of_pair(first: PlannedFault, second: Point, plain_calls: set[Point]) -> PairRank:
    if first.step.ends_process:
        return PairRank.WITH_A_KILL
    if second not in plain_calls:
        return PairRank.IN_NEW_CODE
    return PairRank.IN_SAME_STEP if second.step == first.point.step else PairRank.OTHER

"""The sweep of faults: every file call of a base is faulted in turn, and then every pair of calls.

A base is a short scenario. Playing it shows its calls, and each gets a job for every fault that fits it.
Playing such a job shows the calls of the recovery, and each of those gets a job with both faults.

A kill leaves only files. So the kills that leave the same files share one job, which counts for them all.
Likewise, many first faults leave the writer in a state that another has led to already, and the pairs that
go on from there share a job. A writer may remember more than it shows, so each kind of first fault still
meets each kind of second one.
"""

from dataclasses import dataclass, replace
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


@dataclass
class _PairJob:
    base: Scenario
    faults: tuple[PlannedFault, PlannedFault]
    pairs: int  # how many pairs of faults this one job stands for


class FaultSweep(Sweep):
    units = Units(("fault point", "fault points"), ("pair of faults", "pairs of faults"))

    def begin(self) -> None:
        self._job_for_state: dict[object, _PairJob] = {}
        self._kinds_met: set[object] = set()

    def find_points(self, base: Scenario) -> None:
        if not self.setting.sees_calls:
            return
        trace = Trace.of(self.play, base, ())
        alike: dict[object, list[PlannedFault]] = {}
        for fault in (fault for point in trace.points for fault in faults_at(point, second=False)):
            alike.setdefault(trace.crash_state(fault) if fault.step.ends_process else fault, []).append(fault)
        for faults in alike.values():
            first = faults[0]
            # Similar calls of a step lead to similar numbers of pairs, so the processes get them in turn.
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
        if self.with_pairs and weight and not trace.run.cut_off:
            for point, state in reversed(list(trace.recovery())):
                for second in faults_at(point, second=True):
                    job = _PairJob(base, (first, second), weight)
                    self._add_pair(job, state, _rank_of_pair(first, point, plain_calls))

    def _add_pair(self, job: _PairJob, state: int, rank: PairRank) -> None:
        first, second = job.faults
        same_state = id(job.base), state, first.step.ends_process, second.step.effect
        kinds = id(job.base), replace(first.step, nth=1), replace(second.step, nth=1), rank
        earlier = self._job_for_state.setdefault(same_state, job)
        if earlier is not job and kinds in self._kinds_met:
            earlier.pairs += job.pairs  # it has not been played yet, as pairs follow all single faults
            self.coverage.pairs += job.pairs
        else:
            self._kinds_met.add(kinds)
            self.add(Stage.SEARCH, partial(self._try_pair, job), (rank,), pairs=job.pairs)

    def _try_pair(self, job: _PairJob) -> None:
        scenario, origins = with_faults(job.base, job.faults)
        self.coverage.pairs_tried += job.pairs * (faults_fired(self.play(scenario, None), origins) == 2)


def _begins_pairs(fault: PlannedFault) -> bool:
    """Whether to try second faults after this one. Of kills, one after each change covers all states."""
    if fault.step.ends_process:
        return fault.step.effect == "kill-after" and fault.point.call not in _READ_ONLY_CALLS
    return not fault.step.spreads


def _rank_of_pair(first: PlannedFault, second: Point, plain_calls: set[Point]) -> PairRank:
    if first.step.ends_process:
        return PairRank.WITH_A_KILL
    if second not in plain_calls:
        return PairRank.IN_NEW_CODE
    return PairRank.IN_SAME_STEP if second.step == first.point.step else PairRank.OTHER

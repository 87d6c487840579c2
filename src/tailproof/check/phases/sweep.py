"""One process's share of the fault sweep. `engine/sweep.py` says how the sweep works."""

from tailproof.check.result import Phase
from tailproof.check.search import Search
from tailproof.engine.run import Run
from tailproof.engine.sweep import Stage
from tailproof.faults.gate import Recorder
from tailproof.spec.scenario import Scenario


class SweepPhase:
    def __init__(self, search: Search) -> None:
        self._search = search
        bases = list(search.profile.fixtures_for(search.target, "sweep").values())
        self._sweep = search.profile.sweep(search.target, bases, self._play, self._is_mine)
        self._stage: Stage | None = None  # of the scenario that is being played
        self._phase: Phase = "sweep"
        search.tally.sweeps[search.profile.hazard] = self._sweep.coverage

    def find_points(self) -> None:
        """Whatever the budget, so that the report can say how many points there are."""
        while self._sweep.next_stage == Stage.BASE and not self._search.may_skip:
            self._advance()

    def try_single_faults(self, seconds: float) -> bool:
        """Returns whether any are left."""
        end = self._search.spent + seconds
        while self._sweep.has_single_faults and self._search.has_budget and self._search.spent < end:
            self._advance()
        return self._sweep.has_single_faults

    def try_pairs(self, seconds: float) -> None:
        end = self._search.spent + seconds
        while self._sweep.next_stage is not None and self._search.has_budget and self._search.spent < end:
            self._advance()

    def finish(self) -> None:
        while self._sweep.next_stage is not None and not self._search.is_decided:
            self._advance()

    def _advance(self) -> None:
        self._stage = self._sweep.next_stage
        self._phase = "sweep" if self._sweep.has_single_faults else "pairs"
        self._sweep.advance()

    def _play(self, scenario: Scenario, observer: Recorder | None) -> Run:
        run = self._search.play(scenario, self._phase, observer)
        if run.refused and self._stage == Stage.BASE:
            self._search.tally.refused_bases.append(scenario.config)
        return run

    def _is_mine(self, number: int) -> bool:
        plan = self._search.plan
        shard, shards = plan.shard
        return number % shards == shard - 1 and number // shards % plan.jobs == self._search.worker

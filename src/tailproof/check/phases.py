"""Fills one process's schedule with its share of the scenarios, and works through it within the budget."""

from collections.abc import Hashable

from tailproof.check.random_search import RandomSearch, hypothesis_home
from tailproof.check.result import Phase
from tailproof.check.search import Search
from tailproof.check.written import add_written_scenarios
from tailproof.engine.run import Run
from tailproof.engine.schedule import Job, Schedule, Stage
from tailproof.engine.sweep import Sweep
from tailproof.faults.gate import Recorder
from tailproof.spec.scenario import Scenario
from tailproof.variants import Variant


class Phases:
    def __init__(self, search: Search) -> None:
        self._search = search
        self._schedule = Schedule(lambda: search.spent)
        self._variant_of: dict[Hashable, Variant] = {}  # by lane
        self._stage = Stage.SAVED  # of the job that is being done

    def run(self) -> None:
        for variant in self._search.variants:
            add_written_scenarios(self._search, self._schedule, variant)
            self._variant_of[variant] = self._variant_of[
                RandomSearch(self._search, self._schedule, variant)
            ] = variant
            if variant.sweep:
                self._variant_of[self._add_sweep(variant, variant.sweep)] = variant
        with hypothesis_home():
            while self._schedule.advance(self._admits):
                pass

    def _admits(self, job: Job) -> bool:
        search, variant, self._stage = self._search, self._variant_of[job.lane], job.stage
        if not job.stage.is_budgeted:  # the bases too, so that the report can say how many points there are
            skip = search.may_skip(variant)
            search.tally.skipped += skip and job.stage != Stage.BASES and len(variant.hazards) < 2
            return not skip
        if search.plan.thorough and isinstance(job.lane, Sweep):
            return not search.is_decided(variant)
        return search.has_budget(variant)

    def _add_sweep(self, variant: Variant, sweep_class: type[Sweep]) -> Sweep:
        search = self._search

        def play(scenario: Scenario, listener: Recorder | None) -> Run:
            phase: Phase = "pairs" if self._stage == Stage.SEARCH else "sweep"
            run = search.play(scenario, phase, search.patience_for(variant), listener)
            if run.refused and self._stage == Stage.BASES:
                search.tally.refused_bases.append(scenario.config)
            return run

        bases = list(variant.fixtures_for(search.simulation, "sweep").values())
        sweep = sweep_class(search.simulation.setting, bases, play, self._is_mine, schedule=self._schedule)
        search.tally.sweeps[variant.label] = sweep.coverage
        return sweep

    def _is_mine(self, number: int) -> bool:
        """A sweep is divided among the shards, and a shard's part among its processes."""
        plan = self._search.plan
        shard, shards = plan.shard
        return number % shards == shard - 1 and number // shards % plan.jobs == self._search.worker

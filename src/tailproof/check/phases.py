"""Fills one process's schedule with its share of the scenarios, and works through it.

With no budget, every stage (see `engine/schedule.py`) is finished but the last, the random search, which then
gets some time of its own. With a budget, the stages that follow the fixed scenarios share what is left of it.
"""

import math
from collections.abc import Hashable

from tailproof.check.random_search import RandomSearch, hypothesis_home
from tailproof.check.result import Phase
from tailproof.check.search import Search
from tailproof.check.written import add_written_scenarios
from tailproof.engine.real_kills import RealKillSweep
from tailproof.engine.run import Run
from tailproof.engine.schedule import Job, Schedule, Stage
from tailproof.engine.sweep import Sweep
from tailproof.faults.gate import Recorder
from tailproof.spec.history import Record
from tailproof.spec.scenario import Scenario
from tailproof.variants import Variant

_PHASES: dict[str | None, Phase] = {"lifeCycles": "life-cycle", "longRuns": "long-run"}  # by a sweep's key


class Phases:
    def __init__(self, search: Search) -> None:
        self._search = search
        self._has_budget = search.plan.budget is not None
        self._schedule = Schedule(lambda: search.spent, interleaved=self._has_budget)
        self._variant_of: dict[Hashable, Variant] = {}  # by lane
        self._stage = Stage.SAVED  # of the job that is being done
        search.seconds_left = self._seconds_left

    def run(self) -> None:
        search = self._search
        for variant in search.variants:
            add_written_scenarios(search, self._schedule, variant)
            sweeps = [self._add_sweep(variant, key, sweep) for key, sweep in variant.sweeps.items()]
            lanes = variant, *sweeps, RandomSearch(search, self._schedule, variant)
            self._variant_of |= dict.fromkeys(lanes, variant)
        with hypothesis_home():
            while self._schedule.advance(self._admits):
                pass

    def _admits(self, job: Job) -> bool:
        """Whether the job is still worth doing, and there is time for it."""
        search, variant, self._stage = self._search, self._variant_of[job.lane], job.stage
        if not job.stage.is_budgeted:  # the bases too, so that the report can say how many points there are
            skip = search.may_skip(variant)
            search.tally.skipped += skip and job.stage != Stage.BASES and len(variant.hazards) < 2
            return not skip
        if search.deadline == math.inf and (self._has_budget or not job.stage.is_required):
            search.deadline = search.deadline_after(search.spent)
        if search.plan.thorough and isinstance(job.lane, Sweep):
            return not search.is_decided(variant)
        return search.has_budget(variant)

    def _seconds_left(self) -> float:
        search = self._search
        if search.deadline < math.inf:
            return max(search.deadline - search.spent, 0)
        required = 0 if self._has_budget else self._schedule.seconds_of_required_jobs()
        return search.deadline_after(search.spent + required) - search.spent

    def _add_sweep(self, variant: Variant, key: str | None, sweep_class: type[Sweep]) -> Sweep:
        search = self._search

        def play(scenario: Scenario, listener: Recorder | None) -> Run:
            if sweep_class is RealKillSweep:
                return search.play_with_real_kills(scenario, search.patience_for(variant), listener)
            phase = _PHASES.get(key, "pairs" if self._stage == Stage.SEARCH else "sweep")
            if self._stage == Stage.BASES:
                return self._play_base(scenario, phase, variant, listener)
            run = search.play(scenario, phase, search.patience_for(variant), listener)
            if key in _PHASES and self._timed_out(run):
                sweep.coverage.required_waiting += 1
            return run

        sweep: Sweep = sweep_class(
            search.simulation.setting,
            list(variant.fixtures_for(search.simulation, sweep_class.folder).values()),
            play,
            self._is_mine,
            schedule=self._schedule,
            seconds_left=lambda: math.inf if search.plan.thorough else search.deadline - search.spent,
        )
        search.tally.sweeps[key] = sweep.coverage
        return sweep

    def _play_base(self, base: Scenario, phase: Phase, variant: Variant, listener: Recorder | None) -> Run:
        """A base that times out gets a second try, or the sweep would never learn of its later points."""
        search = self._search
        history: list[Record] = []
        run = search.play(base, phase, search.patience_for(variant), listener and history.append)
        if self._timed_out(run) and not search.will_fail:
            search.tally.cut_off -= 1  # the second try takes its place
            history.clear()
            run = search.play(base, phase, search.patience.generous, listener and history.append)
        if listener:
            for record in history:
                listener(record)
        if run.refused:
            search.tally.refused_bases.append(base.config)
        return run

    def _timed_out(self, run: Run) -> bool:
        """Whether a wait cut the scenario off, with no confirmed failure to explain it."""
        return bool(run.cut_off) and not (run.observer.gave_up or self._search.triage.explains_the_cut(run))

    def _is_mine(self, number: int) -> bool:
        """A sweep is divided among the shards, and a shard's part among its processes."""
        plan = self._search.plan
        shard, shards = plan.shard
        return number % shards == shard - 1 and number // shards % plan.jobs == self._search.worker

"""One process's part of a check: it plays scenarios, counts them, and knows when to stop."""

import math
import time
from collections.abc import Callable

from tailproof.check.hazards import hazards_for
from tailproof.check.patience import HANG, Patience
from tailproof.check.plan import Plan
from tailproof.check.result import Phase, Tally, highest
from tailproof.check.triage import Triage
from tailproof.engine.real_kills import kind_of_state
from tailproof.engine.run import Run
from tailproof.engine.simulation import Simulation
from tailproof.faults.gate import Recorder
from tailproof.spec.book import rules_of
from tailproof.spec.scenario import Scenario
from tailproof.variants import VARIANTS, Variant, play

# How long the fixed scenarios may overrun a small budget, once the check is sure to fail.
FIXTURE_SECONDS = 120.0
HUNG_FIXTURE_SECONDS = 45.0

FAST_PHASES = ("life-cycle", "long-run", "sweep", "pairs")  # saved and fixed scenarios take no shortcuts

# With no budget, the random search and the pairs get this share of the time so far, within limits.
SEARCH_SHARE = 1 / 4
LEAST_SEARCH_SECONDS = 10.0
SEARCH_SECONDS_PER_HAZARD = 5.0  # added for each hazard or pair of hazards
MOST_SEARCH_SECONDS = 120.0
FAILING_CHECK_SECONDS = 600.0  # after which a check with no budget stops, if it is sure to fail


class Search:
    """`worker` is this process's number among `plan.jobs`. `report` is called after every scenario."""

    def __init__(
        self,
        simulation: Simulation,
        plan: Plan,
        worker: int,
        started: float,
        report: Callable[[], None],
        patience: Patience,
    ) -> None:
        self.simulation, self.plan, self.worker, self.patience = simulation, plan, worker, patience
        self.tally = Tally()
        self.triage = Triage(simulation, plan, self.tally, patience, started)
        self.cancelled = False  # by the parent process, when going on cannot lead to a verdict
        self.deadline = math.inf  # in seconds of `spent`; known once the stages that ignore it are done
        self.seconds_left: Callable[[], float] = lambda: 0.0
        self._started, self._report = started, report
        profile, hazards = simulation.hello.profile, hazards_for(simulation, plan)
        rules = [rule for rule in rules_of(profile, hazards) if plan.selects(rule.id)]
        self._rules: dict[Variant, set[str]] = {}  # the selected rules that each variant is played for
        for (name, _), variant in VARIANTS.items():
            deciding = variant.hazard_names[-1] if variant.hazards else None
            own = {rule.id for rule in rules if rule.hazard == deciding}
            if own and name == profile and set(variant.hazard_names) <= set(hazards):
                self._rules[variant.for_writer(simulation)] = own

    @property
    def variants(self) -> list[Variant]:
        return list(self._rules)

    # When to stop.

    @property
    def spent(self) -> float:
        """Seconds of the budget that have been used. Shrinking does not count."""
        return time.monotonic() - self._started - self.triage.shrinking

    def is_decided(self, variant: Variant) -> bool:
        """Whether no further scenario of this variant can change a verdict."""
        broken = self.tally.broken
        if len(variant.hazards) > 1 and any(
            rule.partition(".")[0] in variant.hazard_names for rule in broken
        ):
            return True  # a writer that fails under one hazard alone would only fail again under both
        return self.cancelled or self._rules[variant] <= broken

    def has_budget(self, variant: Variant) -> bool:
        if self.plan.budget is None and self.spent > FAILING_CHECK_SECONDS and self.will_fail:
            return False
        return not self.is_decided(variant) and self.spent < self.deadline

    def deadline_after(self, spent: float) -> float:
        """When to stop, given the seconds spent on the stages that are always played to their end."""
        if (budget := self.plan.budget) is not None:
            return max(budget, spent + budget / 2)  # a slow start does not use up the other phases' share
        least = LEAST_SEARCH_SECONDS + SEARCH_SECONDS_PER_HAZARD * (len(self.variants) - 1)
        return spent + min(max(least, spent * SEARCH_SHARE), MOST_SEARCH_SECONDS)

    @property
    def will_fail(self) -> bool:
        return any(map(self.plan.fails_on, self.tally.broken))

    def may_skip(self, variant: Variant) -> bool:
        """Whether to leave out a scenario that a pass would need."""
        limit = HUNG_FIXTURE_SECONDS if HANG in self.tally.broken else FIXTURE_SECONDS
        budget = math.inf if self.plan.budget is None or self.plan.thorough else self.plan.budget
        in_overtime = self.spent >= max(budget, limit)
        return self.is_decided(variant) or (in_overtime and self.will_fail)

    # Playing.

    def patience_for(self, variant: Variant) -> float:
        hangs = {HANG, *(f"{hazard}.no-hang" for hazard in variant.hazard_names)} & self.tally.broken
        return self.patience.after_a_hang if hangs else self.patience.full

    def play(
        self, scenario: Scenario, phase: Phase, patience: float, listener: Recorder | None = None
    ) -> Run:
        fast = phase in FAST_PHASES and not self.tally.real_kills_only
        run = play(self.simulation, scenario, patience=patience, listener=listener, fast=fast)
        self.count(run, phase)
        return run

    def play_with_real_kills(self, scenario: Scenario, patience: float, listener: Recorder | None) -> Run:
        """Also play the scenario with acted-out kills. If the outcomes differ, all later kills are real."""
        real = play(self.simulation, scenario, patience=patience, listener=listener)
        if real.faults_fired and not self.tally.real_kills_only:
            acted = play(self.simulation, scenario, patience=patience, fast=True)
            if acted.acted_out_a_kill and _outcome(acted) != _outcome(real):
                again = play(self.simulation, scenario, patience=patience)  # the writer may differ by chance
                self.tally.real_kills_only |= _outcome(again) == _outcome(real)
                self.count(again, "sweep")
        self.count(real, "sweep")
        return real

    def count(self, run: Run, phase: Phase) -> None:
        """Add a scenario that has ended to the tally, and have its failures triaged."""
        tally = self.tally
        if run.acted_out_a_kill and not run.judge.failures.keys() <= tally.broken:
            run = self._with_real_kills(run)
        if run.refused:
            tally.refused += 1
        else:
            tally.played[phase] += 1
        tally.most_rotations = max(tally.most_rotations, run.rotations() or 0)
        if phase in ("fixed", "sweep"):  # so that the figures do not depend on the seed
            for hazard in run.judge.hazards.values():
                tally.peaks = highest(tally.peaks, hazard.peaks)
        tally.cut_off += bool(run.cut_off)
        tally.faults_fired += run.faults_fired
        tally.calls_faulted += len(run.gate.fired_steps)
        self.triage.take(run, phase)
        self._report()

    def _with_real_kills(self, acted: Run) -> Run:
        """Confirm a failure with real kills. An acted-out kill keeps the pid, which can mislead."""
        real = play(self.simulation, acted.scenario, patience=acted.patience)
        for rule in acted.judge.failures.keys() - real.judge.failures.keys() - self.tally.broken:
            self.tally.dismiss(rule, replays=1)
            self.tally.real_kills_only |= not acted.judge.failures[rule].timing
        return real


def _outcome(run: Run) -> object:
    return set(run.judge.failures), kind_of_state(run.disk.files)

"""One process's part of a check: it plays scenarios, counts them, and knows when to stop."""

import time
from collections.abc import Callable

from tailproof.check.hazards import hazards_for
from tailproof.check.patience import HANG, Patience
from tailproof.check.plan import Plan
from tailproof.check.result import Phase, Tally
from tailproof.check.triage import Triage
from tailproof.engine.run import Run
from tailproof.engine.simulation import Simulation
from tailproof.faults.gate import Recorder
from tailproof.spec.book import rules_of
from tailproof.spec.scenario import Scenario
from tailproof.variants import VARIANTS, Variant, play

# How long the fixed scenarios may overrun a small budget, once the check is sure to fail.
FIXTURE_SECONDS = 120.0
HUNG_FIXTURE_SECONDS = 45.0

FAST_PHASES = ("sweep", "pairs")  # saved and fixed scenarios get real kills
MOST_UNCONFIRMED = 3  # failures that an acted-out kill showed and a real one did not; then all kills are real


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
        self._unconfirmed = 0
        self._started, self._report = started, report
        profile, hazards = simulation.hello.profile, hazards_for(simulation, plan)
        rules = [rule for rule in rules_of(profile, hazards) if plan.selects(rule.id)]
        self._rules: dict[Variant, set[str]] = {}  # the selected ones that each variant is played for
        for (name, _), variant in VARIANTS.items():
            deciding = variant.hazard_names[-1] if variant.hazards else None
            own = {rule.id for rule in rules if rule.hazard == deciding}
            if own and name == profile and set(variant.hazard_names) <= set(hazards):
                self._rules[variant] = own

    @property
    def variants(self) -> list[Variant]:
        return list(self._rules)

    # When to stop.

    @property
    def spent(self) -> float:
        """Seconds of the budget."""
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
        return not self.is_decided(variant) and self.spent < self.plan.budget

    @property
    def will_fail(self) -> bool:
        return any(map(self.plan.fails_on, self.tally.broken))

    def may_skip(self, variant: Variant) -> bool:
        """Whether to leave out a scenario that a pass would need."""
        limit = HUNG_FIXTURE_SECONDS if HANG in self.tally.broken else FIXTURE_SECONDS
        in_overtime = self.spent >= max(self.plan.budget, limit) and not self.plan.thorough
        return self.is_decided(variant) or (in_overtime and self.will_fail)

    # Playing.

    def patience_for(self, variant: Variant) -> float:
        hangs = {HANG, *(f"{hazard}.no-hang" for hazard in variant.hazard_names)} & self.tally.broken
        return self.patience.after_a_hang if hangs else self.patience.full

    @property
    def acts_out_kills(self) -> bool:
        return self._unconfirmed < MOST_UNCONFIRMED

    def play(
        self, scenario: Scenario, phase: Phase, patience: float, listener: Recorder | None = None
    ) -> Run:
        fast = self.acts_out_kills and phase in FAST_PHASES
        run = play(self.simulation, scenario, patience=patience, listener=listener, fast=fast)
        self.count(run, phase)
        return run

    def count(self, run: Run, phase: Phase) -> None:
        """Add a scenario that has ended to the tally, and have its failures triaged."""
        tally = self.tally
        if run.acted_out_a_kill and not run.judge.failures.keys() <= tally.broken:
            run = self._with_real_kills(run)
        if run.refused:
            tally.refused += 1
        else:
            tally.played[phase] += 1
        tally.cut_off += bool(run.cut_off)
        tally.faults_fired += run.faults_fired
        tally.calls_faulted += len(run.gate.fired_steps)
        self.triage.take(run, phase)
        self._report()

    def _with_real_kills(self, acted: Run) -> Run:
        """A process that lives on can mislead its writer, for example by the pid in a lock file."""
        real = play(self.simulation, acted.scenario, patience=acted.patience)
        self._unconfirmed += not acted.judge.failures.keys() <= real.judge.failures.keys()
        return real

"""What the phases of one process share: the target, the clock, and the tally that each scenario goes into."""

import time
from collections.abc import Callable, Iterator

from tailproof.check.hazards import hazards_for
from tailproof.check.patience import HANG, Patience
from tailproof.check.plan import Plan
from tailproof.check.result import Phase, Tally
from tailproof.check.triage import Triage
from tailproof.engine.run import Run
from tailproof.engine.target import Target
from tailproof.faults.gate import Recorder
from tailproof.profiles import VARIANTS, play
from tailproof.spec.book import rules_of
from tailproof.spec.scenario import Scenario

# How long the fixed scenarios may overrun a small budget, once the check is sure to fail.
FIXTURE_SECONDS = 120.0
HUNG_FIXTURE_SECONDS = 45.0

WARM_PHASES = ("sweep", "pairs")  # written scenarios get real kills
MOST_UNCONFIRMED = 3  # failures that only a kill that was acted out has shown; then kills are real


class Search:
    """`worker` is this process's number among `plan.jobs`. `report` is called after every scenario."""

    def __init__(
        self,
        target: Target,
        plan: Plan,
        worker: int,
        started: float,
        report: Callable[[], None],
        patience: Patience,
    ) -> None:
        self.target, self.plan, self.worker, self.patience = target, plan, worker, patience
        self.hazards = hazards_for(target, plan)
        self.profile = VARIANTS[target.hello.profile, None]  # or the variant whose turn it is
        self.tally = Tally()
        self.triage = Triage(target, plan, self.tally, patience, started)
        self.called_off = False  # by the team, when going on cannot lead to a verdict
        self._unconfirmed = 0
        self._started, self._report = started, report
        self._selected: dict[str | None, set[str]] = {}  # by hazard
        for rule in rules_of(self.profile.name, self.hazards):
            if plan.selects(rule.id):
                self._selected.setdefault(rule.hazard, set()).add(rule.id)

    def turn_to(self, hazard: str | None) -> None:
        self.profile = VARIANTS[self.profile.name, hazard]

    def each_variant(self) -> Iterator[str | None]:
        """Turn to each that has a selected rule, and give its hazard."""
        for hazard in self._selected:
            self.turn_to(hazard)
            yield hazard

    @property
    def spent(self) -> float:
        return time.monotonic() - self._started - self.triage.shrinking

    @property
    def is_decided(self) -> bool:
        """No further scenario of this variant can change a verdict."""
        return self.called_off or self._selected[self.profile.hazard] <= self.tally.broken

    @property
    def has_budget(self) -> bool:
        return not self.is_decided and self.spent < self.plan.budget

    @property
    def will_fail(self) -> bool:
        return any(map(self.plan.fails_on, self.tally.broken))

    @property
    def may_skip(self) -> bool:
        """Whether to leave out what a pass would need."""
        limit = HUNG_FIXTURE_SECONDS if HANG in self.tally.broken else FIXTURE_SECONDS
        in_overtime = self.spent >= max(self.plan.budget, limit) and not self.plan.thorough
        return self.is_decided or (in_overtime and self.will_fail)

    @property
    def seconds_to_wait(self) -> float:
        hangs = {HANG, f"{self.profile.hazard}.no-hang"} & self.tally.broken
        return self.patience.hasty if hangs else self.patience.full

    @property
    def acts_out_kills(self) -> bool:
        return self._unconfirmed < MOST_UNCONFIRMED

    def play(
        self, scenario: Scenario, phase: Phase, observer: Recorder | None = None, patience: float = 0
    ) -> Run:
        patience, warm = patience or self.seconds_to_wait, self.acts_out_kills and phase in WARM_PHASES
        run = play(self.target, scenario, patience=patience, observer=observer, warm=warm)
        self.digest(run, phase)
        return run

    def digest(self, run: Run, phase: Phase) -> None:
        tally = self.tally
        if run.crashed_warm and not run.judge.failures.keys() <= tally.broken:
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

    def _with_real_kills(self, warm: Run) -> Run:
        """A process that lives on can mislead its writer, for example by the pid in a lock file."""
        real = play(self.target, warm.scenario, patience=warm.patience)
        self._unconfirmed += not warm.judge.failures.keys() <= real.judge.failures.keys()
        return real

"""Decides what each failure of a scenario amounts to.

A failure is *hidden* if another broken rule explains it. It is *dismissed*, and reported as flaky, if a slow
machine could explain it and it seldom recurs. Otherwise it makes its rule *broken*. To find out what explains
a failure, a *control* is played: the same scenario without the suspected cause.

Every rule is triaged alike, selected or not, so that `--rule` cannot change what explains what.
Selection only decides which broken rules become findings, which are shrunk and reported.
"""

import time
from collections import Counter

from tailproof.check.investigation import (
    DEFAULTS,
    cause_beside_the_default,
    cause_without_hazard,
    investigate,
    play_unfaulted,
)
from tailproof.check.patience import HANG, Patience
from tailproof.check.plan import Plan
from tailproof.check.result import Phase, Tally
from tailproof.engine.run import NEVER_QUIET, Run
from tailproof.engine.simulation import Simulation
from tailproof.spec.book import all_rules
from tailproof.spec.rules.checks import Failure

ALL_SHRINKING_SECONDS = 40.0  # after which each further rule gets a second
ALWAYS_INVESTIGATED = 3  # of a rule's doubtful failures; then only the 4th, 8th, 16th and so on


class Triage:
    def __init__(
        self, simulation: Simulation, plan: Plan, tally: Tally, patience: Patience, started: float
    ) -> None:
        self.shrinking = 0.0  # seconds spent on findings, which the budget does not pay for
        self._simulation, self._plan, self._tally = simulation, plan, tally
        self._patience, self._started = patience, started
        self._doubtful_failures: Counter[str] = Counter()

    def take(self, run: Run, phase: Phase) -> None:
        """Classify the failures of a scenario that has ended, and count the checks that it made."""
        tally, judge = self._tally, run.judge
        # Causes first, so that they can explain the others.
        for failure in sorted(
            judge.failures.values(), key=lambda f: (bool(f.unless), f.unless in judge.failures)
        ):
            self._classify(run, failure, phase)
        for rule, count in judge.checks.items():
            # A check that failed is no evidence for a pass, should the failure be dismissed.
            if rule not in judge.failures or rule in tally.broken:
                tally.checks[rule] += count
        for rule, cause in judge.hidden.items():
            if self._is_established(cause):
                tally.hidden.setdefault(rule, cause)

    def explains_the_cut(self, run: Run) -> bool:
        """Whether the scenario was cut off by a confirmed failure, so that more patience cannot help."""
        if HANG in run.judge.failures:
            return HANG in self._tally.broken
        return run.cut_off != NEVER_QUIET and any(map(self._is_established, run.judge.failures))

    def _is_established(self, rule: str) -> bool:
        return rule in self._tally.broken or rule in self._tally.hidden

    def _classify(self, run: Run, failure: Failure, phase: Phase) -> None:
        rule, tally, began = failure.rule, self._tally, time.monotonic()
        if rule in tally.broken:
            return
        if self._is_explained(failure) and failure.unless not in run.judge.faultless_rules:
            assert failure.unless
            tally.hidden.setdefault(rule, failure.unless)
            return
        if self._should_skip(failure):
            if failure.timing:
                tally.dismiss(rule, replays=0)
            return
        if cause := self._cause_by_replay(run, failure, phase):
            tally.hidden.setdefault(rule, cause)
        elif not self._plan.selects(rule) and not failure.timing:
            tally.broken.add(rule)
        else:
            self._investigate(run, failure, phase, began)

    def _investigate(self, run: Run, failure: Failure, phase: Phase, began: float) -> None:
        tally, selected = self._tally, self._plan.selects(failure.rule)
        allowance = self._shrinking_seconds if selected else 0
        finding = investigate(self._simulation, run.scenario, failure, allowance, self._patience)
        failed, tried = finding.replays
        if failure.timing and failed * 2 < tried:  # a busy machine can explain a rare one
            tally.dismiss(failure.rule, tried)
            return
        tally.broken.add(failure.rule)
        if selected:
            finding.seconds, finding.phase = began - self._started, phase
            tally.findings[failure.rule] = finding
            self.shrinking += time.monotonic() - began

    def _is_explained(self, failure: Failure) -> bool:
        """Whether a more general rule is broken. For a hazard's rule, only a control can tell."""
        return self._is_established(failure.unless or "") and not all_rules()[failure.rule].hazard

    @property
    def _shrinking_seconds(self) -> float:
        return self._plan.shrink_seconds if self.shrinking < ALL_SHRINKING_SECONDS else 1.0

    def _should_skip(self, failure: Failure) -> bool:
        """Replaying is slow, so back off from a rule whose failures keep being dismissed or explained."""
        may_be_explained = self._is_explained(failure) or failure.rule == DEFAULTS
        if not (failure.timing or may_be_explained):
            return False
        self._doubtful_failures[failure.rule] += 1
        times = self._doubtful_failures[failure.rule]
        return times > ALWAYS_INVESTIGATED and times.bit_count() > 1

    def _cause_by_replay(self, run: Run, failure: Failure, phase: Phase) -> str | None:
        """Play a control, and return the more general rule that it shows to be the cause, if any."""
        simulation, patience = self._simulation, self._patience.full
        if failure.rule == DEFAULTS:
            other = cause_beside_the_default(simulation, run.scenario, patience)
        else:
            other = cause_without_hazard(simulation, run.scenario, failure, patience)
        if other:
            control, general = other
            self._classify(control, general, phase)
            return general.rule if self._is_established(general.rule) else None  # it may have been dismissed
        if failure.unless in run.judge.faultless_rules and not all_rules()[failure.rule].hazard:
            return self._cause_in(play_unfaulted(simulation, run.scenario, patience), failure.unless, phase)
        return None

    def _cause_in(self, control: Run, rule: str | None, phase: Phase) -> str | None:
        """If the control fails `rule`, return the broken rule behind that: `rule`, or one that hides it."""
        if not rule or not (failure := control.judge.failures.get(rule)):
            return None
        self._cause_in(control, failure.unless, phase)  # first, so that it can explain this one
        self._classify(control, failure, phase)
        return rule if rule in self._tally.broken else self._tally.hidden.get(rule)

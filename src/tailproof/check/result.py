"""What a check has found."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from tailproof.check.patience import Patience
from tailproof.check.plan import Plan
from tailproof.drivers import Subject
from tailproof.engine.sweep import Coverage
from tailproof.spec.book import Rule, rules_of
from tailproof.spec.history import Json
from tailproof.spec.rules.checks import Failure
from tailproof.spec.scenario import Scenario

Verdict = Literal["pass", "fail", "known", "not-exercised"]
Phase = Literal["saved", "fixed", "sweep", "pairs", "random"]


@dataclass
class Finding:
    """A broken rule, with the shortest scenario that shows it."""

    failure: Failure
    scenario: Scenario
    seconds: float  # of the check, when the rule was first seen broken
    recurs: bool = True  # False if it was seen, but replays did not show it again
    path: str | None = None  # where the scenario has been saved
    phase: Phase = "fixed"  # that first saw the rule broken

    @property
    def rank(self) -> tuple[bool, int]:
        """The lower, the better it shows the failure."""
        return not self.recurs, len(self.scenario.steps)


@dataclass(frozen=True)
class Unjudged:
    """A scenario that a pass needs, and that was cut off with no failure to explain it."""

    name: str
    why: str
    timed_out: bool  # rather than given up by the observer


@dataclass
class Tally:
    """The work of one process, or the sum of several."""

    played: Counter[Phase] = field(default_factory=Counter)  # scenarios, apart from the refused ones
    faults_fired: int = 0
    calls_faulted: int = 0  # those of the faults that were armed for a file call
    checks: Counter[str] = field(default_factory=Counter)
    sweeps: dict[str | None, Coverage] = field(default_factory=dict)  # by hazard; None is the plain profile

    broken: set[str] = field(default_factory=set)  # selected or not, and found by any process
    findings: dict[str, Finding] = field(default_factory=dict)
    hidden: dict[str, str] = field(default_factory=dict)  # rules, and the broken rule that hid each

    refused: int = 0  # scenarios with a config that the writer refused
    cut_off: int = 0  # scenarios that were not played and judged to their end
    skipped: int = 0  # fixed and saved scenarios that were not begun
    refused_fixed: list[Json] = field(default_factory=list)  # the config of each
    refused_bases: list[Json] = field(default_factory=list)
    unjudged: list[Unjudged] = field(default_factory=list)

    @property
    def scenarios(self) -> int:
        return self.played.total()

    @property
    def sweep(self) -> Coverage:
        return sum(self.sweeps.values(), Coverage())

    def __add__(self, other: "Tally") -> "Tally":
        findings = sorted(
            [*self.findings.values(), *other.findings.values()], key=lambda f: f.rank, reverse=True
        )
        return Tally(
            played=self.played + other.played,
            faults_fired=self.faults_fired + other.faults_fired,
            calls_faulted=self.calls_faulted + other.calls_faulted,
            checks=self.checks + other.checks,
            sweeps={
                hazard: self.sweeps.get(hazard, Coverage()) + other.sweeps.get(hazard, Coverage())
                for hazard in self.sweeps | other.sweeps
            },
            broken=self.broken | other.broken,
            findings={finding.failure.rule: finding for finding in findings},
            hidden=other.hidden | self.hidden,
            refused=self.refused + other.refused,
            cut_off=self.cut_off + other.cut_off,
            skipped=self.skipped + other.skipped,
            refused_fixed=self.refused_fixed + other.refused_fixed,
            refused_bases=self.refused_bases + other.refused_bases,
            unjudged=self.unjudged + other.unjudged,
        )


@dataclass(frozen=True)
class RuleResult:
    rule: Rule
    verdict: Verdict
    checks: int
    finding: Finding | None
    hidden_by: str | None = None  # the broken rule that kept this one from being judged


@dataclass
class Result:
    subject: Subject
    plan: Plan
    name: str
    profile: str
    injector: str
    notice: str | None = None  # for the user, such as why the portable injector was chosen
    seconds: float = 0.0
    tally: Tally = field(default_factory=Tally)
    patience: Patience = field(default_factory=Patience)  # as measured
    error: str | None = None  # why the check ended early with no verdict; the rest is what it had by then
    interrupted: bool = False
    lacks: str | None = None  # the evidence that is missing, if unbroken rules cannot be said to pass
    hazards: tuple[str, ...] = ()  # that were tried

    def rules(self, known: frozenset[str] = frozenset()) -> list[RuleResult]:
        """The verdict on each selected rule of the profile."""
        results = []
        for rule in (rule for rule in rules_of(self.profile, self.hazards) if self.plan.selects(rule.id)):
            finding, checks = self.tally.findings.get(rule.id), self.tally.checks[rule.id]
            hidden_by = None if finding else self.tally.hidden.get(rule.id)
            verdict: Verdict = "pass" if checks and not hidden_by else "not-exercised"
            if finding:
                verdict = "known" if rule.id in known else "fail"
            results.append(RuleResult(rule, verdict, checks, finding, hidden_by))
        return results

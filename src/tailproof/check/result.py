"""What a check has found."""

from collections import Counter
from dataclasses import astuple, dataclass, field
from typing import Literal

from tailproof.check.plan import Plan, Subject
from tailproof.engine.sweep import Coverage
from tailproof.spec.book import Rule, rules_of
from tailproof.spec.rules.checks import Failure
from tailproof.spec.scenario import Scenario

Verdict = Literal["pass", "fail", "known", "not-exercised"]


@dataclass
class Finding:
    failure: Failure
    scenario: Scenario
    seconds: float  # of the check, when the rule was first seen broken
    recurs: bool = True  # False if it was seen, but replays did not show it again
    path: str | None = None  # where the scenario has been saved

    @property
    def rank(self) -> tuple[bool, int]:
        """The lower, the better it shows the failure."""
        return not self.recurs, len(self.scenario.steps)


@dataclass
class Tally:
    """The work of one process, or the sum of several."""

    scenarios: int = 0
    faults_fired: int = 0
    checks: Counter[str] = field(default_factory=Counter)
    sweep: Coverage = field(default_factory=Coverage)
    findings: dict[str, Finding] = field(default_factory=dict)
    skipped: int = 0  # fixed scenarios, for lack of time

    def __add__(self, other: "Tally") -> "Tally":
        findings = sorted(
            [*self.findings.values(), *other.findings.values()], key=lambda f: f.rank, reverse=True
        )
        return Tally(
            self.scenarios + other.scenarios,
            self.faults_fired + other.faults_fired,
            self.checks + other.checks,
            Coverage(*map(sum, zip(astuple(self.sweep), astuple(other.sweep), strict=True))),
            {finding.failure.rule: finding for finding in findings},
            self.skipped + other.skipped,
        )


@dataclass(frozen=True)
class RuleResult:
    rule: Rule
    verdict: Verdict
    checks: int
    finding: Finding | None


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
    error: str | None = None  # why the check ended early with no verdict; the rest is what it had by then
    interrupted: bool = False

    def rules(self, known: frozenset[str] = frozenset()) -> list[RuleResult]:
        """The verdict on each selected rule of the profile."""
        results = []
        for rule in (rule for rule in rules_of(self.profile) if self.plan.selects(rule.id)):
            finding, checks = self.tally.findings.get(rule.id), self.tally.checks[rule.id]
            verdict: Verdict = "pass" if checks else "not-exercised"
            if finding:
                verdict = "known" if rule.id in known else "fail"
            results.append(RuleResult(rule, verdict, checks, finding))
        return results

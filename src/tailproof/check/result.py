"""What a check has found."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from tailproof.check.patience import Patience
from tailproof.check.plan import Plan
from tailproof.drivers import Subject
from tailproof.engine.driver import Hello
from tailproof.engine.sweep import Coverage, Units
from tailproof.spec.book import Rule, rules_of
from tailproof.spec.history import Json
from tailproof.spec.rules.checks import Failure
from tailproof.spec.scenario import Scenario
from tailproof.variants import LIVES, VARIANTS

Verdict = Literal["pass", "fail", "known", "not-exercised"]
Phase = Literal["saved", "fixed", "life-cycle", "long-run", "sweep", "pairs", "random"]


@dataclass
class Finding:
    """A broken rule, with the shortest scenario that shows it."""

    failure: Failure
    scenario: Scenario
    seconds: float  # of the check, when the rule was first seen broken
    replays: tuple[int, int] = (1, 1)  # in new processes: how many failed, of how many
    path: str | None = None  # where the scenario has been saved
    phase: Phase = "fixed"  # in which the rule was first seen broken

    @property
    def recurs(self) -> bool:
        """Whether every replay failed. Otherwise the failure is flaky."""
        return self.replays[0] == self.replays[1]

    @property
    def rank(self) -> tuple[float, int]:
        """A sort key that puts the most reliable finding first, and then the shortest."""
        return -self.replays[0] / self.replays[1], len(self.scenario.steps)


@dataclass(frozen=True)
class Dismissed:
    """A rule's failures that seldom recurred, and that a slow machine or an acted-out kill can explain."""

    seen: int = 0
    replays: int = 0

    def __add__(self, other: "Dismissed") -> "Dismissed":
        return Dismissed(self.seen + other.seen, self.replays + other.replays)


@dataclass(frozen=True)
class Unjudged:
    """A scenario that a pass needs, and that was cut off with no failure to explain it."""

    name: str
    why: str
    timed_out: bool  # rather than given up by the observer


Key = TypeVar("Key")
Count = TypeVar("Count", Coverage, Dismissed)


def _added(one: dict[Key, Count], other: dict[Key, Count]) -> dict[Key, Count]:
    return one | {key: one[key] + value if key in one else value for key, value in other.items()}


def highest(one: dict[str, int], other: dict[str, int]) -> dict[str, int]:
    return one | {key: max(value, one.get(key, value)) for key, value in other.items()}


@dataclass
class Tally:
    """The work of one process, or the sum of several."""

    played: Counter[Phase] = field(default_factory=Counter)  # scenarios, apart from the refused ones
    faults_fired: int = 0
    calls_faulted: int = 0  # how many of those faults hit a file call
    checks: Counter[str] = field(default_factory=Counter)
    sweeps: dict[str | None, Coverage] = field(default_factory=dict)  # by the keys of `Variant.sweeps`
    most_rotations: int = 0  # in one scenario
    peaks: dict[str, int] = field(default_factory=dict)  # see `HazardObserver.peaks`
    real_kills_only: bool = False  # because a real kill and an acted-out one had different outcomes

    broken: set[str] = field(default_factory=set)  # selected or not, and found by any process
    findings: dict[str, Finding] = field(default_factory=dict)
    hidden: dict[str, str] = field(default_factory=dict)  # rules, and the broken rule that hid each
    dismissed: dict[str, Dismissed] = field(default_factory=dict)  # by rule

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
        """The coverage for faults and hazards, without the life cycles, long runs and real kills."""
        return sum((each for key, each in self.sweeps.items() if key not in LIVES), Coverage())

    def dismiss(self, rule: str, replays: int) -> None:
        self.dismissed[rule] = self.dismissed.get(rule, Dismissed()) + Dismissed(1, replays)

    def __add__(self, other: "Tally") -> "Tally":
        findings = sorted(
            [*self.findings.values(), *other.findings.values()], key=lambda f: f.rank, reverse=True
        )
        return Tally(
            played=self.played + other.played,
            faults_fired=self.faults_fired + other.faults_fired,
            calls_faulted=self.calls_faulted + other.calls_faulted,
            checks=self.checks + other.checks,
            sweeps=_added(self.sweeps, other.sweeps),
            most_rotations=max(self.most_rotations, other.most_rotations),
            peaks=highest(self.peaks, other.peaks),
            real_kills_only=self.real_kills_only or other.real_kills_only,
            dismissed=_added(self.dismissed, other.dismissed),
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
    seconds_left: float = 0.0  # an estimate, while the check runs
    tally: Tally = field(default_factory=Tally)
    patience: Patience = field(default_factory=Patience)  # as measured
    error: str | None = None  # why the check ended early with no verdict; the rest is what it had by then
    interrupted: bool = False
    lacks: str | None = None  # the evidence that is missing, if unbroken rules cannot be said to pass
    hazards: tuple[str, ...] = ()  # that were tried
    hello: Hello | None = None  # what the writer says about itself

    @property
    def real_kills_only(self) -> bool:
        return self.tally.real_kills_only

    def sweeps(self) -> Iterator[tuple[Units, Coverage]]:
        for hazard in None, *self.hazards:
            for key, sweep in VARIANTS[self.profile, hazard].sweeps.items():
                yield sweep.units, self.tally.sweeps.get(key, Coverage())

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

"""What the results of a check mean to this user, given `--known` and `--strict`. All reports share it."""

from dataclasses import dataclass, field

from tailproof.check import Finding, Result, RuleResult
from tailproof.check.result import Dismissed
from tailproof.faults.protection import PROTECTION
from tailproof.report.text import shell_command


@dataclass
class Outcome:
    known: frozenset[str] = frozenset()
    strict: bool = False
    results: list[Result] = field(default_factory=list)
    trouble: str | None = None  # the checker's own, outside any search
    interrupted: bool = False  # likewise
    refused_paths: list[str] = field(default_factory=list)  # files that the target was not let change

    def rules(self, result: Result) -> list[RuleResult]:
        return result.rules(self.known)

    def with_verdict(self, *verdicts: str) -> list[RuleResult]:
        return [each for result in self.results for each in self.rules(result) if each.verdict in verdicts]

    def fails(self, each: RuleResult) -> bool:
        """Whether this rule's verdict fails the run."""
        return each.verdict == "fail" and (self.strict or each.rule.level == "MUST")

    @property
    def complete(self) -> bool:
        return not (self.trouble or self.was_interrupted or any(result.error for result in self.results))

    @property
    def was_interrupted(self) -> bool:
        return self.interrupted or any(result.interrupted for result in self.results)

    @property
    def broken(self) -> frozenset[str]:
        return frozenset(each.rule.id for each in self.with_verdict("fail", "known"))

    @property
    def stale(self) -> frozenset[str]:
        """Known failures that passed. Part of a check cannot tell: the failure may lie in the rest."""
        if not self.complete or any(map(_is_partial, self.results)):
            return frozenset()
        passed = {each.rule.id for each in self.with_verdict("pass")}
        flaky = {rule for result in self.results for rule in result.tally.dismissed}
        return (self.known & passed) - self.broken - flaky - {each.rule.id for each in self.hidden}

    @property
    def hidden(self) -> list[RuleResult]:
        return [each for each in self.with_verdict("not-exercised") if each.hidden_by]

    @property
    def no_verdict(self) -> str | None:
        """Why there is none. If the check ran to its end, a broken rule is a verdict whatever it lacks."""
        if error := next((result.error for result in self.results if result.error), self.trouble):
            return error
        if self.was_interrupted:
            return "the check was interrupted"
        if self.failed:
            return None
        if lacks := next((result.lacks for result in self.results if result.lacks), None):
            return lacks
        return None if self.with_verdict("pass", "fail", "known") else "no selected rule was exercised"

    @property
    def failed(self) -> bool:
        return any(map(self.fails, self.with_verdict("fail"))) or (self.strict and bool(self.stale))


def _is_partial(result: Result) -> bool:
    return result.plan.shard != (1, 1) or bool(result.lacks or result.tally.skipped)


def dismissed(result: Result, each: RuleResult) -> Dismissed | None:
    """The failures of a rule that did not count, unless another failure of it did."""
    return None if each.finding else result.tally.dismissed.get(each.rule.id)


def replay_command(result: Result, finding: Finding) -> str:
    if not finding.path:
        return "(the scenario could not be saved)"
    injector = ["--injector", "portable"] if result.injector == "portable" else []
    writable = [word for path in PROTECTION.writable for word in ("--writable", path)]
    adapter = ["--", *result.subject.command] if result.subject.command else []
    return shell_command(["tailproof", "replay", *injector, *writable, finding.path, *adapter])

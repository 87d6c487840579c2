"""What the results of a check mean to this user, given `--known` and `--strict`. All reports share it."""

from dataclasses import dataclass, field

from tailproof.check import Finding, Result, RuleResult
from tailproof.report.text import shell_command


@dataclass
class Outcome:
    known: frozenset[str] = frozenset()
    strict: bool = False
    results: list[Result] = field(default_factory=list)

    def rules(self, result: Result) -> list[RuleResult]:
        return result.rules(self.known)

    def with_verdict(self, *verdicts: str) -> list[RuleResult]:
        return [each for result in self.results for each in self.rules(result) if each.verdict in verdicts]

    def fails(self, each: RuleResult) -> bool:
        """Whether this rule's verdict fails the run."""
        return each.verdict == "fail" and (self.strict or each.rule.level == "MUST")

    @property
    def complete(self) -> bool:
        return not any(result.interrupted or result.error for result in self.results)

    @property
    def broken(self) -> frozenset[str]:
        return frozenset(each.rule.id for each in self.with_verdict("fail", "known"))

    @property
    def stale(self) -> frozenset[str]:
        """Known failures that passed. Part of a check cannot tell: the failure may lie in the rest."""
        if not self.complete or any(result.plan.shard != (1, 1) for result in self.results):
            return frozenset()
        return (self.known & {each.rule.id for each in self.with_verdict("pass")}) - self.broken

    @property
    def no_verdict(self) -> str | None:
        """Why there is none."""
        for result in self.results:
            if result.error or result.interrupted:
                return result.error or "the check was interrupted"
        return None if self.with_verdict("pass", "fail", "known") else "no selected rule was exercised"

    @property
    def failed(self) -> bool:
        return any(map(self.fails, self.with_verdict("fail"))) or (self.strict and bool(self.stale))


def replay_command(result: Result, finding: Finding) -> str:
    injector = ["--injector", "portable"] if result.injector == "portable" else []
    adapter = ["--", *result.subject.command] if result.subject.command else []
    return shell_command(["tailproof", "replay", *injector, str(finding.path), *adapter])

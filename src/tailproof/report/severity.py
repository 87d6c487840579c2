"""The order in which reports list the rules: the worst failure first."""

from tailproof.check import RuleResult

# By the part of a rule's id after the dot, which profiles and hazards share.
_STOPS_THE_PROGRAM = {"no-throw", "no-hang", "bounded", "shutdown"}
_LOSES_DATA = {
    *("accepts", "apart", "archives", "atomic", "bystanders", "closed", "durable", "empty-rotation", "flush"),
    *("isolation", "keeps-data", "newest", "no-loss", "own-lines", "recovers", "reported", "resume"),
    *("tail", "torn-tail", "whole-lines", "age"),
}
_LEAKS_DATA = {"access", "confined", "content-free", "private", "token"}
_OVERSHOOTS = {"cap", "descriptors", "expiry", "keep", "leftovers", "queue", "total"}


def worst_first(rules: list[RuleResult]) -> list[RuleResult]:
    """Rules that are equally bad stay in the order of the rule book."""
    return sorted(rules, key=_rank)


def _rank(each: RuleResult) -> tuple[int, ...]:
    if not each.finding:
        return (2,) if each.hidden_by else (3,)
    steps = each.finding.scenario.typed_steps()[: each.finding.failure.step + 1]
    needs_trouble = bool(each.rule.hazard) or any(step.is_fault or step.ends_process for step in steps)
    return (
        each.verdict == "known",
        each.rule.level == "SHOULD",
        needs_trouble,
        _harm(each.rule.id),
        not each.finding.recurs,
    )


def _harm(rule: str) -> int:
    name = rule.partition(".")[2]
    if name in _STOPS_THE_PROGRAM | _LOSES_DATA | _LEAKS_DATA:
        return 0
    return 1 if name in _OVERSHOOTS else 2

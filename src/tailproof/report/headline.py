"""The outcome of a check in one sentence."""

from collections import Counter
from typing import NamedTuple

from tailproof.report.outcome import Outcome, dismissed
from tailproof.report.severity import worst_first
from tailproof.report.stanza import what_the_stanza_loses
from tailproof.report.sweeps import cut_short
from tailproof.report.text import counted, in_a_row
from tailproof.report.wording import flaky

PASSED, CUT_SHORT, FAILED, NO_VERDICT = "PASSED", "PASSED (cut short)", "FAILED", "NO VERDICT"


class Headline(NamedTuple):
    verdict: str
    reason: str

    def __str__(self) -> str:
        return f"{self.verdict}: {self.reason}"


def headline(outcome: Outcome) -> Headline:
    verdict, reason = _on_the_rules(outcome)
    on_stanzas = [] if outcome.no_verdict else filter(None, map(what_the_stanza_loses, outcome.results))
    return Headline(verdict, " ".join([reason, *on_stanzas]))


def _on_the_rules(outcome: Outcome) -> Headline:
    if outcome.no_verdict:
        return Headline(NO_VERDICT, f"{_why_no_verdict(outcome)}.")
    if outcome.failed:
        return Headline(FAILED, f"{_what_failed(outcome)}.")
    if tried := cut_short(outcome.results):
        return Headline(CUT_SHORT, f"{_what_held(outcome)}, but the check tried only {in_a_row(tried)}.")
    return Headline(PASSED, f"{_what_held(outcome)}.")


def _why_no_verdict(outcome: Outcome) -> str:
    if not outcome.results:
        return "the check could not begin"
    if outcome.complete:
        return "there is too little evidence for a pass"
    return f"the check did not finish, and had found {counted(len(outcome.broken), 'broken rule')} by then"


def _what_failed(outcome: Outcome) -> str:
    broken = worst_first(outcome.with_verdict("fail"))
    if not broken or not outcome.fails(broken[0]):
        return f"{counted(len(outcome.stale), 'known failure')} passed, which --strict does not allow"
    worst = broken[0]
    assert worst.finding
    note = "" if worst.finding.recurs else f" ({flaky(*worst.finding.replays)})"
    if len(broken) == 1:
        return f"the {worst.rule.level} rule {worst.rule.id} is broken{note}"
    levels = Counter(each.rule.level for each in broken)
    counts = in_a_row([counted(count, f"{level} rule") for level, count in levels.items()])
    return f"{counts} are broken, and the worst is {worst.rule.id}{note}"


def _what_held(outcome: Outcome) -> str:
    doubtful = [each for result in outcome.results for each in result.rules() if dismissed(result, each)]
    held = len(outcome.with_verdict("pass")) - sum(each.verdict == "pass" for each in doubtful)
    scenarios = sum(result.tally.scenarios for result in outcome.results)
    counts = {
        "broken SHOULD rule": len(outcome.with_verdict("fail")),
        "known failure": len(outcome.with_verdict("known")),
        "stale known failure": len(outcome.stale),
        "hidden rule": len(outcome.hidden),
        "flaky rule": len(doubtful),
    }
    others = [counted(count, noun) for noun, count in counts.items() if count]
    text = f"{counted(held, 'rule')} held in {counted(scenarios, 'scenario')}"
    return f"{text}, with {in_a_row(others)}" if others else text

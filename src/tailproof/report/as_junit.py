"""The JUnit XML report: a suite for each run and a case for each rule.

A case fails exactly when it fails the run. A known failure, and a broken SHOULD without `--strict`,
are skipped, with the details as their text. A sweep that was cut short adds a skipped case, `sweep`.
"""

import io

from junitparser import Error, Failure, JUnitXml, Skipped, TestCase, TestSuite
from junitparser.junitparser import FinalResult

from tailproof.check import Result, RuleResult
from tailproof.report import wording
from tailproof.report.outcome import Outcome, dismissed
from tailproof.report.sweeps import cut_short
from tailproof.report.text import printable, printable_lines
from tailproof.report.untried import untried


def as_junit(outcome: Outcome) -> str:
    report = JUnitXml("tailproof")
    for result in outcome.results:
        suite = TestSuite(printable(result.name))
        suite.add_property("seed", str(result.plan.seed))
        suite.add_property("injector", result.injector)
        suite.add_property("refused", str(result.tally.refused))
        suite.add_property("cutOff", str(result.tally.cut_off))
        suite.add_property("skipped", str(result.tally.skipped))
        suite.add_property("untried", ", ".join(untried([result])))
        rules, classname = outcome.rules(result), f"tailproof.{result.profile}"
        for each in rules:
            # Every scenario serves all rules, so they share the time evenly.
            case = TestCase(each.rule.id, classname, round(result.seconds / len(rules), 3))
            case.result = _marks(outcome, result, each)
            suite.add_testcase(case)
        if tried := cut_short([result]):
            suite.add_testcase(_extra_case("sweep", classname, Skipped, wording.why_cut_short(tried)))
        if outcome.no_verdict and result is outcome.results[-1]:
            suite.add_testcase(_extra_case("verdict", classname, Error, outcome.no_verdict))
        report.add_testsuite(suite)
    if outcome.no_verdict and not outcome.results:
        suite = TestSuite("tailproof")
        suite.add_testcase(_extra_case("verdict", "tailproof", Error, outcome.no_verdict))
        report.add_testsuite(suite)
    report.update_statistics()  # type: ignore[no-untyped-call]
    document = io.BytesIO()
    report.write(document)
    return document.getvalue().decode() + "\n"


def _extra_case(name: str, classname: str, kind: type[FinalResult], why: str) -> TestCase:
    case = TestCase(name, classname)
    case.result = [_saying(kind, printable_lines(why))]
    return case


def _saying(kind: type[FinalResult], message: str) -> FinalResult:
    """Some viewers show a mark's message, and others, such as GitLab, only its text."""
    mark = kind(message)
    mark.text = message
    return mark


def _marks(outcome: Outcome, result: Result, each: RuleResult) -> list[FinalResult]:
    if failures := dismissed(result, each):
        return [_saying(Skipped, wording.why_dismissed(failures.seen, failures.replays))]
    if each.hidden_by:
        return [_saying(Skipped, wording.why_hidden(each.hidden_by))]
    if each.verdict == "not-exercised":
        return [_saying(Skipped, wording.why_unexercised(result, each))]
    if each.rule.id in outcome.stale:
        return [_saying(Failure if outcome.strict else Skipped, f"stale: {each.rule.id} {wording.STALE}")]
    if not each.finding:
        return []
    message = printable(each.finding.failure.message)
    if not each.finding.recurs:
        message += f" ({wording.flaky(*each.finding.replays)})"
    excuse = "known failure" if each.verdict == "known" else "broken SHOULD"
    mark = Failure(message) if outcome.fails(each) else Skipped(f"{excuse}: {message}")
    mark.text = "\n".join([each.rule.summary, *wording.finding_lines(result, each.finding)])
    return [mark]

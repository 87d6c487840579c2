"""The JUnit XML report: a suite for each run and a case for each rule.

A case fails exactly when it fails the run. A known failure, and a broken SHOULD without `--strict`,
are skipped, with the details as their text.
"""

import io

from junitparser import Error, Failure, JUnitXml, Skipped, TestCase, TestSuite
from junitparser.junitparser import FinalResult

from tailproof.check import Result, RuleResult
from tailproof.report import wording
from tailproof.report.outcome import Outcome
from tailproof.report.text import printable, printable_lines


def as_junit(outcome: Outcome) -> str:
    report = JUnitXml("tailproof")
    for result in outcome.results:
        suite = TestSuite(printable(result.name))
        suite.add_property("seed", str(result.plan.seed))
        suite.add_property("injector", result.injector)
        rules = outcome.rules(result)
        for each in rules:
            # Every scenario serves all rules, so they share the time evenly.
            case = TestCase(
                each.rule.id, f"tailproof.{result.profile}", round(result.seconds / len(rules), 3)
            )
            case.result = _marks(outcome, result, each)
            suite.add_testcase(case)
        if outcome.no_verdict and result is outcome.results[-1]:
            case = TestCase("verdict", f"tailproof.{result.profile}")
            case.result = [Error(printable_lines(outcome.no_verdict))]
            suite.add_testcase(case)
        report.add_testsuite(suite)
    report.update_statistics()  # type: ignore[no-untyped-call]
    document = io.BytesIO()
    report.write(document)
    return document.getvalue().decode() + "\n"


def _marks(outcome: Outcome, result: Result, each: RuleResult) -> list[FinalResult]:
    if each.verdict == "not-exercised":
        return [Skipped(f"not exercised: {wording.why_unexercised(result)}")]
    if each.rule.id in outcome.stale:
        return [(Failure if outcome.strict else Skipped)(f"stale: {each.rule.id} {wording.STALE}")]
    if not each.finding:
        return []
    message = printable(each.finding.failure.message)
    excuse = "known failure" if each.verdict == "known" else "broken SHOULD"
    mark = Failure(message) if outcome.fails(each) else Skipped(f"{excuse}: {message}")
    mark.text = "\n".join([each.rule.summary, *wording.finding_lines(result, each.finding)])
    return [mark]

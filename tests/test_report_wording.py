"""What each report says about an outcome, and in which order."""

import json
import re
import warnings
from xml.etree import ElementTree

import pytest
from results import EMIT, fault, finding, result_with

from tailproof import testing
from tailproof.check.result import Dismissed
from tailproof.engine.sweep import Coverage
from tailproof.report import terminal
from tailproof.report.as_html import as_html
from tailproof.report.as_json import as_json
from tailproof.report.as_junit import as_junit
from tailproof.report.console import console
from tailproof.report.headline import headline
from tailproof.report.outcome import Outcome
from tailproof.spec.validation import validator

UNFINISHED = Coverage(points=891, points_tried=3, waiting=888, required_waiting=888)
ONLY_PAIRS_LEFT = Coverage(points=891, points_tried=891, pairs=5000, waiting=5000)


@pytest.fixture
def reports(capsys, monkeypatch):
    """Gives the text of every report of an outcome, with what pytest says of each rule."""
    monkeypatch.setattr("tailproof.report.as_html.timelines", lambda result: {})

    def render(outcome):
        (result,) = outcome.results
        terminal.show(console(), outcome, result)
        terminal.show_conclusion(console(), outcome)
        document = as_json(outcome)
        validator("report.json").validate(document)
        return {
            "terminal": capsys.readouterr().out,
            "html": as_html(outcome),
            "junit": as_junit(outcome),
            "json": json.dumps(document),
            "pytest": "\n".join(said_by_pytest(document["runs"][0], outcome.strict)),
        }

    return render


def said_by_pytest(run, strict):
    for rule in run["rules"]:
        with warnings.catch_warnings(record=True, action="error") as caught:
            try:
                testing._judge(run, rule["id"], strict)
            except (pytest.fail.Exception, pytest.skip.Exception) as ending:
                yield ending.msg
        yield from (str(each.message) for each in caught)


def outcome_of(result, known=(), strict=False):
    return Outcome(frozenset(known), strict, [result])


def junit_marks(text):
    cases = ElementTree.fromstring(text).iter("testcase")
    return {case.get("name"): mark.tag for case in cases for mark in case}


def test_failures_come_first_and_the_worst_of_them_first(reports):
    worst_first = [
        finding("rotating.newest"),
        finding("rotating.cap"),
        finding("rotating.recovers", fault("write"), EMIT),
        finding("rotating.keep", {"do": "kill"}, EMIT),
        finding("common.torn-tail"),
        finding("common.no-throw"),
    ]
    rules = [each.failure.rule for each in worst_first]
    shown = reports(outcome_of(result_with(*worst_first), known=["common.no-throw"]))
    assert re.findall(r"^(\S+) \((?:MUST|SHOULD)\): ", shown["terminal"], re.M) == rules[:-1]
    assert re.findall(r"^  (?:fail|known) +(\S+)", shown["terminal"], re.M) == rules
    assert shown["terminal"].rindex("  replay ") < shown["terminal"].index("  fail ")
    assert re.findall('<article id="rotating-(.*?)"', shown["html"]) == rules
    assert shown["html"].rindex("</article>") < shown["html"].index("<table>")
    assert shown["terminal"].splitlines()[-1] == (
        "FAILED: 4 MUST rules and 1 SHOULD rule are broken, and the worst is rotating.newest."
    )


@pytest.mark.parametrize(
    ("outcome", "sentence"),
    [
        (outcome_of(result_with()), r"PASSED: \d+ rules held in 40 scenarios\."),
        (
            outcome_of(result_with(finding("common.no-leak"), finding("rotating.cap")), ["rotating.cap"]),
            r"PASSED: .*, with 1 broken SHOULD rule and 1 known failure\.",
        ),
        (
            outcome_of(result_with(finding("common.no-leak")), strict=True),
            r"FAILED: the SHOULD rule common.no-leak is broken\.",
        ),
        (
            outcome_of(result_with(), ["rotating.cap"], strict=True),
            r"FAILED: 1 known failure passed, which --strict does not allow\.",
        ),
        (
            Outcome(results=[result_with(finding("rotating.cap"))], interrupted=True),
            r"NO VERDICT: the check did not finish, and had found 1 broken rule by then\.",
        ),
        (Outcome(trouble="no adapter"), r"NO VERDICT: the check could not begin\."),
        (outcome_of(result_with(injector="portable")), r"PASSED \(cut short\): .*portable injector.*"),
    ],
)
def test_the_headline(outcome, sentence):
    assert re.fullmatch(sentence, str(headline(outcome)))


@pytest.mark.parametrize(
    ("declares", "unexercised", "inapplicable"),
    [
        ({}, "rotating.keep", "common.ledger, rotating.total, rotating.atomic"),
        ({"total": "all"}, "rotating.total", "common.ledger, rotating.keep, rotating.atomic"),
    ],
)
def test_rules_that_cannot_apply_share_a_line(reports, declares, unexercised, inapplicable):
    rules = ["common.ledger", "rotating.keep", "rotating.total", "rotating.atomic"]
    shown = reports(outcome_of(result_with(unexercised=rules, declares=declares)))
    for text in shown["terminal"], shown["html"]:
        assert f"given what it declares: {inapplicable}." in text
        assert f"the case never arose: {unexercised}." in text
        assert [len(re.findall(rf"{rule}\b", text)) for rule in rules] == [1] * len(rules)
    assert all("needs `trims` declared" in shown[kind] for kind in ("junit", "json", "pytest"))


def test_no_rule_on_a_cap_applies_to_a_logger_that_has_none(reports):
    rules = ["rotating.cap", "rotating.keep", "peers.cap"]
    result = result_with(unexercised=rules, hazards=("peers",), declares={"cap": "none"})
    assert "given what it declares: rotating.cap, peers.cap.\n" in reports(outcome_of(result))["terminal"]


def test_a_pass_that_was_cut_short_says_so_everywhere_with_the_counts(reports):
    result = result_with()
    result.tally.sweeps = {None: UNFINISHED, "lifeCycles": Coverage(40, 1, waiting=39, required_waiting=39)}
    shown = reports(outcome_of(result))
    for text in shown.values():
        assert re.search("cut short.* tried only 1 of 40 life cycles and 3 of 891 fault points", text)
    assert shown["terminal"].splitlines()[-1].startswith("PASSED (cut short): ")
    assert junit_marks(shown["junit"]) == {"sweep": "skipped"}
    assert json.loads(shown["json"])["verdict"] == "pass"


def test_neither_pairs_nor_the_sweep_of_rules_that_are_all_broken_cut_a_pass_short(reports):
    rules = [each.rule.id for each in result_with(hazards=("power",)).rules() if each.rule.hazard]
    result = result_with(*map(finding, rules), hazards=("power",))
    result.tally.sweeps = {None: ONLY_PAIRS_LEFT, "power": UNFINISHED}
    shown = reports(outcome_of(result, known=rules))
    assert not any("cut short" in text for text in shown.values())
    assert shown["terminal"].splitlines()[-1].startswith("PASSED: ")


@pytest.mark.parametrize("known", [(), ["rotating.cap"]])
def test_a_flaky_failure_has_its_counts_everywhere(reports, known):
    shown = reports(outcome_of(result_with(finding("rotating.cap", replays=(3, 9))), known))
    for text in shown.values():
        assert re.search("flaky.* came back in 3 of 9 replays", text)
    sure = reports(outcome_of(result_with(finding("rotating.cap", replays=(5, 5))), known))
    assert not any("came back" in text for text in sure.values())


@pytest.mark.parametrize("unexercised", [(), ["common.no-hang"]])
def test_a_dismissed_failure_is_shown_everywhere_and_is_not_stale(reports, unexercised):
    result = result_with(unexercised=unexercised)
    result.tally.dismissed["common.no-hang"] = Dismissed(seen=2, replays=6)
    shown = reports(outcome_of(result, known=["common.no-hang"], strict=True))
    assert '"dismissed": {"seen": 2, "replays": 6}' in shown.pop("json")
    for text in shown.values():
        assert re.search("flaky: it failed in 2 scenarios, .* in 6 replays", text)
    assert re.search(r"^PASSED: .*, with 1 flaky rule\.$", shown["terminal"], re.M)
    assert junit_marks(shown["junit"]) == {"common.no-hang": "skipped"}

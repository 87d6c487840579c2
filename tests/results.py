"""Results of checks, built by hand for the tests of reports."""

from tailproof.check import Finding, Plan, Result, Subject
from tailproof.engine.driver import Hello
from tailproof.spec.book import rules_of
from tailproof.spec.rules.checks import Failure
from tailproof.spec.scenario import Scenario

EMIT = {"do": "emit"}
RESTART = {"do": "restart"}


def fault(call, **fields):
    return {"do": "fault", "call": call, **fields}


def finding(rule, *steps, **fields):
    scenario = Scenario("rotating", {"maxBytes": 1000, "keep": 3}, list(steps or [EMIT]))
    return Finding(Failure(rule, len(scenario.steps) - 1, "this", "that"), scenario, 0, **fields)


def result_with(*findings, unexercised=(), hazards=(), features=(), declares=None, injector="seccomp"):
    """A check of a rotating logger, in which every other rule passed."""
    result = Result(Subject(("./no-such-adapter",)), Plan(), "logger", "rotating", injector, hazards=hazards)
    result.hello = Hello("logger", "rotating", frozenset(features), declares or {})
    result.tally.played["fixed"] = 40
    result.tally.checks.update(
        rule.id for rule in rules_of("rotating", hazards) if rule.id not in unexercised
    )
    result.tally.findings = {each.failure.rule: each for each in findings}
    return result

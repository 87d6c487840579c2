"""The sentences that the terminal, JUnit, HTML and pytest reports have in common."""

import textwrap
from collections.abc import Iterator

from tailproof.check import Finding, Result, RuleResult
from tailproof.report.cures import cure_for
from tailproof.report.inapplicable import why_inapplicable
from tailproof.report.outcome import Outcome, dismissed, replay_command
from tailproof.report.severity import worst_first
from tailproof.report.sweeps import swept
from tailproof.report.text import counted, in_a_row, printable, printable_lines
from tailproof.report.untried import untried
from tailproof.spec.rules.checks import Failure
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps.step import describe_fields
from tailproof.spec.steps.threads import Burst

STALE = "is listed as a known failure, but passed. If it is fixed, delete the entry"

_LABEL_WIDTH = 12
_STEPS_SHOWN = 40
_CALLS_WIDTH = 88
_GLOSSES = {  # for the steps whose names do not speak for themselves
    "tear": " (a kill that leaves half a record)",
    "plant": " (another program's files appear beside the log)",
    "heal": " (every fault is cleared)",
}


def config_of(scenario: Scenario) -> str:
    return printable(describe_fields(scenario.config) or "the defaults")


def steps_of(scenario: Scenario, failure: Failure) -> list[str]:
    """The steps up to the one at which the failure showed."""
    steps = [printable(step.describe()) + _GLOSSES.get(step.do, "") for step in scenario.typed_steps()]
    steps.append("close (every scenario ends with one)")
    return steps[: failure.step + 1]


def failure_lines(failure: Failure, scenario: Scenario, cure: str | None) -> list[str]:
    steps = [f"{number}. {step}" for number, step in enumerate(steps_of(scenario, failure), 1)]
    if len(steps) > _STEPS_SHOWN:
        steps[: 1 - _STEPS_SHOWN] = [f"({len(steps) + 1 - _STEPS_SHOWN} earlier steps are in the file)"]
    return [
        *_labelled("config", config_of(scenario)),
        *_labelled("steps", "\n".join(steps)),
        *(_labelled("calls", "\n".join(_wrapped(failure.calls))) if failure.calls else []),
        *_labelled("expected", failure.expected),
        *_labelled("saw", failure.seen),
        *(_labelled("cure", cure) if cure else []),
    ]


def _wrapped(lines: tuple[str, ...]) -> Iterator[str]:
    for line in lines:
        yield from textwrap.wrap(
            printable(line), _CALLS_WIDTH, subsequent_indent="  ", break_on_hyphens=False
        )


def finding_lines(result: Result, finding: Finding) -> list[str]:
    return [
        *failure_lines(finding.failure, finding.scenario, cure_of(result, finding)),
        *_how_often(finding),
        *_labelled("replay", replay_command(result, finding)),
    ]


def _how_often(finding: Finding) -> list[str]:
    if not finding.recurs:
        return _labelled("flaky", why_flaky(finding))
    if any(isinstance(step, Burst) for step in finding.scenario.typed_steps()):
        failed, tried = finding.replays
        came_back = f"It came back in {failed} of {counted(tried, 'replay')}"
        return _labelled("burst", f"{came_back}, but its threads run freely, so another may pass.")
    return []


def cure_of(result: Result, finding: Finding) -> str | None:
    features = result.hello.features if result.hello else ()
    return cure_for(finding.failure, finding.scenario, features, shrunk=finding.recurs)


def _labelled(label: str, text: str) -> list[str]:
    """Later lines are indented, so that a target's text cannot pass for a line of the report."""
    first, *rest = printable_lines(text).split("\n")
    return [f"  {label}".ljust(_LABEL_WIDTH) + first, *(" " * _LABEL_WIDTH + line for line in rest)]


def setup(result: Result) -> str:
    injector = "in-process" if result.injector == "simulated" else f"{result.injector} injector"
    hazards = f" with {', '.join(result.hazards)}" if result.hazards else ""
    return f"{result.profile} profile{hazards}, {injector}, seed {result.plan.seed}"


def effort(result: Result) -> str:
    tally = result.tally
    text = f"Played {counted(tally.scenarios, 'scenario')} with {counted(tally.faults_fired, 'fault')}"
    text += f" in {result.seconds:.1f} s"
    if tally.played["saved"]:
        text += f", beginning with {counted(tally.played['saved'], 'saved one')}"
    text += "."
    if tally.most_rotations:
        text += f" The longest had {counted(tally.most_rotations, 'rotation')}."
    if sweeps := list(swept(result)):
        text += f" Swept {in_a_row(sweeps)}."
    if result.real_kills_only:
        text += " An acted-out kill and a real one had different outcomes, so all later kills were real."
    return text


def left_untried(outcome: Outcome) -> str:
    return f"Left untried: {'; '.join(untried(outcome.results)) or 'nothing that was planned'}."


def why_cut_short(tried: list[str]) -> str:
    return f"cut short: the check tried only {in_a_row(tried)}"


def flaky(failed: int, tried: int) -> str:
    return f"flaky: it came back in {failed} of {counted(tried, 'replay')}"


def why_flaky(finding: Finding) -> str:
    failed, tried = finding.replays
    return f"It came back in {failed} of {counted(tried, 'replay')}, so suspect a race."


def why_dismissed(seen: int, replays: int) -> str:
    return (
        f"flaky: it failed in {counted(seen, 'scenario')}, and seldom or never in"
        f" {counted(replays, 'replay')}. A slow machine or an acted-out kill can explain that,"
        " so it does not count as broken"
    )


def why_hidden(cause: str) -> str:
    return f"hidden by a failure of {cause}"


def why_unexercised(result: Result, each: RuleResult) -> str:
    if reason := why_inapplicable(result, each):
        return f"cannot apply to this writer ({reason})"
    return f"not exercised, as {_never_arose(result)}"


def _never_arose(result: Result) -> str:
    if result.injector == "portable":
        return "the case never arose with the portable injector"
    return "the case never arose"


# The list of rules. Those that were exercised or hidden get a row each, and the others share a line or two.


def listed(outcome: Outcome, result: Result) -> list[RuleResult]:
    return worst_first([each for each in outcome.rules(result) if not _is_folded(result, each)])


def verdict_of(result: Result, each: RuleResult) -> str:
    return "hidden" if each.hidden_by else "flaky" if dismissed(result, each) else each.verdict


def remark_on(each: RuleResult) -> str:
    if each.finding and not each.finding.recurs:
        return flaky(*each.finding.replays)
    return f"by {each.hidden_by}" if each.hidden_by else ""


def folded_lines(result: Result) -> Iterator[str]:
    reasons = {
        each.rule.id: why_inapplicable(result, each) for each in result.rules() if _is_folded(result, each)
    }
    if unexercised := [rule for rule, reason in reasons.items() if not reason]:
        yield f"Not exercised, as {_never_arose(result)}: {', '.join(unexercised)}."
    if inapplicable := [rule for rule, reason in reasons.items() if reason]:
        yield f"Cannot apply to this writer, given what it declares: {', '.join(inapplicable)}."


def dismissed_lines(result: Result) -> Iterator[str]:
    for each in result.rules():
        if failures := dismissed(result, each):
            yield f"{each.rule.id} is {why_dismissed(failures.seen, failures.replays)}."


def _is_folded(result: Result, each: RuleResult) -> bool:
    return verdict_of(result, each) == "not-exercised"

"""The sentences that the terminal, JUnit, HTML and pytest reports have in common."""

from collections import Counter

from tailproof.check import Finding, Result, RuleResult
from tailproof.report.outcome import Outcome, replay_command
from tailproof.report.sweeps import swept
from tailproof.report.text import counted, in_a_row, printable, printable_lines
from tailproof.report.untried import untried
from tailproof.spec.book import all_rules
from tailproof.spec.rules.checks import Failure
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps.step import describe_fields

STALE = "is listed as a known failure, but passed. If it is fixed, delete the entry"
UNREPEATABLE = "It was seen once, but replays did not show it again, so it may be a race."

_LABEL_WIDTH = 12
_STEPS_SHOWN = 40


def config_of(scenario: Scenario) -> str:
    return printable(describe_fields(scenario.config) or "the defaults")


def steps_of(scenario: Scenario, failure: Failure) -> list[str]:
    """The steps up to the one at which the failure showed."""
    steps = [printable(step.describe()) for step in scenario.typed_steps()] + [
        "close (every scenario ends with one)"
    ]
    return steps[: failure.step + 1]


def failure_lines(failure: Failure, scenario: Scenario) -> list[str]:
    steps = [f"{number}. {step}" for number, step in enumerate(steps_of(scenario, failure), 1)]
    if len(steps) > _STEPS_SHOWN:
        steps[: 1 - _STEPS_SHOWN] = [f"({len(steps) + 1 - _STEPS_SHOWN} earlier steps are in the file)"]
    return [
        *_labelled("config", config_of(scenario)),
        *_labelled("steps", "\n".join(steps)),
        *_labelled("expected", failure.expected),
        *_labelled("saw", failure.seen),
        *(_labelled("cure", cure) if (cure := all_rules()[failure.rule].cure) else []),
    ]


def finding_lines(result: Result, finding: Finding) -> list[str]:
    note = [] if finding.recurs else _labelled("note", UNREPEATABLE)
    replay = _labelled("replay", replay_command(result, finding))
    return failure_lines(finding.failure, finding.scenario) + note + replay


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
    text = f"{counted(tally.scenarios, 'scenario')} and {counted(tally.faults_fired, 'fault')}"
    text += f" in {result.seconds:.1f} s."
    if sweeps := list(swept(result)):
        text += f" Swept {in_a_row(sweeps)}."
    if tally.played["saved"]:
        text += f" Replayed {counted(tally.played['saved'], 'saved scenario')} first."
    return f"{text} Refused {tally.refused:,}, cut off {tally.cut_off:,}, skipped {tally.skipped:,}."


def verdict_of(each: RuleResult) -> str:
    return "hidden" if each.hidden_by else each.verdict


def why_hidden(cause: str) -> str:
    return f"hidden by a failure of {cause}"


def why_unexercised(result: Result) -> str:
    if result.injector == "portable":
        return "its precondition never arose: it may need the seccomp injector, or a feature of the adapter"
    return "its precondition never arose: it may need a feature of the adapter, or a larger --budget"


def conclusion(outcome: Outcome) -> tuple[str, str]:
    """The verdict in a word or two, and the counts behind it with what was left untried."""
    levels = Counter(each.rule.level for each in outcome.with_verdict("fail"))
    lenient = "" if outcome.strict else " (fails only with --strict)"
    counts = {
        "MUST broken": levels["MUST"],
        f"SHOULD broken{lenient}": levels["SHOULD"],
        "known": len(outcome.with_verdict("known")),
        "passed": len(outcome.with_verdict("pass")),
        "not exercised": len(outcome.with_verdict("not-exercised")) - len(outcome.hidden),
        "hidden by another failure": len(outcome.hidden),
        f"stale in the known failures{lenient}": len(outcome.stale),
    }
    summary = ", ".join(f"{count} {what}" for what, count in counts.items() if count) or "no rule selected"
    if not outcome.results:
        return "NO VERDICT", "the check could not begin"
    summary += f". Left untried: {', '.join(untried(outcome.results)) or 'nothing that was planned'}."
    if outcome.no_verdict:
        ended_early = any(result.error or result.interrupted for result in outcome.results)
        return "NO VERDICT", f"the check ended early; until then {summary}" if ended_early else summary
    return "FAILED" if outcome.failed else "PASSED", summary

"""The result of a check, for the terminal."""

from rich.console import Console
from rich.text import Text

from tailproof.check import Result, RuleResult
from tailproof.check.replay import Replayed
from tailproof.report import wording
from tailproof.report.outcome import Outcome
from tailproof.report.text import counted, printable
from tailproof.spec.book import Rule, all_rules
from tailproof.spec.rules.checks import Failure
from tailproof.spec.scenario import Scenario

_STYLES = {"pass": "green", "fail": "yellow", "known": "yellow", "not-exercised": "dim"}
_CONCLUSION_STYLES = {"PASSED": "bold green", "FAILED": "bold red", "NO VERDICT": "bold yellow"}


def show(out: Console, outcome: Outcome, result: Result) -> None:
    def style(each: RuleResult) -> str:
        return "bold red" if outcome.fails(each) else _STYLES[each.verdict]

    rules = outcome.rules(result)
    out.print(Text.assemble((printable(result.name), "bold"), f": {wording.setup(result)}"))
    for each in rules:
        checks = counted(each.checks, "check") if each.checks else ""
        line = f"{each.rule.id:24}{each.rule.level:7}{checks:>17}".rstrip()
        line += f"  (by {each.hidden_by})" if each.hidden_by else ""
        out.print(Text.assemble("  ", (wording.verdict_of(each).ljust(15), style(each)), line))
    out.print(f"  {wording.effort(result)}")
    if result.lacks:
        out.print(f"  Too little evidence for a pass: {printable(result.lacks)}", style="yellow")
    if any(wording.verdict_of(each) == "not-exercised" for each in rules):
        out.print(f"  If a rule is not exercised, {wording.why_unexercised(result)}.", style="dim")
    for each in rules:
        if each.finding and each.verdict == "fail":
            _show_block(out, each.rule, style(each), wording.finding_lines(result, each.finding))
    out.print()


def show_conclusion(out: Console, outcome: Outcome) -> None:
    for rule in sorted(outcome.stale):
        out.print(f"stale: {rule} {wording.STALE}.", style="yellow")
    word, counts = wording.conclusion(outcome)
    out.print(Text.assemble((word, _CONCLUSION_STYLES[word]), f": {counts}"))


def show_failure(out: Console, rule: Rule, failure: Failure, scenario: Scenario) -> None:
    _show_block(out, rule, "bold red", wording.failure_lines(failure, scenario))


def show_replay(out: Console, replayed: Replayed, scenario: Scenario) -> None:
    for failure in replayed.failures:
        show_failure(out, all_rules()[failure.rule], failure, scenario)
    for rule, cause in replayed.hidden.items():
        out.print(f"{rule} is {wording.why_hidden(cause)}.", style="yellow")
    if replayed.lacks:
        out.print(f"Too little evidence for a pass: {printable(replayed.lacks)}.", style="yellow")
    elif not replayed.faults_fired and any(step.is_fault for step in scenario.typed_steps()):
        out.print("None of the scenario's faults was seen to fire, so they are untried.", style="yellow")
    exercised = counted(replayed.exercised, "rule")
    out.print(
        f"{len(replayed.failures)} broken of {exercised} exercised; faults fired: {replayed.faults_fired}"
    )


def _show_block(out: Console, rule: Rule, style: str, lines: list[str]) -> None:
    out.print(Text.assemble("\n", (f"{rule.id} ({rule.level})", style), f": {rule.summary}"))
    out.print("\n".join(lines))

"""The result of a check, for the terminal."""

from rich.console import Console
from rich.text import Text

from tailproof.check import Result, RuleResult
from tailproof.check.replay import Replayed
from tailproof.report import wording
from tailproof.report.cures import cure_for
from tailproof.report.headline import FAILED, PASSED, headline
from tailproof.report.outcome import Outcome
from tailproof.report.text import counted, printable
from tailproof.spec.book import Rule, all_rules
from tailproof.spec.scenario import Scenario

_HEADLINE_STYLES = {PASSED: "bold green", FAILED: "bold red"}


def show(out: Console, outcome: Outcome, result: Result) -> None:
    def style(each: RuleResult) -> str:
        if outcome.fails(each):
            return "bold red"
        return "green" if wording.verdict_of(result, each) == "pass" else "yellow"

    rules = wording.listed(outcome, result)
    out.print(Text.assemble((printable(result.name), "bold"), f": {wording.setup(result)}"))
    for each in rules:
        if each.finding and each.verdict == "fail":
            _show_block(out, each.rule, style(each), wording.finding_lines(result, each.finding))
    out.print()
    for each in rules:
        checks = counted(each.checks, "check") if each.checks else ""
        line = f"{each.rule.id:24}{each.rule.level:7}{checks:>17}  {wording.remark_on(each)}".rstrip()
        out.print(Text.assemble("  ", (wording.verdict_of(result, each).ljust(8), style(each)), line))
    for line in wording.dismissed_lines(result):
        out.print(f"  {line}", style="yellow")
    for line in wording.folded_lines(result):
        out.print(f"  {line}", style="dim")
    out.print(f"  {wording.effort(result)}")
    if result.lacks:
        out.print(f"  Too little evidence for a pass: {printable(result.lacks)}", style="yellow")
    out.print()


def show_conclusion(out: Console, outcome: Outcome) -> None:
    for rule in sorted(outcome.stale):
        out.print(f"stale: {rule} {wording.STALE}.", style="yellow")
    out.print(wording.left_untried(outcome))
    verdict, reason = headline(outcome)
    out.print(Text.assemble((verdict, _HEADLINE_STYLES.get(verdict, "bold yellow")), f": {reason}"))


def show_replay(out: Console, replayed: Replayed, scenario: Scenario) -> None:
    for failure in replayed.failures:
        lines = wording.failure_lines(failure, scenario, cure_for(failure, scenario, replayed.features))
        _show_block(out, all_rules()[failure.rule], "bold red", lines)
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

"""The result of a check, for the terminal."""

from rich.console import Console
from rich.text import Text

from tailproof.check import Result
from tailproof.report.text import printable, printable_lines, shell_command
from tailproof.spec.book import Rule
from tailproof.spec.rules.judge import Failure
from tailproof.spec.scenario import Scenario, describe


def show(out: Console, result: Result) -> None:
    tally, sweep = result.tally, result.tally.sweep
    if result.notice:
        out.print(result.notice)
    out.print(f"{printable(result.name)} ({result.profile}), seed {result.plan.seed}")
    for each in result.rules():
        out.print(f"  {each.verdict:14}{each.rule.id:26}{each.rule.level:7}{each.checks:>9,} checks")
    for each in result.rules():
        if finding := each.finding:
            show_failure(out, each.rule, finding.failure, finding.scenario)
            subject = result.subject
            injector = ["--injector", "portable"] if result.injector == "portable" else []
            adapter = ["--", *subject.command] if subject.command else []
            out.print(
                "  replay    "
                + shell_command(["tailproof", "replay", *injector, str(finding.path), *adapter])
            )
    out.print(
        f"\n{tally.scenarios:,} scenarios and {tally.faults_fired:,} faults in {result.seconds:.1f} s. Sweep: "
        f"{sweep.points_tried:,} of {sweep.points:,} fault points, {sweep.pairs_tried:,} of {sweep.pairs:,} pairs.\n"
    )


def show_failure(out: Console, rule: Rule, failure: Failure, scenario: Scenario) -> None:
    out.print(Text.assemble("\n", (f"{rule.id} ({rule.level})", "bold red"), f": {rule.summary}"))
    out.print("  " + printable(describe({"do": "config", **scenario.config})))
    for number, step in enumerate(scenario.steps, 1):
        out.print(f"  {number}. {printable(describe(step))}")
    out.print(f"  expected  {printable_lines(failure.expected)}")
    out.print(f"  seen      {printable_lines(failure.seen)}")

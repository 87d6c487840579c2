"""`tailproof replay`."""

import sys
from pathlib import Path

import click

from tailproof.check.investigation import FULL_PATIENCE
from tailproof.check.plan import Subject
from tailproof.cli.check import injector_option
from tailproof.profiles import play
from tailproof.report import terminal
from tailproof.report.console import console
from tailproof.spec.book import all_rules
from tailproof.spec.errors import NoVerdict
from tailproof.spec.scenario import load


@click.command()
@click.argument("scenario_file", metavar="SCENARIO.json", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--strict", is_flag=True, help="Accepted as for check. A replay always fails on a broken SHOULD."
)
@injector_option
@click.argument("command", nargs=-1, type=click.UNPROCESSED, metavar="[-- ADAPTER COMMAND...]")
def replay(scenario_file: Path, strict: bool, injector: str, command: tuple[str, ...]) -> None:
    """Play one scenario; without a command, on the reference.

    Exit status: 0 no rule is broken, 1 a rule is broken, 2 no verdict.
    """
    scenario = load(scenario_file)
    with Subject(command, scenario.profile, injector).start() as target:
        if target.hello.profile != scenario.profile:
            raise NoVerdict(
                f"the scenario is for a {scenario.profile}, but the adapter is a {target.hello.profile}"
            )
        run = play(target, scenario, patience=FULL_PATIENCE)
    out, judge = console(), run.judge
    for failure in judge.failures.values():
        terminal.show_failure(out, all_rules()[failure.rule], failure, scenario)
    exercised = sum(count > 0 for count in judge.checks.values())
    out.print(
        f"{len(judge.failures)} broken of {exercised} rules exercised; faults fired: {run.faults_fired}"
    )
    if judge.failures:
        sys.exit(1)
    if not exercised:
        raise NoVerdict("the scenario exercised no rule")

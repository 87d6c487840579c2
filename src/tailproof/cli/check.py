"""`tailproof check`."""

import json
import os
import re
import secrets
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from tailproof import check as checking
from tailproof.check import Plan, Result, Subject
from tailproof.cli import INTERRUPTED
from tailproof.hosts.references import REFERENCES
from tailproof.report import known, terminal
from tailproof.report.as_html import as_html
from tailproof.report.as_json import as_json
from tailproof.report.as_junit import as_junit
from tailproof.report.console import console, write_file
from tailproof.report.outcome import Outcome
from tailproof.report.progress import showing_progress
from tailproof.spec.book import all_rules, rules_of
from tailproof.spec.errors import NoVerdict

MOST_JOBS_BY_DEFAULT = 4


def _parse_shard(context: click.Context, parameter: click.Parameter, text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter("write I/N with 1 <= I <= N, such as 2/4")
    return int(match[1]), int(match[2])


def _parse_budget(context: click.Context, parameter: click.Parameter, seconds: float) -> float:
    if not 0 <= seconds < float("inf"):
        raise click.BadParameter("give a number of seconds, 0 or more")
    return seconds


_file = click.Path(dir_okay=False, path_type=Path)

injector_option = click.option(
    "--injector",
    type=click.Choice(["auto", "seccomp", "portable"]),
    default="auto",
    help="How faults reach an adapter. By default seccomp, where the system has it.",
)

_OPTIONS = [
    click.option("--seed", type=int, help="Of the random search. By default a new one, which is printed."),
    click.option(
        "--budget",
        type=float,
        default=Plan.budget,
        callback=_parse_budget,
        show_default=True,
        metavar="SECONDS",
        help="Time for searching. Shrinking a failure comes on top.",
    ),
    click.option(
        "--rule", "rules", multiple=True, metavar="GLOB", help="Judge only these rules. Repeatable."
    ),
    click.option("--strict", is_flag=True, help="A broken SHOULD or a stale --known entry fails too."),
    click.option("--thorough", is_flag=True, help="Finish the fault sweep, however long it takes."),
    click.option(
        "-j", "--jobs", type=click.IntRange(1, 256), help="Processes. By default one a core, up to 4."
    ),
    click.option("--shard", default="1/1", callback=_parse_shard, metavar="I/N", help="Run one part of N."),
    injector_option,
    click.option("--known", "known_file", type=_file, help="Rules that are known to fail, one a line."),
    click.option("--write-known", "new_known_file", type=_file, help="Write the broken rules, for --known."),
    click.option("--json", "json_file", type=_file, help="Write the report as JSON."),
    click.option("--junit", "junit_file", type=_file, help="Write the report as JUnit XML."),
    click.option("--html", "html_file", type=_file, help="Write the report as one page, with plots."),
    click.option(
        "--out",
        type=click.Path(file_okay=False, path_type=Path),
        default="tailproof-out",
        show_default=True,
        help="Where failing scenarios are saved.",
    ),
]


def check_options(function: Callable[..., None]) -> Callable[..., None]:
    """The options that `run_check` takes, for each command that runs a check."""
    for option in reversed(_OPTIONS):
        function = option(function)
    return function


@click.command(context_settings={"allow_interspersed_args": False})
@check_options
@click.option("--logger", metavar="NAME", help="Check a well-known logger, or a MODULE:FACTORY of a handler.")
@click.argument("command", nargs=-1, type=click.UNPROCESSED, metavar="[-- ADAPTER COMMAND...]")
def check(command: tuple[str, ...], logger: str | None, **options: Any) -> None:
    """Check an implementation against the rule book; without a command, the three references.

    Exit status: 0 conforms, 1 a rule is broken, 2 no verdict.
    """
    if logger and command:
        raise click.UsageError("give --logger or an adapter's command, not both")
    if logger:
        from tailproof.loggers import command_for

        command = tuple(command_for(logger))
    run_check(command, **options)


def run_check(
    command: Sequence[str],
    *,
    seed: int | None,
    budget: float,
    rules: tuple[str, ...],
    strict: bool,
    thorough: bool,
    jobs: int | None,
    shard: tuple[int, int],
    injector: str,
    known_file: Path | None,
    new_known_file: Path | None,
    json_file: Path | None,
    junit_file: Path | None,
    html_file: Path | None,
    out: Path,
) -> None:
    """Check, report and exit."""
    for glob in rules:
        if not any(map(Plan(rules=(glob,)).selects, all_rules())):
            raise NoVerdict(f"no rule matches {glob!r}. `tailproof rules` lists them all.")
    if command:
        subjects = [Subject(tuple(command), injector=injector)]
    else:
        selects = Plan(rules=rules).selects
        subjects = [Subject(profile=p) for p in REFERENCES if any(selects(rule.id) for rule in rules_of(p))]
    seed = secrets.randbelow(1_000_000) if seed is None else seed
    jobs = jobs or min(os.cpu_count() or 1, MOST_JOBS_BY_DEFAULT)
    plan = Plan(seed, budget / max(len(subjects), 1), rules, jobs, shard, thorough)

    outcome = Outcome(known.load(known_file) if known_file else frozenset(), strict)
    for subject in subjects:
        with showing_progress() as progress:
            result = checking.check(subject, plan, progress)
        outcome.results.append(result)
        _save_scenarios(result, out)
        terminal.show(console(), outcome, result)
        if not outcome.complete:
            break
    terminal.show_conclusion(console(), outcome)

    if json_file:
        write_file(json_file, json.dumps(as_json(outcome), indent=2) + "\n")
    if junit_file:
        write_file(junit_file, as_junit(outcome))
    if html_file:
        write_file(html_file, as_html(outcome))
    if any(result.interrupted for result in outcome.results):
        sys.exit(INTERRUPTED)
    if outcome.no_verdict:
        raise NoVerdict(outcome.no_verdict)
    if new_known_file:
        write_file(new_known_file, known.dumps((outcome.known - outcome.stale) | outcome.broken))
    sys.exit(1 if outcome.failed else 0)


def _save_scenarios(result: Result, out: Path) -> None:
    for rule, finding in result.tally.findings.items():
        path = out / (f"{rule}.json" if rule.startswith(result.profile) else f"{result.profile}-{rule}.json")
        write_file(path, finding.scenario.dumps())
        finding.path = str(path)

"""`tailproof check`."""

import json
import os
import secrets
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from tailproof import check as checking
from tailproof.check import Plan, Subject
from tailproof.check.errors import explain
from tailproof.check.hazards import hazards_of, reference_under, require_applicable
from tailproof.cli import INTERRUPTED
from tailproof.cli.options import adapter_commands, check_options, logger_option, require_safe_outputs
from tailproof.cli.protecting import protecting_files
from tailproof.faults.protection import PROTECTION
from tailproof.hazards.outside.stanzas import read_stanzas
from tailproof.hosts.references import REFERENCES
from tailproof.report import files, known, terminal
from tailproof.report.as_html import as_html
from tailproof.report.as_json import as_json
from tailproof.report.as_junit import as_junit
from tailproof.report.console import console
from tailproof.report.outcome import Outcome
from tailproof.report.progress import showing_progress
from tailproof.report.saved import OutFolder, scenarios_in
from tailproof.spec.book import HAZARDS, all_rules, rules_of
from tailproof.spec.errors import NoVerdict

__all__ = ["check", "check_options", "run_check"]

MOST_JOBS_BY_DEFAULT = 4

Command = Sequence[str]


@click.command(context_settings={"allow_interspersed_args": False})
@check_options
@logger_option
@click.argument("command", nargs=-1, type=click.UNPROCESSED, metavar="[-- ADAPTER COMMAND...]")
@click.pass_context
def check(context: click.Context, /, command: tuple[str, ...], logger: str | None, **options: Any) -> None:
    """Check an implementation against the rule book; without a command, the references.

    Exit status: 0 conforms, 1 a rule is broken, 2 no verdict.
    """
    typed = command if context.get_parameter_source("command") == ParameterSource.COMMANDLINE else ()
    run_check(adapter_commands(context, typed, logger, options["injector"]), **options)


def run_check(
    make_commands: Callable[[], Iterable[Command]],
    *,
    seed: int | None,
    budget: float | None,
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
    corpus: Sequence[Path] = (),
    hazards: Sequence[str] = (),
    writable: Sequence[Path] = (),
    logrotate_file: Path | None = None,
) -> None:
    """Check, report and exit. The commands are made in here, so that the reports can say why that failed."""
    reports = (
        ("--html", html_file, files.HTML),
        ("--junit", junit_file, files.JUNIT),
        ("--json", json_file, files.JSON),
    )
    known_kind = files.KNOWN
    if known_file and new_known_file and os.path.realpath(known_file) == os.path.realpath(new_known_file):
        known_kind = files.KNOWN._replace(recognises=bool)  # loading it is the test: it may be all comments
    require_safe_outputs(*reports, ("--write-known", new_known_file, known_kind))
    for _, path, kind in reports:
        if path:
            files.remove_report(path, kind)
    click.get_current_context().with_resource(protecting_files(writable))
    outcome = Outcome(strict=strict, refused_paths=PROTECTION.refused)
    with _noting_trouble(outcome):
        outcome.known = known.load(known_file) if known_file else frozenset()
        stanzas = read_stanzas(logrotate_file) if logrotate_file else {}
        asked = Plan(rules=rules, hazards=(*hazards, "outside") if stanzas else tuple(hazards))
        subjects = _subjects(list(make_commands()), asked, injector)
        subjects = [replace(each, stanzas=stanzas) for each in subjects]
        plan = Plan(
            seed=secrets.randbelow(1_000_000) if seed is None else seed,
            budget=budget and budget / max(len(subjects), 1),
            rules=rules,
            hazards=asked.hazards,
            jobs=jobs or min(os.cpu_count() or 1, MOST_JOBS_BY_DEFAULT),
            shard=shard,
            thorough=thorough,
            known=outcome.known,
            strict=strict,
            saved=tuple(scenarios_in(corpus)),
        )
        for subject in subjects:
            if outcome.complete:
                _check_one(outcome, subject, plan, OutFolder(out, subject))
        if new_known_file and not outcome.no_verdict:
            still_failing = (outcome.known - outcome.stale) | outcome.broken
            files.write_output(new_known_file, known_kind, known.dumps(still_failing))
    _report(outcome, json_file, junit_file, html_file)
    if outcome.was_interrupted:
        sys.exit(INTERRUPTED)
    if outcome.no_verdict:
        raise NoVerdict(outcome.no_verdict)
    sys.exit(1 if outcome.failed else 0)


@contextmanager
def _noting_trouble(outcome: Outcome) -> Iterator[None]:
    """The reports are still to be written, and are to name the first trouble."""
    try:
        yield
    except KeyboardInterrupt:
        outcome.interrupted = True
    except Exception as error:
        outcome.trouble = outcome.trouble or explain(error)


def _subjects(commands: list[Command], asked: Plan, injector: str) -> list[Subject]:
    for glob in asked.rules:
        if not any(map(Plan(rules=(glob,)).selects, all_rules())):
            raise NoVerdict(f"no rule matches {glob!r}. `tailproof rules` lists them all.")
    if any(commands):
        return [Subject(tuple(command), injector=injector) for command in commands]
    require_applicable(asked, REFERENCES)
    hazards = list(filter(asked.asks_for, HAZARDS))
    return [
        reference_under((each for each in hazards_of(profile) if each.name in hazards), profile, injector)
        for profile in REFERENCES
        if any(asked.selects(rule.id) for rule in rules_of(profile, hazards))
    ]


def _check_one(outcome: Outcome, subject: Subject, plan: Plan, out: OutFolder) -> None:
    plan = replace(plan, saved=(*scenarios_in(out.saved_earlier()), *plan.saved))
    with showing_progress() as progress:
        result = checking.check(subject, plan, progress)
    outcome.results.append(result)
    with _noting_trouble(outcome):  # a failure is shown even if it cannot be saved
        out.save(result)
    terminal.show(console(), outcome, result)


def _report(
    outcome: Outcome, json_file: Path | None, junit_file: Path | None, html_file: Path | None
) -> None:
    def write_files() -> None:
        for path, kind, render in (
            (html_file, files.HTML, as_html),
            (junit_file, files.JUNIT, as_junit),
            (json_file, files.JSON, _as_json_text),
        ):
            if path:
                with _noting_trouble(outcome):
                    files.write_output(path, kind, render(outcome))

    trouble_before = outcome.trouble
    write_files()
    if outcome.results:
        with _noting_trouble(outcome):
            terminal.show_conclusion(console(), outcome)
    if outcome.trouble != trouble_before:  # the files that could be written do not know of it yet
        write_files()


def _as_json_text(outcome: Outcome) -> str:
    return json.dumps(as_json(outcome), indent=2) + "\n"

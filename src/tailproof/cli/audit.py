"""`tailproof audit`."""

import json
import os
import sys
from pathlib import Path

import click

from tailproof.audit.discover import Discovery
from tailproof.audit.findings import Audit
from tailproof.audit.reader import STDIN
from tailproof.audit.subject import Skipped
from tailproof.cli.options import require_safe_outputs
from tailproof.cli.sizes import SIZE
from tailproof.profiles import PROFILES
from tailproof.report import files
from tailproof.report.audit import (
    as_json,
    as_lines,
    fails,
    has_verdict,
    skipped_json,
    skipped_line,
    verdict_of,
)
from tailproof.report.console import console
from tailproof.report.text import counted, printable
from tailproof.spec.errors import NoVerdict

_AUDITS = {name: profile.audit for name, profile in PROFILES.items() if profile.audit}


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(exists=True, allow_dash=True, path_type=Path))
@click.option("--profile", type=click.Choice(list(_AUDITS)), help="Detected by default.")
@click.option("--cap", type=SIZE, help="Judge sizes against this cap, such as 2000 or 10M.")
@click.option("--strict", is_flag=True, help="Damage and a broken SHOULD fail the audit too.")
@click.option(
    "--json", "json_file", type=click.Path(dir_okay=False, path_type=Path), help="Write the result as JSON."
)
def audit(
    paths: tuple[Path, ...], profile: str | None, cap: int | None, strict: bool, json_file: Path | None
) -> None:
    """Judge existing log files, and say what they have lost.

    PATHS are folders, files, or - for standard input. The files of a rotated set are read together,
    archives included. They may hold plain text or JSON lines.

    Exit status: 0 no rule is broken, 1 a rule is broken or --strict found damage, 2 no verdict.
    """
    if not paths and sys.stdin.isatty():
        raise click.UsageError("Name a folder or a file, or pipe a log in.")
    if json_file:
        paths = _make_way_for_report(json_file, paths)
    out = console()
    results = []
    try:
        found = Discovery([STDIN if str(path) == "-" else path for path in paths] or [STDIN], profile)
        for subject in found.subjects:
            results.append(_AUDITS[subject.profile].of(subject, cap))
            out.print(*as_lines(results[-1], strict), "", sep="\n")
    except OSError as error:
        if error.filename is None:
            raise  # from printing
        raise NoVerdict(f"cannot read {error.filename}: {error.strerror}") from None
    for each in found.skipped:
        out.print(skipped_line(each))
    skipped = found.skipped + [each for result in results for each in result.subject.unread]
    if json_file:
        runs = [as_json(result, strict) for result in results]
        report = {"format": 1, "runs": runs, "skipped": list(map(skipped_json, skipped))}
        files.write_output(json_file, files.JSON, json.dumps(report, indent=2) + "\n")
    if results:
        out.print(_summary(results, len(skipped), cap, strict))
    if any(fails(result, strict) for result in results):
        sys.exit(1)
    _require_verdicts(results, skipped, profile)


def _make_way_for_report(report: Path, paths: tuple[Path, ...]) -> tuple[Path, ...]:
    """Removes the last report. Returns the paths without it, since a glob such as `logs/*` may match it."""
    require_safe_outputs(("--json", report, files.JSON))
    if not os.path.isfile(report):
        return paths
    logs = tuple(path for path in paths if not (os.path.exists(path) and path.samefile(report)))
    if logs != paths and not (logs and report.stat().st_size):
        raise click.UsageError(printable(f"--json: {report} is also a file to audit. Give another name."))
    files.remove_report(report, files.JSON)
    return logs


def _summary(results: list[Audit], skipped: int, cap: int | None, strict: bool) -> str:
    verdicts = [verdict_of(result, strict) for result in results]
    text = f"{counted(len(results), 'log')} audited, {verdicts.count('broken')} broken"
    if damaged := verdicts.count("damaged"):
        text += f", {damaged} damaged"
    if skipped:
        text += f", {counted(skipped, 'file')} skipped"
    if damaged and not strict:
        text += ". Damage fails the audit only with --strict"
    return text + ("." if cap is not None else ". Sizes were not judged: give --cap SIZE.")


def _require_verdicts(results: list[Audit], skipped: list[Skipped], profile: str | None) -> None:
    for each in skipped:
        if each.denies_verdict:
            raise NoVerdict(f"cannot read {each.path}: {each.reason}")
    if not results:
        raise NoVerdict(f"found no {profile or 'log'} file")
    for result in results:
        if not has_verdict(result):
            raise NoVerdict(
                f"{result.paths[-1]} has no {result.profile} line: is it UTF-8, one JSON object a line?"
            )

"""`tailproof audit`."""

import json
import sys
from pathlib import Path

import click

from tailproof import audit as auditing
from tailproof.report.audit import as_json, as_lines, fails, has_verdict
from tailproof.report.console import console, write_file
from tailproof.report.text import counted, printable
from tailproof.spec.errors import NoVerdict


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--profile", type=click.Choice(list(auditing.AUDITS)), help="Detected by default.")
@click.option("--cap", type=click.IntRange(min=0), metavar="BYTES", help="Judge sizes against this cap.")
@click.option("--strict", is_flag=True, help="A broken SHOULD fails the audit too.")
@click.option(
    "--json", "json_file", type=click.Path(dir_okay=False, path_type=Path), help="Write the result as JSON."
)
def audit(
    paths: tuple[Path, ...], profile: str | None, cap: int | None, strict: bool, json_file: Path | None
) -> None:
    """Judge existing log files, and say what they have lost.

    Directories are searched for *.ndjson and *.jsonl. A mirror's two files are read together.

    Exit status: 0 conforms, 1 a rule is broken, 2 no verdict.
    """
    out = console()
    results = []
    try:
        subjects, skipped = auditing.discover(paths, profile)
        for subject in subjects:
            results.append(auditing.audit(subject, cap))
            out.print(*as_lines(results[-1], strict), "", sep="\n")
    except OSError as error:
        raise NoVerdict(f"cannot read {error.filename}: {error.strerror}") from None
    for path in skipped:
        out.print(f"{printable(str(path))}: skipped, not a {profile or 'sink, mirror or daemon'} file")
    if not results:
        raise NoVerdict(f"found no {profile or 'sink, mirror or daemon'} file named *.ndjson or *.jsonl")
    if json_file:
        write_file(json_file, json.dumps({"format": 1, "runs": list(map(as_json, results))}, indent=2) + "\n")

    broken = sum(fails(result, strict) for result in results)
    sizes = "" if cap is not None else " Sizes were not judged: give --cap BYTES."
    out.print(f"{counted(len(results), 'log')} audited, {broken} broken.{sizes}")
    if broken:
        sys.exit(1)
    for result in results:
        if not has_verdict(result):
            raise NoVerdict(
                f"{result.paths[-1]} has no {result.profile} line: is it UTF-8, one JSON object a line?"
            )

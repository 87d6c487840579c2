"""`tailproof pipe`."""

import json
from typing import Any

import click

from tailproof.cli.check import check_options, run_check
from tailproof.cli.declarations import declaration_options, pop_declarations, require_placeholders
from tailproof.loggers import ADAPTER
from tailproof.loggers.trial import CONFIG, tried
from tailproof.spec.rules.rotating.declared import Declared
from tailproof.spec.validation import validate


@click.command(context_settings={"allow_interspersed_args": False, "show_default": True})
@declaration_options
@check_options
@click.argument("program", nargs=-1, required=True, type=click.UNPROCESSED, metavar="-- PROGRAM ARGS...")
def pipe(program: tuple[str, ...], **options: Any) -> None:
    """Check a program that logs the lines on its stdin to files.

    In its arguments, {dir} becomes the log directory, {cap} the size limit in bytes, {keep} the number of
    files and {backups} one less. See --total, --cap-unit and --retention for more. No shell is involved.
    For example:

    \b
      tailproof pipe --files 'app.log*' -- rotatelogs -n {keep} {dir}/app.log {cap}B
      tailproof pipe --files app.log --cap none --retention none -- tee -a {dir}/app.log

    Exit status: 0 conforms, 1 a rule is broken, 2 no verdict.
    """
    declares = pop_declarations(options)
    require_placeholders(declares, " ".join(program[1:]), "no argument has")

    def adapter() -> list[str]:
        validate(declares, "declares.json", "the options do not make valid declarations")
        cap = Declared.from_json(declares).caps.nearest(CONFIG["maxBytes"])
        command = [*ADAPTER, "pipe", json.dumps(declares, separators=(",", ":")), *program]
        return tried(command, options["injector"], cap=cap)

    run_check(lambda: [adapter()], **options)

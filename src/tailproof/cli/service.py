"""`tailproof service`."""

import os
import shlex
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from tailproof.cli.check import check_options, run_check
from tailproof.cli.declarations import declaration_options, pop_declarations, require_placeholders
from tailproof.cli.sizes import SIZE
from tailproof.loggers.service import SIGNALS, Service, read_template
from tailproof.spec.validation import validate

# Without any of its placeholders, a declaration is `none` unless it is given.
_NONE_WITHOUT = {"cap": ("cap", "units"), "retention": ("keep", "backups", "total", "age", "days")}


def _split(context: click.Context, parameter: click.Parameter, text: str | None) -> list[str]:
    try:
        return shlex.split(text or "")
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


@click.command(context_settings={"allow_interspersed_args": False, "show_default": True})
@click.option("--http", metavar="URL", help="A GET of this URL makes it log {record}.")
@click.option("--send", metavar="COMMAND", callback=_split, help="Or this command does.")
@click.option(
    "--config",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A template of its config file. {config} is the copy in which the placeholders are filled in.",
)
@click.option("--setup", metavar="COMMAND", callback=_split, help="Prepares {state} once, as initdb does.")
@click.option(
    "--stop-signal",
    type=click.Choice([*SIGNALS, *(f"SIG{name}" for name in SIGNALS)], case_sensitive=False),
    default="TERM",
    metavar="SIGNAL",
    help="The signal that stops it in good order.",
)
@click.option("--user", metavar="NAME", help="Whom root runs it as; nobody by default.")
@click.option(
    "--longest-record", type=SIZE, help="The most that it takes; by default 3900 in a URL, and else 100000."
)
@click.option(
    "--gap-ms",
    type=click.IntRange(0, 1000),
    default=0,
    help="Virtual time before each record. Give 1000 if it names its files by the second.",
)
@declaration_options
@check_options
@click.argument("program", nargs=-1, required=True, type=click.UNPROCESSED, metavar="-- PROGRAM ARGS...")
@click.pass_context
def service(context: click.Context, /, program: tuple[str, ...], **options: Any) -> None:
    """Check a long-running program, such as a web server or a database. The checker starts and stops it.

    In its arguments and its config, {dir} becomes the log directory, {port} a free loopback port, and {state}
    a directory for its other files, which are never faulted. {cap}, {keep} and the others are as for `pipe`.
    Without them, --cap and --retention are none. No shell is involved. For example:

    \b
      tailproof service --files 'access.log*' --http 'http://127.0.0.1:{port}/{record}' \\
        -- gunicorn --bind '127.0.0.1:{port}' --access-logfile '{dir}/access.log' app:app

    Exit status: 0 conforms, 1 a rule is broken, 2 no verdict.
    """
    config = os.path.abspath(path) if (path := options.pop("config")) else ""
    declares = pop_declarations(options)
    template = " ".join([*program[1:], read_template(config)])
    for key, names in _NONE_WITHOUT.items():
        is_given = context.get_parameter_source(key) != ParameterSource.DEFAULT
        if not is_given and not any(f"{{{name}}}" in template for name in names):
            declares[key] = "none"
    require_placeholders(declares, template, "neither the arguments nor --config have")
    if bool(config) != ("{config}" in " ".join(program[1:])):
        raise click.UsageError("--config needs {config} among the arguments, and {config} needs --config")
    described = Service(
        name=os.path.basename(program[0]),
        reopen_signal=declares.pop("reopenSignal", ""),
        declares=declares,
        command=list(program),
        http=options.pop("http") or "",
        send=options.pop("send"),
        setup=options.pop("setup"),
        config=config,
        stop_signal=options.pop("stop_signal").removeprefix("SIG"),
        user=options.pop("user") or "",
        gap_ms=options.pop("gap_ms"),
        longest_record=options.pop("longest_record") or 0,
    )

    def commands() -> list[list[str]]:
        validate(declares, "declares.json", "the options do not make valid declarations")
        return [described.as_command()]

    run_check(commands, **options)

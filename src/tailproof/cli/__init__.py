"""The `tailproof` command. Each subcommand is the function of that name in the module of that name."""

import io
import signal
import sys
from contextlib import suppress
from importlib import import_module

import click

from tailproof.spec.errors import NoVerdict

COMMANDS = ("check", "pipe", "service", "replay", "audit", "init", "rules", "loggers", "adapter")
INTERRUPTED = 130


class _Commands(click.Group):
    """Imports only the command that runs, because `tailproof adapter` restarts at every kill."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name) if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.Abort, click.exceptions.Exit):
            raise
        except Exception as error:
            if ctx.invoked_subcommand == "adapter" and not isinstance(error, NoVerdict):
                raise  # from the user's own class, whose author needs the traceback
            _complain(error)
            sys.exit(2)
        except KeyboardInterrupt:
            sys.exit(INTERRUPTED)


def _complain(error: Exception) -> None:
    from tailproof.check.errors import explain
    from tailproof.report.console import console
    from tailproof.report.text import printable_lines

    with suppress(NoVerdict):  # stderr is closed or full too, so the exit status must do
        console(stderr=True).print(f"tailproof: {printable_lines(explain(error))}")


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="tailproof")
@click.pass_context
def main(context: click.Context) -> None:
    """Check size-capped logs and traces under disk, rename and stream faults."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a cancelled CI job cleans up too
    name = str(context.invoked_subcommand)
    if name != "adapter":
        from tailproof.cli.settings import defaults_for

        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # a target's text need not fit the encoding
        context.default_map = {name: defaults_for(context, name)}

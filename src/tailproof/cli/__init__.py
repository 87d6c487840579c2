"""The `tailproof` command. Each subcommand is the function of that name in the module of that name."""

import signal
import sys
from importlib import import_module

import click

from tailproof.spec.errors import NoVerdict

COMMANDS = ("check", "pipe", "replay", "audit", "init", "rules", "loggers", "adapter")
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
        except NoVerdict as error:
            from tailproof.report.text import printable_lines

            click.echo(f"tailproof: {printable_lines(str(error))}", err=True)
            sys.exit(2)
        except KeyboardInterrupt:
            sys.exit(INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="tailproof")
def main() -> None:
    """Check size-capped logs and traces under disk, rename and stream faults."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a cancelled CI job cleans up too

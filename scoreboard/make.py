"""Checks the well-known loggers, confirms what they break, and rewrites the scoreboard's pages."""

import click
from checks import CHECKS, checks_of, confirm, measure
from pages import pages
from standing import measured

from tailproof.loggers.manifest import find, names
from tailproof.spec.errors import NoVerdict


@click.command()
@click.argument("loggers", nargs=-1)
@click.option(
    "--check", "checks", type=click.Choice([*CHECKS, "none"]), multiple=True, help="By default all."
)
@click.option(
    "--budget", type=click.IntRange(0), default=10, show_default=True, help="Seconds for each hazard check."
)
@click.option("--plain-budget", type=click.IntRange(0), help="By default the sweeps are finished.")
@click.option("--confirm/--no-confirm", "confirming", default=True, help="Run the confirming scripts.")
@click.option("--jobs", type=click.IntRange(1), default=2, show_default=True)
def main(
    loggers: tuple[str, ...],
    checks: tuple[str, ...],
    budget: int,
    plain_budget: int | None,
    confirming: bool,
    jobs: int,
) -> None:
    """Measure these LOGGERS, or all. The pages take the others from results/."""
    try:
        for logger in loggers:
            find(logger)
    except NoVerdict as error:
        raise click.UsageError(str(error)) from None
    for logger in loggers or sorted({*names(), *measured()}):
        for check in checks_of(logger):
            if check in checks or not checks:
                measure(logger, check, plain_budget if check == "plain" else budget, jobs)
        if confirming:
            confirm(logger)
    for path, text in pages().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()

"""Progress on stderr: a live bar on a terminal, and a plain line now and then anywhere else."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, Progress, TextColumn

from tailproof.check import Result
from tailproof.report.console import console
from tailproof.report.text import counted, printable

PLAIN_EVERY_SECONDS = 30.0


def _time_left(result: Result) -> str:
    """It is an estimate, and shrinking a failure comes on top."""
    minutes, seconds = divmod(round(result.seconds_left), 60)
    if minutes:
        return f"about {minutes} min {seconds} s left"
    return f"about {seconds} s left" if seconds else f"{result.seconds:.0f} s so far"


@contextmanager
def showing_progress() -> Iterator[Callable[[Result], None]]:
    """Gives the callback for one check."""
    err = console(stderr=True)
    # No refresh thread: it would compete with the injector, which the target is waiting for.
    bar = Progress(
        BarColumn(bar_width=16),
        TextColumn("{task.description}", markup=False),
        console=err,
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    task = bar.add_task("starting")
    told, printed_at = False, 0.0

    def update(result: Result) -> None:
        nonlocal told, printed_at
        if result.notice and not told:
            err.print(printable(result.notice), style="yellow")
        told = True
        tally = result.tally
        status = (
            f"{result.profile}: {_time_left(result)}, {counted(tally.scenarios, 'scenario')},"
            f" {counted(tally.faults_fired, 'fault')}, {len(tally.findings)} broken"
        )
        if err.is_interactive:
            bar.update(
                task,
                description=status,
                total=result.seconds + result.seconds_left,
                completed=result.seconds,
                refresh=True,
            )
        elif result.seconds - printed_at >= PLAIN_EVERY_SECONDS:
            err.print(status)
            printed_at = result.seconds

    if err.is_interactive:
        with bar:
            yield update
    else:
        yield update

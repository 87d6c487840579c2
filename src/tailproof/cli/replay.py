"""`tailproof replay`."""

import sys
from pathlib import Path

import click

from tailproof.check.hazards import reference_under
from tailproof.check.patience import Patience
from tailproof.check.replay import Replayed
from tailproof.check.replay import replay as replay_on
from tailproof.cli.options import adapter_commands, injector_option, logger_option, writable_option
from tailproof.cli.protecting import protecting_files
from tailproof.drivers import Subject
from tailproof.report import terminal
from tailproof.report.console import console
from tailproof.report.saved import scenarios_in
from tailproof.report.text import counted, printable
from tailproof.spec.errors import NoVerdict
from tailproof.spec.scenario import Scenario
from tailproof.variants import variant_of


class _Replay(click.Command):
    """Click drops the `--`, which here is all that parts the scenarios from the adapter's command."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        ctx.meta["command"] = tuple(args[cut + 1 :])
        return super().parse_args(ctx, args[:cut])


@click.command(cls=_Replay)
@click.argument("words", nargs=-1, metavar="SCENARIO.json|FOLDER... [-- ADAPTER COMMAND...]")
@click.option(
    "--strict", is_flag=True, help="Accepted as for check. A replay always fails on a broken SHOULD."
)
@injector_option
@writable_option
@logger_option
@click.pass_context
def replay(
    context: click.Context,
    words: tuple[str, ...],
    strict: bool,
    injector: str,
    writable: tuple[Path, ...],
    logger: str | None,
) -> None:
    """Play saved scenarios; without a command or --logger, on the reference.

    Exit status: 0 no rule is broken, 1 a rule is broken, 2 no verdict.
    """
    paths, typed = _paths_and_command(words, context.meta["command"])
    scenarios = list(scenarios_in(paths))
    if not scenarios:
        raise NoVerdict(f"found no scenario, named *.json, in {' or '.join(map(str, paths))}")
    context.with_resource(protecting_files(writable))
    command = tuple(next(adapter_commands(context, typed, logger, injector)()))
    out, patience, results = console(), Patience(), {}
    for name, scenario in scenarios:
        if len(scenarios) > 1:
            out.print(f"\n{printable(name)}", style="bold")
        if command:
            subject = Subject(command, scenario.profile, injector)
        else:
            subject = reference_under(variant_of(scenario).hazards, scenario.profile, injector)
        results[name] = _replay(subject, name, scenario, patience)
        terminal.show_replay(out, results[name], scenario)
    failed = sum(bool(result.failures) for result in results.values())
    if len(scenarios) > 1:
        out.print(f"\n{failed} of {counted(len(results), 'scenario')} broke a rule")
    if failed:
        sys.exit(1)
    for name, result in results.items():
        if result.lacks:
            raise NoVerdict(f"{name}: {result.lacks}")


def _paths_and_command(
    words: tuple[str, ...], command: tuple[str, ...]
) -> tuple[list[Path], tuple[str, ...]]:
    """The `--` may be left out, or stand before the first scenario. The command then begins by itself."""
    if words and command:
        return list(map(Path, words)), command
    words += command
    if not words:
        raise click.UsageError("give a scenario file, or a folder of them")
    count = 1
    while count < len(words) and (words[count].endswith(".json") or Path(words[count]).is_dir()):
        count += 1
    return list(map(Path, words[:count])), words[count:]


def _replay(subject: Subject, name: str, scenario: Scenario, patience: Patience) -> Replayed:
    """In a new process, which no earlier scenario has affected."""
    with subject.start() as target:
        if target.hello.profile != scenario.profile:
            raise NoVerdict(
                f"{name} is for a {scenario.profile}, but the adapter is a {target.hello.profile}"
            )
        return replay_on(target, scenario, patience)

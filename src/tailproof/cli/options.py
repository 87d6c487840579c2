"""The options that several commands share."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import click
from click.core import ParameterSource

from tailproof.loggers import commands_for
from tailproof.report import files
from tailproof.report.text import printable
from tailproof.spec.book import HAZARDS


def _parse_shard(context: click.Context, parameter: click.Parameter, text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter("write I/N with 1 <= I <= N, such as 2/4")
    return int(match[1]), int(match[2])


def _parse_budget(context: click.Context, parameter: click.Parameter, seconds: float | None) -> float | None:
    if seconds is not None and not 0 <= seconds < float("inf"):
        raise click.BadParameter("give a number of seconds, 0 or more")
    return seconds


_file = click.Path(dir_okay=False, path_type=Path)

logger_option = click.option(
    "--logger", metavar="NAME", help="One of `tailproof loggers`, a config file, or a MODULE:NAME."
)

injector_option = click.option(
    "--injector",
    type=click.Choice(["auto", "seccomp", "portable"]),
    default="auto",
    help="How faults reach an adapter. By default seccomp, where the system has it.",
)

writable_option = click.option(
    "--writable",
    multiple=True,
    type=click.Path(path_type=Path, readable=False),
    help="An existing file or folder that the target may change. Repeatable.",
)

_OPTIONS = [
    click.option("--seed", type=int, help="Of the random search. By default a new one, which is printed."),
    click.option(
        "--budget",
        type=float,
        callback=_parse_budget,
        metavar="SECONDS",
        help="Limit the time for searching. By default, the life cycles and single faults are finished.",
    ),
    click.option(
        "--rule", "rules", multiple=True, metavar="GLOB", help="Report only these rules. Repeatable."
    ),
    click.option(
        "--with",
        "hazards",
        multiple=True,
        type=click.Choice([*HAZARDS, "all"]),
        help="Also try this hazard of production. Repeatable.",
    ),
    click.option(
        "--logrotate",
        "logrotate_file",
        type=_file,
        help="Try the hazard outside with only the stanza in this file. Its scripts are never run.",
    ),
    click.option("--strict/--no-strict", help="A broken SHOULD or a stale --known entry fails too."),
    click.option(
        "--thorough/--no-thorough",
        help="Finish the sweeps with all their pairs of faults, however long that takes.",
    ),
    click.option(
        "-j", "--jobs", type=click.IntRange(1, 256), help="Processes. By default one a core, up to 4."
    ),
    click.option("--shard", default="1/1", callback=_parse_shard, metavar="I/N", help="Run one part of N."),
    injector_option,
    writable_option,
    click.option("--known", "known_file", type=_file, help="Rules that are known to fail, one a line."),
    click.option("--write-known", "new_known_file", type=_file, help="Write the broken rules, for --known."),
    click.option("--json", "json_file", type=_file, help="Write the report as JSON."),
    click.option("--junit", "junit_file", type=_file, help="Write the report as JUnit XML."),
    click.option("--html", "html_file", type=_file, help="Write the report as one page, with plots."),
    click.option(
        "--out",
        type=click.Path(file_okay=False, path_type=Path),
        default="tailproof-out",
        show_default=True,
        help="Where failing scenarios are saved. The next check replays them first.",
    ),
    click.option(
        "--corpus",
        multiple=True,
        type=click.Path(path_type=Path),
        metavar="DIR",
        help="Scenarios to replay first. Repeatable.",
    ),
]


def check_options(function: Callable[..., None]) -> Callable[..., None]:
    """The options that `run_check` takes, for each command that runs a check."""
    for option in reversed(_OPTIONS):
        function = option(function)
    return function


def require_safe_outputs(*outputs: tuple[str, Path | None, files.Kind]) -> None:
    """Each output is an option's name, its value and what it writes. None may destroy a file, or another."""
    options_by_file: dict[object, str] = {}
    for option, path, kind in outputs:
        if path is None or files.is_stream(path):
            continue
        if not files.may_replace(path, kind):
            raise click.UsageError(printable(f"{option}: {files.why_kept(path, kind)}."))
        identity = (
            (path.stat().st_dev, path.stat().st_ino) if os.path.exists(path) else os.path.realpath(path)
        )
        if (other := options_by_file.setdefault(identity, option)) != option:
            raise click.UsageError(printable(f"{other} and {option} name the same file, {path}"))


def adapter_commands(
    context: click.Context, typed: tuple[str, ...], logger: str | None, injector: str
) -> Callable[[], Iterator[Sequence[str]]]:
    """Makes a command for each log, or an empty one for the references. What is typed overrides the settings.

    Wrong usage is found now. Building and trying a logger is left to the function that is returned.
    """
    logger_is_typed = context.get_parameter_source("logger") == ParameterSource.COMMANDLINE
    if typed and logger_is_typed:
        raise click.UsageError("give --logger or an adapter's command, not both")
    configured = tuple((context.default_map or {}).get("command", ()))
    if typed or not logger:
        return lambda: iter([typed or configured])
    if configured and not logger_is_typed:
        raise click.UsageError("[tool.tailproof] may give a logger or a command, not both")
    return partial(commands_for, logger, injector)

"""The options with which `tailproof pipe` and `tailproof service` take a program's declarations."""

import os
from collections.abc import Callable
from typing import Any

import click

from tailproof.cli.sizes import SIZE
from tailproof.loggers.piped import REOPEN_SIGNALS
from tailproof.spec.history import Json

_on_fault = click.Choice(["drop", "grow", "block", "stop"])

_OPTIONS = [
    click.option(
        "--files",
        multiple=True,
        required=True,
        metavar="GLOB",
        help="Its log files within {dir}. Repeatable.",
    ),
    click.option(
        "--cap",
        type=click.Choice(["hard", "one-record", "one-write", "none"]),
        default="one-record",
        help="Whether a file may pass the cap by its last record, or by its last write. none: it has no cap.",
    ),
    click.option(
        "--oversize",
        type=click.Choice(["whole", "dropped", "split"]),
        default="whole",
        help="What becomes of a long record.",
    ),
    click.option("--on-write-fault", type=_on_fault, default="stop", help="What it does while writes fail."),
    click.option(
        "--on-rotate-fault", type=_on_fault, default="stop", help="What it does if it cannot rotate."
    ),
    click.option(
        "--retention",
        type=click.Choice(["directory", "instance", "age", "none"]),
        default="directory",
        help="Whether it counts all its files, or only those made since it started. "
        "age: it removes those that are older than {age} seconds, or {days} days. none: it removes no file.",
    ),
    click.option(
        "--period", metavar="PERIOD", help="How often it rotates, such as day, hour or '15 minutes'."
    ),
    click.option(
        "--period-from",
        type=click.Choice(["calendar", "file", "start"]),
        help="Whether periods follow the calendar (the default), or count from its file's time or its start.",
    ),
    click.option(
        "--period-offset-ms", type=click.IntRange(0), help="How long after midnight a period begins."
    ),
    click.option(
        "--zone", type=click.Choice(["local", "utc"]), help="Whose calendar it follows; local by default."
    ),
    click.option("--grace-ms", type=click.IntRange(0), help="How far it may miss the end of a period."),
    click.option("--settle-ms", type=click.IntRange(0), help="How long its timers need to rest or recover."),
    click.option(
        "--reopen-signal",
        type=click.Choice(
            [*REOPEN_SIGNALS, *(f"SIG{name}" for name in REOPEN_SIGNALS)], case_sensitive=False
        ),
        metavar="SIGNAL",
        help="The signal, such as HUP, that makes it open its file again. For --with outside.",
    ),
    click.option(
        "--durable",
        type=click.Choice(["flush", "emit"]),
        help="It syncs before it waits for more input. `--with power` tests that at each flush or emit.",
    ),
    click.option("--trims", is_flag=True, help="It has one file, which it cuts from the head."),
    click.option(
        "--marker", metavar="REGEX", help="A line that counts dropped records, in a group named events."
    ),
    click.option(
        "--marker-counts",
        type=click.Choice(["total", "each"]),
        default="total",
        help="Whether a marker counts all drops so far, or only its own.",
    ),
    click.option(
        "--total",
        type=click.Choice(["all", "backups"]),
        help="It caps the size of these files together at {total}, and not their number.",
    ),
    click.option("--slack-bytes", type=SIZE, help="By how much a file, and the total, may pass the cap."),
    click.option("--slack-files", type=click.IntRange(0), help="How many more files than asked it may keep."),
    click.option("--smallest-cap", type=SIZE, help="The smallest cap that it takes."),
    click.option(
        "--cap-unit", type=SIZE, help="Its cap is a multiple of this. {units} is the cap in that unit."
    ),
]


def declaration_options(function: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        function = option(function)
    return function


def pop_declarations(options: dict[str, Any]) -> Json:
    """Take these options out of a command's, and return the declarations that they make."""
    files, reopen_signal = options.pop("files"), options.pop("reopen_signal")
    if any(not glob or os.path.isabs(glob) or "{dir}" in glob for glob in files):
        raise click.UsageError("--files takes a glob that is relative to {dir}, such as 'app.log*'")
    marker = {"pattern": options.pop("marker"), "counts": options.pop("marker_counts")}
    slack = {"bytes": options.pop("slack_bytes") or 0, "files": options.pop("slack_files") or 0}
    declares = {
        "files": list(files),
        "cap": options.pop("cap"),
        "oversize": options.pop("oversize"),
        "onFault": {"write": options.pop("on_write_fault"), "rotate": options.pop("on_rotate_fault")},
        "retention": options.pop("retention"),
        "settleMs": options.pop("settle_ms"),
        "durable": options.pop("durable"),
        "reopenSignal": reopen_signal and reopen_signal.removeprefix("SIG"),
        "trims": options.pop("trims") or None,
        "marker": None if marker["pattern"] is None else marker,
        "total": options.pop("total"),
        "slack": slack if any(slack.values()) else None,
        "smallestCap": options.pop("smallest_cap"),
        "capUnit": options.pop("cap_unit"),
        "period": options.pop("period"),
        "periodFrom": options.pop("period_from"),
        "periodOffsetMs": options.pop("period_offset_ms"),
        "zone": options.pop("zone"),
        "graceMs": options.pop("grace_ms"),
    }
    return {key: value for key, value in declares.items() if value is not None}


def require_placeholders(declares: Json, template: str, lack: str) -> None:
    """The template must tell the program what it has declared to obey. `lack` begins the error message."""
    if "{dir}" not in template:
        raise click.UsageError(f"{lack} {{dir}}, so the program is not told where to write")
    if declares["cap"] != "none" and "{cap}" not in template and "{units}" not in template:
        raise click.UsageError(
            f"{lack} {{cap}}, so the program is not told its size limit. If it has none, say --cap none"
        )
    if declares["retention"] == "age" and "{age}" not in template and "{days}" not in template:
        raise click.UsageError(f"{lack} {{age}} or {{days}}, so the program is not told what to keep")

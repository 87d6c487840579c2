"""Logs through an adapter before a check, so that a wrong setup is not blamed on the logger."""

import json
import os
import re
import signal
import subprocess
import tempfile
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from tailproof.hosts.host import Json
from tailproof.spec.errors import NoVerdict
from tailproof.spec.lines import parse

SECONDS = 15.0
CONFIG = {"maxBytes": 4096, "keep": 3}
RECORD = "a trial record " + "x" * 84
ROTATING_RECORDS = 60
GZIP = b"\x1f\x8b"
SHOWN = 8  # lines of stderr, and names of files


def tried(command: list[str], rotating: bool = False, cap: int = CONFIG["maxBytes"]) -> list[str]:
    """The command, unless it cannot start, or leaves no file that it declares. All else is for the rules.

    A user's own set-up is tried `rotating`: with enough records to run its rotator. If its hello says
    `fromConfig`, one of them must reach a file, or else a level, a filter or a format is in the way.
    """
    with _scratch() as directory:
        replies, stderr, status = _log(
            command, directory, cap, [RECORD] * (ROTATING_RECORDS if rotating else 1)
        )
        files = [path for path in Path(directory).rglob("*") if path.is_file()]
        names = sorted(str(path.relative_to(directory)) for path in files)
        stored = any(map(_holds_a_record, files))
    if status and (not replies or (rotating and status == 2)):
        raise NoVerdict(stderr or f"the adapter exited with status {status} as it started")
    if len(replies) < 2 or "refused" in replies[1]:
        return command
    if "threw" in replies[1]:
        raise NoVerdict(f"the logger cannot be opened on an empty directory: {replies[1]['threw']}")
    said = "".join(f"\n  stderr: {line}" for line in stderr.splitlines()[:SHOWN])
    globs = replies[0]["declares"]["files"]
    if isinstance(globs, list) and not any(fnmatchcase(name, str(glob)) for name in names for glob in globs):
        raise NoVerdict(
            f"after a trial, no file in the logger's directory matches {' or '.join(map(repr, globs))}"
            f"\n  the directory holds: {', '.join(names[:SHOWN]) or 'nothing'}{said}"
        )
    if replies[0].get("fromConfig") and not stored:
        causes = [reply["threw"] for reply in replies if "threw" in reply] + re.findall(
            r"(?m)^\w+Error: .*", stderr
        )
        raise NoVerdict(
            "after a trial, no file holds a record. Does a filter drop it, or the format leave it out?"
            + (f"\n  the first error: {causes[0]}" if causes else said)
        )
    return command


def _holds_a_record(path: Path) -> bool:
    try:
        data = path.read_bytes()
    except OSError:
        return False
    return RECORD.encode() in data or data.startswith(GZIP)


def _scratch() -> tempfile.TemporaryDirectory[str]:
    try:
        return tempfile.TemporaryDirectory(prefix="tailproof-", ignore_cleanup_errors=True)
    except OSError as error:
        raise NoVerdict(f"cannot make a temporary directory: {error}. TMPDIR says where.") from None


def _log(
    command: list[str], directory: str, cap: int, events: list[str]
) -> tuple[list[Json], str, int | None]:
    """The replies, stderr, and the exit status if it ended in time."""
    requests: list[Json] = [
        {"op": "hello", "protocol": 1},
        {"op": "open", "dir": directory, "config": CONFIG | {"maxBytes": cap}},
        {"op": "emit", "events": events},
        {"op": "close"},
    ]
    lines = "".join(json.dumps({"id": n, **request}) + "\n" for n, request in enumerate(requests, 1))
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True) as process:
        try:
            stdout, stderr = process.communicate(lines.encode(), SECONDS)
        except subprocess.TimeoutExpired as expired:
            stdout, stderr = expired.stdout or b"", expired.stderr or b""
        finally:
            status = process.poll()
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
    replies = [reply for reply in map(parse, stdout.splitlines()) if reply and "ok" in reply]
    return replies, stderr.decode(errors="replace").strip(), status

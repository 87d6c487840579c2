"""Writes the files that commands put out. An output replaces only an empty file, or one of its own kind."""

import json
import os
import re
import stat
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tailproof.report import known
from tailproof.spec.errors import NoVerdict

LARGEST_BYTES = 256 * 1024 * 1024  # a larger file is no report, and is not read
_STDOUT, _STDERR = 1, 2


class Kind(NamedTuple):
    description: str
    recognises: Callable[[str], object]  # the whole text of a file, as any release wrote it


def _is_json_report(text: str) -> bool:
    """Of a check or an audit."""
    match json.loads(text):
        case {"format": 1, "runs": [], **others}:
            return others.keys() <= {"verdict", "headline", "error", "skipped", "refusedPaths"}
        case {"format": 1, "runs": [{"name": str(), "profile": str(), "rules": list()}, *_]}:
            return True
    return False


def _is_scenario(text: str) -> bool:
    match json.loads(text):
        case {"format": 1, "profile": str(), "steps": list()}:
            return True
    return False


_JUNIT = r'(<\?xml[^>]*>\s*)?<testsuites name="tailproof"[^>]*(/>|>.*</testsuites>)\s*'
_HTML = r'\s*<!DOCTYPE html>\s*<html lang="en">\s*<head>\s*(<meta [^>]*>\s*)+<title>tailproof: .*</html>\s*'

JSON = Kind("a JSON report of tailproof", _is_json_report)
JUNIT = Kind("a JUnit report of tailproof", re.compile(_JUNIT, re.DOTALL).fullmatch)
HTML = Kind("an HTML report of tailproof", re.compile(_HTML, re.DOTALL).fullmatch)
KNOWN = Kind("a list of known failures", known.is_list)
SCENARIO = Kind("a scenario", _is_scenario)


def _standard_stream(path: Path) -> int | None:
    """The descriptor of stdout or stderr if the path leads there, as /dev/stdout does."""
    for descriptor in _STDOUT, _STDERR:
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return None


def is_stream(path: Path) -> bool:
    """Whether writing to it replaces nothing, as with a pipe, /dev/null or a redirected stdout."""
    with suppress(OSError):
        if stat.S_IFMT(path.stat().st_mode) in (stat.S_IFCHR, stat.S_IFIFO):
            return True
    return _standard_stream(path) is not None


def may_replace(path: Path, kind: Kind) -> bool:
    if not os.path.exists(path) or is_stream(path):
        return True
    try:
        if not path.is_file() or path.stat().st_size > LARGEST_BYTES:
            return False
        text = path.read_text(encoding="utf-8-sig")
        return not text or bool(kind.recognises(text))
    except (OSError, ValueError, RecursionError):
        return False


def why_kept(path: Path, kind: Kind) -> str:
    return f"{path} exists and is not {kind.description}, so it is left alone. Give another name"


def remove_report(path: Path, kind: Kind) -> None:
    """However early a run ends, the report of an earlier one must not pass for its own."""
    with suppress(OSError):  # there is none, or else writing the new one will say what is wrong
        if not is_stream(path) and path.stat().st_size and may_replace(path, kind):
            if path.is_symlink() or not os.access(path.parent, os.W_OK) or os.path.ismount(path):
                os.truncate(path, 0)
            else:
                path.unlink()


def write_output(path: Path, kind: Kind, text: str) -> None:
    """It looks at the file again, because a log may have appeared there since the run began."""
    if not may_replace(path, kind):
        raise NoVerdict(why_kept(path, kind))
    write_file(path, text)


def write_file(path: Path, text: str) -> None:
    # Opening /dev/stdout by its name would empty the file that the shell has redirected it to.
    stream = _standard_stream(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = open(os.dup(stream) if stream else path, "wb")  # noqa: SIM115
        try:
            with file:
                file.write(text.encode(errors="backslashreplace"))
        except BaseException:
            if not is_stream(path):
                os.truncate(path, 0)  # the next run would not recognise half a report
            raise
    except FileExistsError as error:
        raise NoVerdict(f"cannot write {path}: {error.filename} is not a folder") from None
    except OSError as error:
        raise NoVerdict(f"cannot write {path}: {error.strerror}") from None

"""The patterns from which logback and Log4j 2 name their files, such as `logs/app.%d.%i.log.gz`."""

import glob
import re

from tailproof.loggers.own.output import NUMBER, Files, split
from tailproof.spec.archives import format_by_name

# The options of a date, which are in one pair of braces for logback and in several for Log4j.
_DATE = re.compile(r"%d(?:ate)?((?:\{[^}]*\})*)")
_INDEX = re.compile(r"%[-0-9]*i(?:ndex)?")
_VARIABLE = re.compile(rf"{_DATE.pattern}|{_INDEX.pattern}|\$+\{{[^}}]*\}}")

# The letters of Java's date formats, from the finest unit to the coarsest.
_UNITS = {"S": "", "s": "second", "m": "minute", "HhKk": "hour", "a": "half-day", "dDEFu": "day"}
_UNITS |= {"wW": "week", "ML": "month", "yY": "year"}


def folder_and_rest(pattern: str) -> tuple[str, str]:
    """The folder that is the same for all its files, and the pattern below that."""
    variable = _VARIABLE.search(pattern)
    fixed = variable.start() if variable else len(pattern)
    folder, name = split(pattern[:fixed])
    return folder, name + pattern[fixed:]


def files_of(pattern: str) -> list[Files]:
    """For a pattern of archives, also the files that wait to be compressed."""
    folder, rest = folder_and_rest(pattern)
    text, end = "", 0
    for variable in _VARIABLE.finditer(rest):
        begins_with_a_digit = re.match(r"%(?!d(ate)?\{(MMM|[^yYMdHw]))", variable[0])
        text += glob.escape(rest[end : variable.start()]) + (NUMBER if begins_with_a_digit else "*")
        end = variable.end()
    text += glob.escape(rest[end:])
    unpacked = [text.rpartition(".")[0]] if format_by_name(text) else []
    return [Files(folder, each) for each in [text, *unpacked]]


def has_index(pattern: str) -> bool:
    return bool(_INDEX.search(pattern))


def date_of(pattern: str) -> tuple[str, str | None] | None:
    """The finest unit and the time zone of the date by which it rolls over. The unit "" is a millisecond."""
    for found in reversed(list(_DATE.finditer(pattern))):
        form, *options = [each.strip() for each in re.split(r"\}\{|,", found[1][1:-1])]
        if "aux" not in map(str.lower, options):
            letters = set(re.sub("'[^']*'", "", form) or "d")
            unit = next((unit for some, unit in _UNITS.items() if letters & set(some)), "")
            return unit, options[0] if options else None
    return None

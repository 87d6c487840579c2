"""What is particular to a `log4j2.xml`. `jvm_config.py` says how the parts are used."""

import os
import re
from collections.abc import Callable
from xml.etree.ElementTree import Element, SubElement

from tailproof.loggers.own import name_patterns
from tailproof.loggers.own.jvm_appender import Appender, Scaled
from tailproof.loggers.own.xml_tree import Setting, find, find_all, is_one_of, remove, setting

LOGGER, PROPERTY = "log4j2", "${{sys:{}}}"
DEFAULT_CAP, DEFAULT_MAX = 10 * 1024**2, 7

_CRON_PERIODS = {"0 0 0 * * ?": "day", "0 0 * * * ?": "hour", "0 * * * * ?": "minute", "0 0 0 1 * ?": "month"}
_DURATION = re.compile(r"(?i)P?(?:([0-9]+)D)?T?(?:([0-9]+)H)?(?:([0-9]+)M)?(?:([0-9]+)S)?")


def inclusions(config: Element, resolve: Callable[[str], str]) -> list[tuple[Element, str, bool, bool]]:
    """For each: its element, its path, whether that is on the class path, and whether it may be missing."""
    includes = [each for each in find_all(config, "include") if each.get("href")]  # XInclude
    return [(each, each.attrib["href"], True, find(each, "fallback") is not None) for each in includes]


def included_parts(document: Element) -> list[Element]:
    return [document]


def normalise(config: Element) -> None:
    """In strict mode, an element's `type` says what it is. Without it, Log4j reads the same from its name."""
    if (strict := setting(config, "strict")) and strict.text.lower() == "true":
        for each in config.iter():
            if kind := setting(each, "type"):
                each.tag = kind.text
                remove(each, "type")
    config.attrib = {key: value for key, value in config.items() if key.lower() == "packages"}


def appenders(config: Element) -> list[Element]:
    def within(parent: Element) -> list[Element]:
        arbiters = [each for each in parent if each.tag.lower().endswith(("arbiter", "select"))]
        return [each for each in parent if each not in arbiters] + [
            each for arbiter in arbiters for each in within(arbiter) if setting(each, "name")
        ]

    return [each for section in find_all(config, "Appenders") for each in within(section)]


def writes_a_file(appender: Element) -> bool:
    return bool(setting(appender, "fileName") or setting(appender, "filePattern"))


def passes_records_on(appender: Element) -> bool:
    return is_one_of(appender, "Async", "Failover", "Rewrite")


def levels(config: Element) -> list[str]:
    return ["INFO", "WARN", "ERROR", "FATAL", "DEBUG", "TRACE"]


def silence(appender: Element) -> None:
    name = setting(appender, "name")
    appender.tag, appender.attrib, appender[:] = "Null", {"name": name.text if name else ""}, []


def print_instead(appender: Element, pattern: str) -> None:
    filters = [each for each in appender if each.tag.lower().endswith(("filter", "filters"))]
    silence(appender)
    appender.tag, appender[:] = "Console", filters
    SubElement(appender, "PatternLayout", pattern=pattern)


def prepare_survey(config: Element, texts: list[str]) -> None:
    """The date differs at each start, so a property that has it is left for later."""
    for each in find_all(config, "Property"):
        for place in Setting(each), Setting(each, "value"):
            if place.text:
                place.set(_hiding_dates(place.text))
    texts[:] = map(_hiding_dates, texts)


def _hiding_dates(text: str) -> str:
    return re.sub(r"(?<!\$)\$\{date:", "@@{date:", text)


def restored(value: str) -> str:
    """A text of the survey's, as it goes back into the config. A lookup that is left was escaped."""
    return value.replace("${", "$${").replace("@@{", "${")


def read(appender: Appender, promised_cap: str) -> None:
    element, declares = appender.element, appender.output.declares
    remove(element, "advertise", "advertiseURI")
    appender.add_path(element, "fileName")
    if not (pattern := appender.add_path(element, "filePattern")):
        return
    strategy = find(element, "DefaultRolloverStrategy", "DirectWriteRolloverStrategy")
    appender.add_path(strategy, "tempCompressedFilePattern", is_log=False)
    for action in element.iter():
        if (base := setting(action, "basePath")) and (folder := appender.value(action, "basePath")):
            appender.paths.append((base, os.path.realpath(folder), ""))
            appender.output.pruned_folders.append(os.path.realpath(folder))
    if (sized := find(element, "SizeBasedTriggeringPolicy")) is not None:
        cap = appender.number(sized, "size", DEFAULT_CAP, is_size=True)
        if cap > 0 and appender.scale(Scaled(_place(sized, "size"), "cap", cap)):
            declares["cap"] = promised_cap
    _read_period(appender, pattern)
    if not _read_deletion(appender):
        _read_window(appender, strategy, pattern)


def _read_period(appender: Appender, pattern: str) -> None:
    date = name_patterns.date_of(pattern)
    if (timed := find(appender.element, "TimeBasedTriggeringPolicy")) is not None and date:
        interval = appender.number(timed, "interval", 1)
        if interval > 1 and appender.value(timed, "modulate").lower() != "true":
            appender.cannot_scale("has an interval above 1 without modulate, which cannot be declared")
        appender.declare_period(*date, interval)
        if delay := appender.number(timed, "maxRandomDelay"):
            appender.cannot_scale(f"rolls over up to {delay} s late, at random")
    elif (cron := find(appender.element, "CronTriggeringPolicy")) is not None:
        schedule = appender.value(cron, "schedule", "0 0 0 * * ?")
        if unit := _CRON_PERIODS.get(" ".join(schedule.split()[:6])):
            appender.declare_period(unit, None)
            appender.output.declares["graceMs"] = 1000  # a timer rotates, beside the records
        else:
            appender.cannot_scale(f"has the schedule {schedule!r}, which cannot be declared as a period")


def _read_deletion(appender: Appender) -> bool:
    """Of several conditions of a Delete action, the first of these three is scaled. False if it has none."""
    element, declares = appender.element, appender.output.declares
    if (aged := find(element, "IfLastModified")) is not None:
        if not (parts := _DURATION.fullmatch(text := appender.value(aged, "age"))):
            appender.cannot_scale(f"has the age {text!r}, which is not a duration to scale")
            return True
        seconds = sum(
            int(n or 0) * unit for n, unit in zip(parts.groups(), (86400, 3600, 60, 1), strict=True)
        )
        if appender.scale(Scaled(_place(aged, "age"), "age", seconds * 1000, unit=1000, form="PT{}S")):
            declares["retention"] = "age"
    elif (counted := find(element, "IfAccumulatedFileCount")) is not None:
        if appender.scale(Scaled(_place(counted, "exceeds"), "backups", appender.number(counted, "exceeds"))):
            declares["retention"] = "directory"
    elif (summed := find(element, "IfAccumulatedFileSize")) is not None and declares["cap"] != "none":
        total = appender.number(summed, "exceeds", is_size=True)
        if appender.scale(Scaled(_place(summed, "exceeds"), "total", total)):
            declares |= {"total": "backups", "retention": "directory"}
    return bool(declares["retention"] != "none")


def _read_window(appender: Appender, strategy: Element | None, pattern: str) -> None:
    """`max` counts the backups, or with a date in the pattern those of one date."""
    output, is_dated = appender.output, bool(name_patterns.date_of(pattern))
    if not setting(appender.element, "fileName"):
        if setting(strategy, "maxFiles"):
            appender.cannot_scale("has maxFiles, which counts the files of one date and cannot be declared")
        return
    has_no_limit = appender.value(strategy, "fileIndex").lower() == "nomax"
    if has_no_limit or (is_dated and not (name_patterns.has_index(pattern) and "cap" in output.limits)):
        return
    if strategy is None:
        strategy = SubElement(appender.element, "DefaultRolloverStrategy")
    least = max(appender.number(strategy, "min", 1), 1)
    backups = appender.number(strategy, "max", DEFAULT_MAX) - least + 1
    if backups > 0 and appender.scale(Scaled(_place(strategy, "max"), "backups", backups, offset=least - 1)):
        output.declares["retention"] = "directory"
    if is_dated:
        output.notes.append(
            f"The max of {output.name} counts the files of one date; only Delete removes others."
        )


def _place(element: Element, name: str) -> Setting:
    """A default is spelled out, so that it can be scaled."""
    return setting(element, name) or Setting(element, name)

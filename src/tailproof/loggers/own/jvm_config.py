"""Cuts a `logback.xml` or a `log4j2.xml` down to one rolling file, which it points at the scratch directory.

A new document is built from the parts that are known to reach nothing but that file: properties, the appender
with its layout and filters, and an asynchronous appender in front of it. All else is left behind.
"""

import os
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, SubElement, fromstring, tostring

from tailproof.loggers import log4j2, logback
from tailproof.loggers.manifest import find
from tailproof.spec.errors import NoVerdict

LEVELS = ["INFO", "WARN", "ERROR", "FATAL"]
DEEPEST = 50


def start(path: str, data: bytes, wanted: str | None) -> list[str]:
    try:
        config = fromstring(data)
        _drop_namespaces(config)
        is_log4j2 = _child(config, "Appenders") is not None
        name, reduced = _log4j2(config, wanted) if is_log4j2 else _logback(config, wanted)
    except (ParseError, NoVerdict, ValueError, LookupError) as error:  # the last two for an unknown encoding
        raise NoVerdict(f"cannot use {path}: {error}") from None
    logger, text = find(name), tostring(reduced, encoding="unicode")
    with_config = log4j2.with_config if is_log4j2 else logback.with_config
    return with_config(
        logger, text, _level(reduced), name=f"{os.path.basename(path)} ({name})", fromConfig=True
    )


def _logback(config: Element, wanted: str | None) -> tuple[str, Element]:
    appenders = list(_all(config, "appender"))
    rolling = [each for each in appenders if each.get("class", "").endswith(".RollingFileAppender")]
    file = _chosen([each for each in rolling if list(_all(each, "maxFileSize"))], wanted)
    policy = _child(file, "rollingPolicy")
    if policy is None:
        raise NoVerdict("its rolling appender has no rollingPolicy")
    gzip = _gzip_suffix(_setting(policy, "fileNamePattern"))
    by_count = policy.get("class", "").endswith(".FixedWindowRollingPolicy")
    if _child(file, "file") is not None:
        _set_child(file, "file", "${tailproof.dir}/app.log")
    for size in _all(file, "maxFileSize"):
        size.text = "${tailproof.cap}"
    _set_child(policy, "fileNamePattern", f"${{tailproof.dir}}/app.{'' if by_count else '%d.'}%i.log{gzip}")
    if by_count:
        _set_child(policy, "minIndex", "1")
        _set_child(policy, "maxIndex", "${tailproof.backups}")
    elif _child(policy, "totalSizeCap") is not None:
        _set_child(policy, "totalSizeCap", "${tailproof.total}")
    else:
        raise NoVerdict("without a totalSizeCap, its rolling policy bounds the days but not the space")
    reduced = Element("configuration")
    reduced.extend(
        each for each in config if _is(each, "property", "variable", "timestamp", "conversionRule")
    )
    asynchronous = [each for each in appenders if each.get("class", "").endswith(".AsyncAppender")]
    chain = _chain(file, asynchronous, "appender-ref")
    reduced.extend(chain)
    SubElement(SubElement(reduced, "root", level="INFO"), "appender-ref", ref=chain[-1].get("name", ""))
    return "logback" + ("" if by_count else "+total") + ("+gzip" if gzip else ""), reduced


def _log4j2(config: Element, wanted: str | None) -> tuple[str, Element]:
    rolling = _all(config, "RollingFile", "RollingRandomAccessFile")
    file = _chosen([each for each in rolling if list(_all(each, "SizeBasedTriggeringPolicy"))], wanted)
    if not _setting(file, "fileName"):
        raise NoVerdict("its rolling appender has no fileName, and the direct strategy is not supported")
    gzip = _gzip_suffix(_setting(file, "filePattern"))
    strategy = _child(file, "DefaultRolloverStrategy")
    order = "max" if strategy is None else _setting(strategy, "fileIndex") or "max"
    if order.lower() == "nomax":
        raise NoVerdict("with the fileIndex nomax, it keeps any number of files")
    # The strategy goes with its actions, since a Delete names a directory of its own.
    policies = [each.tag for each in file if each.tag.lower().endswith(("policy", "policies", "strategy"))]
    _remove(file, "fileName", "filePattern", "advertise", "advertiseURI", *policies)
    file.set("fileName", "${sys:tailproof.dir}/app.log")
    file.set("filePattern", "${sys:tailproof.dir}/app.%i.log" + gzip)
    SubElement(file, "SizeBasedTriggeringPolicy", size="${sys:tailproof.cap}")
    SubElement(file, "DefaultRolloverStrategy", max="${sys:tailproof.backups}", fileIndex=order)
    reduced = Element("Configuration", packages=config.get("packages", ""))
    reduced.extend(each for each in config if _is(each, "Properties"))
    chain = _chain(file, list(_all(config, "Async")), "AppenderRef")
    SubElement(reduced, "Appenders").extend(chain)
    root = SubElement(SubElement(reduced, "Loggers"), "Root", level="INFO")
    SubElement(root, "AppenderRef", ref=chain[-1].get("name", ""))
    return "log4j2" + ("+gzip" if gzip else ""), reduced


def _chosen(appenders: list[Element], wanted: str | None) -> Element:
    """Of several rolling files, the one that gets the most records, unless one is wanted by name."""
    if not appenders:
        raise NoVerdict("it has no appender of logback or Log4j 2 that rolls by size")
    named = [each for each in appenders if wanted in (None, each.get("name"))]
    if not named:
        names = ", ".join(each.get("name", "") for each in appenders)
        raise NoVerdict(f"no appender {wanted!r} rolls by size. These do: {names}")
    return min(named, key=lambda each: LEVELS.index(_level(each)))


def _chain(file: Element, asynchronous: list[Element], reference: str) -> list[Element]:
    """The file's appender, and the one that feeds it, which then feeds no other."""
    name = file.get("name", "")
    for feeder in asynchronous:
        if any(each.get("ref") == name for each in _all(feeder, reference)):
            _remove(feeder, reference, "errorRef")
            SubElement(feeder, reference, ref=name)
            return [file, feeder]
    return [file]


def _level(part: Element) -> str:
    """The level that its filters let through."""
    filters = [each for each in part.iter() if each.tag.lower().endswith("filter")]
    levels = {
        _setting(each, "level").upper() for each in filters if _setting(each, "onMatch").upper() != "DENY"
    }
    if any(each.get("class", "").endswith(".AsyncAppender") for each in part.iter()):
        levels.add("WARN")  # logback's sheds anything less by design, when its queue is nearly full
    return next((level for level in reversed(LEVELS) if level in levels), "INFO")


def _gzip_suffix(pattern: str) -> str:
    if pattern.endswith((".zip", ".bz2", ".xz", ".zst", ".deflate", ".pack200")):
        raise NoVerdict(f"the archives of {pattern} cannot be read. Only gzip can.")
    return ".gz" if pattern.endswith(".gz") else ""


def _drop_namespaces(element: Element, depth: int = 0) -> None:
    if depth > DEEPEST:
        raise NoVerdict(f"it is nested more than {DEEPEST} deep")
    element.tag = element.tag.rpartition("}")[2]
    for child in element:
        _drop_namespaces(child, depth + 1)


# Both loggers read names without regard to case, and Log4j takes a setting as an attribute or as an element.


def _is(element: Element, *tags: str) -> bool:
    return element.tag.lower() in map(str.lower, tags)


def _all(element: Element, *tags: str) -> Iterator[Element]:
    return (each for each in element.iter() if _is(each, *tags))


def _child(element: Element, tag: str) -> Element | None:
    return next((each for each in element if _is(each, tag)), None)


def _setting(element: Element, name: str) -> str:
    attributes = (value for key, value in element.items() if key.lower() == name.lower())
    child = _child(element, name)
    return next(attributes, "" if child is None else child.text or "").strip()


def _remove(element: Element, *names: str) -> None:
    element[:] = [each for each in element if not _is(each, *names)]
    element.attrib = {
        key: value for key, value in element.items() if key.lower() not in map(str.lower, names)
    }


def _set_child(element: Element, tag: str, text: str) -> None:
    """It goes first, because logback wants a file before its policies."""
    _remove(element, tag)
    element.insert(0, Element(tag))
    element[0].text = text

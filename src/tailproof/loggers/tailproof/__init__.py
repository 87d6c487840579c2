"""tailproof's own handlers."""

import sys
from functools import partial
from typing import Any

from tailproof.hosts.handler import HandlerLog
from tailproof.hosts.host import Host
from tailproof.loggers.manifest import Logger
from tailproof.reference.handlers import RotatingFileHandler, TimedRotatingFileHandler
from tailproof.spec.errors import NoVerdict


def _timed(when: str, path: str, maxBytes: int, **options: Any) -> TimedRotatingFileHandler:
    return TimedRotatingFileHandler(path, when, **options)


def start(logger: Logger) -> Host:
    options: dict[str, Any] = {"sync": "sync" in logger.variants}
    options |= {"compress": True} if "gzip" in logger.variants else {}
    when = {"day": "midnight", "hour": "H"}.get(logger.declares.get("period", ""))
    if when and "compress" in options:
        raise NoVerdict("tailproof's TimedRotatingFileHandler has no `compress`, so it has no +gzip")
    make = partial(_timed, when, **options) if when else partial(RotatingFileHandler, **options)
    title = logger.title(f"(Python {sys.version.split()[0]})")
    return Host(partial(HandlerLog, make), title, "rotating", logger.features, logger.declares)

"""Adapters for a `logging.Handler`: the standard library's, concurrent-log-handler's, or a user's own."""

import logging
import os
import sys
from collections.abc import Callable
from functools import partial

from tailproof.hosts.host import Json
from tailproof.loggers.host import ErrorReports, LoggerHost
from tailproof.spec.errors import NoVerdict

Factory = Callable[[str, int, int], logging.Handler]

# RotatingFileHandler's docstrings: it rolls over when the file is "nearly maxBytes in length", that is, if
# the record "would cause the file to exceed the size limit". Nothing says that a record is cut or refused.
# Handler.handleError: a failed record is reported on stderr, and logging goes on.
STDLIB: Json = {
    "files": ["app.log*"],
    "cap": "hard",
    "oversize": "whole",
    "onFault": {"write": "drop", "rotate": "drop"},
}

# Its README, "Best Practices and Limitations": maxBytes is a guideline, a file "can grow by the size of that
# last message", and keeping records comes first. So it writes on when it cannot rotate.
# The glob takes in app.log.rotate.N, where records wait during a rotation.
CONCURRENT: Json = {**STDLIB, "cap": "one-record", "onFault": {"write": "drop", "rotate": "grow"}}


class Handled:
    def __init__(self, factory: Factory, directory: str, max_bytes: int, keep: int) -> None:
        self._reports = ErrorReports.from_now()
        handler = factory(directory, max_bytes, keep)
        if not isinstance(handler, logging.Handler):
            raise TypeError(f"the factory returned {type(handler).__name__}, not a logging.Handler")
        logger = logging.Logger("app")  # outside the hierarchy, so that no other handler sees the records
        logger.addHandler(handler)
        self.emit, self.flush, self.close = logger.info, handler.flush, handler.close

    def errors(self) -> int:
        return self._reports.count


def stdlib() -> LoggerHost:
    from logging.handlers import RotatingFileHandler

    def factory(directory: str, max_bytes: int, keep: int) -> logging.Handler:
        if keep == 1:
            raise ValueError("without a backup, it never rolls over")
        path = os.path.join(directory, "app.log")
        return RotatingFileHandler(path, maxBytes=max_bytes, backupCount=keep - 1, encoding="utf-8")

    name = f"RotatingFileHandler (Python {sys.version.split()[0]})"
    return LoggerHost(partial(Handled, factory), name, STDLIB)


def concurrent() -> LoggerHost:
    try:
        from concurrent_log_handler import ConcurrentRotatingFileHandler
        from concurrent_log_handler.__version__ import __version__
    except ImportError as error:
        raise NoVerdict(f"{error}. Run: {sys.executable} -m pip install concurrent-log-handler") from None

    def factory(directory: str, max_bytes: int, keep: int) -> logging.Handler:
        path = os.path.join(directory, "app.log")
        return ConcurrentRotatingFileHandler(path, maxBytes=max_bytes, backupCount=keep - 1, encoding="utf-8")

    return LoggerHost(partial(Handled, factory), f"concurrent-log-handler {__version__}", CONCURRENT)


def own(reference: str) -> LoggerHost:
    """The keys in the factory's attribute `declares` replace those of the standard library's handler."""
    from tailproof.hosts.classes import host_for_class

    loaded = host_for_class("rotating", reference)
    declares = loaded.hello.get("declares", {})
    if not callable(loaded.factory) or not isinstance(declares, dict):
        raise NoVerdict(f"{reference} must be a function (dir, max_bytes, keep), and its `declares` a dict")
    return LoggerHost(partial(Handled, loaded.factory), loaded.hello["name"], {**STDLIB, **declares})

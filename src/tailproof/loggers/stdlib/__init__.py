"""The standard library's RotatingFileHandler, TimedRotatingFileHandler and WatchedFileHandler."""

import logging
import os
import sys
from functools import partial
from logging.handlers import RotatingFileHandler, TimedRotatingFileHandler, WatchedFileHandler

from tailproof.loggers.host import LoggerHost
from tailproof.loggers.manifest import Logger
from tailproof.loggers.runtimes.handlers import Handled


def _handler(directory: str, max_bytes: int, keep: int) -> logging.Handler:
    path = os.path.join(directory, "app.log")
    return RotatingFileHandler(path, maxBytes=max_bytes, backupCount=keep - 1, encoding="utf-8")


def _timed_handler(when: str, directory: str, max_bytes: int, keep: int) -> logging.Handler:
    path = os.path.join(directory, "app.log")
    return TimedRotatingFileHandler(path, when, backupCount=keep - 1, encoding="utf-8")


def _watched(directory: str, max_bytes: int, keep: int) -> logging.Handler:
    return WatchedFileHandler(os.path.join(directory, "app.log"), encoding="utf-8")


def start(logger: Logger) -> LoggerHost:
    when = {"day": "midnight", "hour": "H"}.get(logger.declares.get("period", ""))
    make = partial(_timed_handler, when) if when else _watched if "watched" in logger.variants else _handler
    return LoggerHost.of(logger, f"(Python {sys.version.split()[0]})", partial(Handled, make))

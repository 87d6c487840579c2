"""concurrent-log-handler's ConcurrentRotatingFileHandler."""

import logging
import os
from functools import partial

from tailproof.loggers.host import LoggerHost
from tailproof.loggers.manifest import Logger
from tailproof.loggers.runtimes.handlers import Handled


def start(logger: Logger) -> LoggerHost:
    from concurrent_log_handler import ConcurrentRotatingFileHandler
    from concurrent_log_handler.__version__ import __version__

    def handler(directory: str, max_bytes: int, keep: int) -> logging.Handler:
        return ConcurrentRotatingFileHandler(
            os.path.join(directory, "app.log"),
            maxBytes=max_bytes,
            backupCount=keep - 1,
            encoding="utf-8",
            use_gzip="gzip" in logger.variants,
        )

    return LoggerHost.of(logger, __version__, partial(Handled, handler))

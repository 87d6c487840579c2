"""loguru's file sink."""

import os
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, Any

from tailproof.loggers.host import ErrorReports, LoggerHost
from tailproof.loggers.manifest import Logger

if TYPE_CHECKING:
    import loguru


class Sink:
    def __init__(
        self,
        logger: "loguru.Logger",
        directory: str,
        max_bytes: int,
        keep: int,
        max_age_ms: int = 0,
        **options: Any,
    ) -> None:
        self._reports = ErrorReports.from_now()
        self._logger = logger
        logger.remove()  # the default sink, which is stderr
        path = os.path.join(directory, "app.log").replace("{", "{{").replace("}", "}}")
        # Retention runs before the new file is made, so it counts the old ones only.
        retention = timedelta(milliseconds=max_age_ms) or keep - 1
        options = {"rotation": max_bytes, "retention": retention} | options
        self._id = logger.add(path, format="{message}", **options)

    def emit(self, event: str) -> None:
        self._logger.info(event)

    def close(self) -> None:
        self._logger.remove(self._id)

    def errors(self) -> int:
        return self._reports.count


def start(logger: Logger) -> LoggerHost:
    import loguru

    compression = "gz" if "gzip" in logger.variants else None
    sink = partial(Sink, loguru.logger, compression=compression, watch="watch" in logger.variants)
    if "daily" in logger.variants:
        sink = partial(sink, rotation="00:00")
    return LoggerHost.of(logger, vars(loguru)["__version__"], sink)  # its type stub leaves the version out

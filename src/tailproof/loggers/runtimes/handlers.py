"""Logs through a `logging.Handler`."""

import logging
from collections.abc import Callable

from tailproof.loggers.host import ErrorReports

Factory = Callable[[str, int, int], logging.Handler]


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

"""The adapter for loguru's file sink."""

import os
import sys
from typing import TYPE_CHECKING

from tailproof.hosts.host import Json
from tailproof.loggers.host import ErrorReports, LoggerHost
from tailproof.spec.errors import NoVerdict

if TYPE_CHECKING:
    from loguru import Logger

# The docstring of logger.add: `rotation` is "the maximum file size in bytes", checked "before logging each
# message"; `retention` also collects the files of "previous sessions", named root(.*).ext(.*); with `catch`,
# the default, an error is shown on stderr and not raised.
DECLARES: Json = {
    "files": ["app*.log"],
    "cap": "hard",
    "oversize": "whole",
    "onFault": {"write": "drop", "rotate": "drop"},
}


class Sink:
    def __init__(self, logger: "Logger", directory: str, max_bytes: int, keep: int) -> None:
        self._reports = ErrorReports.from_now()
        self._logger = logger
        logger.remove()  # the default sink, which is stderr
        path = os.path.join(directory, "app.log").replace("{", "{{").replace("}", "}}")
        # Retention runs before the new file is made, so it counts the old ones only.
        self._id = logger.add(path, format="{message}", rotation=max_bytes, retention=keep - 1)

    def emit(self, event: str) -> None:
        self._logger.info(event)

    def close(self) -> None:
        self._logger.remove(self._id)

    def errors(self) -> int:
        return self._reports.count


def host() -> LoggerHost:
    try:
        import loguru
    except ImportError as error:
        raise NoVerdict(f"{error}. Run: {sys.executable} -m pip install loguru") from None
    name = f"loguru {vars(loguru)['__version__']}"  # its type stub leaves the version out
    return LoggerHost(lambda *config: Sink(loguru.logger, *config), name, DECLARES)

"""log4cplus's RollingFileAppender."""

from tailproof.loggers.manifest import Logger
from tailproof.loggers.runtimes import cpp


def start(logger: Logger) -> list[str]:
    return cpp.command(logger, "liblog4cplus-dev", ["-llog4cplus"])

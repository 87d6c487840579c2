"""spdlog's rotating_file_sink and daily_file_sink."""

from tailproof.loggers.manifest import Logger
from tailproof.loggers.runtimes import cpp

# As Debian builds the library.
FLAGS = ["-DSPDLOG_SHARED_LIB", "-DSPDLOG_COMPILED_LIB", "-DSPDLOG_FMT_EXTERNAL", "-lspdlog", "-lfmt"]


def start(logger: Logger) -> list[str]:
    return cpp.command(logger, "libspdlog-dev", FLAGS)

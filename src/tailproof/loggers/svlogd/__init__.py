"""runit's svlogd."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path

from tailproof.loggers.debian import version_of
from tailproof.loggers.manifest import Logger
from tailproof.loggers.piped import BurstHost, Program


class Svlogd(Program):
    def __init__(self, program: str, processor: str, directory: str, max_bytes: int, keep: int) -> None:
        self._config, self._settings = Path(directory, "config"), f"s{max_bytes}\nn{keep - 1}\n{processor}"
        self._config.write_text(self._settings)
        line = max_bytes // 2  # svlogd(8) wants a size of at least twice -l, and a buffer above it
        super().__init__([program, "-l", str(line), "-b", str(max(1024, line + 1)), directory])

    def reopen(self) -> None:
        """Puts back settings that went with the directory, or svlogd would take its default size."""
        try:
            os.statvfs(self._config)  # a `stat` would use up a fault that is meant for svlogd
        except FileNotFoundError:
            with suppress(OSError):  # the signal is due all the same
                self._config.write_text(self._settings)
        super().reopen()


def start(logger: Logger) -> BurstHost:
    program = logger.need("program:svlogd")
    processor = "!gzip\n" if "gzip" in logger.variants else ""
    return BurstHost.of(logger, version_of("runit", program), partial(Svlogd, program, processor))

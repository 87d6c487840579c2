"""runit's svlogd."""

import os

from tailproof.loggers.manifest import Logger
from tailproof.loggers.piped import PipeHost


def start(logger: Logger) -> PipeHost:
    program = logger.need("program:svlogd")
    processor = "!gzip\n" if "gzip" in logger.variants else ""

    def command_for(directory: str, max_bytes: int, keep: int) -> list[str]:
        line = max_bytes // 2  # svlogd(8) wants a size of at least twice -l, and a buffer above it
        with open(os.path.join(directory, "config"), "w") as config:
            config.write(f"s{max_bytes}\nn{keep - 1}\n{processor}")
        return [program, "-l", str(line), "-b", str(max(1024, line + 1)), directory]

    return PipeHost.of_debian(logger, "runit", command_for)

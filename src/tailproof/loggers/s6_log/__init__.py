"""s6-log, of the s6 supervision suite."""

from tailproof.loggers.manifest import Logger
from tailproof.loggers.piped import PipeHost


def start(logger: Logger) -> PipeHost:
    options = ["-l", "0", *(["-b"] if "blocking" in logger.variants else [])]
    processor = ["?gzip"] if "gzip" in logger.variants else []

    def command_for(directory: str, max_bytes: int, keep: int) -> list[str]:
        script = [f"s{max_bytes}", f"n{keep - 1}", "r50", *processor, directory]
        return [logger.need("program:s6-log"), *options, *script]

    return PipeHost.of_debian(logger, "s6", command_for)

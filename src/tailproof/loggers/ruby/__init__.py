"""The Logger of Ruby's standard library."""

from tailproof.loggers.manifest import Logger


def start(logger: Logger) -> list[str]:
    return [logger.need("program:ruby"), logger.file("adapter.rb"), logger.setup("VERSION")]

"""multilog, of daemontools."""

from tailproof.loggers.manifest import Logger
from tailproof.loggers.piped import PipeHost, filled


def start(logger: Logger) -> PipeHost:
    processor = ["!gzip"] if "gzip" in logger.variants else []
    command = [logger.need("program:multilog"), "s{cap}", "n{keep}", *processor, "{dir}"]
    return PipeHost.of_debian(logger, "daemontools", filled(command))

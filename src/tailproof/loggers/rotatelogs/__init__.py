"""Apache's rotatelogs."""

from tailproof.loggers.manifest import Logger
from tailproof.loggers.piped import PipeHost, filled


def start(logger: Logger) -> PipeHost:
    by_size = ["-n", "{keep}", "{dir}/app.log", "{cap}B"]
    daily = ["-l", "{dir}/app.log.%Y-%m-%d", "86400"]
    command = [logger.need("program:rotatelogs"), *(daily if "daily" in logger.variants else by_size)]
    return PipeHost.of_debian(logger, "apache2-utils", filled(command))

"""Apache's rotatelogs."""

from tailproof.loggers.manifest import Logger
from tailproof.loggers.piped import PipeHost, filled


def start(logger: Logger) -> PipeHost:
    command = [logger.need("program:rotatelogs"), "-n", "{keep}", "{dir}/app.log", "{cap}B"]
    return PipeHost.of_debian(logger, "apache2-utils", filled(command))

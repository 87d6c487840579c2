"""Apache httpd's access log."""

from tailproof.loggers.debian import version_of
from tailproof.loggers.manifest import Logger
from tailproof.loggers.service import RECORD_URL, Service


def start(logger: Logger) -> list[str]:
    httpd = logger.need("program:apache2")
    return Service.of(
        logger,
        version_of("apache2-bin", httpd),
        [httpd, "-D", "FOREGROUND", "-d", "{state}", "-f", "{config}"],
        http=RECORD_URL,
        config=logger.file("httpd.conf"),
        reopen_signal="USR1",
    ).as_command()

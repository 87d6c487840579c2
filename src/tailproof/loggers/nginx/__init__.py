"""nginx's access log."""

from tailproof.loggers.debian import version_of
from tailproof.loggers.manifest import Logger
from tailproof.loggers.service import RECORD_URL, Service


def start(logger: Logger) -> list[str]:
    nginx = logger.need("program:nginx")
    return Service.of(
        logger,
        version_of("nginx", nginx),
        [nginx, "-e", "stderr", "-p", "{state}", "-c", "{config}"],
        http=RECORD_URL,
        config=logger.file("nginx.conf"),
        stop_signal="QUIT",
        reopen_signal="USR1",
    ).as_command()

"""gunicorn's access log."""

from tailproof.loggers.debian import version_of
from tailproof.loggers.manifest import Logger
from tailproof.loggers.service import RECORD_URL, Service


def start(logger: Logger) -> list[str]:
    gunicorn = logger.need("program:gunicorn")
    options = ["--workers", "2", "--bind", "127.0.0.1:{port}", "--access-logfile", "{dir}/access.log"]
    quiet = ["--log-level", "warning"]  # or each start would pass for a report
    return Service.of(
        logger,
        version_of("gunicorn", gunicorn),
        [gunicorn, *options, *quiet, "wsgiref.simple_server:demo_app"],
        http=RECORD_URL,
        reopen_signal="USR1",
    ).as_command()

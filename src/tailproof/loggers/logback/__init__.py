"""logback's RollingFileAppender."""

from pathlib import Path

from tailproof.loggers.manifest import Logger
from tailproof.loggers.runtimes import jvm


def start(logger: Logger) -> list[str]:
    config = Path(logger.file("total.xml" if "total" in logger.variants else "window.xml")).read_text()
    if "gzip" in logger.variants:
        config = config.replace("%i.log", "%i.log.gz")
    return with_config(logger, config, "INFO")


def with_config(logger: Logger, config: str, level: str, **hello: object) -> list[str]:
    return jvm.command(logger, "liblogback-java", config, level, **hello)

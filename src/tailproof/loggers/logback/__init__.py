"""logback's RollingFileAppender."""

import re
from pathlib import Path

from tailproof.loggers.manifest import Logger
from tailproof.loggers.runtimes import jvm


def start(logger: Logger) -> list[str]:
    name = next((each for each in ("daily", "total") if each in logger.variants), "window") + ".xml"
    config = Path(logger.file(name)).read_text()
    if "gzip" in logger.variants:
        config = re.sub(r"(%i|%d(\{[^}]*\})?)\.log", r"\g<0>.gz", config)
    return jvm.command(logger, config)

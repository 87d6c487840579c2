"""Log4j 2's RollingFile appender."""

import re
from pathlib import Path

from tailproof.loggers.manifest import Logger
from tailproof.loggers.runtimes import jvm


def start(logger: Logger) -> list[str]:
    name = "daily.xml" if "daily" in logger.variants else "rolling.xml"
    config = Path(logger.file(name)).read_text()
    if "gzip" in logger.variants:
        config = re.sub(r"(%i|%d(\{[^}]*\})?)\.log", r"\g<0>.gz", config)
    return jvm.command(logger, config)

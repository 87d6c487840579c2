"""java.util.logging's FileHandler."""

import os
import re
from pathlib import Path

from tailproof.loggers.manifest import Logger
from tailproof.loggers.runtimes import jvm


def start(logger: Logger) -> list[str]:
    release = Path(os.path.realpath(logger.need("program:java"))).parent.parent / "release"
    found = re.search(r'JAVA_VERSION="(.+)"', release.read_text() if release.is_file() else "")
    return [*jvm.java(logger, "Serve"), logger.setup(f"(Java {found[1] if found else 'unknown'})")]

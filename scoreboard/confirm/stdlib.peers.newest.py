"""With two processes, RotatingFileHandler writes on in a file that the other has rotated away."""

import logging
from collections.abc import Callable
from logging.handlers import RotatingFileHandler
from pathlib import Path

from evidence import CAP, KEEP
from two_workers import log_by_turns


def setup(path: Path) -> Callable[[str], object]:
    logger = logging.Logger("app")
    logger.addHandler(RotatingFileHandler(path, maxBytes=CAP, backupCount=KEEP - 1))
    return logger.info


log_by_turns(setup)

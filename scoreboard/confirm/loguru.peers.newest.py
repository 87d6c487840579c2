"""With two processes, loguru writes to a file that the other has rotated, and loses new records."""

from collections.abc import Callable
from pathlib import Path

from evidence import CAP, KEEP
from loguru import logger
from two_workers import log_by_turns


def setup(path: Path) -> Callable[[str], object]:
    logger.remove()
    logger.add(path, format="{message}", rotation=CAP, retention=KEEP - 1)
    return logger.info


log_by_turns(setup)

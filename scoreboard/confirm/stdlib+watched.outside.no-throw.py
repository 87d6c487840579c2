"""WatchedFileHandler throws into the program if the log's directory is missing."""

import logging
import shutil
from logging.handlers import WatchedFileHandler

from evidence import conclude, scratch

with scratch() as directory:
    (directory / "logs").mkdir()
    logger = logging.Logger("app")
    logger.addHandler(WatchedFileHandler(directory / "logs/app.log"))
    shutil.rmtree(directory / "logs")
    try:
        logger.info("a record")
    except OSError as error:
        conclude(True, f"with the directory removed, logger.info() threw {type(error).__name__}")
conclude(False, "logger.info() returned")

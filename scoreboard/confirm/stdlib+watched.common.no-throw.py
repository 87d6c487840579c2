"""WatchedFileHandler throws into the program if it cannot open its file again."""

import logging
import resource
from logging.handlers import WatchedFileHandler

from evidence import conclude, scratch

with scratch() as directory:
    logger = logging.Logger("app")
    logger.addHandler(WatchedFileHandler(directory / "app.log"))
    (directory / "app.log").rename(directory / "app.log.1")
    usual, thrown = resource.getrlimit(resource.RLIMIT_NOFILE), None
    resource.setrlimit(resource.RLIMIT_NOFILE, (3, usual[1]))
    try:
        logger.info("a record")
    except OSError as error:
        thrown = error.strerror
    resource.setrlimit(resource.RLIMIT_NOFILE, usual)
conclude(bool(thrown), f"with no descriptor left, logger.info() threw: {thrown}")

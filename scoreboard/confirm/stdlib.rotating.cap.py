"""RotatingFileHandler measures a record in characters, so multi-byte text takes a file over the cap."""

import logging
from logging.handlers import RotatingFileHandler

from evidence import CAP, KEEP, conclude, largest, scratch

with scratch() as directory:
    handler = RotatingFileHandler(directory / "app.log", maxBytes=CAP, backupCount=KEEP - 1, encoding="utf-8")
    logger = logging.Logger("app")
    logger.addHandler(handler)
    logger.info("x" * 499)
    logger.info("€" * 300)  # 901 bytes, which a new file would hold
    handler.close()
    size = largest(directory)
conclude(size > CAP, f"records of 500 and 901 bytes made a file of {size:,} bytes; maxBytes is {CAP:,}")

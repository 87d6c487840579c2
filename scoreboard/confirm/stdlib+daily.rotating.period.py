"""TimedRotatingFileHandler takes a log that it cannot examine for a missing one, and skips the rotation."""

import logging
import time
from logging.handlers import TimedRotatingFileHandler
from unittest import mock

from evidence import conclude, scratch

with scratch() as directory:
    handler = TimedRotatingFileHandler(directory / "app.log", "midnight", backupCount=3)
    handler.handle(logging.makeLogRecord({"msg": "today"}))
    tomorrow = mock.patch("time.time", return_value=time.time() + 86400)
    with tomorrow, mock.patch("os.stat", side_effect=OSError("Input/output error")):
        handler.handle(logging.makeLogRecord({"msg": "tomorrow"}))
    handler.close()
    lines = (directory / "app.log").read_text().split()
conclude(lines == ["today", "tomorrow"], f"stat failed at midnight, and app.log holds {lines}")

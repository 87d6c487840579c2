"""Logs through TimedRotatingFileHandler at given times in New York. Only `time.time` is replaced."""

import logging
import os
import time
from datetime import datetime
from logging.handlers import TimedRotatingFileHandler
from unittest import mock

from evidence import scratch


def files_after(start: str, *times: str) -> dict[str, list[str]]:
    """Each record is its own time."""
    os.environ["TZ"] = "America/New_York"
    time.tzset()
    with scratch() as directory, mock.patch("time.time") as now:
        now.return_value = datetime.fromisoformat(start).timestamp()
        handler = TimedRotatingFileHandler(directory / "app.log", "midnight", backupCount=30, delay=True)
        for each in times:
            now.return_value = datetime.fromisoformat(each).timestamp()
            handler.handle(logging.makeLogRecord({"msg": each}))
        handler.close()
        return {path.name: path.read_text().split() for path in sorted(directory.iterdir())}

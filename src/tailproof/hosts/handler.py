"""Puts the reference logging handler behind the adapter protocol."""

import logging
import os
from collections.abc import Callable
from functools import partial
from typing import Any

from tailproof.hosts.host import CONCURRENT, Host

FEATURES = ["ledger", CONCURRENT]
DECLARES = {
    "files": ["app.log*"],
    "cap": "hard",
    "oversize": "whole",
    "onFault": {"write": "drop", "rotate": "grow"},
}


class HandlerLog:
    """Failures are read from the handler's `stats`, so a traceback for each would only be noise."""

    def __init__(self, make: Callable[..., Any], directory: str, max_bytes: int = 0, keep: int = 0) -> None:
        if max_bytes < 1 or keep < 2:  # without a backup, it never rotates
            raise ValueError("maxBytes must be at least 1, and keep at least 2")
        path = os.path.join(directory, "app.log")
        self._handler = make(path, maxBytes=max_bytes, backupCount=keep - 1, encoding="utf-8")
        self._handler.handleError = lambda record: None
        self.flush, self.close, self.stats = self._handler.flush, self._handler.close, self._handler.stats

    def emit(self, record: str) -> None:
        self._handler.handle(logging.makeLogRecord({"msg": record}))


def handler_host(make: Callable[..., Any]) -> Host:
    return Host(partial(HandlerLog, make), "reference handler", "rotating", FEATURES, DECLARES)

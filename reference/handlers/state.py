"""A handler's own variables, kept apart from those of `logging` and of subclasses."""

import logging
import os
from collections import Counter, deque
from typing import Any

from .lock import FileLock


class Backlog(deque[tuple[logging.LogRecord, str]]):
    """The records that are yet to be written, each with its text, and oldest first."""

    characters = 0  # a signal may leave it wrong by a record, until the backlog is next empty

    def add(self, record: logging.LogRecord, text: str) -> None:
        self.characters = len(text) + (self.characters if self else 0)
        self.append((record, text))

    def take_oldest(self) -> tuple[logging.LogRecord, str]:
        self.characters -= len(self[0][1])
        return self.popleft()

    def put_back(self, record: logging.LogRecord, text: str) -> None:
        self.characters += len(text)
        self.appendleft((record, text))

    def drop_newest(self) -> None:
        self.characters -= len(self.pop()[1])


class State:
    compress = sync = has_opened = False
    own_stream: Any = None  # the latest that the handler's own `_open` has made
    in_hand: tuple[logging.LogRecord, int, int] | None = None  # with the file's size, and its own
    rotating: object = None  # the turn that is calling `doRollover`
    rotation_due = False  # and that call has yet to reach the handler's own

    def __init__(self) -> None:
        self.pid = os.getpid()
        self.backlog = Backlog()
        self.directory_lock = FileLock()
        self.to_compress: set[int] = set()  # inodes
        self.handed_in = self.written = self.removed = self.errors = 0
        self.kept: Counter[str] = Counter()  # this handler's records in each file, as of its last rotation

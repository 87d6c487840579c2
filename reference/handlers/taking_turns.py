"""Turns: a thread does one thing at a time to the logs, even if a signal handler interrupts it.

A signal handler may log or raise between any two lines. So each `with` on the threads' lock is a single
line, and a turn is ended a second time if the first was cut short.
"""

import logging
import os
import threading
import weakref
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any

from .following import FollowingHandler

NO_LOCK = nullcontext()

# The threads that are in a turn of any handler, each with the work that it has put off until afterwards.
turns: dict[int, list[Callable[[], None]]] = {}


class TurnTakingHandler(FollowingHandler):
    lock: Any  # the threads' lock

    def __init__(self, shipped_class: type, delay: bool, *arguments: Any, **options: Any) -> None:
        super().__init__(shipped_class, *arguments, **options)
        self.delay = delay
        _writers.add(self)
        if not delay:
            self._open_and_adopt()

    def handle(self, record: logging.LogRecord) -> Any:
        """As in `logging`, where before Python 3.13 an exception from a signal handler can leak the lock."""
        passed: Any = self.filter(record)
        if passed:
            if passed is not True and isinstance(passed, logging.LogRecord):
                record = passed
            lock = self._thread_lock() if turns else self.lock or NO_LOCK
            with lock: self.emit(record)  # noqa: E701  # fmt: skip
        return passed

    def _thread_lock(self) -> Any:
        """A thread that is in a turn waits for no lock, because its holder may be waiting for that turn."""
        return self.lock if self.lock and threading.get_ident() not in turns else NO_LOCK

    def _in_a_turn(self, action: Callable[[], None]) -> None:
        """Take a turn now or, if this thread is in the middle of one, right after that."""
        if (later := turns.get(threading.get_ident())) is not None:
            later.append(partial(self._in_a_turn, action))
        else:
            with self._thread_lock(): self._take_turn(action)  # noqa: E701  # fmt: skip

    def _take_turn(self, action: Callable[[], None]) -> None:
        thread = threading.get_ident()
        later: list[Callable[[], None]] = []
        try:
            try:
                turns[thread] = later
                action()
            finally:
                self._end_turn(thread, later)
        finally:
            if thread in turns or later:
                self._end_turn(thread, later)

    def _end_turn(self, thread: int, later: list[Callable[[], None]]) -> None:
        self._own_state.in_hand = None
        self._own_state.directory_lock.close()
        self._log_lock.release()
        turns.pop(thread, None)
        while later:
            later.pop(0)()


def _after_fork() -> None:
    """At once, or a child that never logs would keep the lock alive if its parent died holding it."""
    turns.clear()
    for handler in _writers:
        handler._notice_a_fork()


_writers: weakref.WeakSet[TurnTakingHandler] = weakref.WeakSet()
os.register_at_fork(after_in_child=_after_fork)

"""Locks and descriptors that stay sound when a signal handler runs in the middle of a writer's call.

A handler runs between any two steps of the main thread. It may raise, as Ctrl-C does, so clean-up is
written to be repeated and is run twice: an exception can cut one run short, but not both. It may also
call a writer, which `in_turn` puts off until the interrupted call has ended.
"""

import fcntl
import os
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import starmap
from typing import Any, TypeVar

Result = TypeVar("Result")

_calls: dict[int, deque[Callable[[], object]]] = {}  # yet to run, for each thread that is in a writer
_locked_directories: set[int] = set()


def in_a_writer() -> bool:
    """Whether this thread is in the middle of a call to any writer."""
    return threading.get_ident() in _calls


def in_turn(action: Callable[..., object], *arguments: object) -> None:
    """Run the action now or, if this thread is in the middle of another, as soon as that has ended.

    So a thread never waits for one writer's lock while it holds another's, or the same one.
    """
    thread, call = threading.get_ident(), partial(action, *arguments)
    if thread in _calls:
        _calls[thread].append(call)
        return
    calls: deque[Callable[[], object]] = deque([call])
    try:
        _run(thread, calls)
    except BaseException:  # a handler may have emitted its last words before it raised
        try:
            _run(thread, calls)
        finally:
            _calls.pop(thread, None)
        raise


def _run(thread: int, calls: deque[Callable[[], object]]) -> None:
    while calls:  # again, for a call that came just as the inner loop ended
        _calls[thread] = calls
        while calls:
            calls.popleft()()
        _calls.pop(thread, None)


def holding(lock: Any, action: Callable[..., Result], *arguments: object) -> Result:
    """Run the action under an `RLock`. A `with` block would keep the lock if interrupted at its edges."""
    if lock._is_owned():
        return action(*arguments)
    try:
        try:
            lock.acquire()
            return action(*arguments)
        finally:
            if lock._is_owned():
                lock.release()
    finally:
        if lock._is_owned():
            lock.release()


class Descriptors:
    """Open files, and perhaps a locked directory, that are closed together."""

    def __init__(self) -> None:
        self._open: list[int] = []
        self._directory: int | None = None

    def open(self, path: str, *flags_and_mode: int) -> int:
        # Unlike `append(os.open(...))`, this leaves no moment at which a signal could lose the descriptor.
        self._open.extend(starmap(os.open, [(path, *flags_and_mode)]))
        return self._open[-1]

    def lock(self, directory: str) -> None:
        """Make the directory if it is missing, and wait for its `flock`."""
        try:
            self._directory = self.open(directory, os.O_RDONLY)
        except FileNotFoundError:
            os.makedirs(directory, exist_ok=True)
            self._directory = self.open(directory, os.O_RDONLY)
        _locked_directories.add(self._directory)
        flock(self._directory, fcntl.LOCK_EX)

    def close(self) -> None:
        if self._directory is not None:
            flock(self._directory, fcntl.LOCK_UN)  # closing would not do while a child process has a copy
            _locked_directories.discard(self._directory)
            self._directory = None
        while self._open:
            os.close(self._open.pop())


def with_descriptors(action: Callable[..., Result], *arguments: object) -> Result:
    """Run `action(descriptors, *arguments)`, and close whatever it has opened through them."""
    descriptors = Descriptors()
    try:
        try:
            return action(descriptors, *arguments)
        finally:
            descriptors.close()
    finally:
        descriptors.close()


def flock(fd: int, operation: int) -> None:
    try:  # noqa: SIM105, as `suppress` would cost as much as the call
        fcntl.flock(fd, operation)
    except OSError:
        pass  # a filesystem without locks still serves one process


def forget_the_parent() -> None:
    """For a forked child. Its copy of a descriptor would keep the lock alive if the parent died."""
    _calls.clear()
    while _locked_directories:
        with suppress(OSError):
            os.close(_locked_directories.pop())

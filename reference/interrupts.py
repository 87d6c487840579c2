"""Locks and descriptors that stay sound when a signal handler runs in the middle of a writer's call.

A handler may raise, as Ctrl-C does. Python runs handlers only when a function begins, a call returns or
a loop goes round, so each clean-up here is one call to built-in code, and the first in its block.
A debugger or tracer can raise before any line, so the clean-up is itself within a block that repeats it.

A handler may also call a writer, which `in_turn` puts off until the interrupted call has ended.
"""

import fcntl
import os
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import chain, repeat, starmap
from typing import Any, TypeVar

Result = TypeVar("Result")

_calls: dict[int, deque[Callable[[], object]]] = {}  # yet to run, for each thread that is in a writer
_open_directories: set[int] = set()  # descriptors that are locked, or about to be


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
        lock.acquire()
        result = action(*arguments)
        lock.release()
    except BaseException:
        try:  # noqa: SIM105, as `suppress` is not built in
            lock.release()
        except RuntimeError:
            pass  # this thread did not hold it at that moment
        raise
    return result


class Descriptors:
    """Open files, and perhaps a locked directory, that are closed together and for good."""

    def __init__(self) -> None:
        self._open: list[int] = []
        self._directories: list[int] = []
        self._locked: list[int] = []
        # Lazy: `list(closing)` does all that is left to do, with no Python code for a signal to interrupt.
        self.closing = chain(
            map(fcntl.flock, self._locked, repeat(fcntl.LOCK_UN)),  # as a child may have a copy
            map(_open_directories.discard, self._directories),
            map(os.close, self._open),
        )

    def open(self, path: str, *flags_and_mode: int) -> int:
        # Unlike `append(os.open(...))`, this leaves no moment at which a signal could lose the descriptor.
        self._open.extend(starmap(os.open, [(path, *flags_and_mode)]))
        return self._open[-1]

    def lock(self, directory: str) -> None:
        """Make the directory if it is missing, and wait for its `flock`."""
        try:
            fd = self.open(directory, os.O_RDONLY)
        except FileNotFoundError:
            os.makedirs(directory, exist_ok=True)
            fd = self.open(directory, os.O_RDONLY)
        self._directories.append(fd)
        _open_directories.add(fd)
        try:
            fcntl.flock(fd, fcntl.LOCK_EX)
        except OSError:
            return  # a filesystem without locks still serves one process
        self._locked.append(fd)

    def close(self) -> None:
        list(self.closing)


def with_descriptors(action: Callable[..., Result], *arguments: object) -> Result:
    """Run `action(descriptors, *arguments)`, and close whatever it has opened through them."""
    descriptors = Descriptors()
    try:
        try:
            return action(descriptors, *arguments)
        finally:
            list(descriptors.closing)
    finally:
        list(descriptors.closing)


def forget_the_parent() -> None:
    """For a forked child. Its copy of a descriptor would keep the lock alive if the parent died."""
    _calls.clear()
    while _open_directories:
        with suppress(OSError):
            os.close(_open_directories.pop())

"""The two moments that a host forgets to tell a writer of: the end of the process, and a fork."""

import atexit
import os
import weakref
from typing import Protocol


class Writer(Protocol):
    def close(self) -> None: ...

    def _after_fork(self) -> None:
        """Called in the child, where no other thread is left, and any lock may be held for good."""


_writers: weakref.WeakSet[Writer] = weakref.WeakSet()


def watch(writer: Writer) -> None:
    """Close the writer at exit, and mend it after a fork. This does not keep it alive."""
    _writers.add(writer)


def _at_exit() -> None:
    for writer in list(_writers):
        writer.close()


def _in_child() -> None:
    for writer in list(_writers):
        writer._after_fork()


atexit.register(_at_exit)
os.register_at_fork(after_in_child=_in_child)
